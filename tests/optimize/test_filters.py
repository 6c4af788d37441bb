"""Where the Filters rule leaves each condition."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("small_tables")


@pytest.fixture
def tested(plan_of):
    """The filters directly above each table of a query, from left to right."""

    def of(query):
        lines = plan_of(query).splitlines()
        above = [lines[at - 1] for at, line in enumerate(lines) if "LocalRows" in line]
        return [" & ".join(re.findall(r"where ((?:[^,(]|\(.*?\))+)", line)) for line in above]

    return of


@pytest.mark.parametrize(
    ("source", "condition", "expected"),
    [
        ("SELECT a, count(*) n FROM t GROUP BY a", "a > 1 AND n > 1", ["a > 1"]),
        ("SELECT a, count(*) n FROM t GROUP BY a", "a = 1 AND n = 1 OR a = 2", ["a = 1 OR a = 2"]),
        ("SELECT *, sum(b) OVER (PARTITION BY a) n FROM t", "a > 1 AND b > n", ["a > 1"]),
        ("SELECT *, explode(array(b)) n FROM t", "n > 1 AND a > 1", ["a > 1"]),
        ("SELECT * FROM t ORDER BY b", "a > 1", ["a > 1"]),
        ("SELECT * FROM t ORDER BY b LIMIT 2", "a > 1", [""]),
        ("SELECT *, rand() n FROM t", "n < 0.5", [""]),
        ("SELECT a FROM t UNION ALL SELECT k FROM u", "a > 1", ["a > 1", "k > 1"]),
    ],
)
def test_through_a_step(tested, source, condition, expected):
    assert tested(f"SELECT * FROM ({source}) WHERE {condition}") == expected


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "SEMI", "ANTI"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM t {} JOIN u ON a = k WHERE a > 1",
        "SELECT * FROM (SELECT * FROM t WHERE a > 1) {} JOIN u ON a = k",
        "SELECT * FROM t {} JOIN (SELECT k FROM u GROUP BY k) ON a = k WHERE a > 1",
    ],
)
def test_a_test_of_the_left_key_holds_for_the_right(tested, query, kind):
    assert tested(query.format(kind)) == ["a > 1", "k > 1"]


@pytest.mark.parametrize(
    ("kind", "left"),
    [("INNER", "a > 1"), ("SEMI", "a > 1"), ("LEFT", ""), ("ANTI", ""), ("FULL", "")],
)
def test_a_test_of_the_right_key_holds_only_where_a_match_is_needed(tested, kind, left):
    query = f"SELECT * FROM t {kind} JOIN (SELECT * FROM u WHERE k > 1) ON a = k"
    assert tested(query) == [left, "k > 1"]


def test_nothing_is_inferred_across_not_in(spark, tested):
    query = "SELECT a FROM t WHERE a > 1 AND a NOT IN (SELECT k FROM u)"
    assert tested(query) == ["a > 1", ""]
    assert spark.sql(query).collect() == []


def test_a_padded_null_still_matches_a_null_safe_key(spark):
    query = """SELECT count(*) FROM t LEFT JOIN (SELECT * FROM u WHERE k > 5) ON a = k
        JOIN (SELECT k other FROM u) ON k <=> other"""
    assert spark.sql(query).first() == (4,)


@pytest.mark.parametrize(
    ("rest", "kinds"),
    [
        ("WHERE b > v * 2", ["inner"]),
        ("WHERE upper(w) LIKE '%A%'", ["inner"]),
        ("WHERE coalesce(v, 1) = 1", ["left"]),
        ("JOIN (SELECT b other FROM t) ON v = other", ["inner", "inner"]),
        ("JOIN (SELECT b other FROM t) ON v <=> other", ["inner", "left"]),
        ("LEFT JOIN (SELECT b other FROM t) ON v = other", ["left", "left"]),
    ],
)
def test_a_left_join_whose_padded_rows_are_dropped_is_inner(plan_of, rest, kinds):
    plan = plan_of(f"SELECT * FROM t LEFT JOIN u ON a = k {rest}")
    assert re.findall(r"Join: (\w+)", plan) == kinds


def test_the_right_side_of_a_full_join_is_filtered_early(spark, tested):
    query = "SELECT a, k FROM t FULL JOIN u ON a = k WHERE v > 5"
    assert tested(query) == ["", "v > 5"]
    assert spark.sql(query).collect() == [(None, None)]


@pytest.mark.parametrize(
    ("wanted", "kind"), [("m", "semi"), ("NOT m", "anti"), ("m OR a = 0", "mark")]
)
def test_a_filter_on_a_mark(plan_of, wanted, kind):
    marked = "SELECT a, EXISTS (SELECT 1 FROM u WHERE k = a) m FROM t"
    assert f"Join: {kind}" in plan_of(f"SELECT * FROM ({marked}) WHERE {wanted}")


def test_a_mark_keeps_its_rule_for_nulls_as_a_semi_join(spark, without):
    query = "SELECT a FROM (SELECT a, a NOT IN (SELECT k FROM u) m FROM t) WHERE NOT m ORDER BY a"
    with without("Filters"):
        expected = spark.sql(query).collect()
    assert spark.sql(query).collect() == expected
    assert len(expected) == 4


def test_a_filter_does_not_hide_a_subquerys_second_row(spark):
    with pytest.raises(Exception, match="SCALAR_SUBQUERY_TOO_MANY_ROWS"):
        spark.sql("SELECT * FROM t WHERE (SELECT v FROM u) = 5").collect()


def test_cheap_tests_go_first_but_never_past_one_that_can_fail(tested):
    query = "SELECT a FROM t WHERE upper(s) = 'A' AND s = 'a' AND b > 1 AND int(s) > 1 AND a > 0"
    assert tested(query) == ["b > 1 & s = 'a' & upper(s) = 'A' & cast(s as int) > 1 & a > 0"]
