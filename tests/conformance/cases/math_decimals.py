"""Arithmetic, rounding and decimals."""

from decimal import Decimal as D

from pyspark.sql import functions as F
from run import ansi_off, probe

A, B = F.col("a"), F.col("b")
SIGNS = [(7, 2), (-7, 2), (7, -2), (None, 1)]
MONEY = [(D("19.99"), D("0.075")), (D("-100.00"), D("3.000"))]


def case_integer_division_gives_double(spark):
    return probe(spark, "a int, b int", SIGNS, A / B, "a div b", (A / B).cast("int"))


def case_remainder_signs(spark):
    return probe(spark, "a int, b int", SIGNS, A % B, F.pmod("a", "b"), A % 2.5)


@ansi_off
def case_division_by_zero_is_null(spark):
    return probe(spark, "a int, b double", [(0, 0.0), (1, 1.0)], 1 / A, 1 / B, 5 % A, "5 div a")


@ansi_off
def case_overflow_wraps(spark):
    return probe(
        spark, "a int, b long", [(2**31 - 1, 2**63 - 1)], A + 1, A * 2, B + 1, F.abs(-A - 1)
    )


def case_try_arithmetic(spark):
    return probe(
        spark,
        "a int, b int",
        [(2**31 - 1, 1), (1, 0)],
        F.try_add("a", "b"),
        F.try_divide("a", "b"),
        F.try_multiply("a", F.lit(2)),
    )


def case_result_types_of_mixed_numbers(spark):
    return probe(
        spark,
        "t tinyint, i int, l long, f float",
        [(1, 2, 3, 0.5)],
        "t + t",
        "t + 1",
        "i * l",
        "f * f",
        "f + i",
        "i + 1.5",
        F.col("i") + 1.5,
        F.col("i") + 2**31,
    )


def case_round_half_up_and_half_even(spark):
    return probe(
        spark,
        "a double",
        [0.5, 2.5, -2.5, 1.005, 2.675, 0.285, None],
        F.round("a"),
        F.bround("a"),
        F.round("a", 2),
        F.bround("a", 2),
    )


def case_round_integers_to_tens(spark):
    return probe(
        spark, "a int", [25, 35, -25, 4], F.round("a", -1), F.bround("a", -1), F.round("a", 2)
    )


def case_round_changes_decimal_type(spark):
    return probe(
        spark,
        "a decimal(6,3)",
        [D("999.995"), D("-0.125")],
        F.round("a", 2),
        F.round("a"),
        F.round("a", 5),
        F.round("a", -1),
        F.bround("a", 2),
    )


def case_floor_and_ceil_types(spark):
    return probe(
        spark,
        "a double, b decimal(5,2)",
        [(1.5, D("1.50")), (-0.2, D("-1.01"))],
        F.floor("a"),
        F.ceil("a"),
        F.floor("b"),
        F.ceil("b"),
        "floor(b, 1)",
    )


def case_logs_outside_domain_are_null(spark):
    return probe(
        spark,
        "a double",
        [100.0, 0.0, -1.0],
        F.log("a"),
        F.log10("a"),
        F.log(2.0, "a"),
        F.log1p("a"),
        F.sqrt("a"),
        "log(a)",
    )


def case_powers_are_double(spark):
    return probe(
        spark,
        "a int, b int",
        [(2, 10), (2, -1), (-8, 0)],
        F.pow("a", "b"),
        A**2,
        F.exp("b"),
        F.signum("a"),
        F.abs("a"),
    )


def case_decimal_add_and_multiply(spark):
    return probe(spark, "a decimal(10,2), b decimal(5,3)", MONEY, A + B, A - B, A * B, A % B)


def case_decimal_divide(spark):
    return probe(spark, "a decimal(10,2), b decimal(5,3)", MONEY, A / B, A / 3, 1 / B)


def case_decimal_with_literals(spark):
    return probe(
        spark,
        "a decimal(10,2), n int",
        [(D("19.99"), 3)],
        A * 100,
        A * F.col("n"),
        A * 1.1,
        "a * 1.1",
        A + F.lit(D("0.005")),
    )


def case_decimal_precision_loss(spark):
    return probe(
        spark,
        "a decimal(38,18), b decimal(38,18)",
        [(D("2"), D("3")), (D("1.2345675"), D("1"))],
        A * B,
        A / B,
        A + B,
    )


@ansi_off
def case_decimal_overflow_is_null(spark):
    return probe(
        spark, "a decimal(38,0)", [D("9" * 38), D("999"), D("99")], A + 1, A.cast("decimal(4,2)")
    )


def case_greatest_and_least_skip_nulls(spark):
    return probe(
        spark,
        "a int, b double",
        [(1, 2.5), (None, 1.0), (None, None), (3, float("nan"))],
        F.greatest("a", "b"),
        F.least("a", "b"),
    )


def case_bits_and_bases(spark):
    return probe(
        spark,
        "a int",
        [12, -1],
        A.bitwiseAND(6),
        "a ^ 5",
        F.shiftleft("a", 33),
        F.shiftrightunsigned("a", 1),
        F.bin("a"),
        F.hex("a"),
        F.conv(A.cast("string"), 10, 16),
    )
