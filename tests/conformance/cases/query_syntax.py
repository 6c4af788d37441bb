"""Syntax that other dialects lack, or read in another way."""

from run import on_sales, ordered, raises


def case_keywords_of_other_dialects_are_names(spark):
    return on_sales(
        spark,
        "SELECT lambda, format, sample, top, connect_by_root root FROM (SELECT 1 lambda, 2 "
        "format, 3 sample, 4 top, 5 connect_by_root)",
        "SELECT global.town, max(start.price) filter FROM shops global JOIN sales start USING"
        " (shop) GROUP BY 1",
    )


def case_keywords_after_a_dot_are_names(spark):
    return on_sales(
        spark, "SELECT t.null, t.true, t.end FROM (SELECT 1 AS `null`, 2 AS `true`, 3 AS `end`) t"
    )


def case_comparison_binds_more_tightly_than_between(spark):
    return on_sales(spark, "SELECT true BETWEEN false AND false = false, 1 !> 2, 1 !< 2")


def case_comment_that_ends_in_a_backslash(spark):
    return on_sales(spark, "SELECT 1 -- first \\  + 10 \\  + 100  + 1000")


def case_hexadecimal_number_is_a_name(spark):
    return on_sales(spark, "SELECT 0x1F, x'1F' FROM (SELECT 7 AS `0x1F`)")


def case_double_colon_takes_any_type(spark):
    return on_sales(
        spark,
        "SELECT '1.25'::decimal(3, 2) AS a, NULL::map<string, array<int>> AS b, '2'::long + 1 AS c",
    )


def case_trim_and_like_variants(spark):
    return on_sales(
        spark, "SELECT trim(LEADING FROM '  a ') AS a, 'tea' LIKE SOME ('j%', 't%') AS b"
    )


def case_struct_in_values_is_the_row(spark):
    return on_sales(spark, "SELECT * FROM VALUES (struct(1, 'a')), (struct(2, 'b'))")


def case_values_as_a_query_or_without_brackets(spark):
    return on_sales(
        spark,
        "VALUES (1, 'a'), (2, 'b') AS t(n, letter)",
        "SELECT * FROM VALUES 1, -2, NULL AS t(n)",
        "SELECT abs(values - 1) AS n FROM (SELECT 3 AS values)",
    )


def case_names_that_start_with_digits(spark):
    return on_sales(
        spark, "SELECT 2024_total + 1st AS n, 1d AS x FROM (SELECT 5 AS 2024_total, 6 AS 1st)"
    )


def case_alias_without_as_in_a_struct(spark):
    return on_sales(spark, "SELECT struct(shop id, town AS name) AS s FROM shops")


def case_field_of_an_untyped_null(spark):
    return on_sales(spark, "SELECT nothing.town IS NULL AS a FROM (SELECT NULL AS nothing)")


def case_query_that_starts_with_from_or_table(spark):
    return on_sales(
        spark,
        "FROM sales SELECT item WHERE price > 5",
        "SELECT * FROM (TABLE shops) UNION ALL TABLE shops",
    )


def case_cross_join_with_a_condition(spark):
    return on_sales(
        spark, "SELECT town, price FROM (sales) CROSS JOIN shops ON sales.shop = shops.shop"
    )


def case_lateral_generator_with_a_condition(spark):
    return on_sales(
        spark,
        "SELECT town, n FROM shops JOIN LATERAL explode(array(1, 2)) t(n) ON n = shop",
        "SELECT town, n FROM shops LEFT JOIN LATERAL explode(array_remove(array(shop), 9)) "
        "t(n) ON true",
    )


@raises
def case_lateral_generator_in_an_anti_join(spark):
    return on_sales(spark, "SELECT * FROM shops LEFT ANTI JOIN LATERAL explode(array(1)) t")


@ordered
def case_distribute_after_having(spark):
    return on_sales(
        spark,
        "SELECT shop, sum(price) AS total FROM sales GROUP BY shop HAVING total > 1 "
        "DISTRIBUTE BY 0 SORT BY total DESC",
    )


@ordered
def case_sort_by_takes_the_whole_union(spark):
    return on_sales(
        spark,
        "SELECT shop FROM shops UNION ALL SELECT price FROM sales DISTRIBUTE BY 0 SORT BY shop",
    )


def case_hive_spellings_of_a_window(spark):
    return on_sales(
        spark,
        "SELECT price, sum(price) OVER (DISTRIBUTE BY item SORT BY price), sum(price) OVER "
        "(CLUSTER BY item) FROM sales",
    )


def case_hints_about_partitions(spark):
    return on_sales(
        spark,
        "SELECT shop, spark_partition_id() FROM (SELECT /*+ REPARTITION(5, shop) */ * FROM sales)",
        "SELECT DISTINCT spark_partition_id() FROM (SELECT /*+ BROADCAST(t), COALESCE(1) */ *"
        " FROM range(0, 9, 1, 3) t)",
    )


