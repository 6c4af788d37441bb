"""Rounding, remainders, bits and numeric casts, at their edges."""

import array
from decimal import Decimal as D

from pyspark.sql import functions as F
from run import ansi_off, probe, raises

A, B = F.col("a"), F.col("b")
NAN, INF = float("nan"), float("inf")


def case_rounding_doubles_prints_alike(spark):
    values = [0.49999999999999994, 1.45, -0.004, 8.345, 1e15 + 0.5, 1.5e-10, 12345.678, NAN, -INF]
    rounded = [F.round("a", n) for n in (0, 1, 2, 10, -2)] + [F.bround("a", 1), F.rint("a")]
    return probe(spark, "a double", values, *(column.cast("string") for column in rounded))


def case_rounding_floats(spark):
    return probe(spark, "a float", [1.15, 2.5, 0.045], F.round("a", 1), F.bround("a"), F.ceil("a"))


def case_ceil_and_floor_with_a_scale(spark):
    rows = [(1.234, 15, D("-9.99")), (-0.001, -15, D("0.01"))]
    columns = [f(c, n) for f in (F.ceil, F.floor) for c in "abc" for n in (1, -1)]
    return probe(spark, "a double, b int, c decimal(3,2)", rows, *columns)


@ansi_off
def case_rounding_wraps(spark):
    return probe(spark, "a tinyint", [127, -128, 5], F.round("a", -1), F.bround("a", -1), F.abs(A))


@raises
def case_rounding_overflows(spark):
    return probe(spark, "a int", [2**31 - 1], F.round("a", -1))


@raises
def case_abs_overflows(spark):
    return probe(spark, "a long", [-(2**63)], F.abs("a"))


def case_pmod_of_each_type(spark):
    rows = [(-7, 3), (7, -3), (-7, -3), (-6, 3), (None, 0)]
    columns = [F.pmod(A.cast(to), B.cast(to)) for to in ("tinyint", "double", "decimal(4,1)")]
    return probe(spark, "a int, b int", rows, *columns, F.try_mod("a", "b"))


def case_div_of_wide_decimals(spark):
    rows = [(D("123456789012345678.999999999999999999"), D("1")), (D("-7.5"), D("0.2"))]
    return probe(spark, "a decimal(38,18), b decimal(38,18)", rows, "a div b", A % B)


@ansi_off
def case_try_arithmetic_without_ansi(spark):
    rows = [(2**63 - 1, "1"), (-(2**63), "x")]
    tried = F.try_add(A, F.lit(1)), F.try_subtract(A, F.lit(1)), F.try_multiply(A, A)
    return probe(spark, "a long, b string", rows, *tried, F.try_add(A, B), F.try_divide(A, B))


def case_try_arithmetic_on_text(spark):
    return probe(spark, "a int, b string", [(1, "2"), (1, "2.5"), (1, "x")], F.try_add(A, B))


@ansi_off
def case_conv_signs_and_overflow(spark):
    texts = ["ff", "-10", "12x", "x", "", " 11 ", "f" * 16, "f" * 17, None]
    return probe(spark, "a string", texts, F.conv(A, 16, 10), F.conv(A, 16, -10), F.conv(A, 1, 2))


def case_shifts_and_bits(spark):
    columns = [f(c, n) for f in (F.shiftleft, F.shiftrightunsigned) for c in "ab" for n in (3, -1)]
    bits = F.bit_count("a"), F.bit_get("b", F.lit(63)), F.bitwise_not("a"), F.shiftright("a", 33)
    return probe(spark, "a smallint, b long", [(-5, -5), (300, 2**62)], *columns, *bits)


def case_width_buckets(spark):
    buckets = "width_bucket(a, 0, 10, 4)", "width_bucket(a, 10, 0, 4)", "width_bucket(1, a, 10, 4)"
    return probe(spark, "a double", [-1.0, 0.0, 2.5, 10.0, 11.0, NAN, INF], *buckets)


def case_trigonometry_out_of_range(spark):
    functions = F.asin, F.acosh, F.atanh, F.cot, F.log2, F.cbrt, F.sign, F.factorial
    return probe(spark, "a double", [-2.0, 0.0, 1.0, 20.0, 21.0], *(f("a") for f in functions))


def case_xxhash_of_each_type(spark):
    row = (1, -0.0, "é" * 40, D("-1.50"), D("1" * 25), [1, None], (True, b"\xff"))
    schema = "a tinyint, b double, c string, d decimal(5,2), e decimal(30,0), f array<int>"
    schema += ", g struct<x:boolean,y:binary>"
    return probe(spark, schema, [row, (None,) * 7], *map(F.xxhash64, "abcdefg"))


def case_names_of_math_columns(spark):
    df = spark.createDataFrame([(2.0,)], "a double")
    columns = F.log(A), F.log(3.0, A), F.pow(A, 2), F.ceil(A), F.ceil(A, 1), F.round(A), F.e()
    return df.select(*columns, F.positive(A), F.negative(A), F.signum(A), F.hypot(A, 1.0))


@ansi_off
def case_lenient_casts_of_odd_values(spark):
    rows = [(D("0.00000012"), True), (D("0"), False)]
    df = spark.createDataFrame(rows, "a decimal(10,8), b boolean")
    return df.select(A.cast("string"), B.cast("timestamp"))


@raises
def case_text_beyond_any_decimal(spark):
    return probe(spark, "a string", ["1e50"], A.cast("decimal(38,0)"))


def case_packed_arrays(spark):
    return spark.createDataFrame([tuple(array.array(code, [1, 2]) for code in "bBhIfd")])
