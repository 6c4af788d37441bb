"""Applications on a real YARN. Each one is slow to start, so each test looks at much."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import uuid
import venv
from pathlib import Path

import pyarrow.parquet
import pytest

from benchmarks import generate
from tests.support.hadoop import hadoop, write_site
from tests.support.processes import script, started, submit, wait_until
from tests.support.servers import HOST, free_port
from tests.support.stores import HdfsStore

pytestmark = pytest.mark.timeout(400)

ROOT = Path(__file__).parents[2]
USER = "ana"
SECRET = "hunter2"
CLUSTER_MODE = ["--master", "yarn", "--deploy-mode", "cluster"]


class Yarn:
    def __init__(self, cluster):
        self.cluster = cluster
        self.staging = HdfsStore(cluster, f"/user/{USER}/.firesteelStaging")
        self.name = uuid.uuid4().hex

    def application(self):
        """This test's, which has its name."""
        applications = (self.cluster.yarn("apps")["apps"] or {}).get("app", [])
        return next((each for each in applications if each["name"] == self.name), {})

    def logs(self, name):
        pattern = f"yarn/logs-*/{self.application().get('id')}/*/{name}"
        return "".join(path.read_text() for path in sorted(self.cluster.folder.glob(pattern)))

    def processes(self):
        """The command line and the environment of each process in the cluster's containers."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "cwd").readlink().is_relative_to(self.cluster.folder / "yarn"):
                    parts = ((process / name).read_bytes() for name in ("cmdline", "environ"))
                    found[int(process.name)] = b"".join(parts).decode()
            except OSError:
                continue
        return found

    def executors(self):
        return [id for id, text in self.processes().items() if "\0firesteel\0executor\0" in text]

    def ending(self):
        """YARN's verdict, once nothing of the application is left."""
        wait_until(lambda: self.application()["finalStatus"] != "UNDEFINED")
        wait_until(lambda: not self.processes())
        assert [name for name in self.staging.entries() if not name.startswith("runtimes/")] == []
        return self.application()["finalStatus"]


@pytest.fixture(scope="module")
def daemons():
    with hadoop(yarn=True) as cluster:
        cluster.web("MKDIRS", f"/user/{USER}", "PUT")
        cluster.web("SETOWNER", f"/user/{USER}", "PUT", owner=USER)
        # The nodes' Python, which has no packages at all.
        venv.create(cluster.folder / "python", symlinks=True)
        yield cluster


@pytest.fixture
def yarn(daemons, monkeypatch):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(daemons.conf_dir))
    monkeypatch.setenv("HADOOP_USER_NAME", USER)
    monkeypatch.setenv("PYSPARK_PYTHON", str(daemons.folder / "python/bin/python"))
    yield (yarn := Yarn(daemons))
    # Containers would outlive the daemons.
    for process in yarn.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def test_the_crashes_job_in_cluster_mode(yarn, tmp_path):
    job = ROOT / "benchmarks/workloads/crashes_to_parquet.py"
    generate.write_crashes(str(source := tmp_path / "crashes.csv"), 2000)
    store = HdfsStore(yarn.cluster, f"/user/{USER}/crashes")
    yarn.cluster.put("/data/crashes.csv", source.read_bytes())
    submit("--conf=spark.hadoop.fs.defaultFS=file:///", job, source, tmp_path / "out")
    sizes = "--num-executors 2 --executor-cores 2 --executor-memory 512m --queue etl".split()

    arguments = [job, "hdfs://mycluster/data/crashes.csv", store.path]
    submit(*CLUSTER_MODE, *sizes, "--name", yarn.name, *arguments)

    def rows(files):
        tables = ((name, pyarrow.parquet.read_table(io.BytesIO(data))) for name, data in files)
        return sorted((name, str(row)) for name, table in tables for row in table.to_pylist())

    local = (tmp_path / "out").glob("*/*.parquet")
    expected = rows((path.parent.name, path.read_bytes()) for path in local)
    parts = [name for name in store.files() if name.endswith(".parquet")]
    assert len(expected) > 20
    assert rows((name.partition("/")[0], store.read(name)) for name in parts) == expected
    assert yarn.cluster.status(f"{store.folder}/{parts[0]}")["owner"] == USER
    assert yarn.ending() == "SUCCEEDED"
    assert (yarn.application()["user"], yarn.application()["queue"]) == (USER, "root.etl")


