"""Seeded groups and aggregates against plain Python, with keys that need each kind of index."""

import datetime
import math
import random
from collections import Counter
from decimal import Decimal

import pytest

from firesteel.sql import SparkSession
from firesteel.sql import functions as F

NAN = float("nan")
DAY = datetime.date(2024, 1, 1)

# Each draws a key from a row's number, so that the keys can change their nature on the way.
KEYS = {
    "few": ("int", lambda rng, at: rng.randint(-3, 3)),
    "rising": ("long", lambda rng, at: at // 3),
    "falling": ("int", lambda rng, at: -at * at // 5000),
    "sparse": ("long", lambda rng, at: rng.randrange(3000) << 30),
    "extreme": ("long", lambda rng, at: rng.choice([0, -(2**63), 2**63 - 1][: 1 + at // 4500])),
    "late_null": ("short", lambda rng, at: None if at > 5000 and at % 2 else 0),
    "early_null": ("byte", lambda rng, at: None if at < 5000 else rng.randint(-128, 127)),
    "flag": ("boolean", lambda rng, at: rng.choice([True, False, None])),
    "day": ("date", lambda rng, at: DAY + datetime.timedelta(rng.randrange(40))),
    "double": ("double", lambda rng, at: rng.choice([0.0, -0.0, NAN, -NAN, 1.5, None])),
    "money": ("decimal(18,2)", lambda rng, at: Decimal(rng.randint(-9, 9)) / 4),
    "wide": ("decimal(38,0)", lambda rng, at: Decimal(rng.randint(-2, 2) << 64)),
    "short": ("string", lambda rng, at: rng.choice(["", None, "\0", "a", "a\0", "é", "1234567"])),
    "growing": ("string", lambda rng, at: "k" * (at // 500) + rng.choice("ab") + "k" * (at % 3)),
    "bytes": ("binary", lambda rng, at: rng.choice([None, b"", b"\xff" * 7, b"\xff" * 8])),
    "list": ("array<int>", lambda rng, at: rng.choice([None, [], [None], [1], [1, 2]])),
}


def canonical(value):
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else value + 0.0
    if isinstance(value, bytearray):
        return bytes(value)
    return tuple(value) if isinstance(value, list) else value


def grouped(rows, width):
    groups = {}
    for row in rows:
        groups.setdefault(tuple(map(canonical, row[:width])), []).append(row[width:])
    return groups


def key_lists():
    rng = random.Random(0)
    several = [rng.sample(sorted(KEYS), rng.randint(2, 4)) for _ in range(20)]
    return [[name] for name in KEYS] + several


@pytest.mark.parametrize("names", key_lists(), ids="-".join)
def test_groups_come_in_the_order_they_were_first_seen(spark, names):
    rng = random.Random(str(names))
    rows = [(*(KEYS[name][1](rng, at) for name in names), at) for at in range(13_000)]
    schema = ", ".join(f"`{name}` {KEYS[name][0]}" for name in names) + ", at long"
    frame = spark.createDataFrame(rows, schema).coalesce(1)

    results = frame.groupBy(*names).agg(F.count("*"), F.sum("at")).collect()

    assert [tuple(map(canonical, row)) for row in results] == [
        (*key, len(members), sum(at for (at,) in members))
        for key, members in grouped(rows, len(names)).items()
    ]


def mix(word):
    """The engine's, which this test must know to make hashes collide."""
    word = word * 0x9E3779B97F4A7C15 % 2**64
    return (word ^ word >> 32) * 0xD6E8FEB86659FD93 % 2**64


def test_keys_with_one_hash_stay_apart(spark):
    keys = [(a, (mix(a) + 2**63) % 2**64 - 2**63) for a in range(1, 6)]
    # The first chunk packs, so its two keys meet when the index is rebuilt.
    rows = keys[:1] * 5000 + keys * 2000

    results = spark.createDataFrame(rows, "a long, b long").groupBy("a", "b").count().collect()

    assert sorted(results) == [(*key, 7000 if key == keys[0] else 2000) for key in keys]


def in_order(value):
    return (1, 0) if value != value else (0, value)


def present(values):
    return [value for value in values if value is not None]


def least_of_most_frequent(values):
    counts = Counter(map(canonical, present(values)))
    return min(present(values), key=lambda it: (-counts[canonical(it)], in_order(it)), default=None)


VALUES = {
    "tinyint": lambda rng: rng.randint(-128, 127),
    "long": lambda rng: rng.randint(-(2**40), 2**40),
    "double": lambda rng: rng.choice([NAN, -math.inf, math.inf, *[rng.random() - 0.5] * 30]),
    "decimal(38,0)": lambda rng: Decimal(rng.randint(-(10**30), 10**30)),
    "boolean": lambda rng: rng.random() < 0.5,
    "string": lambda rng: "".join(rng.choices("abé", k=rng.randrange(12))),
    "array<int>": lambda rng: [rng.randrange(3) for _ in range(rng.randrange(3))],
}

CALLS = {
    "count(v)": lambda values: len(present(values)),
    "count(DISTINCT v)": lambda values: len({canonical(it) for it in present(values)}),
    "min(v)": lambda values: min(present(values), key=in_order, default=None),
    "max(v)": lambda values: max(present(values), key=in_order, default=None),
    "first(v)": lambda values: values[0],
    "last(v)": lambda values: values[-1],
    "first(v, true)": lambda values: next(iter(present(values)), None),
    "last(v, true)": lambda values: next(reversed(present(values)), None),
    "max_by(v, at)": lambda values: values[-1],
    "min_by(v, CAST(at + 100000 AS string))": lambda values: values[0],
    "mode(v, true)": least_of_most_frequent,
    "collect_list(v)": present,
    "collect_set(v)": lambda values: list({repr(it): it for it in present(values)}.values()),
}


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("groups", [1, 7, 5000])
def test_each_accumulator(spark, kind, groups):
    rng = random.Random(f"{kind} {groups}")
    draw = VALUES[kind]
    rows = [
        (rng.randrange(groups), None if rng.random() < 0.3 else draw(rng), at) for at in range(9000)
    ]
    frame = spark.createDataFrame(rows, f"k int, v {kind}, at int").repartitionByRange(12, "at")
    frame = frame.sortWithinPartitions("at").coalesce(2)
    members = {key: [v for v, _ in values] for (key,), values in grouped(rows, 1).items()}

    for text, compute in CALLS.items():
        results = dict(frame.groupBy("k").agg(F.expr(text)).collect())
        wrong = [key for key, it in members.items() if repr(results[key]) != repr(compute(it))]
        assert (text, wrong[:3], len(results)) == (text, [], len(members))


def test_no_rows_make_one_group_only_without_keys(spark):
    frame = spark.createDataFrame([], "k int, v string")
    calls = [F.expr(text) for text in ("count(v)", "min(v)", "first(v)", "collect_set(v)")]

    assert frame.agg(*calls).collect() == [(0, None, None, [])]
    assert frame.groupBy("k").agg(*calls).collect() == []


@pytest.mark.parametrize("memory", ["8m", "1g"])
def test_keys_that_repeat_from_afar(tmp_path, memory):
    builder = SparkSession.builder.master("local[2]").config("spark.local.dir", str(tmp_path))
    with builder.config("spark.firesteel.memory", memory).getOrCreate() as spark:
        check_three_rows_to_a_key(spark, 60_000)


def check_three_rows_to_a_key(spark, keys):
    """Each key has three rows, too far apart for a partial aggregate to see."""
    frame = spark.range(0, 3 * keys, 1, 2).selectExpr(
        "id", f"concat('key-', id % {keys}, '-end') k"
    )
    calls = ["first(id) a", "last(id) z", "sum(id) s", "collect_list(id) l", "count(*) n"]
    groups = frame.groupBy("k").agg(*map(F.expr, calls))
    is_right = f"""k = concat('key-', a, '-end') AND z = a + {2 * keys} AND n = 3
        AND s = 3 * (a + {keys}) AND l = array(a, a + {keys}, z)"""

    assert groups.selectExpr("count(*)", f"count_if({is_right})").first() == (keys, keys)
