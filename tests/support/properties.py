"""What the property tests share."""

from typing import Any

from hypothesis import HealthCheck, settings

from firesteel.sql import Column, SparkSession
from firesteel.sql import functions as F

X = F.col("x")

seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def evaluate(spark: SparkSession, data_type: str, values: list[Any], column: Column) -> list[Any]:
    df = spark.createDataFrame([(value,) for value in values], f"x {data_type}")
    return [row[0] for row in df.select(column).collect()]
