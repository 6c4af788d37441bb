"""firesteel-submit, and whole jobs under it."""

import json
import os
import pty
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from benchmarks import generate
from tests.support.processes import script, started, submit

ROOT = Path(__file__).parents[1]
PRINT_SETTINGS = "import json; print(json.dumps(spark.conf.getAll))"


def test_the_export_job_runs_with_a_clusters_flags(mongo, s3):
    generate.load_mongo(mongo.uri("export.items"), 300)
    flags = "--master spark://127.0.0.1:1 --driver-memory 2g --total-executor-cores 5 --executor-cores 1"
    flags += " --executor-memory 4g --packages org.mongodb.spark:mongo-spark-connector_2.12:3.0.0"
    names = ("S3_ENDPOINT", "S3_ACCESS_KEY", "S3_SECRET_KEY", "S3_SESSION_TOKEN")
    job = ROOT / "benchmarks/workloads/mongo_to_csv.py"

    result = submit(
        *flags.split(),
        job,
        mongo.uri("export.items"),
        s3.path,
        env=dict(zip(names, s3.hadoop.values(), strict=True)),
    )

    header, *rows = s3.rows()
    wanted = [item for item in generate.items(300) if item["start_day"] == "20200919"]
    assert header == sorted(wanted[0])
    assert [(row[0], row[header.index("description")]) for row in rows] == [
        (str(item["_id"]), item["description"]) for item in wanted
    ]
    assert result.stderr.count("runs in this process") == 1


def test_the_demo_shows_what_landed():
    result = subprocess.run(
        [sys.executable, "-m", "examples.demo"], cwd=ROOT, capture_output=True, text=True
    )

    assert "18,000 rows" in result.stdout, result.stderr
    assert "items/_SUCCESS" in result.stdout


def test_arguments_and_the_exit_code_pass_through(tmp_path):
    job = script(tmp_path, "print(__name__, sys.argv[1:]); sys.exit(7)")

    result = submit("--driver-java-options", "-Dx=1", job, "--master", "a b", check=False)

    assert (result.returncode, result.stdout) == (7, "__main__ ['--master', 'a b']\n")


@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_yarn_without_its_configuration_runs_in_this_process(tmp_path, mode):
    job = script(tmp_path, "print(spark.range(3).count())")
    habit = "--conf=spark.hadoop.yarn.timeline-service.enabled=false"

    result = submit("--master", "yarn", "--deploy-mode", mode, habit, job)

    assert result.stdout == "3\n"
    assert "runs in this process" in result.stderr


def test_a_traceback_starts_in_the_script(tmp_path):
    job = script(tmp_path, "spark.range(1).select('idd')")

    result = submit(job, check=False)

    assert result.returncode == 1
    assert result.stderr.splitlines()[1].startswith(f'  File "{job}"')
    assert "Did you mean `id`?" in result.stderr


def test_the_script_outranks_flags_which_outrank_files(tmp_path):
    defaults = "# comment\nspark.a  file\nspark.b=file\nspark.c: file\nspark.master local[3]\nspark.long a,\\\n   b\n"
    (tmp_path / "spark-defaults.conf").write_text(defaults)
    prelude = "from pyspark.sql import SparkSession\nspark = SparkSession.builder.config('spark.c', 'script').getOrCreate()\n"
    flags = [
        "--master",
        "local[1]",
        "-c",
        "spark.b=fl=ag",
        "--conf=spark.c=flag",
        "--conf",
        "spark.master=local[2]",
    ]

    result = submit(
        *flags,
        script(tmp_path, PRINT_SETTINGS, prelude=prelude),
        env={"SPARK_CONF_DIR": str(tmp_path)},
    )

    expected = {"spark.a": "file", "spark.b": "fl=ag", "spark.c": "script", "spark.long": "a,b"}
    expected |= {"spark.master": "local[1]", "spark.app.name": "job.py"}
    assert json.loads(result.stdout).items() >= expected.items()


@pytest.mark.parametrize(("extra", "default"), [([], None), (["--load-spark-defaults"], "1")])
def test_a_properties_file_replaces_the_defaults(tmp_path, extra, default):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/spark-defaults.conf").write_text("spark.default 1")
    (tmp_path / "own").write_bytes("\ufeffspark.own = 서울 \r\n".encode())

    result = submit(
        "--properties-file",
        tmp_path / "own",
        *extra,
        script(tmp_path, PRINT_SETTINGS),
        env={"SPARK_HOME": str(tmp_path)},
    )

    settings = json.loads(result.stdout)
    assert (settings["spark.own"], settings.get("spark.default")) == ("서울", default)