INSPECTION = """
    import json, os, time
    import firesteel, helper
    from pyspark import SparkFiles

    def origins(_):
        import cloudpickle, firesteel, helper, pyarrow
        text = open(SparkFiles.get("renamed")).read()
        return [firesteel.__file__, cloudpickle.__file__, pyarrow.__file__], helper.n, text

    print(json.dumps({
        "driver": origins(0),
        "executor": spark.sparkContext.parallelize([0], 1).map(origins).first(),
        "given": [sys.argv[1:], os.environ["GIVEN"], spark.conf.get("spark.my.password")],
        "beside": open("renamed").read(),
        "id": spark.conf.get("spark.app.id"),
    }))
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.1)
    print("sum", spark.range(1000).repartition(4).agg(F.sum("id")).first()[0])
"""


def test_what_travels_stays_private_and_survives_losses(yarn, tmp_path):
    (tmp_path / "helper.py").write_text("n = 5")
    (tmp_path / "data.txt").write_text("text")
    arguments = [str(tmp_path / "go"), f'$(it\'s) "{SECRET}" 서울']
    flags = [
        *("--name", yarn.name, "--driver-memory", "512m", "--executor-memory", "256m"),
        *("--py-files", tmp_path / "helper.py", "--files", f"{tmp_path}/data.txt#renamed"),
        *("--conf", f"spark.my.password={SECRET}", "--conf", "spark.yarn.appMasterEnv.GIVEN=a 'b"),
    ]

    with started(*CLUSTER_MODE, *flags, script(tmp_path, INSPECTION), *arguments) as submitter:
        wait_until(lambda: submitter.poll() is not None or "given" in yarn.logs("stdout"), 300)
        assert submitter.poll() is None, submitter.stderr.read()
        application = yarn.application()
        assert (application["allocatedMB"], application["runningContainers"]) == (1408 + 1280, 3)
        folder = f"{yarn.staging.folder}/{application['id']}"
        assert yarn.cluster.status(folder)["permission"] == "700"
        assert SECRET.encode() in yarn.cluster.web("OPEN", f"{folder}/driver.json")
        scripts = yarn.cluster.folder.glob("yarn/**/launch_container.sh")
        public = [json.dumps(application), *yarn.processes().values()]
        public += [path.read_text() for path in scripts]
        assert not [text for text in public if SECRET in text or "PRIVATE KEY" in text]
        wait_until(lambda: yarn.logs("stdout").count(f"Executor at {HOST}:") == 2)

        os.kill(yarn.executors()[0], signal.SIGKILL)
        yarn.cluster.switch_resource_managers()
        wait_until(lambda: yarn.logs("stdout").count("Executor at") == 3)
        (tmp_path / "go").touch()
        assert submitter.wait() == 0, submitter.stderr.read()

    seen = json.loads(next(line for line in yarn.logs("stdout").splitlines() if "{" in line))
    for modules, *shipped in (seen["driver"], seen["executor"]):
        assert all(Path(module).is_relative_to(yarn.cluster.folder / "yarn") for module in modules)
        assert shipped == [5, "text"]
    assert seen["given"] == [arguments, "a 'b", SECRET]
    assert (seen["beside"], seen["id"]) == ("text", application["id"])
    assert "sum 499500" in yarn.logs("stdout")
    assert yarn.ending() == "SUCCEEDED"


def test_a_failure_shows_its_traceback_and_keeps_its_exit_code(yarn, tmp_path):
    body = f"""
        import traceback
        try:
            spark.sparkContext.parallelize([0], 1).map(lambda n: len("{SECRET}") / n).collect()
        except Exception:
            traceback.print_exc()
        sys.exit(7)
    """
    flags = ["--name", yarn.name, "--num-executors", "1"]

    result = submit(*CLUSTER_MODE, *flags, script(tmp_path, body), check=False)

    assert result.returncode == 7, result.stderr
    assert 'File "job.py", line 7' in result.stderr
    assert "ZeroDivisionError" in result.stderr
    assert yarn.ending() == "FAILED"
    assert "ended with status 7" in yarn.application()["diagnostics"]
    assert SECRET not in json.dumps(yarn.application())


