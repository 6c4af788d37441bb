"""A generator computes the elements of some arrays one by one, which changes no result."""

import random

import pytest

from firesteel.errors import IllegalArgumentException
from firesteel.sql import functions as F

DAY, HOUR = "date_add(DATE '2024-01-30', {})", "timestamp_seconds(1711800000 + 9000 * ({}))"
ARRAYS = [
    "sequence(a, b)",
    "sequence(tinyint(a), tinyint(b), tinyint(if(a < b, 2, -3)))",
    "sequence(1, 5, nullif(abs(a), 0))",
    f"sequence({DAY.format('a')}, {DAY.format('b')})",
    f"sequence({DAY.format('a')}, {DAY.format('b * 9 + 200')}, INTERVAL 1 MONTH)",
    f"sequence({HOUR.format('a')}, {HOUR.format('b + 20')}, INTERVAL 5 HOURS)",
    f"sequence({HOUR.format('a')}, {HOUR.format('b + 50')}, INTERVAL 1 DAY)",
    "array_repeat(string(a), b)",
    "array_repeat('same', b)",
    "sequence(40, 1)",
    "split(repeat('x,y,', 10), ',')",
    f"array({'named_struct(1, array(2)), ' * 20}NULL)".replace("(1,", "('f',"),
]


@pytest.mark.parametrize("array", ARRAYS, ids=range(len(ARRAYS)))
def test_the_rows_are_those_of_the_built_array(spark, without, plan_of, array):
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    generator = random.Random(array)
    pairs = [generator.choices([None, *range(-9, 10)], k=2) for _ in range(40)]
    table = spark.createDataFrame(pairs, "a int, b int").withColumn("items", F.expr(array))
    for generate in (F.posexplode, F.posexplode_outer):
        query = table.select("a", generate("items"))
        with without("Generators"):
            expected, built = query.collect(), plan_of(query)

        assert query.collect() == expected
        assert plan_of(query) != built


def test_the_plan_counts_a_sequence(spark, plan_of):
    plan = plan_of(spark.range(3).select(F.explode(F.sequence("id", F.lit(9)))))

    assert "sequence_length(" in plan
    assert "sequence(" not in plan


@pytest.mark.parametrize(
    "array", ["sequence(id, 2000000000)", "sequence(0, 2000000000)", "array_repeat(id, 2000000000)"]
)
def test_an_array_too_large_to_build(spark, array):
    assert spark.range(5).selectExpr(f"explode({array})").first() == (0,)


def test_a_long_constant_is_not_copied_for_every_row(spark):
    rows = spark.range(0, 8000, 1, 1).selectExpr("explode(split(repeat('word ', 50000), ' '))")

    assert rows.first() == ("word",)


def test_a_step_that_misses_the_stop_still_raises(spark):
    with pytest.raises(IllegalArgumentException, match="sequence"):
        spark.range(3).selectExpr("explode(sequence(id, 9, -1))").collect()
