"""The keys of a join's build side filter the scans below its other side, where that is safe."""

import datetime
import random
from decimal import Decimal

import pytest

from firesteel.sql import Window
from firesteel.sql import functions as F
from tests.support.pages import last_job_url, measures, record

ROWS = 5000


@pytest.fixture
def facts(spark, tmp_path):
    """Ten rows for each of 500 keys."""
    rows = spark.range(0, ROWS, 1, 2).selectExpr("id", "CAST(id % 500 AS INT) k")
    rows.write.parquet(str(tmp_path / "facts"))
    return lambda: spark.read.parquet(str(tmp_path / "facts"))


@pytest.fixture
def wanted(spark):
    return spark.createDataFrame([(3,), (None,), (77,)], "k long")


def scanned(spark):
    return sum(each["rows"] for each in measures(record(last_job_url(spark)), "Scan"))


def others(spark):
    return spark.createDataFrame([(n,) for n in range(400)], "k int")


PASSED = {
    "computed columns": lambda spark, facts: (
        facts().selectExpr("k", "id * 2 twice").where("twice > 1")
    ),
    "an outer join": lambda spark, facts: facts().join(others(spark), "k", "left"),
    "a union": lambda spark, facts: facts().where("id < 99").union(facts().where("id >= 99")),
    "a generator": lambda spark, facts: facts().select("k", F.explode(F.array("id", "id"))),
}
STOPPED = {
    "a limit": lambda spark, facts: facts().limit(80),
    "a window": lambda spark, facts: facts().withColumn(
        "n", F.lag("id").over(Window.orderBy("id"))
    ),
    "a series": lambda spark, facts: facts().withColumn("n", F.monotonically_increasing_id()),
    "a cache": lambda spark, facts: facts().cache(),
    "a full join": lambda spark, facts: facts().join(others(spark), "k", "full"),
    "an aggregate's result": lambda spark, facts: (
        facts().groupBy(F.col("id") % 4).agg(F.max("k").alias("k"))
    ),
    "another key": lambda spark, facts: facts().withColumn("k", F.col("k") + 1),
}


@pytest.mark.parametrize("name", [*PASSED, *STOPPED])
def test_where_a_filter_goes(spark, facts, wanted, name):
    below = {**PASSED, **STOPPED}[name](spark, facts)
    found = below.join(wanted, "k", "semi").select(*below.columns).collect()
    if name in PASSED:
        assert 0 < scanned(spark) <= 40
    assert sorted(found) == sorted(row for row in below.collect() if row.k in (3, 77))


@pytest.mark.parametrize("how", ["left", "full", "anti"])
def test_rows_without_a_match_are_kept(facts, wanted, how):
    assert facts().join(wanted, "k", how).count() == ROWS + {"left": 0, "full": 1, "anti": -20}[how]


def test_a_null_safe_key_keeps_its_nulls(spark, wanted, tmp_path):
    wanted.write.parquet(str(tmp_path / "keys"))
    stored = spark.read.parquet(str(tmp_path / "keys"))
    assert stored.join(wanted, stored.k.eqNullSafe(wanted.k)).count() == 3


def test_an_aggregate_gets_whole_groups_from_a_filter_that_drops_little(spark, tmp_path):
    """The first rows of the last group are dropped. Its last row alone would divide by zero."""
    key = "CASE WHEN id IN (0, 1, 99999) THEN 1000 ELSE id % 100 END k"
    spark.range(0, 100_000, 1, 1).selectExpr(key).write.parquet(str(tmp_path / "t"))
    groups = spark.read.parquet(str(tmp_path / "t")).groupBy("k").count()
    shares = groups.selectExpr("k", "1 / (count - 1) share")
    assert len(shares.join(spark.range(100).toDF("k"), "k", "semi").collect()) == 100


def test_a_cache_is_filled_with_all_its_rows(facts, wanted):
    source = facts()
    cached = source.where("id >= 0").cache()
    assert source.union(cached).join(wanted, "k").count() == 40
    assert cached.count() == ROWS


VALUES = {
    "smallint": lambda n: n - 50,
    "bigint": lambda n: (n - 50) * 2**56,
    "decimal(12,2)": lambda n: Decimal(n) / 4,
    "date": lambda n: datetime.date(1969, 12, 1) + datetime.timedelta(n),
    "timestamp": lambda n: datetime.datetime(2020, 1, 1) + datetime.timedelta(n),
    "string": lambda n: "é" * (n % 3) + str(n),
}


@pytest.mark.parametrize("data_type", VALUES)
def test_keys_of_each_type(spark, tmp_path, data_type):
    rng = random.Random(data_type)
    values = [None, *map(VALUES[data_type], range(100))]
    stored, keys = rng.choices(values, k=1000), set(rng.sample(values, 9))
    for name, rows in [("stored", stored), ("keys", keys)]:
        frame = spark.createDataFrame([(value,) for value in rows], f"k {data_type}")
        frame.write.parquet(str(tmp_path / name))
    left, right = (spark.read.parquet(str(tmp_path / name)) for name in ("stored", "keys"))
    found = [row.k for row in left.join(right, "k").collect()]
    assert sorted(found) == sorted(value for value in stored if value in keys - {None})
