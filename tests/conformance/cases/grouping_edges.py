"""Edges of aggregates and windows, and jobs that combine them."""

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import Window
from pyspark.sql import functions as F
from run import ansi_off, ordered, probe, raises

BY_DAY = Window.partitionBy("user").orderBy("day", "id")


def orders(spark):
    rows = [
        (1, "ann", date(2024, 1, 1), "pen", 2, Decimal("3.50")),
        (2, "ann", date(2024, 1, 2), "ink", 1, Decimal("12.00")),
        (3, "ann", date(2024, 1, 2), "pen", 2, Decimal("3.25")),
        (4, "ann", date(2024, 2, 9), "pad", None, Decimal("7.10")),
        (5, "bob", date(2024, 1, 30), "pen", 5, None),
        (6, "bob", date(2024, 2, 1), None, 1, Decimal("0.99")),
        (7, None, date(2024, 2, 1), "ink", 3, Decimal("11.00")),
    ]
    schema = "id int, user string, day date, item string, qty int, price decimal(6,2)"
    return spark.createDataFrame(rows, schema)


def case_names_of_aggregates(spark):
    columns = [
        F.first("qty", True),
        F.last("item"),
        F.sum_distinct("qty"),
        F.count_distinct("user", "item"),
        F.approx_count_distinct("item"),
        F.median("qty"),
        F.mode("item"),
        F.percentile("qty", 0.5),
        F.percentile_approx("price", [0.5, 1.0]),
        F.max_by("item", "id"),
        F.stddev("qty"),
        F.count_if(F.col("qty") > 1),
        F.any_value("id"),
        F.bit_or("qty"),
        F.product("qty"),
        F.try_avg("price"),
        F.count(F.lit(1)),
    ]
    return orders(spark).agg(*columns)


def case_several_distinct_aggregates_with_plain_ones(spark):
    columns = [
        F.countDistinct("item"),
        F.sum_distinct("qty"),
        F.countDistinct("day", "qty"),
        F.avg("price"),
        F.var_pop("qty"),
        F.count("*"),
    ]
    df = orders(spark)
    return [
        df.groupBy("user").agg(*columns),
        df.rollup("user").agg(*columns),
        df.limit(0).agg(*columns),
    ]


def case_expressions_over_keys(spark):
    odd = F.col("id") % 2
    return (
        orders(spark)
        .groupBy(odd, "user")
        .agg((odd + F.sum("qty")).alias("a"), F.upper("user").alias("b"))
    )


def case_rollup_aggregates_its_own_key(spark):
    return orders(spark).rollup("qty").agg(F.sum("qty").alias("s"), F.grouping("qty").alias("g"))


def case_grouping_sets(spark):
    sets = orders(spark).groupingSets([["user"], ["item"], [], ["user"]], "user", "item")
    return sets.agg(F.count("*").alias("n"), F.grouping_id())


def case_rollup_of_nothing(spark):
    return orders(spark).where("id < 0").rollup("user").count()


def case_group_by_maps(spark):
    maps = [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 1}, None]
    return probe(spark, "m map<string,int>", maps).groupBy("m").count()


def case_pivots_of_other_types(spark):
    grouped = orders(spark).groupBy("user")
    return [
        grouped.pivot("day").agg(F.first("item")),
        grouped.pivot("qty", [1, 9]).agg(F.collect_list("id"), F.count("id")),
        grouped.pivot("item").agg(F.countDistinct("day") + 1),
    ]


@raises
def case_sum_overflows(spark):
    return probe(spark, "v long", [2**63 - 1, 1]).agg(F.sum("v"))


@ansi_off
def case_sums_overflow_lenient(spark):
    big = Decimal(9 * 10**37)
    return probe(spark, "v long, d decimal(38,0)", [(2**63 - 1, big), (1, big)]).agg(
        F.sum("v"), F.sum("d"), F.avg("v")
    )


@raises
def case_decimal_sum_overflows(spark):
    return probe(spark, "v decimal(38,0)", [Decimal(6 * 10**37)] * 2).agg(F.sum("v"))


def case_try_sum(spark):
    df = probe(spark, "k int, v long", [(1, 2**63 - 1), (1, 1), (2, 5)])
    return df.groupBy("k").agg(F.try_sum("v"))


def case_averages_of_wide_decimals(spark):
    values = [Decimal("1.000000000000000001"), Decimal(2), Decimal(2)]
    return probe(spark, "v decimal(38,18)", values).agg(F.avg("v"), F.sum("v"), F.median("v"))


