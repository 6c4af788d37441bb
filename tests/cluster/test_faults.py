"""Jobs whose executors, driver or scheduler die."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from firesteel.errors import ArithmeticException, SparkRuntimeException
from tests.support import cluster as clusters
from tests.support.lifetimes import is_running
from tests.support.processes import script, started, wait_until


@pytest.fixture
def cluster():
    with clusters.cluster(timeout=7) as running:
        yield running


@pytest.fixture
def slow_reads(mongo):
    """Keeps a job running for long enough to be interrupted."""
    delay = {"failCommands": ["find", "aggregate"], "blockConnection": True, "blockTimeMS": 200}
    mongo.client.admin.command("configureFailPoint", "failCommand", mode="alwaysOn", data=delay)
    yield
    mongo.client.admin.command("configureFailPoint", "failCommand", mode="off")


def test_an_export_survives_a_killed_executor(spark, cluster, mongo, s3, slow_reads, tmp_path):
    mongo.client.killed.items.insert_many({"_id": n, "text": "x" * 200} for n in range(40_000))
    options = {
        "uri": mongo.uri("killed.items"),
        "partitioner": "MongoPaginateByCountPartitioner",
        "partitionerOptions.numberOfPartitions": 16,
    }
    items = spark.read.format("mongo").options(**options).load()

    def last_until_the_kill(batches):
        wait_until((tmp_path / "killed").exists)
        return []

    items = items.union(spark.range(0, 1, 1, 1).mapInArrow(last_until_the_kill, items.schema))
    with ThreadPoolExecutor(1) as pool:
        export = pool.submit(items.write.csv, s3.path)
        wait_until(lambda: len(s3.open_uploads()) >= 4 or export.done())
        cluster.executors[0].process.kill()
        assert not export.done()
        (tmp_path / "killed").touch()
        export.result()
    mongo.client.drop_database("killed")
    assert s3.numbers() == list(range(40_000))
    assert s3.leftovers() == []


def test_a_lost_shuffle_is_computed_again(spark, cluster, tmp_path):
    victim, mapped = cluster.executors[0].process.pid, spark.sparkContext.accumulator(0)

    def pair(number):
        mapped.add(1)
        (tmp_path / f"mapped by {os.getppid()}").touch()
        wait_until((tmp_path / f"mapped by {victim}").exists)
        return number % 8, number

    def kill_once(pairs):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(victim, signal.SIGKILL)
        return pairs

    groups = spark.sparkContext.parallelize(range(160), 16).map(pair).partitionBy(8)
    found = groups.mapPartitions(kill_once).collect()
    assert (tmp_path / "killed").exists()
    assert found == [(key, number) for key in range(8) for number in range(key, 160, 8)]
    assert mapped.value == 160


def test_a_failed_write_leaves_nothing(spark, s3):
    rows = spark.range(0, 4_000_000, 1, 4).selectExpr("id", "1 / (id - 1200000)")
    with pytest.raises(ArithmeticException):
        rows.write.csv(s3.path)
    assert s3.files() + s3.open_uploads() == []


def test_a_job_fails_when_its_scheduler_dies(spark, cluster):
    scheduler = cluster.scheduler.process.pid
    numbers = spark.sparkContext.parallelize(range(8), 8)
    with pytest.raises(SparkRuntimeException, match="Cannot reach the scheduler"):
        numbers.foreach(lambda _: os.kill(scheduler, signal.SIGKILL))


STALL = """
    import os, pathlib, time
    folder = sys.argv[1]

    def stall(_):
        pathlib.Path(folder, str(os.getpid())).touch()
        time.sleep(600)

    spark.sparkContext.parallelize(range(2), 2).foreach(stall)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_tasks_end_with_their_driver(cluster, spark, tmp_path, number):
    (marks := tmp_path / "marks").mkdir()

    with started(*cluster.flags(), script(tmp_path, STALL), marks) as driver:
        wait_until(lambda: len(os.listdir(marks)) >= 2)
        driver.send_signal(number)
        driver.wait()

    wait_until(lambda: not any(map(is_running, os.listdir(marks))))
    assert spark.range(0, 10, 1, 4).count() == 10


def test_an_executor_whose_terminal_closes_removes_its_files(cluster):
    assert os.listdir(cluster.folder / "local")

    for executor in cluster.executors:
        executor.process.send_signal(signal.SIGHUP)
        executor.process.wait()

    assert os.listdir(cluster.folder / "local") == []


def test_an_upload_that_a_dying_executor_never_recorded_is_aborted(spark, s3, tmp_path):
    def wait_for_signal(batches):
        wait_until((tmp_path / "go").exists)
        return batches

    rows = spark.range(4).union(spark.range(1).mapInArrow(wait_for_signal, "id long"))
    with ThreadPoolExecutor(1) as pool:
        export = pool.submit(rows.write.csv, s3.path)
        wait_until(s3.open_uploads)
        for key in (s3.open_uploads()[0], f"{s3.prefix}someone-elses.csv"):
            s3.client.create_multipart_upload(Bucket=s3.bucket, Key=key)
        (tmp_path / "go").touch()
        export.result()
    assert s3.numbers() == [0, 0, 1, 2, 3]
    assert s3.leftovers() == [f"{s3.prefix}someone-elses.csv"]


def test_executors_and_drivers_go_on_with_a_new_scheduler(cluster, spark):
    cluster.scheduler.process.kill()
    cluster.scheduler.process.wait()
    port = cluster.scheduler.address.rpartition(":")[2]
    command = [*clusters.FIRESTEEL, "scheduler", "--port", port, "--exit-with-stdin"]
    command += ["--certificates", cluster.certificates]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as scheduler:
        scheduler.stdout.readline()
        assert spark.range(0, 10, 1, 4).repartition(3).count() == 10