def test_files_and_modules_reach_the_script(tmp_path):
    (lib := tmp_path / "lib").mkdir()
    (lib / "single.py").write_text("n = 1")
    (lib / "data.txt").write_text("4")
    (tmp_path / "sibling.py").write_text("n = 3")
    with zipfile.ZipFile(lib / "more.zip", "w") as archive:
        archive.writestr("zipped.py", "n = 2")
    body = """
        import single, zipped, sibling
        from pyspark import SparkFiles
        print(single.n, zipped.n, sibling.n, open(SparkFiles.get("renamed")).read())
    """

    result = submit(
        "--py-files",
        f"{lib}/single.py,{lib}/more.zip",
        "--files",
        f"{lib}/data.txt#renamed",
        script(tmp_path, body, prelude=""),
    )

    assert result.stdout == "1 2 3 4\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "No script"),
        (["missing.py"], "missing.py does not exist"),
        (["--mastr", "x"], "no option --mastr"),
        (["--master"], "needs a value"),
        (["--class", "Main", "app.jar"], "does not support the flag --class"),
        (["--files", "missing.txt", __file__], "missing.txt does not exist"),
    ],
)
def test_a_bad_command_line_is_explained(arguments, message):
    result = submit(*arguments, check=False)

    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_verbose_hides_secrets(tmp_path):
    settings = [
        "spark.hadoop.fs.s3a.secret.key=hunter2",
        "spark.mongodb.input.uri=mongodb://a:hunter2@h/",
        "spark.redis.auth=hunter2",
        "spark.mine.passphrase=hunter2-b",
        "spark.mine.source=https://hunter2-c@h/",
    ]

    result = submit("-v", *(f"--conf={each}" for each in settings), script(tmp_path, ""))

    assert "spark.mongodb.input.uri=" in result.stderr
    assert "hunter2" not in result.stderr


def test_pyspark_gives_the_same_objects_and_unused_imports_succeed(tmp_path):
    body = """
        import firesteel.sql, pyspark, pyspark.sql.types, pyspark.streaming
        from pyspark import SparkConf, StorageLevel
        from pyspark.conf import SparkConf
        from pyspark.ml.feature import Tokenizer
        from pyspark.sql.utils import AnalysisException
        print(SparkSession is firesteel.sql.SparkSession, pyspark.__version__)
        Tokenizer()
    """

    result = submit(script(tmp_path, body), check=False)

    assert result.stdout == "True 4.3.0\n"
    assert "does not support pyspark.ml.feature.Tokenizer" in result.stderr


def test_importing_firesteel_neither_provides_pyspark_nor_loads_large_libraries():
    code = """
import importlib.util, sys, firesteel.sql
firesteel.sql.SparkSession.builder.getOrCreate().createDataFrame([(1,)]).collect()
print(importlib.util.find_spec("pyspark"), {"pandas", "pyarrow", "numpy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None set()\n"


LONG_JOB = "spark.range(10**14).where('id < 0').count()"


def test_progress_is_plain_lines_in_a_log(tmp_path):
    with started(script(tmp_path, LONG_JOB)) as process:
        line = process.stderr.readline()

    assert line.startswith("firesteel: reading: ")
    assert all(part in line for part in (" rows, ", " rows/s, ", "B/s, ", " left\n"))
    assert "\x1b" not in line


def test_progress_redraws_one_line_on_a_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    shown = b""
    with started(script(tmp_path, LONG_JOB), stderr=terminal):
        while shown.count(b"reading") < 3:
            shown += os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)

    assert b"\x1b[2K" in shown
    assert b"\n" not in shown


def test_a_start_leaves_the_slow_modules_unloaded(tmp_path):
    body = """
        spark.range(3).where(F.col("id") > 1).show()
        print(sorted({"dataclasses", "inspect", "pyarrow", "tempfile", "uuid"} & set(sys.modules)))
    """
    assert submit(script(tmp_path, body)).stdout.splitlines()[-1] == "[]"
