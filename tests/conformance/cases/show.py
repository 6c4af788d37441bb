"""The text that show() and printSchema() print."""

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import functions as F
from run import printed, timezone


def case_default(spark):
    return printed(
        spark.createDataFrame([(1, "a", True), (22, None, None)], "id int, s string, flag boolean")
        .orderBy("id")
        .show
    )


def case_truncation(spark):
    df = spark.createDataFrame(
        [("x" * 20, "y" * 21)], "fits string, a_header_longer_than_twenty string"
    )
    return (
        printed(df.show)
        + printed(df.show, truncate=False)
        + printed(df.show, truncate=5)
        + printed(df.show, truncate=3)
    )


def case_only_showing_top_rows(spark):
    df = spark.range(25).orderBy("id")
    return printed(df.show) + printed(df.show, 1)


def case_empty(spark):
    return printed(spark.createDataFrame([], "a int, name string").show)


def case_vertical(spark):
    df = spark.createDataFrame([(1, "first"), (2, None)], "id int, description string")
    return printed(df.orderBy("id").show, vertical=True)


def case_numbers(spark):
    rows = [
        (1, 1e7, 0.1, Decimal("1.5")),
        (2, 0.0001, float("nan"), Decimal("0")),
        (3, 100.0, float("-inf"), None),
    ]
    return printed(
        spark.createDataFrame(rows, "i int, d double, f float, m decimal(12,8)").orderBy("i").show
    )


@timezone("Asia/Seoul")
def case_dates_in_session_zone(spark):
    row = (date(2024, 3, 1), datetime(2024, 3, 1, 18, 0), datetime(2024, 3, 1, 1, 2, 3, 450000))
    return printed(
        spark.createDataFrame([row], "d date, a timestamp, b timestamp").show, truncate=False
    )


def case_nested_and_binary(spark):
    df = spark.createDataFrame(
        [([1, None], {"k": None}, (1, ["x"]), b"\x01\xff")],
        "a array<int>, m map<string,int>, s struct<n:int,t:array<string>>, b binary",
    )
    return printed(df.show, truncate=False)


def case_wide_and_control_characters(spark):
    df = spark.createDataFrame(
        [(1, "서울특별시"), (2, "a\nb\tc"), (3, "café")], "id int, `도시` string"
    )
    return printed(df.orderBy("id").show)


def case_print_schema(spark):
    df = spark.createDataFrame(
        [],
        "id long not null, p decimal(9,2), items array<struct<sku:string,n:int>>, m map<string,double>",
    )
    return printed(df.withColumn("source", F.lit("web")).printSchema)
