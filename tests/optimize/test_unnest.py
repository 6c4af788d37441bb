"""The joins that subqueries become."""

import re

import pytest

OWN_SALES = "FROM sales WHERE seller = shop"


@pytest.fixture(autouse=True)
def tables(spark):
    spark.createDataFrame([(1, 1)], "shop int, town int").createOrReplaceTempView("shops")
    sales = spark.createDataFrame([(1, 1, 1)], "sale int, seller int, units int")
    sales.createOrReplaceTempView("sales")


@pytest.fixture
def joins(plan_of, without):
    """A query's joins and windows from the top, as written, and without the numbers of copies."""

    def of(query):
        with without("JoinOrder"):
            plan = re.sub(r"#\d+", "", plan_of(query))
        return re.findall(r"(?:Join|Window): (.*)", plan)

    return of


@pytest.mark.parametrize(
    ("condition", "join"),
    [
        (
            f"EXISTS (SELECT 1 {OWN_SALES} AND units != town)",
            "semi on seller = shop AND units != town",
        ),
        (f"NOT EXISTS (SELECT DISTINCT units {OWN_SALES} LIMIT 1)", "anti on seller = shop"),
        ("shop IN (SELECT seller FROM sales)", "semi on shop = seller"),
        ("shop NOT IN (SELECT seller FROM sales)", "anti on (shop = seller) IS NOT FALSE"),
        ("town = 1 OR shop IN (SELECT seller FROM sales)", "mark as _1 on shop = seller"),
        ("town > (SELECT max(units) FROM sales)", "inner on town > max(units)"),
        (
            f"town > (SELECT 2 * max(units) {OWN_SALES})",
            "inner on seller = shop AND town > (2 * max(units))",
        ),
        (f"0 = (SELECT count(*) {OWN_SALES})", "left on seller = shop"),
    ],
)
def test_a_filters_subquery_is_one_join(joins, condition, join):
    assert joins(f"SELECT shop FROM shops WHERE {condition}") == [join]


@pytest.mark.parametrize(
    ("subquery", "join"),
    [
        (f"SELECT units {OWN_SALES}", "single on seller = shop"),
        (f"SELECT count(DISTINCT units) {OWN_SALES}", "left on seller = shop"),
        (
            f"SELECT max(sale) {OWN_SALES} AND units = 1 OR seller = shop AND units = 3",
            "left on seller = shop",
        ),
    ],
)
def test_a_selected_scalar_is_one_join(joins, subquery, join):
    assert joins(f"SELECT ({subquery}) FROM shops") == [join]


def test_equalities_pass_a_union(joins):
    both = f"SELECT sale {OWN_SALES} UNION ALL SELECT sale FROM sales WHERE units = shop"
    (join,) = joins(f"SELECT (SELECT max(sale) FROM ({both})) FROM shops")
    assert re.fullmatch(r"left on \w+ = shop", join)


def test_a_limit_counts_the_rows_of_each_key(joins):
    query = f"SELECT sale FROM shops, LATERAL (SELECT sale {OWN_SALES} ORDER BY units LIMIT 2)"
    assert joins(query) == [
        "inner on seller = shop",
        "row_number(), by [seller], ordered by [units]",
    ]


def test_an_inequality_below_an_aggregate_takes_a_domain(joins):
    assert joins("SELECT (SELECT max(sale) FROM sales WHERE units < town) FROM shops") == [
        "left on town <=> town",
        "left on town <=> town",
        "inner on units < town",
    ]


@pytest.mark.parametrize("key", ["seller = shop", "seller + 1 = shop"])
def test_a_later_condition_joins_the_outer_tables_below_the_domain(joins, key):
    smaller = "SELECT count(*) FROM range(9) WHERE id < town"
    found = joins(f"SELECT sale FROM shops, sales WHERE 1 < ({smaller}) AND {key}")
    assert len(found) > 3
    assert not any("every pair" in join for join in found)


def test_an_unused_subquery_has_no_join(joins):
    selected = f"shop, EXISTS (SELECT 1 {OWN_SALES}), (SELECT units {OWN_SALES})"
    assert joins(f"SELECT shop FROM (SELECT {selected} FROM shops)") == []
