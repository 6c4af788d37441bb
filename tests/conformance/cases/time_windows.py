"""Rows without a time fall in no window."""

from datetime import datetime

from pyspark.sql import Window
from pyspark.sql import functions as F


def events(spark):
    rows = [(datetime(2024, 1, 1, 5), 1), (None, 2), (datetime(2024, 1, 2, 5), 3)]
    return spark.createDataFrame(rows, "t timestamp, n int")


def case_null_times_are_dropped(spark):
    df, day = events(spark), F.window("t", "1 day")
    return [
        df.select("n", day),
        df.withColumn("day", day).select("n"),
        df.groupBy(day).count(),
        df.agg(F.count(day), F.count("n")),
        df.select(F.row_number().over(Window.orderBy("n")).alias("place"), day),
    ]
