"""The order of rows and the shape of partitions, which DataFusion would not keep."""

import itertools

import pytest

from firesteel.sql import functions as F
from tests.support.stores import LocalStore


def files(df, folder):
    df.write.csv(folder)
    store = LocalStore(folder)
    return [
        [int(line.split(b",")[0]) for line in store.read(name).splitlines()]
        for name in store.data_files()
    ]


def test_actions_follow_partition_order(spark):
    df = spark.range(0, 50_000, 1, 37).where("id % 3 != 1")
    expected = [(n,) for n in range(50_000) if n % 3 != 1]

    assert df.collect() == list(df.toLocalIterator()) == df.coalesce(5).collect() == expected
    assert df.limit(20_000).collect() == expected[:20_000]
    assert df.toArrow()["id"].to_pylist() == [n for (n,) in expected]


def test_coalesce_joins_neighbours_and_never_splits(spark, tmp_path):
    df = spark.range(0, 10, 1, 5)

    assert files(df.coalesce(2), tmp_path / "a") == [[0, 1, 2, 3], [4, 5, 6, 7, 8, 9]]
    assert len(files(df.coalesce(100), tmp_path / "b")) == 5


def test_repartition_deals_rows_evenly_even_when_it_spills(spark, tmp_path):
    df = spark.range(0, 60_000, 1, 3).withColumn("pad", F.concat("id", F.lit("x" * 1000)))

    parts = files(df.repartition(10), tmp_path / "out")

    assert [len(part) for part in parts] == [6000] * 10
    assert sorted(itertools.chain(*parts)) == list(range(60_000))


def test_an_endless_source_can_be_limited_or_left(spark):
    endless = spark.range(10**15)

    assert endless.where("id % 7 = 3").limit(2).collect() == [(3,), (10,)]
    assert list(itertools.islice(endless.toLocalIterator(), 3)) == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    "guarded",
    [
        lambda df: df.where("b != 0 AND 10 / b > 1"),
        lambda df: df.where("b != 0").where("10 / b > 1"),
        lambda df: df.where("b != 0").withColumn("q", F.expr("10 / b")).where("q > 1"),
        lambda df: df.selectExpr("b = 0 OR 10 / b < 1 AS skip").where("NOT skip"),
        lambda df: df.where(
            "CASE WHEN b = 0 THEN false WHEN b < 0 THEN CAST('x' AS boolean) ELSE true END"
        ),
    ],
)
def test_a_guard_keeps_rows_from_the_operand_that_would_fail(spark, guarded):
    assert guarded(spark.range(1000).selectExpr("id % 2 AS b")).count() == 500
