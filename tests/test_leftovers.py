"""No process or temporary file outlives its application."""

import os
import signal

import pytest

from firesteel import SparkFiles
from firesteel.errors import IllegalArgumentException
from firesteel.sql import SparkSession
from tests.support.lifetimes import children, is_running
from tests.support.processes import script, started, submit, wait_until

CLUSTER = "local-cluster[2,1,1024]"
STALL = """
    import os, pathlib, time
    sc, folder = spark.sparkContext, sys.argv[1]
    sc.addFile(__file__)
    shared = sc.broadcast("kept in a file")
    spark.read.json(spark.createDataFrame(['{"n": 1}'], "string"))
    def stall(_):
        pathlib.Path(folder, str(os.getpid())).write_text(shared.value)
        time.sleep(600)
    sc.parallelize(range(2), 2).foreach(stall)
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The temporary folder of the processes that a test starts."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.mark.parametrize("master", ["local[2]", CLUSTER])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_a_killed_driver_leaves_nothing(tmp_path, temporary, master, number):
    (marks := tmp_path / "marks").mkdir()

    with started("--master", master, script(tmp_path, STALL), marks) as driver:
        wait_until(lambda: len(os.listdir(marks)) == 2)
        processes = {*os.listdir(marks), *children(driver.pid)}
        assert os.listdir(temporary)
        driver.send_signal(number)
        driver.wait()

    wait_until(lambda: not any(map(is_running, processes)))
    assert os.listdir(temporary) == []


def test_a_worker_ends_if_its_driver_was_killed_while_it_started(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(
        "import os, time\n"
        "driver = os.getppid()\n"
        f"open(f'{tmp_path}/{{os.getpid()}}.pid', 'w').close()\n"
        "while os.getppid() == driver: time.sleep(0.01)"
    )
    job = script(
        tmp_path, "import time\nspark.sparkContext.parallelize([600], 1).foreach(time.sleep)"
    )

    with started("--conf", f"spark.executorEnv.PYTHONPATH={site}", job):
        wait_until(lambda: list(tmp_path.glob("*.pid")))

    wait_until(lambda: not any(is_running(each.stem) for each in tmp_path.glob("*.pid")))


def test_a_forked_child_leaves_its_parents_files(tmp_path, temporary):
    body = """
        import os
        from pyspark import SparkFiles
        spark.sparkContext.addFile(__file__)
        shared = spark.sparkContext.broadcast(7)
        if not os.fork():
            sys.exit()
        os.wait()
        look = lambda _: (shared.value, os.path.exists(SparkFiles.get("job.py")))
        print(spark.sparkContext.range(1).map(look).collect())
    """

    assert submit(script(tmp_path, body)).stdout == "[(7, True)]\n"
    assert os.listdir(temporary) == []


def test_a_session_that_cannot_start_leaves_no_cluster(tmp_path):
    settings = {"spark.local.dir": str(tmp_path), "spark.ui.port": "none"}
    before = children(os.getpid())

    with pytest.raises(IllegalArgumentException, match=r"spark\.ui\.port"):
        SparkSession.builder.master(CLUSTER).config(map=settings).getOrCreate()

    assert (children(os.getpid()) - before, os.listdir(tmp_path)) == (set(), [])


def test_added_files_end_with_their_application(tmp_path):
    for name in ("first", "second"):
        (path := tmp_path / name / "note.txt").parent.mkdir()
        path.write_text(name)
        with SparkSession.builder.getOrCreate() as spark:
            assert spark.sparkContext.listFiles == []
            spark.sparkContext.addFile(str(path))
            with open(SparkFiles.get("note.txt")) as note:
                assert note.read() == name


def test_submitted_files_outlast_an_application(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/late.py").write_text("print('imported')")
    job = script(tmp_path, "spark.stop()\nimport late")

    assert submit("--py-files", tmp_path / "lib/late.py", job).stdout == "imported\n"
