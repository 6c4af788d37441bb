"""`current_timestamp` is the time at which a query starts."""

from datetime import datetime

from firesteel.sql import SparkSession
from firesteel.sql import functions as F


def test_every_call_in_a_query_sees_one_time(spark: SparkSession) -> None:
    df = spark.range(100_000).withColumn("a", F.now()).withColumn("b", F.current_timestamp())
    assert df.where(F.col("a") != F.col("b")).count() == 0


def test_each_action_reads_the_clock_again(spark: SparkSession) -> None:
    df = spark.range(1).select(F.now())
    for _ in range(2):
        before = datetime.now()
        assert before <= df.collect()[0][0] <= datetime.now()
