"""Window functions."""

from datetime import date

from pyspark.sql import Window
from pyspark.sql import functions as F

BY_V = Window.partitionBy("g").orderBy("v")
BY_T = Window.partitionBy("g").orderBy("t")


def over(spark, **columns):
    rows = [
        ("a", 1, 10),
        ("a", 2, None),
        ("a", 3, 10),
        ("a", 6, 30),
        ("a", 7, None),
        ("b", 1, None),
        ("b", 2, 5),
        (None, 1, 7),
    ]
    df = spark.createDataFrame(rows, "g string, t int, v int")
    return df.withColumns(columns) if columns else df


def case_ranks_put_nulls_first(spark):
    return over(spark, rank=F.rank().over(BY_V), dense=F.dense_rank().over(BY_V))


def case_row_number_descending_puts_nulls_last(spark):
    return over(spark, n=F.row_number().over(Window.partitionBy("g").orderBy(F.desc("v"), "t")))


def case_explicit_null_order(spark):
    w = Window.partitionBy(["g"])
    return over(
        spark,
        a=F.rank().over(w.orderBy(F.col("v").asc_nulls_last())),
        b=F.rank().over(w.orderBy(F.desc_nulls_first("v"))),
    )


def case_distribution_functions(spark):
    return over(
        spark, p=F.percent_rank().over(BY_V), c=F.cume_dist().over(BY_V), n=F.ntile(3).over(BY_T)
    )


def case_lag_default_only_outside_partition(spark):
    return over(
        spark,
        a=F.lag("v").over(BY_T),
        b=F.lag("v", 1, -1).over(BY_T),
        c=F.lead("v", 2, 0).over(BY_T),
        d=F.lag("v", -1).over(BY_T),
    )


def case_default_frame_includes_peers(spark):
    return over(spark, s=F.sum("t").over(BY_V), n=F.count("*").over(BY_V))


def case_no_order_means_whole_partition(spark):
    return over(
        spark,
        share=F.col("v") / F.sum("v").over(Window.partitionBy("g")),
        n=F.count("v").over(Window.partitionBy()),
    )


def case_moving_average(spark):
    return over(
        spark,
        a=F.avg("v").over(BY_T.rowsBetween(-1, 1)),
        m=F.min("v").over(BY_T.rowsBetween(-2, Window.currentRow)),
    )


def case_empty_frames(spark):
    w = BY_T.rowsBetween(Window.unboundedPreceding, -1)
    return over(
        spark,
        s=F.sum("v").over(w),
        n=F.count("v").over(w),
        later=F.max("v").over(BY_T.rowsBetween(1, Window.unboundedFollowing)),
    )


def case_range_frame(spark):
    return over(
        spark,
        a=F.sum("v").over(BY_T.rangeBetween(-2, 0)),
        b=F.count("*").over(BY_V.rangeBetween(-5, 20)),
    )


def case_range_frame_over_days(spark):
    df = spark.createDataFrame(
        [(date(2024, 2, 25), 1), (date(2024, 3, 2), 2), (date(2024, 3, 3), 4)], "d date, v int"
    )
    seconds = F.col("d").cast("timestamp").cast("long")
    return df.withColumn(
        "week", F.sum("v").over(Window.orderBy(seconds).rangeBetween(-6 * 86400, 0))
    )


def case_forward_and_backward_fill(spark):
    ahead = BY_T.rowsBetween(0, Window.unboundedFollowing)
    return over(
        spark,
        ffill=F.last("v", ignorenulls=True).over(BY_T),
        bfill=F.first("v", ignorenulls=True).over(ahead),
    )


def case_first_last_and_nth(spark):
    return over(
        spark,
        f=F.first("v").over(BY_T),
        l=F.last("v").over(BY_T),
        n=F.nth_value("v", 2, True).over(BY_T),
    )


def case_collect_over_window(spark):
    return over(
        spark,
        seen=F.collect_list("v").over(BY_T),
        kinds=F.size(F.collect_set("v").over(Window.partitionBy("g"))),
    )


def case_window_over_aggregate(spark):
    return (
        over(spark)
        .groupBy("g")
        .agg(F.sum("v").alias("s"), F.rank().over(Window.orderBy(F.sum("v").desc())).alias("r"))
    )


def case_filter_is_not_pushed_below_window(spark):
    return over(spark, n=F.row_number().over(BY_T)).where("t > 2 and n <= 4")


def case_generated_name(spark):
    return (
        over(spark)
        .select(F.row_number().over(BY_T), F.sum("v").over(Window.partitionBy("g")))
        .columns
    )
