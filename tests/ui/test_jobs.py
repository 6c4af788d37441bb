"""What the UI knows of jobs."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest

from firesteel.sql import functions as F
from tests.support import cluster as clusters
from tests.support.pages import cause, get, last_job_url, measures, record
from tests.support.processes import wait_until


def test_a_job_is_named_by_its_action_and_line(spark):
    spark.sparkContext.setJobGroup("nightly", "count the rows")
    spark.range(10).first()
    line = inspect.currentframe().f_lineno - 1
    assert record(last_job_url(spark))["origin"] == {
        "action": "first",
        "line": f"test_jobs.py:{line}",
        "description": "count the rows",
        "group": "nightly",
    }


def test_resolving_and_explaining_are_not_jobs(spark):
    frame = spark.range(10)
    for number in range(20):
        frame = frame.withColumn(f"c{number}", frame.id + number)
    frame.explain()
    assert len(frame.columns) == 21
    assert spark.sparkContext.statusTracker().getJobIdsForGroup() == []


def write_a_join(spark, folder):
    left = spark.range(1000, numPartitions=4).where("id % 2 = 0")
    right = spark.range(30, numPartitions=1).union(spark.createDataFrame([(500,)], "id long"))
    left.join(right, "id").groupBy(F.col("id") % 4).count().write.csv(str(folder / "out"))
    job = record(last_job_url(spark))
    rows = lambda name: [each["rows"] for each in measures(job, name)]  # noqa: E731
    # The filter on the key reaches the union's inputs too.
    assert (rows("Scan"), rows("Union"), rows("Write")) == ([1000, 30], [16], [2])
    assert [each["bytes"] for each in measures(job, "Scan")] == [8000, 240]
    assert sum(rows("Join")) == 16
    assert {task["status"] for task in job["profile"]["tasks"]} == {"succeeded"}
    assert 4 in [stage["tasks"]["succeeded"] for stage in job["profile"]["stages"]]
    return job


def test_operators_count_their_rows_and_stages_their_tasks(spark, tmp_path):
    assert list(write_a_join(spark, tmp_path)["profile"]["processes"]) == ["driver"]


def test_a_cluster_reports_the_same_rows_and_its_executors(start, tmp_path):
    with clusters.cluster() as cluster, start(cluster.settings) as spark:
        job = write_a_join(spark, tmp_path)
        executors = get(f"{spark.sparkContext.uiWebUrl}/executors").text
        assert executors.count("present") == 2
        remote = [name for name in job["profile"]["processes"] if name != "driver"]
        assert remote
        assert all(name in executors for name in remote)

        def slow(rows):
            __import__("time").sleep(2)
            return rows

        spark.sparkContext.parallelize(range(2), 2).mapPartitions(slow).collect()
        assert cause(last_job_url(spark)) == "python"


def test_a_spill_is_charged_to_its_operator(start):
    spark = start({"spark.firesteel.memory": "8m"})
    spark.range(600_000).repartition(3).foreachPartition(lambda rows: None)
    job = record(last_job_url(spark))
    assert measures(job, "Exchange")[0]["spilled"] > 1 << 20
    assert measures(job, "Scan")[0]["spilled"] == 0


def test_a_failure_shows_its_cause(spark):
    with pytest.raises(Exception, match=r"(?i)zero"):
        spark.range(3).selectExpr("1 div id").collect()
    url = last_job_url(spark)
    assert "DIVIDE_BY_ZERO" in get(url).text
    assert "failed" in [task["status"] for task in record(url)["profile"]["tasks"]]


@pytest.mark.parametrize("as_rdd", [False, True])
def test_an_iterator_is_one_job_that_runs_until_its_last_row(spark, as_rdd):
    frame, tracker = spark.range(100, numPartitions=10), spark.sparkContext.statusTracker()
    rows = (frame.rdd if as_rdd else frame).toLocalIterator()
    next(rows)
    assert tracker.getActiveJobsIds() == [0]
    assert len(list(rows)) == 99
    assert (tracker.getJobIdsForGroup(), tracker.getJobInfo(0).status) == ([0], "SUCCEEDED")


def test_only_so_many_jobs_and_tasks_are_kept(start):
    spark = start({"spark.ui.retainedJobs": "3"})
    for _ in range(5):
        spark.range(1).count()
    spark.range(2000, numPartitions=2000).count()
    assert spark.sparkContext.statusTracker().getJobIdsForGroup() == [5, 4, 3]
    assert get(f"{spark.sparkContext.uiWebUrl}/jobs/0").status == 404
    profile = record(last_job_url(spark))["profile"]
    assert (len(profile["tasks"]), profile["stages"][0]["tasks"]["succeeded"]) == (500, 2000)


def test_cancelling_a_group_leaves_the_others(start):
    spark = start({"spark.ui.enabled": "false"})
    context, tracker = spark.sparkContext, spark.sparkContext.statusTracker()

    def endless(group):
        context.setJobGroup(group, "never ends")
        spark.range(1 << 60, numPartitions=1).where("id < 0").collect()

    with ThreadPoolExecutor() as threads:
        first, second = (threads.submit(endless, group) for group in "ab")
        try:
            wait_until(lambda: len(tracker.getActiveStageIds()) == 2)
            context.cancelJobGroup("a")
            assert "cancelled" in str(first.exception())
            [other] = tracker.getJobIdsForGroup("b")
            assert tracker.getActiveJobsIds() == [other]
            stage = tracker.getStageInfo(*tracker.getJobInfo(other).stageIds)
            assert (stage.numTasks, stage.numActiveTasks, stage.numCompletedTasks) == (1, 1, 0)
        finally:
            context.cancelAllJobs()
        assert "cancelled" in str(second.exception())
    assert tracker.getJobInfo(other).status == "FAILED"
    assert (tracker.getJobInfo(99), tracker.getStageInfo(-1)) == (None, None)
    assert spark.range(3).count() == 3
