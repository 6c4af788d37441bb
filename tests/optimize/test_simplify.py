"""What the Simplify rule makes of a plan."""

import pytest

from firesteel.errors import ArithmeticException
from firesteel.sql import functions as F

pytestmark = pytest.mark.usefixtures("small_tables")


@pytest.mark.parametrize(
    ("written", "simple"),
    [
        ("1 = 1 AND a > 1", "where a > 1"),
        ("a > 1 OR 2 < 1", "where a > 1"),
        ("a > 1 AND (2 < 1 OR NULL)", "where false"),
        ("NOT (a < 3 OR b IS NULL)", "where a >= 3, where b IS NOT NULL"),
        ("(a > 1) = false", "where a <= 1"),
        ("a < 3L", "where a < 3"),
        ("a IN (1L, 2L)", "where a IN (1, 2)"),
        ("a >= 2.0", "where a >= 2"),
        ("a != 3000000000", "where cast(a as bigint) != 3000000000"),
        ("CASE WHEN 1 = 0 THEN 1 / 0 > 1 WHEN 2 > 1 THEN b = 7 END", "where b = 7"),
        ("a = 1 AND b = 2 OR a = 1 AND b = 3", "where a = 1, where b = 2 OR b = 3"),
    ],
)
def test_a_condition(plan_of, written, simple):
    assert plan_of(f"SELECT s FROM t WHERE {written}").splitlines()[0] == f"Compute: {simple}"


def test_a_fraction_keeps_its_cast(spark):
    assert spark.sql("SELECT a FROM t WHERE a >= 1.5").collect() == [(2,)]


def test_a_constant_raises_only_for_a_row_that_reaches_it(spark):
    assert spark.sql("SELECT max(if(a > 5, 1 / 0, 1)) FROM t").first() == (1,)
    with pytest.raises(ArithmeticException, match="DIVIDE_BY_ZERO"):
        spark.sql("SELECT max(if(a > 1, 1 / 0, 1)) FROM t").first()


def test_a_constant_filter_drops_the_branches_that_it_empties(spark, plan_of, without):
    query = """SELECT n FROM (
        SELECT count(*) n, 'own' side FROM t GROUP BY a
        UNION ALL SELECT count(*), 'joined' FROM u JOIN t ON a = k GROUP BY a) WHERE side = 'own'"""
    assert not {"Union", "Join"} & set(plan_of(query).replace(":", " ").split())
    assert spark.sql(query).count() == 4
    with without("Simplify"):
        assert "Union" in plan_of(query)


def test_a_total_of_no_rows_is_still_a_row(spark):
    query = "SELECT count(*) FROM t WHERE 1 = 0 UNION ALL SELECT b FROM t WHERE 1 = 0"
    assert spark.sql(query).collect() == [(0,)]


@pytest.mark.parametrize(
    ("kind", "rows"), [("inner", 0), ("semi", 0), ("left", 4), ("full", 4), ("anti", 4)]
)
def test_a_join_with_an_empty_side(spark, kind, rows):
    nothing = spark.table("u").where("1 = 0")
    assert spark.table("t").join(nothing, F.expr("a = k"), kind).count() == rows


def test_the_other_side_of_an_empty_join_is_not_computed(spark):
    failing = spark.table("u").groupBy((F.col("k") / 0).alias("k")).count()
    assert spark.table("t").where("1 = 0").join(failing, F.expr("a = k"), "left").collect() == []


def test_a_repeated_expression_is_computed_once(plan_of, without):
    query = "SELECT upper(s) x, length(upper(s)) y FROM t"
    assert plan_of(query).startswith("Compute: upper(s), x = upper(s), y = length(upper(s))\n")
    with without("Simplify"):
        assert plan_of(query).startswith("Compute: x = upper(s), y = length(upper(s))\n")


def test_a_repeated_expression_stays_behind_its_guard(spark):
    query = """SELECT if(a > 0, int(s), 0), a > 0 AND int(s) > 1, coalesce(if(a = 0, 9, NULL), int(s))
        FROM t WHERE a IS NOT NULL"""
    assert spark.sql(query).collect() == [(0, False, 9), (1, False, 1), (2, True, 2)]
    assert spark.sql("SELECT int(s) + 1 FROM t WHERE a > 0 AND int(s) > 1").collect() == [(3,)]


def test_two_random_calls_stay_two(spark):
    assert spark.range(50).where("rand() + id = rand() + id").count() == 0
