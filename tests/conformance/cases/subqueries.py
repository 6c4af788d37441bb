"""Subqueries in every place, from SQL and from DataFrames, and what Spark refuses of them."""

from pyspark.sql import functions as F
from run import ordered, raises


def frames(spark):
    people = [(1, 10, 5), (2, 10, None), (3, 20, 7), (4, None, 2), (5, 40, 0)]
    tasks = [(10, 5, "a"), (10, 8, "b"), (20, 7, "c"), (30, None, "d"), (None, 2, "e")]
    people = spark.createDataFrame(people, "id int, team int, hours int")
    tasks = spark.createDataFrame(tasks, "owner int, cost int, name string")
    people.createOrReplaceTempView("people")
    tasks.createOrReplaceTempView("tasks")
    return people, tasks


def sql(spark, text):
    frames(spark)
    return spark.sql(text)


def own_tasks(tasks):
    return tasks.where(F.col("owner") == F.col("team").outer())


def case_names_and_nullability(spark):
    return sql(
        spark,
        """SELECT (SELECT count(*) FROM tasks WHERE owner = team),
            EXISTS (SELECT 1 FROM tasks WHERE owner = team AND cost > hours),
            (team, hours) IN (SELECT owner, cost FROM tasks WHERE cost >= id),
            team NOT IN (SELECT owner FROM tasks WHERE cost > 4)
        FROM people""",
    )


def case_in_is_never_null(spark):
    test = "team IN (SELECT owner FROM tasks)"
    return sql(
        spark,
        f"""SELECT id, {test} AS plain, NOT {test} AS negated, ({test}) IS NULL AS is_unknown,
            ({test}) = false AS denied, NOT ({test} AND hours = 0) AS inside
        FROM people""",
    )


def case_in_is_null_for_a_constant_in_a_joins_condition(spark):
    query = """SELECT id, name FROM people LEFT JOIN tasks
        ON team = owner AND ({} IN (SELECT cost FROM tasks)) IS NULL"""
    return [sql(spark, query.format(sought)) for sought in ("99", "5", "id")]


def case_not_in_with_several_columns(spark):
    return sql(
        spark,
        "SELECT id FROM people WHERE (team, hours) NOT IN (SELECT owner, cost FROM tasks)",
    )


def case_not_in_sees_only_the_nulls_of_its_own_rows(spark):
    return sql(
        spark,
        "SELECT id FROM people WHERE hours NOT IN (SELECT cost FROM tasks WHERE owner > team)",
    )


def case_in_widens_both_sides(spark):
    return sql(
        spark,
        """SELECT id, hours IN (SELECT cost * 1.0 FROM tasks) AS decimals,
            string(hours) IN (SELECT cost FROM tasks) AS texts,
            NULL IN (SELECT cost FROM tasks WHERE false) AS nothing
        FROM people""",
    )


def case_aggregates_of_no_rows(spark):
    calls = [
        "count(cost) + 1",
        "sum(cost) IS NULL",
        "stddev(cost)",
        "sort_array(collect_set(name))",
    ]
    calls += ["count(DISTINCT cost)", "coalesce(max(cost), -1)", "regr_count(cost, owner)"]
    columns = [
        f"(SELECT {call} FROM tasks WHERE owner {test} team) AS c{at}{name}"
        for at, call in enumerate(calls)
        for name, test in [("same", "="), ("below", "<")]
    ]
    return sql(spark, f"SELECT id, {', '.join(columns)} FROM people")


def case_having_without_groups(spark):
    return sql(
        spark,
        """SELECT id, (SELECT count(*) FROM tasks WHERE owner = team HAVING count(*) < 2) AS n
        FROM people""",
    )


def case_through_a_window_and_an_offset(spark):
    return sql(
        spark,
        """SELECT id,
            (SELECT name FROM tasks WHERE owner >= team ORDER BY name LIMIT 1 OFFSET 1) AS second,
            (SELECT max(place) FROM (
                SELECT rank() OVER (ORDER BY cost) AS place FROM tasks WHERE owner = team)) AS last
        FROM people""",
    )


