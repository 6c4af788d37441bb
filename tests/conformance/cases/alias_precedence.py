"""Whether a name means an alias of the select list or a column, clause by clause."""

from pyspark.sql import functions as F
from run import on_sales, ordered, raises


def case_having_reads_a_grouping_column_first(spark):
    return on_sales(
        spark,
        "SELECT nvl(item, 'none') AS item, count(*) FROM sales GROUP BY item HAVING item IS NULL",
        "SELECT sum(price) AS shop FROM sales GROUP BY shop HAVING shop > 2",
        "SELECT shop AS k, 0 AS shop FROM sales GROUP BY ALL HAVING shop = 2",
    )


def case_having_reads_an_alias_of_any_other_column(spark):
    return on_sales(
        spark,
        "SELECT shop, sum(price) AS price FROM sales GROUP BY shop HAVING price > 30",
        "SELECT nvl(item, 'none') AS item FROM sales GROUP BY nvl(item, 'none') HAVING item ="
        " 'none'",
    )


def case_having_mixes_keys_aliases_and_aggregates(spark):
    return on_sales(
        spark,
        "SELECT -shop AS shop, sum(price) AS price FROM sales GROUP BY shop HAVING shop > 0 "
        "AND price > 3 AND min(price) < 6",
    )


def case_having_repeats_a_grouping_expression(spark):
    return on_sales(
        spark, "SELECT shop * 10 AS shop FROM sales GROUP BY shop * 10 HAVING shop * 10 > 15"
    )


def case_having_with_a_rollup(spark):
    return on_sales(
        spark,
        "SELECT nvl(shop, 0) AS shop, count(*) FROM sales GROUP BY ROLLUP(shop) HAVING shop "
        "IS NULL",
        "SELECT nvl(shop, 0) AS shop, count(*) FROM sales GROUP BY ROLLUP(shop) HAVING shop ="
        " 0 AND sum(price) > 0",
    )


def case_having_beside_a_window(spark):
    return on_sales(
        spark,
        "SELECT -shop AS shop, count(*) OVER () AS groups FROM sales GROUP BY shop HAVING "
        "shop < -1",
    )


def case_having_names_a_random_or_generated_column(spark):
    return on_sales(
        spark,
        "SELECT shop, rand() + shop AS r FROM sales GROUP BY shop HAVING r < 1",
        "SELECT shop, explode(array(1, 2)) AS n FROM sales GROUP BY shop HAVING n = 2",
    )


@raises
def case_having_with_an_ambiguous_alias(spark):
    return on_sales(spark, "SELECT min(price) AS p, max(price) AS p FROM sales HAVING p > 5")


@ordered
def case_order_reads_an_alias_first(spark):
    return on_sales(
        spark,
        "SELECT -price AS price FROM sales ORDER BY price",
        "SELECT -price AS price FROM sales ORDER BY sales.price",
    )


@ordered
def case_order_reads_the_column_behind_an_ambiguous_alias(spark):
    return on_sales(spark, "SELECT -price AS price, price FROM sales ORDER BY price")


@ordered
def case_order_reads_a_qualifier_before_a_field(spark):
    return on_sales(
        spark,
        "SELECT named_struct('price', -price) AS sales, price FROM sales ORDER BY sales.price",
        "SELECT item AS sales FROM sales ORDER BY sales.price",
    )


@ordered
def case_order_by_all(spark):
    return on_sales(
        spark,
        "SELECT * FROM sales ORDER BY ALL DESC",
        "SELECT price FROM sales UNION SELECT shop FROM shops ORDER BY ALL",
    )


@ordered
def case_columns_named_all(spark):
    return on_sales(
        spark,
        "SELECT price, all FROM (SELECT price, -price AS all FROM sales) ORDER BY all",
        "SELECT count(*) AS n FROM (SELECT shop AS all FROM sales) GROUP BY all ORDER BY n",
    )


@raises
def case_order_by_a_negative_position(spark):
    return on_sales(spark, "SELECT item FROM sales ORDER BY -1")


def case_qualify_reads_a_column_first(spark):
    return on_sales(
        spark,
        "SELECT -price AS price FROM sales QUALIFY rank() OVER (ORDER BY price) = 1",
        "SELECT -price AS p FROM sales QUALIFY rank() OVER (ORDER BY p) = 1",
    )


def case_qualify_reads_the_alias_of_a_window(spark):
    return on_sales(
        spark,
        "SELECT item, rank() OVER (PARTITION BY item ORDER BY shop) AS price FROM sales "
        "QUALIFY price = 1",
    )


@ordered
def case_qualify_before_order(spark):
    return on_sales(
        spark, "SELECT item FROM sales QUALIFY rank() OVER (ORDER BY price) > 1 ORDER BY price DESC"
    )


def case_group_by_an_expression_of_an_alias(spark):
    return on_sales(spark, "SELECT shop % 2 AS odd, count(*) FROM sales GROUP BY odd + 1, odd")


@raises
def case_lateral_alias_that_is_ambiguous(spark):
    return on_sales(spark, "SELECT shop AS n, price AS n, n + 1 FROM sales")


@raises
def case_lateral_alias_behind_an_ambiguous_column(spark):
    return on_sales(
        spark, "SELECT 0 AS shop, shop + 1 FROM sales JOIN shops ON sales.shop = shops.shop"
    )


def case_column_named_as_a_function_without_brackets(spark):
    return on_sales(
        spark,
        "SELECT current_date, t.current_timestamp FROM (SELECT 1 current_date, 2 "
        "current_timestamp) t",
    )


@ordered
def case_sort_by_a_literal_position(spark):
    return on_sales(spark, "SELECT * FROM sales").orderBy(F.lit(3).desc())
