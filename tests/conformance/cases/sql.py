"""SQL text."""

from datetime import date

from pyspark.sql import functions as F
from run import ordered


def query(spark, text, **kwargs):
    orders = [
        (1, "ann", 30, ["a", "b"]),
        (2, "ann", 10, []),
        (3, "bob", 20, ["b"]),
        (4, None, 5, None),
        (5, "cy", None, ["c"]),
    ]
    spark.createDataFrame(
        orders, "id int, who string, amt int, tags array<string>"
    ).createOrReplaceTempView("orders")
    spark.createDataFrame(
        [("ann", "NO"), ("bob", "KR"), ("di", "KR")], "who string, country string"
    ).createOrReplaceTempView("users")
    return spark.sql(text, **kwargs)


def case_chained_ctes(spark):
    return query(
        spark,
        "WITH t AS (SELECT who, sum(amt) total FROM orders GROUP BY who), top(m) AS (SELECT max(total) FROM t) SELECT who, total / m AS share FROM t, top",
    )


def case_recursive_cte(spark):
    return spark.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i * 2 FROM n WHERE i < 10) SELECT i FROM n"
    )


def case_correlated_scalar_count_is_zero(spark):
    return query(
        spark, "SELECT who, (SELECT count(*) FROM orders o WHERE o.who = u.who) AS n FROM users u"
    )


def case_exists_in_filter_and_select(spark):
    return query(
        spark,
        "SELECT id, who IN (SELECT who FROM users) AS known FROM orders o WHERE who IS NOT NULL AND NOT EXISTS (SELECT 1 FROM orders p WHERE p.who = o.who AND p.amt > o.amt)",
    )


def case_not_in_with_null(spark):
    return [
        query(spark, "SELECT who FROM users WHERE who NOT IN (SELECT who FROM orders)"),
        spark.sql("SELECT id FROM orders WHERE who NOT IN (SELECT who FROM users)"),
    ]


def case_lateral_view(spark):
    return query(
        spark,
        "SELECT id, tag, pos FROM orders LATERAL VIEW OUTER explode(tags) t AS tag LATERAL VIEW posexplode(array(1, 2)) p AS pos, x",
    )


@ordered
def case_ordinals_and_aliases(spark):
    return query(
        spark,
        "SELECT upper(who) AS w, count(*) n FROM orders GROUP BY w HAVING n >= 1 AND min(id) < 5 ORDER BY 2 DESC, 1",
    )


def case_group_by_all_and_filter_clause(spark):
    return query(
        spark,
        "SELECT who, count(*) FILTER (WHERE amt > 10) big, sum(amt) total FROM orders GROUP BY ALL",
    )


def case_lateral_column_alias(spark):
    return query(
        spark,
        "SELECT id, amt * 2 AS twice, twice + 1 AS more, id + 1 AS amt, amt AS original FROM orders",
    )


def case_generated_names(spark):
    return query(
        spark,
        "SELECT WHO, 1, 'x', count(*), sum(amt) / 2, CAST(max(id) AS string), who || '!', who IS NULL FROM orders GROUP BY who",
    ).columns


def case_literal_types(spark):
    return spark.sql(
        "SELECT 1 a, 3000000000 b, 1.50 c, 1e2 d, 1L e, 1.5D f, DATE '2024-03-09' g, X'ff' h, NULL i, 1 / 2 j"
    )


def case_quotes_escapes_and_comments(spark):
    return spark.sql(r"""SELECT "text" AS `my col`, 'it\'s' b, 'a\tb' c, '\d' d, r'\d' e, 'x' 'y' f /* note */ -- end
        ;""")


def case_inline_values(spark):
    return [
        spark.sql("SELECT * FROM VALUES (1, 'a'), (2.5, NULL) AS t(n, s)"),
        spark.sql("VALUES (1, 2)"),
        spark.sql("SELECT * FROM range(1, 3)"),
    ]


def case_semi_anti_and_using_joins(spark):
    return [
        query(spark, "SELECT * FROM users LEFT ANTI JOIN orders USING (who)"),
        spark.sql(
            "SELECT /*+ BROADCAST(u) */ * FROM orders o LEFT SEMI JOIN users u ON o.who <=> u.who"
        ),
        spark.sql("SELECT * FROM orders NATURAL JOIN users"),
    ]


def case_set_operator_precedence(spark):
    return query(
        spark,
        "SELECT who FROM orders UNION SELECT country FROM users INTERSECT SELECT 'KR' MINUS SELECT 'cy'",
    )


def case_named_window(spark):
    return query(
        spark,
        "SELECT id, sum(amt) OVER w AS run, lag(who) IGNORE NULLS OVER w AS prev FROM orders WINDOW w AS (ORDER BY id)",
    )


def case_grouping_sets(spark):
    return query(
        spark,
        "SELECT country, who, sum(amt) s FROM orders JOIN users USING (who) GROUP BY GROUPING SETS ((country), (who), ())",
    )


def case_pivot_clause(spark):
    return query(
        spark,
        "SELECT * FROM (SELECT who, amt, id % 2 AS odd FROM orders) PIVOT (sum(amt) FOR odd IN (0 AS even, 1))",
    )


def case_select_expr_with_stack(spark):
    return (
        query(spark, "SELECT * EXCEPT (tags) FROM orders")
        .selectExpr("id", "stack(2, 'one', amt, 'two', amt * 2) AS (k, v)")
        .where("v between 10 and 40 and k <> 'x'")
    )


def case_expr_operators(spark):
    texts = [
        "who rlike '^a'",
        "who not like 'b%'",
        "amt == 30 or !(id > 2)",
        "who is distinct from 'ann'",
        "case who when 'ann' then 1 end",
        "amt::string",
    ]
    return query(spark, "TABLE orders").select(
        "id", *[F.expr(t).alias(f"r{i}") for i, t in enumerate(texts)]
    )


def case_parameters(spark):
    named = query(
        spark,
        "SELECT id, :day AS day FROM orders WHERE who = :who",
        args={"who": "ann", "day": date(2024, 3, 9)},
    )
    return [
        named,
        spark.sql("SELECT ? + 1 AS n", args=[41]),
        spark.sql("SELECT count(*) n FROM {df}", df=named),
    ]


def case_view_lifecycle(spark):
    query(spark, "CREATE OR REPLACE TEMP VIEW Big_Orders AS SELECT id FROM orders WHERE amt >= 20")
    df = spark.table("big_orders")
    rows = sorted(r.id for r in df.collect())
    return [
        rows,
        spark.catalog.tableExists("big_orders"),
        spark.catalog.dropTempView("big_orders"),
        spark.catalog.tableExists("big_orders"),
        df,
    ]
