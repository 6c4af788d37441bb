"""Inputs large enough to be spread over the executors give what they give in one process."""

import os

import pytest

from firesteel import SparkFiles
from firesteel.errors import ArithmeticException, PythonException
from firesteel.sql import SparkSession, Window
from firesteel.sql import functions as F

# Above the size at which a plan gathers its rows in one task.
ROWS = 600_000


def numbers(spark):
    rows = spark.range(0, ROWS, 1, 5).filter("id % 50 = 0")
    return rows.select("id", (F.col("id") * 7919 % 997).alias("key"), F.expr("id % 3 AS third"))


def above_the_mean(spark):
    totals = numbers(spark).groupBy("key").agg(F.sum("id").alias("total"))
    mean = totals.agg(F.avg("total").alias("mean"))
    return totals.join(mean, F.col("total") > F.col("mean")).orderBy("key")


def joined(how):
    def build(spark):
        right = spark.range(0, 40 * ROWS, 40, 3).filter("id % 2000 = 0")
        left = numbers(spark).repartition(40, "key")
        return left.join(right.select("id", F.expr("-id AS negated")), "id", how)

    return build


BY_KEY = Window.partitionBy("key").orderBy("id")
UNORDERED = {
    "aggregate": lambda spark: (
        numbers(spark).groupBy("key").agg(F.avg("id"), F.collect_list("id"), F.first("id"))
    ),
    "distinct": lambda spark: numbers(spark).select("key", "third").distinct(),
    "window": lambda spark: numbers(spark).select(
        "id", F.row_number().over(BY_KEY), F.sum("id").over(BY_KEY)
    ),
    "coalesced aggregate": lambda spark: numbers(spark).groupBy("key").count().coalesce(1),
    "union of shuffles": lambda spark: (
        numbers(spark)
        .groupBy("key")
        .count()
        .union(spark.range(3).select("id", "id"))
        .union(numbers(spark).groupBy("third").count())
    ),
    "broadcast join": lambda spark: numbers(spark).join(
        spark.createDataFrame([(0, "a"), (2, "c")], "third long, name string"), "third", "left"
    ),
    **{f"{how} join": joined(how) for how in ["inner", "left", "full", "semi", "anti"]},
}
ORDERED = {
    "sort": lambda spark: numbers(spark).orderBy(F.desc("key")),
    "top": lambda spark: numbers(spark).orderBy("key").limit(30),
    "offset": lambda spark: numbers(spark).offset(2_390).limit(30),
    "limit then work": lambda spark: numbers(spark).limit(2_500).selectExpr("id + key"),
    "places": lambda spark: numbers(spark).select(
        F.spark_partition_id(), F.monotonically_increasing_id(), F.rand(7)
    ),
    "dealt out": lambda spark: numbers(spark).repartition(3).select("id", F.spark_partition_id()),
    "by hash": lambda spark: (
        numbers(spark).repartition(7, "key").select(F.spark_partition_id(), "id")
    ),
    "coalesce": lambda spark: numbers(spark).repartition(5, "key").coalesce(2),
    "cached": lambda spark: numbers(spark).repartition(3, "key").cache().filter("third = 1"),
    "shared": above_the_mean,
}


@pytest.fixture(scope="module")
def in_one_process():
    with SparkSession.builder.master("local[2]").getOrCreate() as spark:
        return {name: build(spark).collect() for name, build in (UNORDERED | ORDERED).items()}


@pytest.mark.parametrize("name", UNORDERED)
def test_gives_the_same_rows(in_one_process, spark, name):
    assert sorted(map(repr, UNORDERED[name](spark).collect())) == sorted(
        map(repr, in_one_process[name])
    )


@pytest.mark.parametrize("name", ORDERED)
def test_gives_the_same_rows_in_the_same_order(in_one_process, spark, name):
    assert ORDERED[name](spark).collect() == in_one_process[name]


def test_large_inputs_are_spread_over_the_executors(spark):
    for frame in (numbers(spark).orderBy("key"), numbers(spark).groupBy("key").count()):
        sizes = frame.groupBy(F.spark_partition_id()).count().collect()
        assert len(sizes) == 2
        assert max(row[1] for row in sizes) < 1.3 * min(row[1] for row in sizes)


def test_a_long_chain_of_shuffles_runs(spark):
    frame = spark.range(10)
    for _ in range(60):
        frame = frame.repartition(2, "id").select((F.col("id") + 1).alias("id"))
    assert sorted(row.id for row in frame.collect()) == list(range(60, 70))


def test_a_limit_never_meets_the_errors_of_later_partitions(spark):
    frame = spark.range(0, 100, 1, 4).selectExpr("1 / (id - 80) AS ratio")
    assert len(frame.limit(3).collect()) == 3
    with pytest.raises(ArithmeticException, match="zero") as raised:
        frame.collect()
    assert raised.value.getCondition() == "DIVIDE_BY_ZERO"


def test_functions_run_under_the_executors(spark, cluster):
    parents = spark.sparkContext.parallelize(range(40), 40).map(lambda _: os.getppid()).collect()
    assert set(parents) <= {executor.process.pid for executor in cluster.executors}


def test_broadcasts_files_and_accumulators_travel(spark, tmp_path):
    context = spark.sparkContext
    (tmp_path / "far_away.py").write_text("FACTOR = 3")
    (tmp_path / "offset.txt").write_text("4")
    context.addPyFile(str(tmp_path / "far_away.py"))
    context.addFile(str(tmp_path / "offset.txt"))
    table, seen = context.broadcast(list(range(100_000))), context.accumulator(0)
    driver_folder = SparkFiles.getRootDirectory()

    def work(number):
        import far_away

        assert not far_away.__file__.startswith(driver_folder)
        seen.add(1)
        with open(SparkFiles.get("offset.txt")) as offset:
            return number % 2, table.value[number] * far_away.FACTOR + int(offset.read())

    totals = context.parallelize(range(10), 4).map(work).reduceByKey(lambda a, b: a + b)
    assert sorted(totals.collect()) == [(0, 80), (1, 95)]
    assert seen.value == 10


def test_only_the_partitions_asked_for_run(spark):
    context = spark.sparkContext
    ran = context.accumulator(0)
    numbers = context.parallelize(range(8), 8).map(lambda n: ran.add(1) or n)
    assert context.runJob(numbers, list, [5, 2]) == [5, 2]
    assert ran.value == 2


def test_a_functions_traceback_reaches_the_driver(spark):
    def fragile(number):
        raise KeyError(f"no {number}")

    with pytest.raises(PythonException, match=r"(?s)in fragile.*KeyError: 'no \d'"):
        spark.sparkContext.parallelize(range(4), 2).map(fragile).distinct().collect()
    assert spark.range(5).count() == 5


def test_relative_paths_are_the_drivers(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbers(spark).write.partitionBy("third").parquet("out")
    assert spark.read.parquet("out").filter("third = 1").count() == ROWS // 150
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "_SUCCESS",
        "third=0",
        "third=1",
        "third=2",
    ]
