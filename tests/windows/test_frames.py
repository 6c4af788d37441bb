"""Every kind of function over every kind of frame, against a naive model."""

import random

import pytest

from firesteel.errors import ArithmeticException
from tests.windows import model
from tests.windows.model import Frame

EDGES = [(None, None), (None, 0), (None, -2), (None, 3), (0, None), (-3, None), (2, None)]
EDGES += [(0, 0), (-2, 1), (-5, -2), (1, 4)]
# Sizes of keys that fill several batches, and that outgrow the memory.
MANY_KEYS = [1, 2, 3, 5, 40] * 160 + [700, 1500]
LARGE_KEY = [3, 27_000, 50]


def close_to(value):
    is_rounded = isinstance(value[0] if value and isinstance(value, list) else value, float)
    return pytest.approx(value, nan_ok=True, rel=1e-9, abs=1e-9) if is_rounded else value


def places(generator, partitions, count):
    """Some rows of the largest and of any partitions, with their first and last ones."""
    partitions = sorted(partitions, key=len)
    chosen = [*partitions[-2:], *generator.choices(partitions, k=count)]
    ends = [(rows, index) for rows in chosen[:2] for index in (0, len(rows) - 1)]
    return ends + [(rows, generator.randrange(len(rows))) for rows in chosen[:2] * 3 + chosen]


def check(spark, rows, window, expected):
    """`expected` has the result of each call, for some ids."""
    calls = list(next(iter(expected.values())))
    table = spark.createDataFrame(rows, model.SCHEMA)
    results = table.selectExpr("id", *(f"{call} OVER ({window})" for call in calls))
    found = {row[0]: row[1:] for row in results.where(results.id.isin(*expected)).collect()}
    for number, values in expected.items():
        for call, value in zip(calls, found[number], strict=True):
            assert value == close_to(values[call]), f"{call} OVER ({window}) at {number}"


def check_aggregates(spark, rows, frame, chosen, functions):
    if (frame.start, frame.end) != (None, None):
        functions = functions | model.EXACT_WHILE_MOVING
    expected = {}
    for partition, index in chosen:
        within = frame.rows(partition, index)
        expected[partition[index].id] = {call: of(within) for call, of in functions.items()}
    check(spark, rows, frame.sql(), expected)


@pytest.mark.parametrize("unit", ["ROWS", "RANGE"])
@pytest.mark.parametrize("edges", EDGES, ids=str)
def test_every_row_of_small_keys(spark, unit, edges):
    generator = random.Random(f"{unit}{edges}")
    rows = model.make_rows(generator, [9, 1, 2, 30, 1], values=6)
    frame = Frame(unit, *edges, generator.random() < 0.5, generator.random() < 0.5)
    chosen = [(key, index) for key in frame.partitions(rows) for index in range(len(key))]

    check_aggregates(spark, rows, frame, chosen, model.AGGREGATES | model.AS_LARGE_AS_THE_FRAME)


@pytest.mark.parametrize(
    "frame", [Frame("RANGE", None, 0), Frame("ROWS", -400, 9), Frame("ROWS", None, None)], ids=str
)
def test_keys_that_cross_batches(spark, frame):
    generator = random.Random(str(frame))
    rows = model.make_rows(generator, MANY_KEYS)
    chosen = places(generator, frame.partitions(rows), 60)

    check_aggregates(spark, rows, frame, chosen, model.AGGREGATES)


@pytest.mark.parametrize(
    "frame",
    [Frame("ROWS", None, 10_000), Frame("RANGE", -5000, 300, True), Frame("ROWS", 1, None)],
    ids=str,
)
def test_wide_frames_of_a_key_that_spills(cramped, frame):
    generator = random.Random(str(frame))
    rows = model.make_rows(generator, LARGE_KEY, values=3000)
    chosen = places(generator, frame.partitions(rows), 0)

    check_aggregates(cramped, rows, frame, chosen, model.AGGREGATES)


@pytest.mark.parametrize(
    ("sizes", "far"),
    [([9, 1, 2, 30], 4), (MANY_KEYS, 30), (LARGE_KEY, 17_000)],
    ids=["few", "many", "large"],
)
def test_functions_of_a_rows_place(cramped, sizes, far):
    generator = random.Random(far)
    rows, frame = model.make_rows(generator, sizes), Frame("ROWS", None, 0, far > 9, far < 99)
    expected = {
        partition[index].id: model.positional(frame, partition, index, far)
        for partition, index in places(generator, frame.partitions(rows), 30)
    }

    check(cramped, rows, f"PARTITION BY key {frame.order_sql()}", expected)


@pytest.mark.parametrize("frame", [Frame("ROWS", None, 0), Frame("ROWS", -200, 0)], ids=str)
def test_floats_are_added_from_first_to_last(spark, frame):
    rows = model.make_rows(random.Random(1), [9000])
    (partition,) = frame.partitions(rows)
    table = spark.createDataFrame(rows, model.SCHEMA)

    sums = dict(table.selectExpr("id", f"sum(x) OVER ({frame.sql()})").collect())

    for index in range(0, 9000, 97):
        assert sums[partition[index].id] == model.AGGREGATES["sum(x)"](frame.rows(partition, index))


def test_a_tie_for_the_mode_goes_to_the_value_that_a_group_would_choose(spark):
    rows, frame = model.make_rows(random.Random(2), [150], values=90), Frame("ROWS", -70, 0)
    (partition,) = frame.partitions(rows)
    members = [
        (row.id, it.s) for at, row in enumerate(partition) for it in frame.rows(partition, at)
    ]
    groups = spark.createDataFrame(members, "id int, s string").coalesce(1).groupBy("id")

    table = spark.createDataFrame(rows, model.SCHEMA)
    windowed = table.selectExpr("id", f"mode(s) OVER ({frame.sql()})")

    assert dict(windowed.collect()) == dict(groups.agg({"s": "mode"}).collect())


def test_only_a_frames_own_sum_overflows(spark):
    large = spark.range(4).selectExpr("id", f"{2**62} AS n")

    assert (
        large.selectExpr("sum(n) OVER (ORDER BY id ROWS CURRENT ROW)").collect() == [(2**62,)] * 4
    )
    with pytest.raises(ArithmeticException, match="ARITHMETIC_OVERFLOW"):
        large.selectExpr("sum(n) OVER (ORDER BY id ROWS 1 PRECEDING)").collect()


def test_a_running_median_of_many_rows(spark):
    # The frames have five billion values between them.
    medians = spark.range(100_000).selectExpr("id", "median(id) OVER (ORDER BY id) AS median")

    assert medians.selectExpr("count_if(median = id / 2)").first() == (100_000,)


def test_a_key_larger_than_memory(cramped):
    rows = cramped.range(0, 20_000, 1, 20).selectExpr("id", "lpad(id, 1000, '0') AS page")
    results = rows.selectExpr(
        "*",
        "lead(page, 9000) OVER (ORDER BY id) AS later",
        "min(page) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS least",
        "max(page) OVER () AS last",
    )

    counts = [
        "count_if(int(later) = id + 9000)",
        "count_if(least = page)",
        "count_if(last = 19999)",
    ]
    assert results.selectExpr(*counts).first() == (11_000, 20_000, 20_000)
