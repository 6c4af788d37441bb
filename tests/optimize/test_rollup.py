"""Grouping sets are merged from the finest groups, with the results of grouping each set alone."""

import random
import re
from collections import Counter

import pytest

KEYS = ["a", "b", "c", "a % 2", "7", "length(b)"]
CALLS = [
    "count(*)",
    "count(v)",
    "sum(v)",
    "avg(v)",
    "avg(m)",
    "sum(m * v)",
    "min(b)",
    "max(m)",
    "bit_xor(v)",
    "sum(v) FILTER (WHERE a > 1)",
    "count(DISTINCT v)",
    "sum(DISTINCT a)",
    "median(v)",
    "round(var_pop(v), 6)",
    "approx_count_distinct(b)",
]


def make_table(spark, rng, rows):
    def row():
        values = [rng.randrange(4), rng.choice(["", "x", "a longer text"]), rng.random() < 0.5]
        values += [rng.randrange(-20, 20), rng.randrange(10_000)]
        return [None if rng.random() < 0.15 else value for value in values]

    frame = spark.createDataFrame(
        [row() for _ in range(rows)], "a int, b string, c boolean, v int, m int"
    )
    frame.withColumn("m", frame.m.cast("decimal(9,2)")).createOrReplaceTempView("t")


@pytest.mark.parametrize("seed", range(40))
def test_sets_give_what_each_gives_alone(spark, without, seed):
    rng = random.Random(seed)
    rows = rng.choice([0, 1, 30, 3000])
    make_table(spark, rng, rows)
    keys = rng.sample(KEYS, rng.randint(1, 3))
    sets = [keys] + [rng.sample(keys, rng.randint(0, len(keys))) for _ in range(rng.randint(1, 3))]
    calls = ", ".join(rng.sample(CALLS, rng.randint(1, 3)))
    named = [f"k{at}" for at in range(len(keys))]
    source = f"(SELECT *, {', '.join(map(' AS '.join, zip(keys, named, strict=True)))} FROM t)"
    sets = [[named[keys.index(key)] for key in members] for members in sets]

    def alone(members):
        shown = ", ".join(key if key in members else "NULL" for key in named)
        grouping = f"GROUP BY {', '.join(members)}" if members else "HAVING count(*) > 0"
        return spark.sql(f"SELECT {shown}, {calls} FROM {source} {grouping}").collect()

    listed = ", ".join(f"({', '.join(members)})" for members in sets)
    query = f"SELECT {', '.join(named)}, {calls} FROM {source} GROUP BY GROUPING SETS ({listed})"
    expected = Counter(tuple(row) for members in sets for row in alone(members))

    assert Counter(map(tuple, spark.sql(query).collect())) == expected
    with without("Rollup"):
        assert Counter(map(tuple, spark.sql(query).collect())) == expected


def test_calls_that_depend_on_order_see_the_rows_in_theirs(spark):
    frame = spark.range(0, 3000, 1, 1).selectExpr("id", "id % 2 AS k")
    frame.createOrReplaceTempView("t")

    rows = spark.sql("SELECT k, last(id), collect_list(id) FROM t GROUP BY ROLLUP (k)").collect()

    assert {k: (last, ids) for k, last, ids in rows} == {
        0: (2998, list(range(0, 3000, 2))),
        1: (2999, list(range(1, 3000, 2))),
        None: (2999, list(range(3000))),
    }


def aggregates_and_copying(plan):
    """The plan's aggregates and generators, from the bottom up, with the text of the lowest."""
    steps = re.findall(r"- (Aggregate|Generate): (.*)", f"- {plan}")[::-1]
    return [name for name, _ in steps], steps[0][1]


def test_only_the_finest_groups_are_repeated(spark, plan_of, without):
    spark.range(10).selectExpr("id % 2 a", "id % 3 b", "id").createOrReplaceTempView("t")
    query = "SELECT a, b, sum(id), sum(id) + 1, {}(id) FROM t GROUP BY CUBE (a, b)"
    as_resolved = (["Generate", "Aggregate"], "explode(4)")

    assert aggregates_and_copying(plan_of(query.format("max"))) == (
        ["Aggregate", "Generate", "Aggregate"],
        "sum(id), max(id), by [a, b]",
    )
    assert aggregates_and_copying(plan_of(query.format("first"))) == as_resolved
    with without("Rollup"):
        assert aggregates_and_copying(plan_of(query.format("max"))) == as_resolved
