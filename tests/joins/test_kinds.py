"""Each kind of join, with each kind of table and whichever side is built, against nested loops."""

import datetime
import math
import random
from collections import Counter
from decimal import Decimal

import pytest

from tests.joins.naive import FILLER, KINDS, check, counted, nested_loops, view

NAN = float("nan")
DAY = datetime.date(2020, 1, 1)
# The types of two keys, and the values of each. They are chosen to reach every structure.
KEYS = {
    "dense": ("int", range(-3, 9), "tinyint", range(3)),
    "scattered": ("bigint", range(-70_000, 70_000, 9973), "boolean", [False, True]),
    "sparse": ("bigint", [7**n for n in range(5, 20)], "date", [DAY, DAY.replace(day=3)]),
    "extreme": ("bigint", [-(2**63), -1, 0, 1, 2**63 - 1], "bigint", [-(2**62), 2**62]),
    "floats": ("double", [NAN, -0.0, 0.0, 1.5, -math.inf, math.inf], "float", [NAN, -0.0, 0.0]),
    "decimals": ("decimal(38,0)", [Decimal(n) for n in (0, 1, 2, 3, 2**64, 2**64 + 1)], "int", [1]),
    "text": (
        "string",
        ["", "é", "seven a", "seven b", "twelve bytes", "a" * 40],
        "string",
        ["", "a"],
    ),
    "nested": ("array<int>", [[], [1], [None], [1, 2], [2]], "binary", [b"", b"\0"]),
}


def equal(x, y):
    return None not in (x, y) and (x == y or (x != x and y != y))


def differ(x, y):
    return None not in (x, y) and x != y


CONDITIONS = {
    "l.k = r.k": lambda x, y: equal(x[1], y[1]),
    "l.k = r.k AND l.j = r.j": lambda x, y: equal(x[1], y[1]) and equal(x[2], y[2]),
    "l.k = r.k AND l.j <=> r.j": lambda x, y: (
        equal(x[1], y[1]) and (x[2] is y[2] is None or equal(x[2], y[2]))
    ),
    "l.k = r.k AND l.v <> r.v": lambda x, y: equal(x[1], y[1]) and differ(x[3], y[3]),
}


def rows_of(rng, keys, others):
    keys, others = [None, *keys], [None, *others]
    if rng.random() < 0.4:
        chosen = rng.sample(keys, rng.randrange(len(keys)))
    else:
        chosen = rng.choices(keys, k=rng.choice([0, 1, 30, 30, 30]))
    return [(n, k, rng.choice(others), rng.choice([None, 1, 2])) for n, k in enumerate(chosen)]


@pytest.mark.parametrize("keys", KEYS)
def test_equal_keys(arranged, arrangement, keys):
    first_type, firsts, second_type, seconds = KEYS[keys]
    schema = f"id int, k {first_type}, j {second_type}, v int"
    rng = random.Random(f"{keys} {arrangement}")
    for kind in KINDS * (1 if arrangement.right else 5):
        left, right = (rows_of(rng, firsts, seconds) for _ in "lr")
        left_ids = view(arranged, "l", left, schema, arrangement.left)
        right_ids = view(arranged, "r", right, schema, arrangement.right)
        on = rng.choice(list(CONDITIONS))
        check(arranged, kind, on, left_ids, right_ids, nested_loops(left, right, CONDITIONS[on]))


def is_absent(values, rows):
    """NOT IN holds if each row is known to differ."""
    return all(any(map(differ, values, row)) for row in rows)


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("correlation", ["true", "l.g = r.g", "l.g <= r.g"])
def test_not_in_keeps_its_null_rule(arranged, arrangement, width, correlation):
    rng = random.Random(f"{width} {correlation} {arrangement}")
    names = [f"c{n}" for n in range(width)]
    schema = ", ".join(f"{name} int" for name in ["id", "g", *names])
    related = {"true": lambda a, b: True, "l.g = r.g": int.__eq__, "l.g <= r.g": int.__le__}
    for nulls in [0, 0.03, 0.3] if arrangement.right else [0, 0, 0.02, 0.05, 0.1, 0.3, 0.3, 1]:

        def row(number, nulls=nulls):
            values = (None if rng.random() < nulls else rng.randrange(16 // width) for _ in names)
            return (number, rng.randrange(3), *values)

        left, right = ([row(n) for n in range(rng.choice([0, 8, 40, 40]))] for _ in "lr")
        view(arranged, "l", left, schema, arrangement.left, dict.fromkeys(["g", *names], 50))
        view(arranged, "r", right, schema, arrangement.right, dict.fromkeys(["g", *names], 60))
        left += [(FILLER, *[50] * (width + 1))] * bool(arrangement.left)
        right += [(FILLER, *[60] * (width + 1))] * bool(arrangement.right)
        marks = Counter()
        for x in left:
            mark = is_absent(x[2:], [y[2:] for y in right if related[correlation](x[1], y[1])])
            marks[x[0], mark] = arrangement.left if x[0] == FILLER else 1
        columns = ", ".join(names)
        test = f"({columns}) NOT IN (SELECT {columns} FROM r WHERE {correlation})"
        assert counted(arranged, f"SELECT id a, ({test}) IS TRUE b FROM l") == marks
        absent = Counter({row: count for row, count in marks.items() if row[1]})
        assert counted(arranged, f"SELECT id a, true b FROM l WHERE {test}") == absent


@pytest.mark.parametrize("kind", KINDS)
def test_a_condition_without_keys(spark, kind):
    rng = random.Random(kind)
    for sizes in [(0, 5), (5, 0), (7, 1), (1, 7), (150, 150)]:
        left, right = (
            [(n, rng.choice([None, *range(200)])) for n in range(size)] for size in sizes
        )
        ids = view(spark, "l", left, "id int, v int"), view(spark, "r", right, "id int, v int")
        matches = nested_loops(
            left, right, lambda x, y: None not in (x[1], y[1]) and (x[1] + y[1]) % 3 == 0
        )
        check(spark, kind, "(l.v + r.v) % 3 = 0", *ids, matches)


@pytest.mark.parametrize("how", ["inner", "left", "full"])
def test_a_small_join_keeps_the_order_of_its_left_side(spark, how):
    left = spark.createDataFrame([(n, n * 7 % 5) for n in range(9)], "id int, k int")
    right = spark.range(2_000).selectExpr("id other", "id % 4 k")
    pairs = [(n, other) for n in range(9) for other in range(n * 7 % 5, 2_000, 4)]
    wanted = list(dict.fromkeys((n, other if n * 7 % 5 < 4 else None) for n, other in pairs))
    rows = left.join(right, "k", how).select("id", "other").collect()
    assert rows == [pair for pair in wanted if how != "inner" or pair[1] is not None]