def test_ctrl_c_releases_the_containers(yarn, tmp_path):
    job = script(tmp_path, "print('begun'); spark.range(10**14).where('id < 0').count()")

    with started(*CLUSTER_MODE, "--name", yarn.name, "--num-executors", "1", job) as submitter:
        wait_until(lambda: "begun" in yarn.logs("stdout"), 300)
        submitter.send_signal(signal.SIGINT)

        assert submitter.wait() == 130
        assert "Traceback" not in submitter.stderr.read()
    assert yarn.ending() == "KILLED"


def test_a_plain_program_gets_executors_until_it_is_terminated(yarn):
    program = f"""
import os, time
from firesteel.sql import SparkSession
builder = SparkSession.builder.master("yarn").appName("{yarn.name}")
spark = builder.config("spark.executor.instances", 1).getOrCreate()
where = spark.sparkContext.parallelize([0], 1).map(lambda _: os.environ["CONTAINER_ID"]).first()
print(spark.conf.get("spark.app.id"), where, flush=True)
time.sleep(300)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        process.terminate()

    application, container = line.decode().split()
    assert application == yarn.application()["id"]
    assert application.removeprefix("application") in container
    assert process.returncode == 143
    assert yarn.ending() == "SUCCEEDED"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--queue", "none"], "unknown queue: none"),
        (["--executor-memory", "8g"], "needs 9011 MB, overhead included, but"),
        (["--driver-cores", "5"], "Lower --driver-cores"),
        (["--num-executors", "two"], "spark.executor.instances must be a whole number"),
        (["--conf=spark.pyspark.python=$(id)"], "cannot start the Python '$(id)'"),
        (["--conf=spark.pyspark.python=/no/python"], "has no /no/python. Set PYSPARK_PYTHON"),
    ],
)
def test_what_cannot_run_is_explained(yarn, tmp_path, flags, message):
    result = submit(*CLUSTER_MODE, *flags, script(tmp_path, ""), check=False)

    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert all(name.startswith("runtimes/") for name in yarn.staging.entries())


def test_an_installation_is_uploaded_once_and_old_folders_go(yarn, tmp_path):
    for name in ("application_1_0001", "application_1_0002"):
        yarn.staging.put(f"{name}/driver.json", b"{}")
    old, recent = (f"{yarn.staging.folder}/application_1_000{n}" for n in (1, 2))
    for folder in (yarn.staging.folder, old):
        yarn.cluster.web("SETOWNER", folder, "PUT", owner=USER)
    yarn.cluster.web("SETTIMES", old, "PUT", modificationtime=1000)

    for _ in range(2):
        result = submit(*CLUSTER_MODE, "--queue", "none", script(tmp_path, ""), check=False)

    assert "submitted" in result.stderr
    assert "uploading" not in result.stderr
    assert json.loads(yarn.cluster.web("DELETE", recent, "DELETE", recursive="true"))["boolean"]
    assert [name.partition("/")[0] for name in yarn.staging.files()] == ["runtimes"]


@pytest.mark.parametrize(
    ("core", "message"),
    [
        ({"hadoop.security.authentication": "kerberos"}, "secured with Kerberos"),
        ({"fs.defaultFS": "file:///"}, "fs.defaultFS in core-site.xml is not on HDFS"),
        (
            {"fs.defaultFS": f"hdfs://{HOST}:1"},
            f"No active ResourceManager answers at http://{HOST}",
        ),
    ],
)
def test_a_cluster_that_cannot_be_used_is_explained(tmp_path, core, message):
    write_site(tmp_path / "core-site.xml", core)
    address = {"yarn.resourcemanager.webapp.address": f"{HOST}:{free_port()}"}
    write_site(tmp_path / "yarn-site.xml", address)

    job = script(tmp_path, "")
    result = submit(*CLUSTER_MODE, job, env={"YARN_CONF_DIR": str(tmp_path)}, check=False)

    assert result.returncode == 1
    assert message in result.stderr