def case_aggregates_of_untyped_nulls(spark):
    df = spark.range(2).withColumn("v", F.lit(None))
    return [
        df.agg(F.sum("v"), F.max("v"), F.count("v"), F.collect_list("v"), F.first("v")),
        df.groupBy("v").count(),
    ]


@raises
def case_sum_of_booleans(spark):
    return probe(spark, "v boolean", [True]).agg(F.sum("v"))


@raises
def case_aggregate_beside_a_column(spark):
    return orders(spark).select("id", F.sum("qty"))


@raises
def case_aggregate_in_with_column(spark):
    return orders(spark).withColumn("total", F.sum("qty"))


@raises
def case_aggregate_in_a_filter(spark):
    return orders(spark).where(F.col("qty") == F.max("qty"))


@raises
def case_nested_aggregates(spark):
    return orders(spark).agg(F.max(F.sum("qty")))


@raises
def case_shortcut_on_text(spark):
    return orders(spark).groupBy("user").sum("item")


def case_regressions(spark):
    functions = [
        F.regr_slope,
        F.regr_intercept,
        F.regr_r2,
        F.regr_sxx,
        F.regr_sxy,
        F.regr_syy,
        F.regr_avgx,
        F.regr_count,
        F.corr,
    ]
    return orders(spark).groupBy("user").agg(*(function("price", "qty") for function in functions))


def case_correlation_with_a_constant(spark):
    return orders(spark).agg(F.corr("id", F.lit(1)))


def case_percentiles_with_frequencies(spark):
    return (
        orders(spark)
        .groupBy("user")
        .agg(
            F.percentile("id", [0.0, 0.3, 1.0], F.coalesce("qty", F.lit(0))).alias("p"),
            F.percentile_approx("day", 0.5).alias("d"),
        )
    )


@ordered
def case_summary_of_numbers_and_text(spark):
    # The last digit of a deviation depends on the partitions.
    df = orders(spark).coalesce(1)
    return [df.summary(), df.summary("count", "90%"), df.limit(0).describe("qty")]


def case_statistics(spark):
    df = orders(spark)
    return [
        df.crosstab("user", "item"),
        df.stat.corr("id", "qty"),
        df.stat.cov("id", "qty"),
        df.approxQuantile(["id", "price"], [0.25, 0.5], 0.0),
    ]


def case_names_of_windows(spark):
    columns = [
        F.rank(),
        F.dense_rank(),
        F.percent_rank(),
        F.cume_dist(),
        F.ntile(2),
        F.lag("qty"),
        F.lead("qty", 2, 0),
        F.nth_value("qty", 2, True),
        F.last("qty", True),
        F.count("*"),
    ]
    sliding = F.sum("qty").over(BY_DAY.rowsBetween(-1, 2))
    return orders(spark).select(*(column.over(BY_DAY) for column in columns), sliding)


def case_range_frames_descending_and_on_dates(spark):
    by_qty = Window.orderBy(F.desc("qty"))
    return orders(spark).select(
        "id",
        F.sum("id").over(by_qty.rangeBetween(-1, 0)).alias("a"),
        F.count("*").over(by_qty.rangeBetween(1, Window.unboundedFollowing)).alias("b"),
        F.avg("price").over(Window.orderBy(F.unix_date("day")).rangeBetween(-2, 0)).alias("c"),
        F.min("id").over(Window.orderBy("price").rangeBetween(-4, -1)).alias("d"),
    )


def case_statistics_over_frames(spark):
    w = BY_DAY.rowsBetween(-2, 0)
    return orders(spark).select(
        "id",
        F.stddev("qty").over(w).alias("a"),
        F.max_by("item", "price").over(w).alias("b"),
        F.percentile_approx("qty", 0.5).over(w).alias("c"),
        F.approx_count_distinct("item").over(w).alias("d"),
        F.max("item").over(w).alias("e"),
        F.ntile(9).over(BY_DAY).alias("f"),
    )


def case_window_inside_a_window(spark):
    changed = (F.col("day") != F.lag("day").over(BY_DAY)).cast("int")
    return orders(spark).select("id", F.sum(changed).over(BY_DAY).alias("run"))


@raises
def case_window_in_a_filter(spark):
    return orders(spark).where(F.row_number().over(BY_DAY) == 1)


@raises
def case_rank_without_order(spark):
    return orders(spark).select(F.rank().over(Window.partitionBy("user")))


@raises
def case_rank_without_window(spark):
    return orders(spark).select(F.rank())


@raises
def case_rank_with_a_frame(spark):
    return orders(spark).select(F.row_number().over(BY_DAY.rowsBetween(-1, 1)))


