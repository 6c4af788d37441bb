"""Where the physical plan moves rows between partitions."""

import re

import pytest

from firesteel.sql import Window
from firesteel.sql import functions as F


@pytest.fixture
def rows(spark):
    return spark.range(400_000, numPartitions=3).selectExpr("id", "id % 1000 AS key")


@pytest.fixture
def operators(plan_of):
    """From the scan upwards, and an exchange with the way that it places rows."""

    def of(frame):
        lines = [line.lstrip(" :+-") for line in reversed(plan_of(frame).splitlines())]
        kinds = [re.match(r"Exchange.*(one|hash|range|turn)|\w+", line) for line in lines]
        return [kind[1] or kind[0] for kind in kinds if kind[0] not in ("Compute", "Project")]

    return of


def test_an_aggregate_exchanges_its_partial_groups(rows, operators):
    assert operators(rows.groupBy("key").count()) == [
        "Scan",
        "PartialAggregate",
        "hash",
        "Aggregate",
    ]
    assert operators(rows.agg(F.max("id"))) == ["Scan", "PartialAggregate", "one", "Aggregate"]


def test_a_limit_is_taken_on_both_sides_of_its_exchange(rows, operators):
    assert operators(rows.limit(3)) == ["Scan", "Limit", "one", "Limit"]
    assert operators(rows.orderBy("key").limit(3)) == ["Scan", "Top", "one", "Top", "Limit"]
    assert operators(rows.coalesce(1).limit(3)) == ["Scan", "Coalesce", "Limit"]


def test_rows_that_are_together_are_not_moved_again(rows, operators):
    by_key = Window.partitionBy("key")
    ranked = rows.withColumn("up", F.row_number().over(by_key.orderBy("id")))
    ranked = ranked.withColumn("down", F.row_number().over(by_key.orderBy(F.desc("id"))))
    ends = ranked.groupBy("key").agg(F.max(F.col("up") + F.col("down")).alias("ends"))

    assert operators(ends).count("hash") == 1
    assert ends.groupBy("ends").count().collect() == [(401, 1000)]


def test_a_sort_gives_ranges_of_like_size(rows, operators):
    ordered = rows.orderBy(F.desc("key"), "id").withColumn("part", F.spark_partition_id())

    assert operators(ordered) == ["Scan", "range", "Sort", "Series"]
    parts = ordered.groupBy("part").agg(F.count("*"), F.min("key"), F.max("key")).orderBy("part")
    (_, first, least, _), (_, second, _, greatest) = parts.collect()
    assert greatest <= least
    assert first == pytest.approx(second, rel=0.2)


def test_an_exchange_keeps_the_order_of_its_input(rows):
    wide = rows.withColumn("text", F.repeat(F.col("id").cast("string"), 4))
    lists = wide.groupBy("key").agg(F.collect_list(F.struct("id", "text")).alias("all"))

    assert lists.where(F.col("all") != F.sort_array("all")).count() == 0


def test_a_few_rows_are_not_spread(spark, operators):
    few = spark.range(10, numPartitions=2)
    many = few.select(F.explode(F.sequence(F.lit(0), F.col("id"))).alias("id"))

    assert "hash" not in operators(few.groupBy("id").count())
    assert "range" not in operators(few.orderBy(F.desc("id")))
    assert "hash" in operators(many.groupBy("id").count())
