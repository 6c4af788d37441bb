"""A filter on a window's first ranks drops rows before the exchange, and changes no result."""

import random
import re
from collections import Counter

import pytest

from firesteel.sql import SparkSession, Window
from firesteel.sql import functions as F

RANKINGS = ["row_number", "rank", "dense_rank"]
SPEC = "OVER (PARTITION BY key ORDER BY score DESC)"


def scores(spark, rows, keys, values, seed=0):
    def drawn(salt, count):
        return f"nullif(pmod(hash(id, {seed}, {salt}), {count}), 1)"

    columns = [f"{drawn(1, keys)} AS key", f"{drawn(2, values)} AS score", f"{drawn(3, 3)} AS tag"]
    return spark.range(0, rows, 1, 3).selectExpr("id", *columns)


@pytest.fixture
def limit_in(spark, plan_of):
    scores(spark, 100, 5, 9).createOrReplaceTempView("scores")

    def limit(condition, calls=f"rank() {SPEC} AS n"):
        plan = plan_of(f"SELECT * FROM (SELECT *, {calls} FROM scores) WHERE {condition}")
        found = re.search(r"TopPerKey: \w+\(\) <= (\d+)", plan)
        return found and int(found[1])

    return limit


def test_rows_are_dropped_below_the_exchange(spark, plan_of):
    number = F.row_number().over(Window.partitionBy("key").orderBy(F.desc("score")))
    latest = scores(spark, 100, 5, 9).withColumn("n", number).where("n = 1")

    steps = re.findall(r"(?:Window|Sort|Exchange|TopPerKey): .*", plan_of(latest))

    assert [step.split(":")[0] for step in steps] == ["Window", "Sort", "Exchange", "TopPerKey"]
    assert steps[-1].startswith("TopPerKey: row_number() <= 1, by [key], ordered by [score DESC]")


@pytest.mark.parametrize(
    ("condition", "limit"),
    [
        ("n <= 3", 3),
        ("n < 3", 2),
        ("4 > n", 3),
        ("n = 2", 2),
        ("n <= 5000L", 5000),
        ("n < 2.5D", 2),
        ("n BETWEEN 2 AND 6", 6),
        ("n IN (1, 4)", 4),
        ("n = 1 OR n = 3", 3),
        ("tag = 0 AND n <= 7 AND n < 5", 4),
        ("n > 3", None),
        ("n <> 1", None),
        ("n = 1 OR tag = 2", None),
        ("n <= tag", None),
        ("-n <= 3", None),
    ],
)
def test_the_limit_of_a_condition(limit_in, condition, limit):
    assert limit_in(condition) == limit


@pytest.mark.parametrize(
    ("other", "limit"),
    [
        (f"dense_rank() {SPEC}", 2),
        (f"lead(id) {SPEC}", None),
        (f"ntile(2) {SPEC}", None),
        ("count(*) OVER (PARTITION BY key)", None),
        ("row_number() OVER (PARTITION BY key ORDER BY id)", None),
        ("monotonically_increasing_id()", None),
    ],
)
def test_a_later_column_may_need_every_row(limit_in, other, limit):
    assert limit_in("n <= 2", f"rank() {SPEC} AS n, {other} AS other") == limit


def random_query(generator, spark, rows):
    pick = generator.choice
    table = scores(
        spark, rows, pick([1, 4, rows // 3]), pick([3, 50, rows]), generator.randrange(99)
    )

    def window():
        partition = pick(["", "PARTITION BY key", "PARTITION BY string(key), tag"])
        order = pick(["score", "score DESC", "tag DESC NULLS FIRST, score / 2", "string(score)"])
        return f"OVER ({partition} ORDER BY {order})"

    spec, most = window(), pick([0, 1, 1, 2, 5, 40])
    calls = [f"{pick(RANKINGS)}() {spec} AS n"]
    calls += pick(
        [[], [], [f"{pick(RANKINGS)}() {spec}"], [f"sum(score) {pick([spec, window()])}"]]
    )
    generator.shuffle(calls)
    condition = pick(
        [f"m <= {most}", f"m = {most}", f"m < {most} AND tag = 0", f"m IN (1, {most})"]
    )
    return table.selectExpr("*", *calls).withColumnRenamed("n", "m").where(condition)


@pytest.mark.parametrize(("rows", "queries"), [(60, 60), (120_000, 4)])
def test_random_limits_give_the_rows_of_the_whole_window(spark, without, rows, queries):
    generator = random.Random(rows)
    for number in range(queries):
        query = random_query(generator, spark, rows)
        with without("TopK"):
            expected = Counter(query.collect())

        assert Counter(query.collect()) == expected, number


def test_more_keys_than_fit_in_memory():
    with SparkSession.builder.config("spark.firesteel.memory", "4m").getOrCreate() as spark:
        rows = spark.range(60_000).selectExpr("id % 25000 AS key", "id AS score")
        best = rows.selectExpr("score", f"rank() {SPEC} AS n").where("n = 1")

        assert best.selectExpr("count(*)", "min(score)").first() == (25_000, 35_000)


@pytest.mark.parametrize(
    ("query", "is_cut_off"),
    [
        ("SELECT id FROM range(9) WHERE id > 2 ORDER BY id DESC LIMIT 3", True),
        ("SELECT id FROM range(9) ORDER BY isnull(nullif(id, 4)), id LIMIT 3", False),
        ("SELECT id FROM range(9) WHERE 9 / id > 1 ORDER BY id DESC LIMIT 3", False),
    ],
)
def test_a_top_n_cuts_off_a_scan_of_its_key_if_no_row_can_fail(plan_of, query, is_cut_off):
    assert ("with a cutoff for the scan" in plan_of(query)) == is_cut_off