@raises
def case_distinct_over_a_window(spark):
    return orders(spark).select(F.countDistinct("item").over(BY_DAY))


@raises
def case_plain_function_over_a_window(spark):
    return orders(spark).select(F.upper("item").over(BY_DAY))


@raises
def case_range_frame_with_two_keys(spark):
    return orders(spark).select(F.sum("qty").over(BY_DAY.rangeBetween(-1, 0)))


@ordered
def case_job_sessions_from_clicks(spark):
    times = [("a", 0), ("a", 10), ("a", 55), ("b", 3), ("a", 56), ("b", 50), ("a", 10)]
    rows = [(user, datetime(2024, 5, 1, 9, minute), f"/p{minute % 3}") for user, minute in times]
    w = Window.partitionBy("user").orderBy("at")
    gap = F.col("at").cast("long") - F.lag("at").over(w).cast("long")
    return (
        spark.createDataFrame(rows, "user string, at timestamp, page string")
        .dropDuplicates()
        .withColumn("starts", F.when(gap.isNull() | (gap > 1800), 1).otherwise(0))
        .withColumn("visit", F.sum("starts").over(w))
        .groupBy("user", "visit")
        .agg(
            F.min("at").alias("began"),
            F.count("*").alias("clicks"),
            F.min_by("page", "at").alias("landing"),
        )
        .orderBy("user", "visit")
    )


def case_job_slowly_changing_dimension(spark):
    schema = "key int, city string, since date, until date"
    old = spark.createDataFrame(
        [
            (1, "Oslo", date(2020, 1, 1), date(2022, 1, 1)),
            (1, "Rome", date(2022, 1, 1), None),
            (2, "Bonn", date(2021, 1, 1), None),
            (3, None, date(2021, 1, 1), None),
        ],
        schema,
    )
    new = spark.createDataFrame(
        [(1, "Lima"), (2, "Bonn"), (3, None), (4, "Kyiv")], "key int, city string"
    )
    today, current = F.lit(date(2024, 6, 1)), old.where("until is null")
    changed = new.join(
        current, [new.key == current.key, new.city.eqNullSafe(current.city)], "left_anti"
    )
    closed = current.join(changed, "key", "semi").withColumn("until", today)
    kept = old.join(closed, ["key", "since"], "anti")
    return kept.unionByName(closed).unionByName(
        changed.withColumn("since", today), allowMissingColumns=True
    )


@ordered
def case_job_monthly_report(spark):
    lines = orders(spark).na.fill({"qty": 1, "user": "guest"}).dropna(subset=["price"])
    lines = lines.withColumns(
        {"month": F.date_format("day", "yyyy-MM"), "amount": F.col("qty") * F.col("price")}
    )
    totals = lines.groupBy("month", "user").agg(F.sum("amount").alias("spent"))
    in_month = Window.partitionBy("month")
    ranked = totals.select(
        "*",
        F.round(F.col("spent") / F.sum("spent").over(in_month), 3).alias("share"),
        F.dense_rank().over(in_month.orderBy(F.desc("spent"))).alias("place"),
    )
    wide = (
        ranked.where("place <= 2")
        .groupBy("user")
        .pivot("month")
        .agg(F.first("share").alias("share"), F.max("place").alias("place"))
    )
    return [
        wide.fillna(0).orderBy("user"),
        lines.cube("month", "item").sum("amount").orderBy(F.grouping_id(), "month", "item"),
    ]


def case_job_items_bought_together(spark):
    baskets = (
        orders(spark)
        .dropna(subset="item")
        .groupBy("user")
        .agg(F.collect_set("item").alias("items"))
    )
    pairs = baskets.select("user", F.explode("items").alias("a"), "items").withColumn(
        "b", F.explode(F.filter("items", lambda item: item > F.col("a")))
    )
    buyers = baskets.select(F.explode("items").alias("item")).groupBy("item").count()
    together = pairs.groupBy("a", "b").agg(F.count("*").alias("both"))
    return together.join(F.broadcast(buyers), together.a == buyers.item).selectExpr(
        "a", "b", "both / count AS confidence"
    )


def case_aggregates_of_intervals(spark):
    waits = orders(spark).select((F.col("day") - F.lit(date(2024, 1, 1))).alias("wait"))
    return waits.agg(F.sum("wait"), F.avg("wait"), F.max("wait"))


def case_lists_in_order(spark):
    columns = [F.listagg("item", "/"), F.max_by("item", "id", 2), F.mode("qty", True)]
    return orders(spark).groupBy("user").agg(*columns)
