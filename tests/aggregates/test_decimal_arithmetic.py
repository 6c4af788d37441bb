"""Seeded arithmetic and casts, at the edges of each width, against Python's exact fractions."""

import operator
import random
from decimal import Context, Decimal
from fractions import Fraction

import pytest

from firesteel.errors import ArithmeticException
from firesteel.sql import functions as F

ANSI = "spark.sql.ansi.enabled"
WIDE = Context(prec=100)
TYPES = [(1, 0), (7, 2), (15, 2), (18, 0), (18, 18), (19, 4), (20, 0), (28, 10), (37, 1)]
TYPES += [(38, 0), (38, 6), (38, 20), (38, 38)]


def remainder(a, b):
    return a - b * int(Fraction(a) / b)


def modulo(a, b):
    rest = remainder(a, b)
    return rest + b if rest < 0 < b else rest


OPERATORS = {
    "a + b": operator.add,
    "a - b": operator.sub,
    "a * b": operator.mul,
    "a / b": operator.truediv,
    "a % b": remainder,
    "pmod(a, b)": modulo,
}


@pytest.fixture
def lenient(spark):
    spark.conf.set(ANSI, "false")
    yield spark
    spark.conf.unset(ANSI)


def draw(rng, precision, scale):
    most = 10**precision - 1
    edges = [0, 1, 5, most, most // 2 + 1, 2**53, 2**63 - 1, 2**63, 2**64]
    unscaled = rng.choice([rng.choice(edges), rng.randrange(10 ** rng.randint(1, precision))])
    value = Decimal(min(unscaled, most) * rng.choice([1, -1])).scaleb(-scale, WIDE)
    return None if rng.random() < 0.1 else value


def rounded(exact, precision, scale):
    """Half up, or None if it does not fit."""
    unscaled = int(abs(exact) * 10**scale + Fraction(1, 2))
    if unscaled >= 10**precision:
        return None
    return Decimal(-unscaled if exact < 0 else unscaled).scaleb(-scale, WIDE)


def result_of(apply, a, b, kind):
    if a is None or b is None:
        return None
    try:
        return rounded(apply(Fraction(a), Fraction(b)), kind.precision, kind.scale)
    except ZeroDivisionError:
        return None


def operands(spark, seed):
    rng = random.Random(seed)
    left, right = rng.choice(TYPES), rng.choice(TYPES)
    rows = [(draw(rng, *left), draw(rng, *right)) for _ in range(120)]
    schema = f"a decimal{left}, b decimal{right}"
    return rows, lambda chosen: spark.createDataFrame(chosen, schema)


@pytest.mark.parametrize("seed", range(60))
def test_without_ansi_a_result_is_exact_or_null(lenient, seed):
    rows, frame = operands(lenient, seed)

    for text, apply in OPERATORS.items():
        result = frame(rows).selectExpr(text)
        kind = result.schema[0].dataType
        assert [row[0] for row in result.collect()] == [result_of(apply, *it, kind) for it in rows]


@pytest.mark.parametrize("seed", range(100, 130))
def test_under_ansi_only_a_row_that_has_no_result_raises(spark, seed):
    rows, frame = operands(spark, seed)

    for text, apply in OPERATORS.items():
        kind = frame([]).selectExpr(text).schema[0].dataType
        bad = [it for it in rows if None not in it and result_of(apply, *it, kind) is None]
        good = [it for it in rows if it not in bad]
        results = [row[0] for row in frame(good).selectExpr(text).collect()]
        assert results == [result_of(apply, *it, kind) for it in good]
        for row in bad[:3]:
            with pytest.raises(ArithmeticException):
                frame([*good, row]).selectExpr(text).collect()


@pytest.mark.parametrize("seed", range(10))
def test_a_constant_may_be_on_either_side(lenient, seed):
    rows, frame = operands(lenient, seed)
    constant = Decimal("-12.5")

    for text, apply in OPERATORS.items():
        result = frame(rows).selectExpr(text.replace("b", "-12.5"), text.replace("a", "-12.5"))
        first, second = (field.dataType for field in result.schema)
        assert result.collect() == [
            (result_of(apply, a, constant, first), result_of(apply, constant, b, second))
            for a, b in rows
        ]


@pytest.mark.parametrize("source", TYPES)
@pytest.mark.parametrize("digits", [4, 15, 38])
def test_casts_of_decimals(spark, source, digits):
    rng = random.Random(f"{source} {digits}")
    values = [draw(rng, min(source[0], digits), source[1]) for _ in range(60)]
    casts = [f"try_cast(a AS decimal{target})" for target in TYPES]
    frame = spark.createDataFrame([(it,) for it in values], f"a decimal{source}")

    def expected(value):
        if value is None:
            return (None,) * (len(TYPES) + 2)
        whole = int(value) if -(2**31) <= int(value) < 2**31 else None
        return (*(rounded(Fraction(value), *it) for it in TYPES), float(value), whole)

    rows = frame.selectExpr(*casts, "CAST(a AS double)", "try_cast(a AS int)").collect()
    assert rows == [expected(value) for value in values]


@pytest.mark.parametrize("value", [2.675, -1.005, 0.125, 0.004999999999999999, 1e15, -0.0, 99.994])
def test_a_double_becomes_the_decimal_that_it_prints_as(spark, value):
    frame = spark.createDataFrame([(value,), (None,)], "x double")

    rows = frame.selectExpr("CAST(x AS decimal(20, 2))", "try_cast(x AS decimal(4, 2))").collect()

    exact = Fraction(repr(value))
    assert rows == [(rounded(exact, 20, 2), rounded(exact, 4, 2)), (None, None)]


@pytest.mark.parametrize(("kind", "bits"), [("tinyint", 8), ("int", 32), ("bigint", 64)])
def test_integers_wrap_or_give_null_exactly_where_they_overflow(lenient, kind, bits):
    half = 1 << (bits - 1)
    edges = [0, 1, -1, 2, half - 1, -half, half // 2, -half // 2, 1 << (bits // 2)]
    rows = [(a, b) for a in edges for b in edges]
    frame = lenient.createDataFrame([*rows, (None, 1)], f"a {kind}, b {kind}")

    for sign, name in [("+", "add"), ("-", "subtract"), ("*", "multiply")]:
        exact = [OPERATORS[f"a {sign} b"](a, b) for a, b in rows]
        expected = [
            ((n + half) % (2 * half) - half, n if -half <= n < half else None) for n in exact
        ]
        results = frame.selectExpr(f"a {sign} b", f"try_{name}(a, b)").collect()
        assert results == [*expected, (None, None)]


def test_a_value_that_a_null_hides_raises_nothing(spark):
    frame = spark.createDataFrame([(2**63 - 1, 0.0), (1, 2.0)], "n long, x double")
    hidden = frame.selectExpr("CASE WHEN n = 1 THEN n END n", "CASE WHEN n = 1 THEN x END x")

    rows = hidden.selectExpr("n + 1", "CAST(n AS int)", "1 / x", "CAST(n AS decimal(3))").collect()

    assert rows == [(None, None, None, None), (2, 1, 0.5, 1)]


@pytest.mark.parametrize("kind", TYPES)
def test_sums_and_averages_are_exact_or_null(lenient, kind):
    rng = random.Random(str(kind))
    # Of one sign, so that the order of the rows cannot decide whether a sum overflows.
    values = [draw(rng, *kind) for _ in range(300)]
    rows = [(rng.randrange(60), value and value.copy_abs()) for value in values]
    frame = lenient.createDataFrame(rows, f"k int, v decimal{kind}")
    result = frame.groupBy("k").agg(F.sum("v"), F.avg("v"))
    sums, means = ((it.dataType.precision, it.dataType.scale) for it in result.schema[1:])

    for key, total, mean in result.collect():
        members = [Fraction(v) for k, v in rows if k == key and v is not None]
        expected = rounded(sum(members), *sums) if members else None
        assert total == expected
        assert mean == (None if total is None else rounded(sum(members) / len(members), *means))
