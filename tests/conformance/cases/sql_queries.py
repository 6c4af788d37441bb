"""Queries in SQL: subqueries, grouping, tables in FROM, parameters and syntax."""

from run import ordered


def views(spark):
    staff = [(1, "a", 10, 100), (2, "b", 10, 300), (3, "c", 20, None), (4, "d", None, 50)]
    spark.createDataFrame(staff, "id int, name string, unit int, pay int").createOrReplaceTempView(
        "staff"
    )
    units = [(10, "ops"), (20, "dev"), (30, "law"), (None, "none")]
    spark.createDataFrame(units, "unit int, title string").createOrReplaceTempView("units")
    return spark.sql


def case_scalar_subqueries(spark):
    return views(spark)(
        "SELECT id, pay - (SELECT min(pay) FROM staff) AS over, (SELECT id FROM staff WHERE id > 9)"
        " FROM staff WHERE pay >= (SELECT avg(pay) / 2 FROM staff)"
    )


def case_correlated_count_of_nothing(spark):
    return views(spark)(
        "SELECT title, (SELECT count(*) FROM staff s WHERE s.unit = u.unit) AS n,"
        " (SELECT max(pay) FROM staff s WHERE s.unit = u.unit) AS top FROM units u"
    )


def case_correlated_with_the_same_table(spark):
    return views(spark)(
        "SELECT name FROM staff a WHERE pay > (SELECT avg(pay) FROM staff b WHERE b.unit = a.unit)"
    )


def case_exists_with_an_inequality(spark):
    return views(spark)(
        "SELECT id FROM staff a WHERE NOT EXISTS (SELECT 1 FROM staff b WHERE b.pay > a.pay)"
        " OR EXISTS (SELECT * FROM units WHERE units.unit = a.unit AND title = 'dev')"
    )


def case_not_in_with_nulls(spark):
    return views(spark)("SELECT title FROM units WHERE unit NOT IN (SELECT unit FROM staff)")


def case_not_in_without_nulls(spark):
    return views(spark)(
        "SELECT title FROM units WHERE unit NOT IN (SELECT unit FROM staff WHERE id < 3)"
    )


def case_in_with_two_columns(spark):
    return views(spark)(
        "SELECT name FROM staff"
        " WHERE (unit, pay) IN (SELECT unit, max(pay) FROM staff GROUP BY unit)"
    )


def case_not_in_with_two_columns_and_nulls(spark):
    return views(spark)(
        "SELECT name FROM staff WHERE (unit, pay) NOT IN (SELECT unit, pay FROM staff WHERE id = 3)"
    )


def case_subquery_in_having(spark):
    return views(spark)(
        "SELECT unit, sum(pay) AS total FROM staff GROUP BY unit"
        " HAVING sum(pay) > (SELECT max(pay) FROM staff)"
    )


def case_subquery_beside_a_global_aggregate(spark):
    return views(spark)(
        "SELECT count(*), max(pay) / (SELECT count(*) FROM units) AS share FROM staff WHERE id > 9"
    )


def case_group_by_alias_position_and_all(spark):
    return views(spark)(
        "SELECT unit DIV 20 AS k, count(*) AS n FROM staff GROUP BY k"
        " UNION ALL SELECT unit, sum(id) FROM staff GROUP BY 1"
        " UNION ALL SELECT id % 2, max(pay) FROM staff GROUP BY ALL"
    )


def case_grouping_sets(spark):
    return views(spark)(
        "SELECT unit, id % 2 AS odd, count(*), grouping_id() FROM staff"
        " GROUP BY GROUPING SETS ((unit), (unit, id % 2), ())"
    )


def case_aggregate_clauses(spark):
    return views(spark)(
        "SELECT count(DISTINCT unit) AS a, sum(pay) FILTER (WHERE id > 1) AS b,"
        " percentile_cont(0.5) WITHIN GROUP (ORDER BY pay) AS c FROM staff"
    )


@ordered
def case_distinct_order_limit_offset(spark):
    return views(spark)(
        "SELECT DISTINCT unit + 1 AS next FROM staff ORDER BY next DESC NULLS FIRST"
        " LIMIT 2 OFFSET 1"
    )


