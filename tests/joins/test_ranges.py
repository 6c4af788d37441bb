"""Joins on inequalities, against nested loops."""

import datetime
import math
import random
from decimal import Decimal

import pytest

from firesteel.errors import PySparkException
from tests.joins.naive import KINDS, check, nested_loops, view

START = datetime.datetime(2021, 3, 1)
# How a number becomes a value of each type, and a distance of three as SQL.
TYPES = {
    "int": (int, "3"),
    "double": (lambda n: n / 4, "0.75"),
    "decimal(30,2)": (lambda n: Decimal(n) / 4, "0.75"),
    "date": (lambda n: START.date() + datetime.timedelta(n), "INTERVAL 3 DAYS"),
    "timestamp": (lambda n: START + datetime.timedelta(seconds=n), "INTERVAL 3 SECONDS"),
    "string": (lambda n: f"a long shared prefix {n + 500}", None),
}
# Each with a test of two rows (id, g, lo, hi), and the columns in which a null fails it.
CONDITIONS = {
    "l.lo BETWEEN r.lo AND r.hi": (lambda x, y: y[2] <= x[2] <= y[3], [2], [2, 3]),
    "r.lo > l.lo AND r.lo < l.hi": (lambda x, y: x[2] < y[2] < x[3], [2, 3], [2]),
    "l.lo < r.hi AND r.lo <= l.hi": (lambda x, y: x[2] < y[3] and y[2] <= x[3], [2, 3], [2, 3]),
    "l.lo > r.lo AND l.hi > r.hi": (lambda x, y: x[2] > y[2] and x[3] > y[3], [2, 3], [2, 3]),
    "l.hi < r.lo": (lambda x, y: x[3] < y[2], [3], [2]),
    "abs(l.lo - r.lo) < {3}": (lambda x, y: abs(x[2] - y[2]) < 3, [2], [2]),
    "{3} >= abs(r.hi - l.lo)": (lambda x, y: abs(x[2] - y[3]) <= 3, [2], [3]),
    "l.lo - r.lo BETWEEN -{3} AND {3}": (lambda x, y: abs(x[2] - y[2]) <= 3, [2], [2]),
    "l.lo - r.hi > {3}": (lambda x, y: x[2] - y[3] > 3, [2], [3]),
}


def intervals(rng, count):
    def row(number):
        low = rng.randrange(-100, 100)
        high = low + rng.choice([0, 1, 2, 5, 5, 150])
        return (
            number,
            rng.randrange(2),
            *(None if rng.random() < 0.05 else n for n in (low, high)),
        )

    return [row(number) for number in range(count)]


@pytest.mark.parametrize("data_type", TYPES)
def test_ranges_and_bands(arranged, arrangement, data_type):
    rng = random.Random(f"{data_type} {arrangement}")
    value, three = TYPES[data_type]
    schema = f"id int, g int, lo {data_type}, hi {data_type}"
    left, right = intervals(rng, 70), intervals(rng, 300)
    ids = []
    for name, rows, fillers in [("l", left, arrangement.left), ("r", right, arrangement.right)]:
        typed = [(*row[:2], *(None if n is None else value(n) for n in row[2:])) for row in rows]
        ids.append(view(arranged, name, typed, schema, fillers))
    usable = [on for on in CONDITIONS if three or "{3}" not in on]
    cases = zip(rng.sample(KINDS, 8) * 2, rng.sample(usable, len(usable)) * 3, strict=False)
    for kind, on in list(cases)[: 4 if arrangement.right else None]:
        compare, of_left, of_right = CONDITIONS[on]
        is_keyed = rng.random() < 0.4

        def test(x, y, compare=compare, of_left=of_left, of_right=of_right, is_keyed=is_keyed):
            values = [x[at] for at in of_left] + [y[at] for at in of_right]
            return None not in values and compare(x, y) and (x[1] == y[1] or not is_keyed)

        text = "l.g = r.g AND " * is_keyed + on.replace("{3}", three or "")
        check(arranged, kind, text, *ids, nested_loops(left, right, test))


@pytest.mark.parametrize(
    "on", ["l.x < r.x", "l.x >= r.x", "l.x - r.x > 1", "abs(l.x - r.x) <= 0.1"]
)
def test_unusual_doubles_match_as_they_compare(spark, on):
    values = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1e300, -1e300, *(n / 10 for n in range(30))]
    for name in "lr":
        view(spark, name, list(enumerate(values)), "id int, x double")
    # The join cannot see into a CASE, so it tests every pair.
    found, tested = (
        sorted(spark.sql(f"SELECT l.id, r.id FROM l JOIN r ON {condition}").collect())
        for condition in (on, f"CASE WHEN {on} THEN l.id + r.id >= 0 END")
    )
    assert found == tested
    assert len(found) > len(values)


def test_a_difference_that_wraps_around_still_matches(spark):
    spark.conf.set("spark.sql.ansi.enabled", False)
    view(spark, "l", [(0, 2**31 - 1)], "id int, x int")
    view(spark, "r", list(enumerate([-(2**31), *range(40)])), "id int, x int")
    assert spark.sql("SELECT r.id FROM l JOIN r ON abs(l.x - r.x) < 2").collect() == [(0,)]


def test_a_bound_fails_only_in_a_pair_that_reaches_it(spark):
    view(spark, "l", [(0, 1, 2), (1, 9, 0)], "id int, g int, x int")
    view(spark, "r", [(n, 1, n) for n in range(50)], "id int, g int, x int")
    query = "SELECT r.id FROM l JOIN r ON l.g {} r.g AND r.x < 6 / l.x"
    assert sorted(spark.sql(query.format("=")).collect()) == [(0,), (1,), (2,)]
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.sql(query.format(">=")).collect()


@pytest.mark.parametrize(
    ("on", "pairs"),
    [
        ("l.id BETWEEN r.id AND r.id + 1", 2 * 200_000 - 1),
        ("abs(l.id - r.id) < 2", 3 * 200_000 - 2),
        ("l.id % 2 = r.id % 2 AND l.id >= r.id AND l.id < r.id + 2", 200_000),
    ],
)
def test_large_sides_are_not_paired_in_full(spark, on, pairs):
    """Forty billion pairs would never end."""
    assert spark.sql(f"SELECT * FROM range(200000) l JOIN range(200000) r ON {on}").count() == pairs


@pytest.mark.parametrize("sizes", [(200_000, 100_000), (100_000, 400_000)])
def test_a_semi_join_stops_at_the_first_match(spark, sizes):
    query = "SELECT * FROM range({}) l SEMI JOIN range({}) r ON l.id + r.id <> 7"
    assert spark.sql(query.format(*sizes)).count() == sizes[0]
