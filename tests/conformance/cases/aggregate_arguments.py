"""Aggregates of unusual types, their ties, and the arguments that they refuse."""

import random

from pyspark.errors import AnalysisException
from pyspark.sql import functions as F
from run import ansi_off


def aggregated(spark, rows, *calls):
    df = spark.createDataFrame([(row,) for row in rows], "n int").coalesce(1)
    return df.selectExpr(*(f"string({call}) AS r{i}" for i, call in enumerate(calls)))


def case_ties_of_mode(spark):
    draw = random.Random(5)
    sizes = [2, 3, 5, 9, 20, 44, 45, 100, 300]
    rows = [(size, n) for size in sizes for n in draw.sample(range(-5000, 5000), size)]
    values = ["n", "smallint(n)", "n * 5000000000", "string(n)", "n / 8", "float(n)", "n > 0"]
    values += ["n * 0.25", "n * 0.01", "date_from_unix_date(n)", "timestamp_seconds(n)"]
    modes = [F.mode(F.expr(value)).alias(f"r{i}") for i, value in enumerate(values)]
    df = spark.createDataFrame(rows, "size int, n int").coalesce(1)
    return df.groupBy("size").agg(*modes, F.mode("n", True))


def case_mode_of_maps(spark):
    return aggregated(spark, [3, 3], "mode(map('k', n))", "mode(map('k', n), true)")


def case_percentiles_of_intervals(spark):
    calls = ["median({})", "percentile({}, array(0.2, 0.9))", "percentile({}, 0.5, abs(n))"]
    calls += [
        f"percentile_{kind}(0.3) WITHIN GROUP (ORDER BY {{}} DESC)" for kind in ("cont", "disc")
    ]
    values = ["CAST(n AS INTERVAL HOUR)", "CAST(n AS INTERVAL MONTH)"]
    return aggregated(spark, [-7, 2, 30, 5, None], *(c.format(v) for c in calls for v in values))


def case_percentiles_order_text_as_numbers(spark):
    calls = [
        f"percentile_{kind}(0.3) WITHIN GROUP (ORDER BY string(n))" for kind in ("cont", "disc")
    ]
    return aggregated(spark, [9, 10, 200, 31], *calls, "percentile(n, '0.25')")


def case_last_digit_of_a_percentile(spark):
    return aggregated(spark, [-3, 4, 118, 1001], "percentile(n, array(0.1, 0.3, 0.55, 0.7, 0.9))")


def case_sums_of_timestamps(spark):
    calls = [f"{name}(timestamp_millis(n))" for name in ("sum", "avg", "try_sum", "try_avg")]
    return aggregated(spark, [1500, 4000, None], *calls, "bit_or(null)")


def case_tried_sums_of_intervals(spark):
    values = ["make_ym_interval(n)", "CAST(n AS INTERVAL DAY)", "make_dt_interval(0, 0, n, 0.5)"]
    calls = [f"{name}({value})" for name in ("try_sum", "try_avg") for value in values]
    return [aggregated(spark, rows, *calls) for rows in ([3, 8], [100_000_000, 100_000_001])]


@ansi_off
def case_regression_reads_text_as_numbers(spark):
    df = spark.createDataFrame([("4", 1), ("04", 1), ("four", 7)], "s string, n int")
    return df.selectExpr("regr_count(s, n)", "regr_count(DISTINCT s, n)", "regr_avgx(s, n)")


def case_collected_nulls(spark):
    calls = [f"sort_array({name}(n) RESPECT NULLS)" for name in ("collect_list", "collect_set")]
    return aggregated(spark, [4, None, 4, None], *calls, "array_agg(n) IGNORE NULLS")


def case_refused_arguments(spark):
    calls = ["mode(n, n > 0)", "mode(n, null)", "mode(n, 'true')", "percentile_approx(n, 0.5, 0)"]
    calls += ["percentile_approx(n, 0.5, n)", "mode(n) WITHIN GROUP (ORDER BY -n)"]
    calls += [
        "percentile(n, 0.5) WITHIN GROUP (ORDER BY -n)",
        "median(n) WITHIN GROUP (ORDER BY n)",
    ]

    def is_refused(call):
        try:
            return not aggregated(spark, [1], call).collect()
        except AnalysisException:
            return True

    return [[call, is_refused(call)] for call in calls]


def case_sampling_with_replacement(spark):
    def drawn(fraction, seed):
        return [row.id for row in spark.range(0, 45, 1, 3).sample(True, fraction, seed).collect()]

    many = spark.range(0, 3000, 1, 2).sample(True, 3.0, 11).agg(F.count("id"), F.sum("id"))
    return drawn(0.4, 1), drawn(1.5, -(2**40)), drawn(0.0, 2), many
