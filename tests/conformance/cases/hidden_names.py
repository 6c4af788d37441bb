"""Names and stars among columns that look alike, or that the engine adds for itself."""

from run import ordered, settings


def joined(spark, value):
    left, right = (spark.createDataFrame([(1, value)], "k int, x int") for _ in range(2))
    return left.alias("a").join(right.alias("b"), "k")


def numbers(spark):
    spark.sql("SELECT id, 2 - id AS down FROM range(3)").createOrReplaceTempView("hidden_numbers")


def case_fill_one_side_of_a_join(spark):
    both = joined(spark, None)
    return [both.fillna(0, ["a.x"]), both.fillna(0, ["B.X"]), both.fillna({"a.x": 1, "b.x": 2})]


def case_replace_on_one_side_of_a_join(spark):
    return joined(spark, 5).replace(5, 6, ["a.x"])


def case_fill_a_field_that_is_named_like_a_column(spark):
    frame = spark.sql("SELECT named_struct('x', int(NULL)) s, int(NULL) x, int(NULL) `s.x`")
    return [frame.fillna(0, [name]) for name in ("s.x", "`s.x`", "X")]


@settings({"spark.sql.caseSensitive": "true"})
def case_fill_minds_case(spark):
    return spark.sql("SELECT int(NULL) a, int(NULL) A").fillna(0, ["a"])


def case_a_star_in_a_correlated_subquery(spark):
    inner = "(SELECT * FROM range(3) b WHERE b.id = a.id)"
    return spark.sql(f"SELECT id, {inner} AS same FROM range(4) a WHERE id = 3 OR id IN {inner}")


def case_a_star_inside_a_call_beside_a_subquery(spark):
    return spark.sql("SELECT struct(*) AS s, (SELECT max(id) FROM range(3)) AS most FROM range(2)")


@ordered
def case_a_position_after_a_star_beside_a_subquery(spark):
    return spark.sql("SELECT *, -id AS n, (SELECT 1) AS one FROM range(3) ORDER BY 2")


def case_a_star_over_a_self_join_beside_a_subquery(spark):
    numbers(spark)
    most = "(SELECT max(id) FROM hidden_numbers c WHERE c.id < a.id) AS most"
    sides = "hidden_numbers a JOIN hidden_numbers b ON a.id = b.down"
    return [
        spark.sql(f"SELECT *, {most} FROM {sides}"),
        spark.sql(f"SELECT *, {most} FROM hidden_numbers a JOIN hidden_numbers b USING (id)"),
        spark.sql(f"SELECT * FROM {sides} WHERE a.id IN (SELECT down FROM hidden_numbers)"),
    ]


def case_a_star_over_the_subquerys_own_table(spark):
    numbers(spark)
    found = "id IN (SELECT id FROM hidden_numbers WHERE id > 0) AS found"
    return [
        spark.sql(f"SELECT *, {found} FROM hidden_numbers"),
        spark.sql("SELECT count(*) n, (SELECT count(*) FROM hidden_numbers) m FROM hidden_numbers"),
        spark.sql("SELECT *, count(*) n, (SELECT 1) m FROM hidden_numbers GROUP BY id, down"),
    ]


def case_stars_in_conditions_and_aggregates_beside_a_subquery(spark):
    numbers(spark)
    nothing = "(SELECT max(id) FROM range(0))"
    return [
        spark.sql(f"SELECT count(DISTINCT *) n, max({nothing}) m FROM hidden_numbers"),
        spark.sql(f"SELECT count(*) OVER () n, {nothing} m FROM hidden_numbers"),
        spark.sql(f"SELECT id FROM hidden_numbers WHERE size(array(*)) = coalesce({nothing}, 2)"),
        spark.sql(f"SELECT DISTINCT h.*, array(*) a, {nothing} m FROM hidden_numbers h"),
    ]


def case_patterns_of_show_are_regular_expressions(spark):
    for name in ("shown_a1", "shown_b"):
        spark.range(1).createOrReplaceTempView(name)
    patterns = ("shown_.", "SHOWN_**", "shown_?", "shown_[ab]*", " shown_b|shown_a1 ", "shown_(")
    listings = (spark.sql(f"SHOW TABLES LIKE '{each}'").collect() for each in patterns)
    return [sorted(row.tableName for row in rows) for rows in listings]
