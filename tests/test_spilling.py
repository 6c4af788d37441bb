"""Operators that need all their input give the same rows however little memory they have."""

import itertools
import json
import operator
import subprocess
import sys
from collections import Counter

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import SparkSession, Window
from firesteel.sql import functions as F

BUDGET = 8 << 20
ROWS, WIDTH, KEYS = 40_000, 1000, 9973
assert 4 * BUDGET < ROWS * WIDTH


def session(folder):
    builder = SparkSession.builder.master("local[2]").config("spark.local.dir", str(folder))
    return builder.config("spark.firesteel.memory", BUDGET).getOrCreate()


@pytest.fixture
def spark(tmp_path):
    with session(tmp_path) as small:
        yield small


def key_of(number):
    return number * 7919 % KEYS


def wide(spark, partitions=80):
    """Rows of a kilobyte, with four or five to a key."""
    columns = [key_of(F.col("id")).alias("key"), F.concat("id", F.lit("." * WIDTH)).alias("pad")]
    return spark.range(0, ROWS, 1, partitions).select("id", *columns)


def checked(df, *columns):
    """These columns, once each row has shown that its padding is its own."""
    rows = df.select(F.col("pad").startswith(F.concat("id", F.lit("."))), *columns).collect()
    assert all(row[0] is not False for row in rows)
    return [row[1:] for row in rows]


def test_a_sort_is_complete_and_stable(spark):
    rows = checked(wide(spark).orderBy(F.desc("key")), "id")

    assert rows == [(n,) for n in sorted(range(ROWS), key=lambda n: -key_of(n))]


def test_a_sort_within_one_large_partition(spark):
    rows = checked(wide(spark).coalesce(1).sortWithinPartitions("key"), "id")

    assert rows == [(n,) for n in sorted(range(ROWS), key=key_of)]


def test_a_group_by_merges_groups_that_were_put_aside(spark):
    twice = wide(spark).union(wide(spark)).coalesce(1)
    groups = twice.groupBy("pad").agg(F.max("id").alias("id"), F.count("*").alias("n"))

    assert sorted(checked(groups, "id", "n")) == [(n, 2) for n in range(ROWS)]


def test_distinct_counts(spark):
    counts = wide(spark).agg(F.countDistinct("pad"), F.countDistinct("key"), F.sum("id"))

    assert counts.first() == (ROWS, KEYS, sum(range(ROWS)))


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_every_join(spark, how):
    right = wide(spark).select((F.col("id") + ROWS // 2).alias("id"), F.col("pad").alias("more"))
    joined = wide(spark).join(right, "id", how)
    if "more" in joined.columns:
        joined = joined.where(F.col("more").isNull() | (F.octet_length("more") + F.rand() > WIDTH))

    start = ROWS // 2 if how in ("inner", "right", "semi") else 0
    end = {"right": ROWS * 3 // 2, "full": ROWS * 3 // 2, "anti": ROWS // 2}.get(how, ROWS)
    assert sorted(checked(joined, "id")) == [(n,) for n in range(start, end)]


@pytest.mark.parametrize("on_key", [True, False])
def test_a_full_join_whose_right_side_cannot_be_divided(spark, on_key):
    left = spark.createDataFrame([(0, 5), (0, ROWS - 5), (0, -1)], "zero long, bound long")
    right = wide(spark).withColumn("key", F.col("key") * 0)
    near = (F.col("id") > F.col("bound") - 1) & (F.col("id") < F.col("bound") + 1)
    joined = left.join(right, near & (F.col("zero") == F.col("key")) if on_key else near, "full")

    matched = [(n, n if n in (5, ROWS - 5) else None) for n in range(ROWS)]
    assert Counter(checked(joined, "id", "bound")) == Counter([*matched, (None, -1)])


def test_a_window(spark):
    running = F.sum("id").over(Window.partitionBy("key").orderBy("id"))
    rows = checked(wide(spark).withColumn("total", running), "id", "total")

    expected = []
    for _, group in itertools.groupby(sorted(range(ROWS), key=key_of), key_of):
        ids = list(group)
        expected += zip(ids, itertools.accumulate(ids, operator.add), strict=True)
    assert sorted(rows) == sorted(expected)


def test_a_cache_is_read_back_from_disk(spark):
    df = wide(spark).cache()

    assert checked(df, "id") == checked(df, "id") == [(n,) for n in range(ROWS)]


def test_spills_go_to_the_local_dir(tmp_path):
    (tmp_path / "file").touch()
    with (
        session(tmp_path / "file") as spark,
        pytest.raises(PySparkException, match=r"spark\.local\.dir"),
    ):
        wide(spark).orderBy("key").collect()


PEAK = """
import json, resource
from firesteel.sql import SparkSession, Window, functions as F

builder = SparkSession.builder.master("local[2]").config("spark.firesteel.memory", "32m")
spark = builder.getOrCreate()

def job(rows):
    df = spark.range(0, rows, 1, 120).withColumn("pad", F.concat("id", F.lit("." * 2000)))
    ranked = df.withColumn("n", F.rank().over(Window.partitionBy(df.id % 1000).orderBy("id")))
    joined = ranked.join(df.select("id", df.pad.alias("more")), "id").groupBy("pad", "more").max("n")
    assert sum(1 for _ in joined.orderBy("pad").select("max(n)").toLocalIterator()) == rows
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

print(json.dumps([job(300), job(60_000)]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss counts differently elsewhere")
def test_a_job_holds_far_less_than_its_data():
    idle, peak = json.loads(subprocess.check_output([sys.executable, "-c", PEAK]))

    assert peak - idle < 60_000 * 4000 / 2
