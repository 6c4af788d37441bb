"""Percentiles against sorted lists, and the approximate aggregates against their bounds."""

import datetime
import math
import random
from decimal import Decimal

import pytest

from firesteel.errors import AnalysisException
from firesteel.sql import functions as F


def between(ordered, fraction):
    rank = (len(ordered) - 1) * fraction
    low, high = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return low if low == high else low + rank % 1 * (high - low)


def nearest(ordered, fraction):
    return ordered[max(math.ceil(fraction * len(ordered)), 1) - 1]


@pytest.mark.parametrize("count", [1, 3, 40])
def test_exact_percentiles(spark, count):
    rng = random.Random(count)
    fractions = [rng.choice([0.0, 1.0, 0.5, *[rng.random()] * 5]) for _ in range(count)]
    odd = [None, math.nan, -math.nan, math.inf, -1e300, 2.0]
    rows = [
        (int(rng.expovariate(0.2)), rng.choice(odd) if rng.random() < 0.1 else rng.uniform(-9, 9))
        for _ in range(3000)
    ]
    listed = f"array({', '.join(f'{fraction}D' for fraction in fractions)})"
    calls = [f"percentile(v, {listed})", f"percentile_approx(v, {listed})", "median(v)"]
    calls += [
        f"percentile_{kind}({fractions[0]}D) WITHIN GROUP (ORDER BY v DESC)"
        for kind in ("cont", "disc")
    ]
    frame = spark.createDataFrame([*rows, (-1, None)], "k int, v double")

    results = frame.groupBy("k").agg(*map(F.expr, calls)).collect()

    assert len(results) == len({k for k, _ in rows}) + 1
    for key, *found in results:
        values = [v for k, v in rows if k == key and v is not None]
        ordered = sorted(values, key=lambda v: (math.isnan(v), 0 if math.isnan(v) else v))
        expected = [None] * 5
        if values:
            expected = [[pick(ordered, it) for it in fractions] for pick in (between, nearest)]
            expected.append(between(ordered, 0.5))
            expected += [pick(ordered[::-1], fractions[0]) for pick in (between, nearest)]
        assert repr(found) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("tinyint", int),
        ("float", float),
        ("decimal(38,0)", lambda n: Decimal(n << 80)),
        ("date", lambda n: datetime.date(1970, 1, 1) + datetime.timedelta(n)),
        ("timestamp_ntz", lambda n: datetime.datetime(1970, 1, 1) + datetime.timedelta(n)),
    ],
)
def test_an_approximate_percentile_is_one_of_the_values(spark, kind, make):
    frame = spark.createDataFrame([(make(n),) for n in (5, -7, -1, 100)], f"v {kind}")

    found = frame.agg(F.percentile_approx("v", [0.0, 0.5, 1.0])).first()[0]

    assert found == [make(-7), make(-1), make(100)]


@pytest.mark.parametrize("value", ["id", "-id - 1 + 200000", "id * 7919 % 200000"])
def test_an_approximate_percentile_keeps_to_its_accuracy(spark, value):
    rows, accuracy, fractions = 200_000, 200, [n / 20 for n in range(21)]
    frame = spark.range(0, rows, 1, 3).selectExpr(f"{value} AS v")

    found = frame.agg(F.percentile_approx("v", fractions, accuracy)).first()[0]
    exact = frame.approxQuantile("v", fractions, 0)

    assert exact == [nearest(range(rows), fraction) for fraction in fractions]
    assert 0 < max(abs(a - b) for a, b in zip(found, exact, strict=True)) <= rows / accuracy
    assert (found[0], found[-1]) == (0, rows - 1)


@pytest.mark.parametrize("value", ["n", "n << 32", "n / 8", "concat('user-', n)", "array(n, 1)"])
def test_an_approximate_count_is_exact_for_few_values_and_close_for_many(spark, value):
    sizes = [1, 2048, 2100, 9000, 45_000]
    frame = spark.range(0, sizes[-1], 1, 3).select("id", F.explode(F.lit(sizes)).alias("size"))
    frame = frame.selectExpr("size", "id % size AS n")

    counts = dict(frame.groupBy("size").agg(F.approx_count_distinct(F.expr(value))).collect())

    assert (counts[1], counts[2048]) == (1, 2048)
    assert [counts[size] for size in sizes] == pytest.approx(sizes, rel=0.03)


def test_an_approximate_count_keeps_to_a_smaller_error(spark):
    counted = spark.range(50_000).agg(F.approx_count_distinct("id", 0.001))

    assert counted.first()[0] == 50_000
    with pytest.raises(AnalysisException, match="from 0 to"):
        spark.range(1).agg(F.approx_count_distinct("id", 0.5))
