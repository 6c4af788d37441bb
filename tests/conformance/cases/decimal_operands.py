"""The types that decimals take beside other operands, and the settings that change them."""

from decimal import Decimal

from pyspark.sql import functions as F
from run import ansi_off, probe, settings

SCHEMA = "price decimal(9,3), wide decimal(38,20), n int"
ROWS = [(Decimal("250.125"), Decimal("1.75"), 6), (None, None, None)]


def case_only_a_bare_literal_is_narrowed(spark):
    operands = ["13", "(13)", "-13", "13S", "13L", "13Y", "+13", "- -13", "int(13)", "6 + 7"]
    operands += ["CAST(13 AS BIGINT)", "length('thirteen')", "coalesce(13)", "int('13')"]
    calls = [f"price {operator} ({operand})" for operand in operands for operator in "/*%"]
    return probe(spark, SCHEMA, ROWS, *calls, "pmod(int(13), price)", "try_add(int(13), price)")


def case_python_literals(spark):
    operands = [13, F.lit(13), F.lit(13).cast("int"), -F.lit(13), F.lit(13).alias("n"), 2**40]
    return probe(spark, SCHEMA, ROWS, *(F.col("price") / operand for operand in operands))


def case_named_constant_is_no_literal(spark):
    return spark.sql("SELECT 13 AS n, 2.5 / n AS share")


def case_comparison_with_a_cast_constant(spark):
    tiny = "CAST(1e-30 AS DECIMAL(38,30))"
    return probe(spark, SCHEMA, ROWS, f"{tiny} = 0", f"{tiny} = bigint(0)", f"{tiny} > int(0)")


def case_untyped_null(spark):
    return probe(spark, SCHEMA, ROWS, "null / price", "price / null", "null * price")


def case_text_is_widened_in_its_turn(spark):
    calls = ["coalesce(n, price, '4')", "coalesce('4', n, price)", "array(n, price, '4')"]
    return probe(spark, SCHEMA, ROWS, *calls)


@ansi_off
def case_text_goes_first_without_ansi(spark):
    calls = [
        "coalesce(n, date'2021-05-06', '4')",
        "concat(array(n), array(date'2021'), array('4'))",
    ]
    return probe(spark, SCHEMA, ROWS, *calls)


@settings({"spark.sql.decimalOperations.allowPrecisionLoss": "false"})
def case_fraction_is_kept(spark):
    calls = [f"wide {operator} {other}" for operator in "+-*/%" for other in ("price", "n", "3")]
    return probe(spark, SCHEMA, ROWS, *calls, "price / wide", "wide / wide", "price / price")


@ansi_off
@settings({"spark.sql.decimalOperations.allowPrecisionLoss": "false"})
def case_kept_fraction_overflows(spark):
    return probe(spark, SCHEMA, ROWS, "wide * wide", "wide * 1000000000000000000")


@settings({"spark.sql.legacy.literal.pickMinimumPrecision": "false"})
def case_wide_literals(spark):
    return probe(spark, SCHEMA, ROWS, "price / 13", "price * 13L", "wide + 13S")
