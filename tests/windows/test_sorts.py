"""Sorts are stable, and order every type as Python's own sort does."""

import datetime
import math
import random
from decimal import Decimal

import pytest

from firesteel.sql import functions as F
from tests.windows.model import NAN, ordered

EPOCH = datetime.datetime(2024, 1, 1)
VALUES = {
    "boolean": lambda r: r.random() < 0.5,
    "tinyint": lambda r: r.randint(-128, 127),
    "smallint": lambda r: 7,
    "int": lambda r: r.randint(-3, 3) * 1024,
    "bigint": lambda r: r.choice([-(2**63), 2**63 - 1, r.randint(-9, 9), r.getrandbits(62)]),
    "float": lambda r: r.choice([NAN, -0.0, 0.0, r.randint(-9, 9) / 4]),
    "double": lambda r: r.choice([NAN, -NAN, -0.0, 0.0, math.inf, -math.inf, r.gauss(0, 1e9)]),
    "decimal(12,2)": lambda r: Decimal(r.randint(-999, 999)).scaleb(-2),
    "decimal(38,0)": lambda r: Decimal(r.randint(-2, 2) * 2**64 + r.choice([-1, 0, 2**63])),
    "date": lambda r: EPOCH.date() - datetime.timedelta(r.randint(0, 40_000)),
    "timestamp": lambda r: EPOCH + datetime.timedelta(seconds=r.randint(0, 10**8)),
    "string": lambda r: "shared/" * r.randint(0, 3) + "".join(r.choices("\0aé", k=r.randint(0, 9))),
    "binary": lambda r: bytes(r.choices([0, 255], k=r.choice([0, 6, 7, 8]))),
    "array<int>": lambda r: r.choices([-1, 2], k=r.randint(0, 2)),
}


def sort_key(column, descending, nulls_first):
    name = f"{'desc' if descending else 'asc'}_nulls_{'first' if nulls_first else 'last'}"
    return getattr(F, name)(column)


def sort_both_ways(spark, seed, count):
    """A DataFrame of ids in the order of some random keys, and the ids in Python's order."""
    generator = random.Random(seed)
    types = generator.choices(list(VALUES), k=generator.randint(1, 4))
    nulls = [generator.choice([0, 0, 0.1, 0.9]) for _ in types]

    def row(number):
        pairs = zip(types, nulls, strict=True)
        return [
            *(None if generator.random() < p else VALUES[it](generator) for it, p in pairs),
            number,
        ]

    rows, keys = [row(number) for number in range(count)], []
    table = spark.createDataFrame(
        rows, "".join(f"c{at} {it}, " for at, it in enumerate(types)) + "id int"
    )
    for column in reversed(range(len(types))):
        descending, nulls_first = generator.random() < 0.5, generator.random() < 0.5
        rows = ordered(rows, column, descending, nulls_first)
        keys.insert(0, sort_key(f"c{column}", descending, nulls_first))
    return table.orderBy(*keys).select("id"), [(row[-1],) for row in rows]


@pytest.mark.parametrize("seeds", [range(25), range(25, 50)], ids=str)
def test_keys_of_every_type(spark, seeds):
    for seed in seeds:
        ids, expected = sort_both_ways(spark, seed, random.Random(seed).choice([1, 2, 90, 700]))

        assert ids.collect() == expected, seed


@pytest.mark.parametrize("seed", range(3))
def test_a_sort_that_spills(cramped, seed):
    ids, expected = sort_both_ways(cramped, seed, 40_000)

    assert ids.collect() == expected
    assert ids.limit(17_000).collect() == expected[:17_000]


@pytest.mark.parametrize("seed", range(100, 112))
def test_the_first_rows(spark, seed):
    ids, expected = sort_both_ways(spark, seed, 6000)

    for count in (0, 1, 40, 900):
        assert ids.limit(count).collect() == expected[:count]


def test_text_that_seldom_repeats(spark):
    texts = spark.range(0, 150_000, 1, 1).selectExpr("concat('order/', id * 7919 % 149000) AS text")

    found = [text for (text,) in texts.sortWithinPartitions("text").collect()]

    assert found == sorted(f"order/{number * 7919 % 149_000}" for number in range(150_000))


@pytest.mark.parametrize("seed", range(2))
def test_the_first_rows_of_files_that_are_cut_off(spark, tmp_path, seed):
    def sparse(value):
        return f"if(hash(id, {seed}) % 9000 = 0, NULL, {value})"

    columns = {
        "rising": sparse("id div 7"),
        "price": sparse(f"CAST(hash(id, {seed}) % 500 AS decimal(9, 2))"),
        "ratio": sparse("if(id % 20011 = 20000, double('NaN'), sin(id))"),
        "name": sparse("string(hash(id) % 3000)"),
        "part": "nullif(id div 10000, 2)",
    }
    rows = spark.range(0, 40_000, 1, 2).selectExpr(
        "id", *(f"{v} AS {k}" for k, v in columns.items())
    )
    rows.write.partitionBy("part").parquet(str(tmp_path / "rows"))
    files, generator = spark.read.parquet(str(tmp_path / "rows")), random.Random(seed)
    in_files = files.collect()
    for column in columns:
        descending, nulls_first = generator.random() < 0.5, generator.random() < 0.5
        first = files.orderBy(sort_key(column, descending, nulls_first)).limit(30)

        expected = ordered(in_files, column, descending, nulls_first)[:30]
        assert [row.id for row in first.collect()] == [row.id for row in expected]
