"""What grouping and DISTINCT take to be the same, and the edges of grouping sets."""

from pyspark.sql import functions as F
from run import on_sales, raises


def sql(spark, *queries):
    texts = [("7",), ("07",), ("7.0",), ("1",), (None,)]
    spark.createDataFrame(texts, "n string").createOrReplaceTempView("texts")
    return on_sales(spark, *queries)


def case_operands_in_another_order(spark):
    return sql(
        spark,
        "SELECT shop + price + 1 AS a, shop * price AS b FROM sales GROUP BY 1 + (price + "
        "shop), price * shop",
        "SELECT shop < price AS a, shop IN (1, 2) AS b FROM sales GROUP BY price > shop, shop"
        " IN (2, 1)",
    )


def case_one_key_in_two_grouping_sets(spark):
    return sql(
        spark,
        "SELECT shop & price AS k, count(*) FROM sales GROUP BY GROUPING SETS ((shop & "
        "price), (price & shop))",
        "SELECT shop > 1 OR price > 5 AS k, count(*) FROM sales GROUP BY GROUPING SETS ((shop"
        " > 1 OR price > 5), (5 < price OR shop > 1))",
    )


@raises
def case_a_difference_is_not_commutative(spark):
    return sql(spark, "SELECT shop - price FROM sales GROUP BY price - shop")


def case_grouping_of_an_equal_expression(spark):
    return sql(
        spark,
        "SELECT grouping(least(price, shop)) AS g, count(*) FROM sales GROUP BY "
        "CUBE(least(shop, price))",
    )


def case_constant_key_is_null_in_a_total(spark):
    return sql(
        spark,
        "SELECT 'all' AS scope, count(*) FROM sales GROUP BY ROLLUP(scope)",
        "SELECT 2 * 2 AS a, 4 AS b, count(*) FROM sales GROUP BY CUBE(2 * 2)",
    )


def case_expression_of_a_key_is_null_in_a_total(spark):
    return sql(spark, "SELECT id + 1 AS k, count(*) FROM range(2) GROUP BY ROLLUP(id)")


def case_grand_total_of_no_rows(spark):
    return sql(
        spark,
        "SELECT count(*), max(price), grouping_id() FROM sales WHERE price < 0 GROUP BY "
        "GROUPING SETS (())",
        "SELECT count(*) FROM sales WHERE price < 0 GROUP BY GROUPING SETS ((), ())",
    )


def case_keys_before_grouping_sets_give_the_order_of_bits(spark):
    return sql(
        spark,
        "SELECT item, shop, grouping__id FROM sales WHERE price = 4 GROUP BY shop, item "
        "GROUPING SETS ((item), ())",
    )


def case_nested_grouping_sets(spark):
    return sql(
        spark,
        "SELECT item, shop, count(*) FROM sales GROUP BY GROUPING SETS (ROLLUP(item, shop), "
        "GROUPING SETS (shop))",
        "SELECT (shop + 1) * 2 AS k, count(*) FROM sales GROUP BY ROLLUP((shop + 1) * 2)",
    )


def case_distinct_text_is_converted_first(spark):
    return sql(
        spark,
        "SELECT sum(DISTINCT n), avg(DISTINCT n), var_pop(DISTINCT n), median(DISTINCT n) "
        "FROM texts",
        "SELECT count(DISTINCT n), max(DISTINCT n), try_sum(DISTINCT n) FILTER (WHERE n != "
        "'1') FROM texts",
    )


def case_distinct_text_as_booleans(spark):
    return sql(
        spark, "SELECT count_if(DISTINCT flag) FROM VALUES ('yes'), ('TRUE'), ('no') AS t(flag)"
    )


def case_subquery_in_a_key(spark):
    return sql(
        spark,
        "SELECT (SELECT max(town) FROM shops s WHERE s.shop = sales.shop) AS town, count(*) "
        "FROM sales GROUP BY town",
    )


def case_subqueries_beside_aggregates_of_no_rows(spark):
    return sql(
        spark,
        "SELECT sum((SELECT 1)) AS a, (SELECT max(shop) FROM shops) AS b FROM sales WHERE "
        "price < 0",
        "SELECT sum(price) FROM sales HAVING sum(price) > (SELECT max(shop) FROM shops)",
        "SELECT sum(price) AS total FROM sales HAVING total < (SELECT max(shop) FROM shops)",
    )


@raises
def case_subquery_over_a_column_that_is_no_key(spark):
    return sql(spark, "SELECT price IN (SELECT shop FROM shops) FROM sales GROUP BY item")


def case_selected_field_as_a_key(spark):
    return sql(
        spark,
        "SELECT s.n, count(*) FROM (SELECT named_struct('n', shop) AS s FROM sales) GROUP BY n",
    )


def case_pivot_keeps_columns_named_as_a_qualifier_or_a_field(spark):
    return sql(
        spark,
        "SELECT * FROM (SELECT item AS t, shop, price FROM sales) t PIVOT (max(t.price) FOR "
        "shop IN (2))",
        "SELECT * FROM (SELECT item AS n, shop, named_struct('n', price) AS s FROM sales) "
        "PIVOT (max(s.n) FOR shop IN (2))",
        "SELECT * FROM (SELECT item AS t, price FROM sales) t UNPIVOT (amount FOR kind IN "
        "(t.price))",
    )


def case_correlated_subquery_inside_another(spark):
    return sql(
        spark,
        "SELECT town FROM shops s WHERE EXISTS (SELECT * FROM sales a WHERE a.shop = s.shop "
        "AND EXISTS (SELECT * FROM sales b WHERE b.item = a.item AND b.price > a.price))",
        "SELECT town, (SELECT count(*) FROM sales a WHERE a.shop = s.shop AND price > (SELECT"
        " min(price) FROM sales b WHERE b.item = a.item)) AS n FROM shops s",
    )


def case_generator_in_exists(spark):
    return sql(
        spark,
        "SELECT town FROM shops WHERE EXISTS (SELECT explode(array_remove(array(price), 4)) "
        "FROM sales WHERE sales.shop = shops.shop)",
    )


def case_windows_over_groups_come_before_generators(spark):
    return sql(
        spark,
        "SELECT explode(array(1, 2)) AS n, count(*) OVER () AS groups, count(*) FROM sales "
        "GROUP BY shop",
    )


def case_rollup_of_nothing(spark):
    return sql(spark, "SELECT * FROM sales WHERE price < 0").rollup().count()


def case_first_in_a_pivot_of_text_skips_nulls(spark):
    rows = [("a", None, None), ("a", "x", 1)]
    cells = spark.createDataFrame(rows, "k string, text string, number int").coalesce(1)
    return [cells.groupBy().pivot("k").agg(F.first(name)) for name in ("text", "number")]
