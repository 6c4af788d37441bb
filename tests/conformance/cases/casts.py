"""Casts and implicit coercion, with ANSI mode on (the default) and off."""

from datetime import date, datetime
from decimal import Decimal as D

from pyspark.sql import functions as F
from pyspark.sql import types as T
from run import ansi_off, probe

V = F.col("v")
DIRTY = ["42", " 42 ", "+7", "4.9", "1e3", "1,000", "", "abc", "3000000000", None]


def case_double_to_string(spark):
    return probe(
        spark,
        "v double",
        [
            1.0,
            9999999.0,
            1e7,
            123456789.125,
            0.001,
            0.0001,
            0.1 + 0.2,
            -0.0,
            1e100,
            float("nan"),
            float("-inf"),
        ],
        V.cast("string"),
    )


def case_float_widening_and_text(spark):
    return probe(
        spark,
        "v float",
        [0.1, 16777217.0, 1.5e-5],
        V.cast("double"),
        V.cast("string"),
        V.cast("decimal(20,10)"),
    )


@ansi_off
def case_string_to_number_lenient(spark):
    return probe(
        spark,
        "v string",
        DIRTY,
        V.cast("int"),
        V.cast(T.LongType()),
        V.cast("double"),
        V.cast("decimal(6,1)"),
    )


def case_try_cast_is_stricter(spark):
    return probe(spark, "v string", DIRTY, V.try_cast("int"), "try_cast(v as double)")


def case_special_double_strings(spark):
    return probe(
        spark, "v string", ["NaN", "inf", "-Infinity", "1.5d", ".5", "5."], V.cast("double")
    )


def case_fraction_to_integer_truncates(spark):
    return probe(
        spark,
        "v double, m decimal(4,1)",
        [(2.9, D("2.5")), (-2.9, D("-0.9"))],
        V.cast("int"),
        F.col("m").cast("long"),
    )


@ansi_off
def case_narrowing_wraps_or_saturates(spark):
    return probe(
        spark,
        "v long, d double",
        [(2**31, 1e20), (300, float("nan"))],
        V.cast("int"),
        V.cast("byte"),
        F.col("d").cast("int"),
        F.col("d").cast("long"),
    )


def case_to_decimal_rounds_half_up(spark):
    return probe(
        spark,
        "v string",
        ["1.005", "-2.5", "1E2"],
        V.cast(T.DecimalType(6, 2)),
        V.cast("double").cast("decimal(6,2)"),
        V.cast("decimal"),
        V.cast("decimal(6,2)").cast("string"),
    )


@ansi_off
def case_string_to_boolean(spark):
    return probe(
        spark, "v string", ["true", "T", " Yes ", "n", "1", "0", "on", "2", ""], V.cast("boolean")
    )


def case_boolean_and_numbers(spark):
    return probe(
        spark,
        "v boolean, n int",
        [(True, -3), (False, 0), (None, None)],
        V.cast("int"),
        V.cast("string"),
        V.cast("double"),
        F.col("n").cast("boolean"),
    )


@ansi_off
def case_string_to_date_and_timestamp(spark):
    return probe(
        spark,
        "v string",
        [
            "2024",
            "2024-3",
            "2024-3-9",
            " 2024-03-09 ",
            "2024-03-09T1:2",
            "2024-03-09 10:00:00.1234567+02:00",
            "20240309",
            "2024/03/09",
        ],
        V.cast("date"),
        V.cast("timestamp"),
    )


def case_timestamp_to_string_drops_trailing_zeros(spark):
    return probe(
        spark,
        "v timestamp",
        [datetime(2024, 3, 9), datetime(2024, 3, 9, 1, 2, 3, 120000)],
        V.cast("string"),
        V.cast("date"),
    )


def case_nested_to_string(spark):
    return probe(
        spark,
        "a array<double>, m map<string,int>, s struct<x:int,y:string>",
        [([1.0, None], {"k": 1}, (1, None))],
        "cast(a as string)",
        "cast(m as string)",
        "string(s)",
    )


def case_nested_casts_are_positional(spark):
    return probe(
        spark,
        "a array<string>, s struct<x:int,y:string>",
        [(["1", None], (1, "2"))],
        F.col("a").cast("array<int>"),
        F.col("s").cast("struct<y:string,x:long>"),
    )


def case_string_arithmetic_ansi(spark):
    return probe(spark, "v string", ["10"], V + 1, V * 1.5, V / 4, -V)


@ansi_off
def case_string_arithmetic_lenient(spark):
    return probe(spark, "v string", ["10", "1.5", "x"], V + 1, V + V, V / 4)


@ansi_off
def case_string_compared_with_number(spark):
    return probe(
        spark,
        "v string",
        ["10", "9", "0.5", "x"],
        V > 9,
        V > "9",
        V > 0,
        V > 0.0,
        V == 10,
        V.isin(9, 10),
    )


def case_date_compared_with_string_and_timestamp(spark):
    return probe(
        spark,
        "v date, t timestamp",
        [(date(2024, 3, 9), datetime(2024, 3, 9, 8))],
        V == "2024-3-9",
        F.col("t") > V,
        F.col("t").between("2024-03-01", "2024-03-09"),
        F.coalesce("v", "t"),
    )


def case_branches_widen_ansi(spark):
    return probe(
        spark,
        "v int, s string, m decimal(5,2)",
        [(1, "7", D("1.25")), (None, "8", None)],
        F.coalesce("v", "s"),
        F.coalesce("m", "v"),
        F.when(V > 0, V).otherwise(0.5),
        F.array("v", "m"),
    )


@ansi_off
def case_branches_widen_to_string(spark):
    df = probe(
        spark, "v int", [1, None], F.coalesce(V, F.lit("n/a")), F.when(V > 0, 1.5).otherwise("none")
    )
    return [df, df.select("v").union(df.select("r1"))]