def case_through_set_operations(spark):
    return sql(
        spark,
        """SELECT id, cost FROM people, LATERAL (
            SELECT cost FROM tasks WHERE owner <= team UNION ALL SELECT hours
            EXCEPT ALL SELECT cost FROM tasks WHERE owner = team)""",
    )


def case_having_names_an_alias_and_an_aggregate(spark):
    return sql(
        spark,
        """SELECT team, max(hours) AS most FROM people GROUP BY team
        HAVING EXISTS (SELECT 1 FROM tasks WHERE cost = sum(hours) AND owner = team)
            OR most IN (SELECT cost - 6 FROM tasks)""",
    )


def case_as_a_grouping_key(spark):
    key = "(SELECT max(cost) FROM tasks WHERE owner = team)"
    return sql(spark, f"SELECT {key} AS top, count(*) AS n FROM people GROUP BY {key}")


def case_inside_an_aggregate(spark):
    return sql(
        spark,
        """SELECT sum((SELECT count(*) FROM tasks WHERE owner = team)) AS total,
            count(*) FILTER (WHERE hours IN (SELECT cost FROM tasks)) AS exact
        FROM people""",
    )


def case_beside_a_rollup(spark):
    return sql(
        spark,
        """SELECT team, count(*) AS n, team IN (SELECT owner FROM tasks) AS is_busy,
            (SELECT max(cost) FROM tasks) AS top
        FROM people GROUP BY ROLLUP (team)""",
    )


@ordered
def case_in_a_sort_key(spark):
    return sql(
        spark, "SELECT id FROM people ORDER BY abs(id - (SELECT count(*) - 2 FROM tasks)), id"
    )


def case_on_each_side_of_a_full_join(spark):
    return sql(
        spark,
        """SELECT id, name FROM people FULL JOIN tasks ON team = owner
            AND hours IN (SELECT cost FROM tasks) AND cost NOT IN (SELECT id FROM people)""",
    )


def case_lateral_names_and_stars(spark):
    return sql(
        spark,
        "SELECT l.* FROM (SELECT id, hours FROM people) p, LATERAL (SELECT id + hours, p.*) l",
    )


def case_left_lateral_generator_with_a_condition(spark):
    return sql(
        spark,
        """SELECT id, n FROM people
        LEFT JOIN LATERAL explode(array(id, hours)) AS numbers (n) ON n > 4""",
    )


def case_a_definition_inside_a_subquery_names_the_outer_row(spark):
    return sql(
        spark,
        """SELECT id FROM people WHERE EXISTS (
            WITH own AS (SELECT cost FROM tasks WHERE owner = team)
            SELECT 1 FROM own a JOIN own b ON a.cost < b.cost)""",
    )


def case_another_condition_spares_a_second_row(spark):
    return sql(
        spark,
        """SELECT id FROM people
        WHERE (SELECT cost FROM tasks WHERE owner = team) = hours AND team > 10""",
    )


def case_an_unused_scalar_is_not_run(spark):
    return sql(spark, "SELECT id FROM (SELECT id, (SELECT cost FROM tasks) FROM people)")


@raises
def case_a_second_row_fails_even_under_a_case(spark):
    return sql(
        spark,
        "SELECT CASE WHEN id = 3 THEN (SELECT cost FROM tasks WHERE owner = team) END FROM people",
    )


@raises
def case_a_scalar_of_two_columns(spark):
    return sql(spark, "SELECT (SELECT min(cost), max(cost) FROM tasks)")


@raises
def case_in_of_another_width(spark):
    return sql(spark, "SELECT id FROM people WHERE id IN (SELECT owner, cost FROM tasks)")


@raises
def case_in_of_another_type(spark):
    return sql(spark, "SELECT id FROM people WHERE id IN (SELECT array(cost) FROM tasks)")