@ordered
def case_repartition_hint_keeps_the_order(spark):
    return on_sales(spark, "SELECT /*+ REPARTITION(3) */ id FROM range(9) ORDER BY id DESC")


def case_pivot_over_two_columns(spark):
    return on_sales(
        spark,
        "SELECT * FROM sales PIVOT (sum(price) FOR (item, shop) IN (('tea', 1), ('tea', 2) AS"
        " second))",
    )


def case_recursive_query_named_as_a_view(spark):
    return on_sales(
        spark,
        "WITH RECURSIVE shops(shop) AS (SELECT 5 UNION ALL SELECT shop + 1 FROM shops WHERE "
        "shop < 7) SELECT * FROM shops",
    )


@raises
def case_common_table_defined_twice(spark):
    return on_sales(spark, "WITH a AS (SELECT 1), a AS (SELECT 2) SELECT * FROM a")


@raises
def case_window_defined_twice(spark):
    return on_sales(
        spark,
        "SELECT sum(price) OVER w FROM sales WINDOW w AS (ORDER BY shop), w AS (ORDER BY item)",
    )


@raises
def case_frame_that_starts_at_the_end(spark):
    return on_sales(
        spark,
        "SELECT sum(price) OVER (ORDER BY shop ROWS BETWEEN UNBOUNDED FOLLOWING AND CURRENT "
        "ROW) FROM sales",
    )


@raises
def case_filter_on_a_rank(spark):
    return on_sales(spark, "SELECT rank() FILTER (WHERE shop > 1) OVER (ORDER BY price) FROM sales")


@raises
def case_distinct_in_a_cast_function(spark):
    return on_sales(spark, "SELECT int(DISTINCT price) FROM sales")


@raises
def case_range_of_dates_in_hours(spark):
    return on_sales(
        spark,
        "SELECT count(*) OVER (ORDER BY date'2024-01-01' + shop RANGE INTERVAL 30 HOURS "
        "PRECEDING) FROM sales",
    )


@raises
def case_lambda_with_a_repeated_parameter(spark):
    return on_sales(spark, "SELECT transform(array(5), (n, n) -> n)")


def case_values_in_place_of_lambdas(spark):
    return on_sales(
        spark,
        "SELECT transform(array(1, 2), price) a, zip_with(array(1), array(2, 3), item) b,"
        " aggregate(array(1), 0, shop) c FROM sales",
    )


def case_rows_with_names(spark):
    return on_sales(
        spark,
        "SELECT aggregate(array(shop, price), (0 AS total, 0 AS n),"
        " (so_far, x) -> (so_far.total + x, so_far.n + 1)) r FROM sales",
    )


def case_having_casts_its_condition(spark):
    return on_sales(spark, "SELECT item FROM sales GROUP BY item HAVING count(*) - 1")


def case_unnest(spark):
    return on_sales(
        spark,
        "SELECT * FROM UNNEST(array('a', NULL))",
        "SELECT * FROM UNNEST(array(1), array('a', 'b'), CAST(NULL AS ARRAY<INT>)) WITH ORDINALITY",
        "SELECT item, n, at FROM sales LEFT JOIN LATERAL"
        " UNNEST(filter(array(shop, price), x -> x > 3)) WITH ORDINALITY AS t(n, at) ON true",
    )


def case_unpivot_into_several_columns(spark):
    rows = "(VALUES (1, 2, 'a', 3L, NULL), (2, NULL, NULL, 4L, 'b')) t(id, n1, s1, n2, s2)"
    pairs = "((n, s) FOR kind IN ((n1, s1), (n2, s2) AS second))"
    return [
        spark.sql(f"SELECT * FROM (SELECT * FROM {rows}) UNPIVOT {nulls} {pairs}")
        for nulls in ("", "INCLUDE NULLS")
    ]


def case_distinct_text_is_joined_as_text(spark):
    return on_sales(
        spark, "SELECT listagg(DISTINCT item, '+') WITHIN GROUP (ORDER BY item) FROM sales"
    )


def case_metadata_after_a_join(spark, tmp):
    for name, text in [("a", "1\n2\n"), ("b", "2\n33\n444\n")]:
        (tmp / name).write_text(text)
    left, right = (spark.read.csv(str(tmp / name)).alias(name) for name in "ab")
    joined = left.join(right, left["_c0"] == right["_c0"], "full")
    return [
        joined.selectExpr("a._c0", "a._metadata.file_size AS l", "b._metadata.file_name AS r"),
        left.select("_metadata.*").select("file_name", "file_size"),
    ]
