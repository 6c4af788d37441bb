"""Which rows draw from a seed, and the values that they get."""

from run import raises


def sql(spark, *queries):
    spark.range(0, 8, 1, 2).createOrReplaceTempView("ids")
    results = [spark.sql(query) for query in queries]
    return results if len(results) > 1 else results[0]


def case_only_rows_that_reach_a_branch_draw(spark):
    return sql(
        spark,
        "SELECT id, CASE WHEN id < 2 THEN 0 WHEN rand(1) < 0.5 THEN rand(2) ELSE randn(3) END"
        " AS a FROM ids",
        "SELECT id, if(id % 2 = 0, uuid(4), NULL) AS a, if(id > 2, "
        "monotonically_increasing_id(), -1) AS b FROM ids",
    )


def case_later_arguments_draw_only_where_needed(spark):
    return sql(
        spark,
        "SELECT id, coalesce(nullif(id % 2, 0), rand(1)) AS a, nvl2(nullif(id, 2), rand(2), "
        "rand(3)) AS b FROM ids",
        "SELECT id, id > 1 AND rand(5) > 0.3 AS a, id < 2 OR rand(6) > 0.5 AS b FROM ids",
    )


def case_filter_draws_after_its_earlier_conditions(spark):
    return sql(spark, "SELECT id FROM ids WHERE id % 3 > 0 AND rand(7) > 0.4")


def case_one_draw_in_between_and_nullif(spark):
    return sql(
        spark,
        "SELECT id, rand(1) BETWEEN 0.3 AND 0.7 AS a, nullif(floor(rand(2) * 2), 0) AS b FROM ids",
    )


def case_random_key_is_the_one_selected(spark):
    return sql(
        spark,
        "SELECT floor(rand(8) * 2) AS k, count(*) FROM ids GROUP BY k",
        "SELECT floor(rand(8) * 2) AS k, count(*) FROM ids GROUP BY 1",
        "SELECT floor(rand(8) * 2) AS k, count(*) FROM ids GROUP BY floor(rand(8) * 2)",
    )


def case_random_text(spark):
    return sql(
        spark,
        "SELECT id, randstr(6, 11) AS a, if(id > 1, randstr(2, 12), '') AS b, randstr(0, 1) "
        "AS c FROM ids",
    )


def case_shuffled_arrays(spark):
    return sql(
        spark,
        "SELECT id, shuffle(sequence(0, id * 2), 13) AS a, shuffle(if(id = 1, NULL, array(1, "
        "2, 3)), 14) AS b FROM ids",
    )


def case_shuffle_behind_its_guard(spark):
    return sql(
        spark, "SELECT id, if(id > 0, shuffle(sequence(1, 8 div id), 15), NULL) AS a FROM ids"
    )


@raises
def case_shuffle_in_a_join_condition(spark):
    return sql(spark, "SELECT * FROM ids a JOIN ids b ON shuffle(array(a.id, 1))[0] = b.id")
