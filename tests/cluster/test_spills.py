"""Executors give the same rows when their tasks' input is several times their budget."""

import pytest

from firesteel.sql import SparkSession
from firesteel.sql import functions as F
from tests.support.pages import last_job_url, measures, record

ROWS, WIDTH, KEYS = 16_000, 1000, 9973


@pytest.fixture(scope="module")
def spark():
    settings = {"spark.firesteel.memory": "8m", "spark.ui.port": "0"}
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    with builder.getOrCreate() as session:
        yield session


def key_of(number):
    return number * 7919 % KEYS


def wide(spark):
    """Rows of a kilobyte, from an input large enough to be spread over the executors."""
    numbers = spark.range(0, 40 * ROWS, 1, 40).where("id % 40 = 0").selectExpr("id div 40 AS id")
    pad = F.concat("id", F.lit("." * WIDTH)).alias("pad")
    return numbers.select("id", key_of(F.col("id")).alias("key"), pad)


def number_in(pad):
    return F.substring_index(pad, ".", 1).cast("long")


def spilled_by(spark, operator):
    return sum(each["spilled"] for each in measures(record(last_job_url(spark)), operator))


def test_a_sort(spark):
    rows = wide(spark).orderBy(F.desc("key")).select(number_in("pad")).collect()

    assert [number for (number,) in rows] == sorted(range(ROWS), key=lambda n: -key_of(n))
    assert spilled_by(spark, "Sort") > ROWS * WIDTH / 2


def test_an_aggregate(spark):
    rows = wide(spark).groupBy("pad").agg(F.sum("key").alias("key")).select(number_in("pad"), "key")

    assert sorted(rows.collect()) == [(number, key_of(number)) for number in range(ROWS)]
    assert spilled_by(spark, "Aggregate") > ROWS * WIDTH / 2


def test_a_join(spark):
    right = wide(spark).select((F.col("id") + 1).alias("id"), F.col("pad").alias("earlier"))

    rows = wide(spark).join(right, "id").select(number_in("pad"), number_in("earlier")).collect()

    assert sorted(rows) == [(number, number - 1) for number in range(1, ROWS)]
    assert spilled_by(spark, "Join") > ROWS * WIDTH / 2
