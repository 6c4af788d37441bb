"""The columns that a star gives: with EXCEPT, beside subqueries, and after joins."""

from run import on_sales, ordered, raises


def sql(spark, *queries):
    schema = (
        "id int, site struct<town: string, spot: struct<lat: int, lon: int>>, tags map<string, int>"
    )
    sites = [(1, ("Oslo", (59, 10)), {"a": 1}), (2, None, {})]
    spark.createDataFrame(sites, schema).createOrReplaceTempView("sites")
    return on_sales(spark, *queries)


def case_except_takes_only_from_its_own_star(spark):
    return sql(
        spark,
        "SELECT item, * EXCEPT (item) FROM sales",
        "SELECT * EXCEPT (item), * EXCEPT (price, SHOP) FROM sales",
    )


def case_except_a_qualified_name(spark):
    return sql(
        spark, "SELECT * EXCEPT (shops.shop) FROM sales JOIN shops ON sales.shop = shops.shop"
    )


def case_except_the_fields_of_a_struct(spark):
    return sql(
        spark,
        "SELECT site.* EXCEPT (town) FROM sites",
        "SELECT sites.site.spot.* EXCEPT (lon) FROM sites",
    )


def case_except_nested_fields(spark):
    return sql(
        spark,
        "SELECT * EXCEPT (site.spot.lat, tags, site.town) FROM sites",
        "SELECT site.* EXCEPT (`spot`.`lon`) FROM sites",
    )


def case_except_a_name_with_a_dot(spark):
    return sql(spark, "SELECT * EXCEPT (`a.b`) FROM (SELECT 1 AS `a.b`, named_struct('b', 2) AS a)")


@ordered
def case_except_before_positions_are_counted(spark):
    return sql(spark, "SELECT * EXCEPT (item, shop) FROM sales ORDER BY 1 DESC")


def case_except_among_arguments(spark):
    return sql(
        spark,
        "SELECT struct(* EXCEPT (item)) AS s, concat_ws('/', * EXCEPT (price)) AS c FROM sales",
    )


@raises
def case_except_an_unknown_field(spark):
    return sql(spark, "SELECT site.* EXCEPT (id) FROM sites")


@raises
def case_except_a_struct_and_its_field(spark):
    return sql(spark, "SELECT * EXCEPT (site.spot, site.spot.lat) FROM sites")


@raises
def case_except_a_key_of_a_map(spark):
    return sql(spark, "SELECT * EXCEPT (tags.a) FROM sites")


@raises
def case_except_an_ambiguous_name(spark):
    return sql(spark, "SELECT * EXCEPT (shop) FROM sales JOIN shops ON sales.shop = shops.shop")


def case_star_beside_subqueries(spark):
    return sql(
        spark,
        "SELECT *, EXISTS (SELECT 1 FROM sales WHERE price > 9), shop IN (SELECT shop FROM "
        "sales) FROM shops",
        "SELECT * EXCEPT (town), 1 + (SELECT max(price) FROM sales), struct(*) FROM shops",
    )


def case_cast_of_a_subquery_beside_a_star(spark):
    return sql(spark, "SELECT *, CAST((SELECT max(price) FROM sales) AS STRING) FROM shops")


def case_qualified_star_in_a_struct(spark):
    return sql(spark, "SELECT struct(s.*, 1 AS one) AS whole FROM shops s")


@raises
def case_count_of_a_qualified_star(spark):
    return sql(spark, "SELECT count(sales.*) FROM sales")


def case_natural_join_with_repeated_names(spark):
    return sql(
        spark,
        "SELECT * FROM (SELECT shop, price AS shop FROM sales) NATURAL JOIN shops",
        "SELECT * FROM shops NATURAL LEFT JOIN (SELECT shop, price AS shop FROM sales)",
        "SELECT * FROM shops a JOIN shops b ON a.shop = b.shop NATURAL JOIN shops c",
    )


def case_except_in_select_expr(spark):
    return sql(spark, "SELECT * FROM sales").selectExpr("* EXCEPT (shop)", "shop * 2 AS twice")
