"""Joins whose sides are built on several cores, swapped, divided or skewed."""

import itertools
from collections import defaultdict

import pytest

from firesteel.sql import SparkSession
from firesteel.sql import functions as F
from tests.joins.naive import KINDS, expected, query

PRIME = 1_000_003


def session(master, folder, memory):
    settings = {**master, "spark.local.dir": str(folder), "spark.firesteel.memory": memory}
    return SparkSession.builder.config(map=settings).getOrCreate()


def check_by_sums(spark, kinds, left_keys, right_keys, on="l.k = r.k", test=lambda a, b: True):
    """For the views `l` and `r`, whose row with the id n has the nth of these keys."""
    by_key = defaultdict(list)
    for b, key in enumerate(right_keys):
        by_key[key].append(b)
    matches = {a: [b for b in by_key[key] if test(a, b)] for a, key in enumerate(left_keys)}
    sums = ["count(*)", "sum(a)", "sum(CAST(b AS LONG))", f"sum(a * CAST(b AS LONG) % {PRIME})"]
    for kind in kinds:
        rows = expected(kind, range(len(left_keys)), range(len(right_keys)), matches)
        rows = [(a or 0, b or 0) for a, b in rows.elements()]
        wanted = (len(rows), *map(sum, zip(*((a, b, a * b % PRIME) for a, b in rows), strict=True)))
        [found] = spark.sql(query(kind, on)).selectExpr(*sums).collect()
        assert tuple(number or 0 for number in found) == wanted, kind


def keyed(spark, name, rows, key, partitions=5):
    spark.range(0, rows, 1, partitions).selectExpr("id", f"{key} k").createOrReplaceTempView(name)


@pytest.mark.parametrize("key", ["({}) * 1000000007", "concat('key ', {})"])
def test_a_table_that_two_cores_build(spark, key):
    keyed(spark, "l", 80_000, key.format("id * 3"))
    keyed(spark, "r", 70_000, key.format("id % 50000"))
    check_by_sums(spark, ["full"], range(0, 240_000, 3), [n % 50_000 for n in range(70_000)])


def test_sides_that_are_divided(master, tmp_path):
    with session(master, tmp_path, "1m") as spark:
        keyed(spark, "l", 20_000, "id * 7 % 30011")
        keyed(spark, "r", 25_000, "id")
        check_by_sums(spark, KINDS, [n * 7 % 30011 for n in range(20_000)], range(25_000))


def test_parts_that_are_divided_again(master, tmp_path):
    with session(master, tmp_path, "1m") as spark:
        keyed(spark, "l", 20_000, "rpad(id * 2, 2000, '.')", partitions=40)
        keyed(spark, "r", 20_000, "rpad(id * 3, 2000, '.')", partitions=40)
        check_by_sums(spark, ["full"], range(0, 40_000, 2), range(0, 60_000, 3))


def test_one_key_that_fits_on_neither_side(master, tmp_path):
    with session(master, tmp_path, "1m") as spark:
        for name in "lr":
            keyed(spark, name, 400, "rpad(greatest(id, 300), 4000, '.')", partitions=20)
        keys = [max(n, 300) for n in range(400)]
        on = "l.k = r.k AND l.id + 2 * r.id IN (500, 1050)"
        check_by_sums(spark, KINDS, keys, keys, on, lambda a, b: a + 2 * b in (500, 1050))


@pytest.fixture
def swapped(spark):
    """Joins ten rows to many, whose number no estimate shows."""

    def join(how):
        many = spark.range(0, 12, 1, 6).select(F.explode(F.sequence(F.lit(5), F.lit(11_000))))
        return spark.range(0, 10, 1, 4).join(many, F.col("id") == F.col("col"), how)

    return join


@pytest.mark.parametrize("how", ["inner", "left", "full", "anti"])
def test_a_swapped_join_gives_the_same_partitions_however_they_are_read(spark, swapped, how):
    rows = swapped(how).where("nvl(id, col - 10990) >= 0" if how == "full" else "true").rdd
    together = rows.glom().collect()
    for number in reversed(range(len(together))):
        assert spark.sparkContext.runJob(rows, list, [number]) == together[number]
    assert list(rows.toLocalIterator()) == list(itertools.chain(*together))


@pytest.mark.parametrize("how", ["inner", "left"])
def test_a_limit_above_a_swapped_join(swapped, how):
    assert len(swapped(how).limit(3).collect()) == 3
    assert len(swapped(how).take(100)) == {"inner": 60, "left": 65}[how]


def test_an_empty_build_side_spares_the_other(spark):
    endless = spark.range(10**15).selectExpr("id % 7 k")
    assert endless.join(spark.range(5).where("id * id = 2").toDF("k"), "k").count() == 0


def test_a_limit_ends_a_join_that_seldom_matches(spark):
    endless = spark.range(0, 10**15, 1, 1).selectExpr("id * 2 k")
    assert endless.join(spark.createDataFrame([(50_000,)], "k long"), "k").first() == (50_000,)
