"""Aggregates that need all their values, or that round, over frames that move."""

SLIDING = "OVER (PARTITION BY id % 2 ORDER BY id ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING)"
RUNNING = "OVER (ORDER BY id div 2)"


def over_frames(spark, *calls):
    rows = spark.range(0, 24, 1, 1).selectExpr(
        "id",
        "nullif(id * 7 % 11, 3) AS n",
        "CAST(id * 37 % 10 / 7 AS decimal(6, 3)) AS price",
        "id * 13 % 17 / 10 AS x",
        "concat('w', id * 5 % 7) AS word",
        "make_dt_interval(0, 0, int(id * 11 % 9)) AS wait",
        "date_add(DATE '2024-01-01', int(id * 5 % 13)) AS day",
    )
    columns = [f"{call} {frame}" for call in calls for frame in (SLIDING, RUNNING)]
    return rows.selectExpr("id", *columns).orderBy("id")


def case_percentiles_of_each_type(spark):
    return over_frames(
        spark,
        "percentile(n, 0.5)",
        "percentile(wait, 0.5)",
        "percentile(n, array(0.25, 0.75), id % 3)",
        "percentile_approx(price, array(0.1, 0.5))",
        "percentile_approx(day, 0.5)",
    )


def case_modes_with_ties(spark):
    return over_frames(spark, "mode(n)", "mode(word)", "mode(price)", "mode(day, true)")


def case_distinct_values(spark):
    return over_frames(spark, "approx_count_distinct(word)", "max_by(word, id * 7 % 29, 2)")


def case_sums_and_moments_keep_their_digits(spark):
    return over_frames(spark, "sum(x)", "avg(x)", "stddev(x)", "corr(x, n)", "sum(wait)")


def case_a_statistic_of_groups(spark):
    rows = spark.range(30).selectExpr("id % 6 AS key", "id * id AS n")
    return spark.sql(
        "SELECT key, percentile(sum(n), 0.5) OVER (ORDER BY key ROWS 2 PRECEDING) + 1 AS middle "
        "FROM {rows} GROUP BY key ORDER BY key",
        rows=rows,
    )
