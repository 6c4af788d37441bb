"""Casts and rounding, checked against Python's own numbers."""

import decimal
from decimal import Decimal
from typing import Any

from hypothesis import given
from hypothesis import strategies as st

from firesteel.sql import SparkSession
from firesteel.sql import functions as F
from tests.support.properties import X, evaluate, seeded

WIDE = decimal.Context(prec=800, rounding=decimal.ROUND_HALF_UP)
BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
LONGS = st.integers(-(2**63), 2**63 - 1) | st.integers(-300, 300)
DECIMALS = st.integers(1 - 10**20, 10**20 - 1).map(lambda n: Decimal(n).scaleb(-8))
# Short decimals put many values on a tie.
DOUBLES = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-99999, 99999).map(
    lambda n: n / 1000
)


def at_scale(value: Decimal, scale: int, rounding: str = decimal.ROUND_HALF_UP) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-scale), rounding, WIDE)


@seeded
@given(st.lists(LONGS), st.sampled_from(list(BITS)))
def test_try_cast_keeps_exactly_the_integers_that_fit(
    spark: SparkSession, values: list[int], to: str
) -> None:
    limit = 2 ** (BITS[to] - 1)
    fitting = [value if -limit <= value < limit else None for value in values]
    assert evaluate(spark, "long", values, X.try_cast(to)) == fitting
    assert evaluate(spark, "long", values, X.cast("string").try_cast(to)) == fitting


@seeded
@given(st.lists(LONGS), st.sampled_from(list(BITS)))
def test_integers_wrap_without_ansi(spark: SparkSession, values: list[int], to: str) -> None:
    spark.conf.set("spark.sql.ansi.enabled", "false")
    limit = 2 ** (BITS[to] - 1)
    wrapped = [(value + limit) % (2 * limit) - limit for value in values]
    assert evaluate(spark, "long", values, X.cast(to)) == wrapped


@seeded
@given(st.lists(st.floats(allow_nan=False)))
def test_doubles_survive_text(spark: SparkSession, values: list[float]) -> None:
    assert evaluate(spark, "double", values, X.cast("string").cast("double")) == values


@seeded
@given(st.lists(DECIMALS), st.integers(1, 26), st.integers(0, 12))
def test_decimals_round_half_up_or_overflow(
    spark: SparkSession, values: list[Decimal], whole: int, scale: int
) -> None:
    rounded = [at_scale(value, scale) for value in values]
    fitting = [value if abs(value) < 10**whole else None for value in rounded]
    to = f"decimal({whole + scale},{scale})"
    assert evaluate(spark, "decimal(20,8)", values, X.try_cast(to)) == fitting
    assert evaluate(spark, "string", values, X.try_cast(to)) == fitting


@seeded
@given(st.lists(DECIMALS))
def test_decimals_become_the_nearest_double(spark: SparkSession, values: list[Decimal]) -> None:
    assert evaluate(spark, "decimal(20,8)", values, X.cast("double")) == list(map(float, values))


@seeded
@given(st.lists(DOUBLES, min_size=20), st.integers(-3, 24))
def test_doubles_round_as_they_print(spark: SparkSession, values: list[float], scale: int) -> None:
    for function, mode in (F.round, decimal.ROUND_HALF_UP), (F.bround, decimal.ROUND_HALF_EVEN):
        expected = [float(at_scale(Decimal(repr(value)), scale, mode)) for value in values]
        assert evaluate(spark, "double", values, function(X, scale)) == expected


@seeded
@given(st.lists(st.dates()))
def test_dates_print_as_iso_and_read_back(spark: SparkSession, days: list[Any]) -> None:
    assert evaluate(spark, "date", days, X.cast("string")) == [day.isoformat() for day in days]
    assert evaluate(spark, "string", days, X.cast("date")) == days


@seeded
@given(st.lists(LONGS))
def test_intervals_survive_text(spark: SparkSession, micros: list[int]) -> None:
    seconds = [Decimal(count).scaleb(-6) for count in micros]
    text = X.cast("interval day to second").cast("string")
    back = text.cast("interval day to second").cast("decimal(19,6)")
    assert evaluate(spark, "decimal(19,6)", seconds, back) == seconds


@seeded
@given(st.lists(st.text("0123456789+-.:eET Zé") | st.text()))
def test_try_cast_of_text_agrees_with_the_cast_of_what_it_accepts(
    spark: SparkSession, texts: list[str]
) -> None:
    for to in ("int", "double", "decimal(9,2)", "date", "timestamp_ntz", "interval day to second"):
        tried = evaluate(spark, "string", texts, X.try_cast(to).cast("string"))
        accepted = [text for text, value in zip(texts, tried, strict=True) if value is not None]
        strict = evaluate(spark, "string", accepted, X.cast(to).cast("string"))
        assert strict == [value for value in tried if value is not None]