def case_named_windows(spark):
    return views(spark)(
        "SELECT id, sum(pay) OVER w AS run, lag(pay) IGNORE NULLS OVER (ORDER BY id) AS before"
        " FROM staff WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)"
    )


def case_natural_and_using_joins(spark):
    return views(spark)(
        "SELECT unit, name, title FROM staff NATURAL JOIN units"
        " UNION ALL SELECT unit, name, title FROM staff FULL JOIN units USING (unit)"
    )


def case_comma_join(spark):
    return views(spark)("SELECT s.*, u.title FROM staff s, units u WHERE s.unit = u.unit")


def case_lateral_view_outer(spark):
    return views(spark)(
        "SELECT id, t.p, t.v FROM staff"
        " LATERAL VIEW OUTER posexplode(filter(array(unit, pay), x -> x > 60)) t AS p, v"
    )


def case_pivot(spark):
    return views(spark)(
        "SELECT * FROM (SELECT id % 2 AS odd, unit, pay FROM staff)"
        " PIVOT (sum(pay) FOR unit IN (10 AS ten, 20))"
    )


def case_unpivot(spark):
    return views(spark)("SELECT * FROM staff UNPIVOT (amount FOR kind IN (unit, pay))")


def case_star_except(spark):
    return views(spark)("SELECT * EXCEPT (pay, unit), id + 1 AS next FROM staff")


def case_recursive_query(spark):
    return spark.sql(
        "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n * 2 FROM t WHERE n < 20)"
        " SELECT collect_list(n)[0] > 0 AS some, sum(n) AS total FROM t"
    )


def case_values_widen(spark):
    return spark.sql("SELECT * FROM VALUES (1, 'a'), (2.5, NULL) AS t(n, s)")


def case_parameters_stay_values(spark):
    return views(spark)("SELECT id, ? AS note FROM staff WHERE name = ?", ["it's", "a' OR '1'='1"])


def case_template_values(spark):
    df = spark.range(4)
    return spark.sql(
        "SELECT {t} AS t, id FROM {df} WHERE id IN {ids}", t="x\\'y", df=df, ids=(1, 3)
    )


def case_keywords_as_names(spark):
    df = spark.createDataFrame([(1, 2, 3, 4, 5)], "user int, date int, value int, key int, top int")
    df.createOrReplaceTempView("words")
    return spark.sql("SELECT top, user, date, value, key, date - 1 AS a FROM words WHERE date = 2")


def case_literals_and_operators(spark):
    return spark.sql(
        r"SELECT r'a\d' AS a, 1 << 3 AS b, 'ab' LIKE ANY ('x%', 'a_') AS c, floor(2.567, 1) AS d,"
        " DATE '2020-01-31' + INTERVAL 1 MONTH AS e, trim(LEADING 'x' FROM 'xxa') AS f,"
        " extract(DOW FROM DATE '2020-01-31') AS g, 7::string AS h"
    )


def case_view_sees_later_definitions(spark):
    spark.sql("CREATE OR REPLACE TEMP VIEW base AS SELECT 1 AS n")
    spark.sql("CREATE OR REPLACE TEMP VIEW above AS SELECT n + 1 AS m FROM base")
    spark.sql("CREATE OR REPLACE TEMP VIEW base AS SELECT 5 AS n")
    return spark.table("above")


def case_rows_compare_by_position(spark):
    return views(spark)(
        "SELECT id, (unit, pay) IN ((10, 100), (20, 1)) AS a, (id, name) > (2, 'a') AS b,"
        " -8 >>> id AS c FROM staff"
    )


def case_function_names_as_columns(spark):
    return spark.sql("SELECT trim, floor + 1, array FROM (SELECT 1 trim, 2 floor, 3 array)")


def case_in_among_the_outputs(spark):
    return views(spark)(
        "SELECT title, unit IN (SELECT unit FROM staff) AS a,"
        " unit IN (SELECT unit FROM staff WHERE id < 3) AS b,"
        " unit IN (SELECT unit FROM staff WHERE id > 9) AS c,"
        " unit NOT IN (SELECT unit FROM staff WHERE id < 3) AS d,"
        " NOT (unit IN (SELECT unit FROM staff)) AS e FROM units"
    )