@raises
def case_a_column_two_levels_up(spark):
    return sql(
        spark,
        """SELECT id FROM people WHERE EXISTS (
            SELECT 1 FROM tasks WHERE EXISTS (SELECT 1 FROM tasks WHERE cost = hours))""",
    )


@raises
def case_an_aggregate_of_inner_and_outer_columns(spark):
    return sql(spark, "SELECT (SELECT sum(cost * hours) FROM tasks) FROM people")


@raises
def case_an_aggregate_of_outer_columns(spark):
    return sql(spark, "SELECT (SELECT sum(hours) FROM tasks) FROM people")


@raises
def case_a_scalar_of_a_column_that_is_no_key(spark):
    return sql(
        spark, "SELECT (SELECT max(cost) FROM tasks WHERE owner = id) FROM people GROUP BY team"
    )


@raises
def case_in_a_lambda(spark):
    return sql(spark, "SELECT transform(array(1), x -> x + (SELECT max(cost) FROM tasks))")


@raises
def case_both_sides_of_a_left_join(spark):
    return sql(
        spark,
        """SELECT id FROM people LEFT JOIN tasks t
        ON EXISTS (SELECT 1 FROM tasks WHERE owner = team AND cost < t.cost)""",
    )


@raises
def case_lateral_with_using(spark):
    return sql(spark, "SELECT * FROM people JOIN LATERAL (SELECT hours AS id) USING (id)")


def case_frame_scalar_and_exists(spark):
    people, tasks = frames(spark)
    total = own_tasks(tasks).select(F.sum("cost")).scalar()
    return people.select("id", total, own_tasks(tasks).exists().alias("any"))


def case_frame_isin(spark):
    people, tasks = frames(spark)
    is_exact = F.struct("team", "hours").isin(tasks.select("owner", "cost"))
    return people.where(is_exact | ~F.col("hours").isin(own_tasks(tasks).select("cost")))


def case_frame_in_its_own_subquery(spark):
    people, _ = frames(spark)
    is_peer = F.col("b.team") == F.col("a.team").outer()
    first = people.alias("b").where(is_peer).select(F.min("id")).scalar()
    return people.alias("a").withColumn("first", first)


def case_frame_lateral_join(spark):
    people, tasks = frames(spark)
    dearest = own_tasks(tasks).orderBy(F.desc("cost")).limit(1).select("name", "cost")
    return people.lateralJoin(dearest, F.col("cost") > F.col("hours"), "left")


def case_frame_lateral_table_functions(spark):
    people, _ = frames(spark)
    numbers = F.array(F.col("id").outer(), F.col("hours").outer())
    pairs = spark.tvf.stack(
        F.lit(2), F.lit("id"), F.col("id").outer(), F.lit("n"), F.col("col").outer()
    )
    return people.lateralJoin(spark.tvf.posexplode(numbers)).lateralJoin(pairs, how="left")


@raises
def case_frame_lateral_join_of_a_wrong_type(spark):
    people, tasks = frames(spark)
    return people.lateralJoin(own_tasks(tasks), how="right")


@raises
def case_frame_with_an_outer_column_cannot_run_alone(spark):
    return own_tasks(frames(spark)[1])


@raises
def case_frame_needs_outer_to_name_the_outer_row(spark):
    people, tasks = frames(spark)
    return people.where(tasks.where(F.col("owner") == F.col("team")).exists())


def case_sql_text_in_a_frames_method(spark):
    people, _ = frames(spark)
    busy = people.where("team IN (SELECT owner FROM tasks)")
    return busy.selectExpr("id", "(SELECT min(cost) FROM tasks WHERE owner = team) AS least")


def case_python_functions_around_and_inside(spark):
    spark.udf.register("twice", lambda number: number and 2 * number, "int")
    return sql(
        spark,
        """SELECT id, (SELECT twice(max(cost)) FROM tasks WHERE owner = team) AS top FROM people
        WHERE twice(team) IN (SELECT twice(owner) FROM tasks)""",
    )
