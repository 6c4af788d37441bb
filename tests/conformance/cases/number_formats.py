"""Numbers to text and back: format_string, format_number, to_char and to_number."""

from decimal import Decimal

from pyspark.sql import functions as F
from run import probe

DOUBLES = [0.0, -0.0, 0.125, 1.005, -9.9996, 0.00004, 1234567.891, 1e22, None]
NOT_FINITE = [float("nan"), float("inf"), float("-inf")]


def formatted(spark, data_type, values, *formats):
    return probe(spark, f"v {data_type}", values, *[F.format_string(f, "v") for f in formats])


def case_printf_of_doubles(spark):
    formats = ["%f", "%.2f", "%,12.3f", "%+09.1f", "%(.0f", "%#.0f", "% .1e", "%E", "%g", "%.3g"]
    return formatted(spark, "double", DOUBLES + NOT_FINITE, *formats, "%-9.0e|", "%s")


def case_printf_of_floats(spark):
    return formatted(spark, "float", [0.1, 16777216.0], "%.10f", "%s", "%e")


def case_printf_of_integers(spark):
    formats = ["%,d", "%+d", "%(08d", "%,012d", "%-5d|", "%#x", "%#010X", "%o", "%#o", "%5s", "%b"]
    return [
        formatted(spark, "int", [0, -1234, 2**31 - 1, None], *formats),
        formatted(spark, "long", [-(2**63)], *formats),
        formatted(spark, "short", [-2], "%x"),
        formatted(spark, "int", [97, 0x1F600], "%c", "%3C"),
    ]


def case_printf_of_text_and_indexes(spark):
    return probe(
        spark,
        "s string, b boolean, m decimal(5,2)",
        [("straße", True, Decimal("1.50")), (None, None, None)],
        F.format_string("%2$s %1$S %<.2s %s %b%n%5%", "s", "b"),
        F.format_string("%8s|%-8.3s|%B", "m", "s", "b"),
        F.printf("s", "b"),
    )


def case_format_number_of_each_type(spark):
    decimals = [Decimal(v) for v in ("0.125", "0.135", "-999.995", "-0.001", "12345678901234567.5")]
    places = [F.format_number("v", d) for d in (0, 2, 20, -1)]
    return [
        probe(spark, "v double", DOUBLES + NOT_FINITE, *places),
        probe(spark, "v decimal(20,3)", decimals, *places),
        probe(spark, "v long", [0, -(2**63)], *places),
        probe(spark, "v float", [0.1], *places),
    ]


def case_format_number_with_patterns(spark):
    patterns = ["#.##", "000.0#", ".00", "#,####", "$#,##0.00;($#)", "0.0%", "#", "0.", ".##", ""]
    return probe(
        spark,
        "v double",
        [0.0, 0.256, -12345.678, 7.0],
        *[F.expr(f"format_number(v, '{pattern}')") for pattern in patterns],
    )


def case_to_char_of_decimals(spark):
    values = [Decimal(v) for v in ("0", "0.5", "-1.25", "12", "-1234.5", "123456")]
    formats = ["9999", "0000.00", "9,999.99", "S9G999D99", "$9,999.99S", "MI9999.99", "9999.99MI"]
    more = ["9999.99PR", "9,099.9", "S$9999.", ".99", "9999.S", "9999.MI", "9999.PR", "S9", "9PR"]
    return probe(
        spark,
        "v decimal(9,2)",
        [*values, None],
        *[F.to_char("v", F.lit(f)) for f in formats + more],
    )


def case_to_char_of_other_numbers(spark):
    return probe(
        spark,
        "i int, d double, s string",
        [(12, 78.12, "3.5"), (-7, 0.1, "10")],
        *[F.to_varchar(name, F.lit("s999.99")) for name in "ids"],
    )


def case_to_number_checks_the_shape(spark):
    values = ["454", "12,454.8", "1,2", "$78.12", "-5", "5-", "+05", "<12>", "<12", " 4 5 ", ".5"]
    formats = ["999", "000", "99,999.9", "00,000.00", "$99.99", "S99", "9MI", "99PR", "9.9", "MI9S"]
    return probe(
        spark,
        "s string",
        [*values, "5.", "1.234", "", "-", ",454", "-5-", None],
        *[F.try_to_number("s", F.lit(f)) for f in formats],
    )
