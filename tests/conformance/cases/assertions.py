"""What `pyspark.testing` takes for equal."""

import sys
from decimal import Decimal

from pyspark.errors import PySparkException
from pyspark.sql import Row
from pyspark.testing import assertDataFrameEqual as assert_equal
from pyspark.testing import assertSchemaEqual


def assertDataFrameEqual(*arguments, **options):
    """With pandas in sight, PySpark loads pandas-on-Spark, which fails on pandas 3.1."""
    pandas, sys.modules["pandas"] = sys.modules.get("pandas"), None
    try:
        assert_equal(*arguments, **options)
    finally:
        del sys.modules["pandas"]
        sys.modules.update({"pandas": pandas} if pandas else {})


def verdict(check, *arguments, **options):
    try:
        check(*arguments, **options)
    except PySparkException as error:
        return [type(error).__name__, error.getCondition()]
    return "equal"


def rows(*arguments, **options):
    return verdict(assertDataFrameEqual, *arguments, **options)


def case_rows_and_their_order(spark):
    def df(*numbers):
        return spark.createDataFrame([(n,) for n in numbers], "n int")

    return [
        rows(df(1, 2, None), df(None, 2, 1)),
        rows(df(1, 2), df(2, 1), checkRowOrder=True),
        rows(df(1, 1, 2), df(1, 2, 2)),
        rows(df(1, 2), df(1)),
        rows(df(), df()),
        rows(df(1, 2), [Row(n=2), Row(n=1)]),
        rows([Row(other=1)], df(1)),
        rows(None, None),
        rows(df(1), None),
        rows(df(1), "1"),
    ]


def case_tolerance(spark):
    def df(x):
        schema = "x double, xs array<double>, s struct<y: double>, m map<string, double>"
        return spark.createDataFrame([(x, [x], (x,), {"k": x})], schema)

    def money(text):
        return spark.createDataFrame([(Decimal(text),)], "d decimal(12, 8)")

    return [
        rows(df(1.0), df(1.000001)),
        rows(df(1.0), df(1.001)),
        rows(df(1.0), df(1.001), rtol=0.01),
        rows(df(0.0), df(0.001), atol=0.01),
        rows(df(float("nan")), df(float("nan"))),
        rows(df(float("inf")), df(float("inf"))),
        rows(df(1.0), df(None)),
        rows(money("1"), money("1.000001")),
        rows(money("1"), money("1.001")),
    ]


def case_columns(spark):
    df = spark.createDataFrame([(1, 2)], "a int, b bigint")
    strict = spark.createDataFrame([(1, 2)], "a int not null, b bigint")
    other_types = spark.createDataFrame([(1.0, "2")], "a double, b string")
    return [
        [rows(df, df.select("b", "a"), ignoreColumnOrder=flag) for flag in (False, True)],
        [rows(df, df.toDF("x", "y"), ignoreColumnName=flag) for flag in (False, True)],
        [rows(df, other_types, ignoreColumnType=flag) for flag in (False, True)],
        [rows(df, strict, ignoreNullable=flag) for flag in (False, True)],
    ]


def case_rows_that_differ(spark):
    def differing(actual, expected, **options):
        frames = [spark.createDataFrame([(n,) for n in ns], "n int") for ns in (actual, expected)]
        try:
            assertDataFrameEqual(*frames, includeDiffRows=True, **options)
        except AssertionError as error:
            return [[row and row.n for row in pair] for pair in error.data]

    return [
        differing([1, 2, 3], [1, 4, 5]),
        differing([1, 2, 3], [1, 4, 5], maxErrors=1),
        differing([1, 2, 3], [1, 3]),
        differing([1, 2, 3], [1, 3], checkRowOrder=True),
    ]


def case_schemas(spark):
    def schemas(actual, expected, **options):
        pair = [spark.createDataFrame([], text).schema for text in (actual, expected)]
        return verdict(assertSchemaEqual, *pair, **options)

    return [
        schemas("s array<struct<a: int not null>>", "s array<struct<a: int>>"),
        schemas("s struct<a: int not null>", "s struct<a: int>", ignoreNullable=False),
        schemas("s struct<a: int>", "s struct<b: int>", ignoreColumnName=True),
        schemas("m map<int, int>", "m map<int, bigint>"),
        schemas("d decimal(5, 1)", "d decimal(5, 2)"),
        schemas("a int comment 'x'", "a int"),
        schemas("a int, b date", "b date, a int", ignoreColumnOrder=True),
        schemas("a int", "a int, b int"),
        verdict(assertSchemaEqual, "a int", "a int"),
    ]
