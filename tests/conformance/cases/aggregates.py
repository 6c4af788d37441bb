"""Aggregates, pivots and grouping sets."""

from decimal import Decimal

from pyspark.sql import functions as F
from run import ordered


def sales(spark):
    rows = [
        ("east", "pen", 3, 1.5),
        ("east", "pen", 3, 2.5),
        ("east", "ink", None, 10.0),
        ("west", "pen", 7, None),
        ("west", "pad", 1, 4.0),
        (None, "ink", 2, 8.0),
    ]
    return spark.createDataFrame(rows, "region string, item string, qty int, price double")


def case_default_names_and_types(spark):
    return (
        sales(spark)
        .groupBy("region")
        .agg(
            F.sum("qty"),
            F.mean("qty"),
            F.min("item"),
            F.count("*"),
            F.count("qty"),
            F.countDistinct("item"),
        )
    )


def case_dict_form(spark):
    df = sales(spark).groupBy("item")
    return [df.agg({"qty": "max"}), df.agg({"price": "mean"}), df.agg({"*": "count"})]


def case_shortcuts_pick_numeric_columns(spark):
    df = sales(spark).groupby("item")
    return [df.sum(), df.avg("price"), df.count()]


def case_global_aggregate_of_nothing(spark):
    df = sales(spark).where("qty > 100")
    return [
        df.agg(F.count("*").alias("n"), F.sum("qty").alias("s"), F.collect_list("qty").alias("l")),
        df.groupBy("item").count(),
    ]


def case_group_by_expression(spark):
    return (
        sales(spark)
        .groupBy(F.col("qty") % 2, F.upper("region").alias("r"))
        .agg((F.sum("price") / F.count("*")).alias("v"))
    )


def case_count_distinct_of_several_columns_skips_nulls(spark):
    return sales(spark).agg(
        F.countDistinct("region", "item").alias("a"),
        F.countDistinct("qty").alias("b"),
        F.sum_distinct("qty").alias("c"),
    )


def case_collect_drops_nulls(spark):
    return (
        sales(spark)
        .groupBy("item")
        .agg(
            F.sort_array(F.collect_list("qty")).alias("l"),
            F.sort_array(F.collect_set("region")).alias("s"),
        )
    )


def case_conditional_aggregates(spark):
    big = F.col("qty") > 2
    return (
        sales(spark)
        .groupBy("region")
        .agg(
            F.sum(F.when(big, 1).otherwise(0)).alias("a"),
            F.count(F.when(big, True)).alias("b"),
            F.count_if(big).alias("c"),
            F.bool_and(big).alias("d"),
        )
    )


def case_stddev_of_one_row_is_null(spark):
    return (
        sales(spark)
        .groupBy("item")
        .agg(
            F.stddev("price").alias("s"),
            F.stddev_pop("price").alias("p"),
            F.variance("qty").alias("v"),
        )
    )


def case_correlation_and_moments(spark):
    return sales(spark).agg(
        F.corr("qty", "price").alias("c"),
        F.covar_samp("qty", "price").alias("v"),
        F.skewness("price").alias("s"),
        F.kurtosis("price").alias("k"),
    )


def case_median_and_percentile_interpolate(spark):
    return (
        sales(spark)
        .where("qty < 7")
        .agg(
            F.median("qty").alias("m"),
            F.percentile("price", [0.25, 0.9]).alias("p"),
            F.mode("qty").alias("o"),
        )
    )


def case_percentile_approx_returns_a_member(spark):
    df = sales(spark)
    return [
        df.agg(
            F.percentile_approx("qty", 0.5).alias("m"),
            F.percentile_approx("price", [0.1, 0.75]).alias("p"),
        ),
        df.approxQuantile("price", [0.0, 0.5, 1.0], 0.0),
    ]


def case_max_by_and_max_of_struct(spark):
    return (
        sales(spark)
        .groupBy("region")
        .agg(
            F.max_by("item", "price").alias("a"),
            F.min_by("qty", "price").alias("b"),
            F.max(F.struct("price", "item")).alias("c"),
        )
    )


def case_first_ignoring_nulls(spark):
    return (
        sales(spark)
        .where("item = 'ink'")
        .groupBy("item")
        .agg(F.first("qty", ignorenulls=True).alias("q"), F.last("region", True).alias("r"))
    )


def case_decimal_sum_and_average_types(spark):
    df = spark.createDataFrame(
        [(Decimal("1.00"),), (Decimal("0.50"),), (Decimal("0.50"),)], "v decimal(5,2)"
    )
    return df.agg(F.sum("v").alias("s"), F.avg("v").alias("a"), F.max("v").alias("m"))


def case_sum_and_average_of_strings(spark):
    return spark.createDataFrame([("9",), ("10.5",)], "v string").agg(
        F.sum("v").alias("s"), F.avg("v").alias("a"), F.max("v").alias("m")
    )


def case_pivot_discovers_sorted_values(spark):
    return sales(spark).groupBy("item").pivot("region").sum("qty")


def case_pivot_with_values_and_several_aggregates(spark):
    return (
        sales(spark)
        .groupBy("region")
        .pivot("item", ["pen", "cap"])
        .agg(F.sum("qty").alias("n"), F.max("price"))
    )


def case_pivot_count_leaves_nulls(spark):
    return sales(spark).groupBy("region").pivot("item").count()


def case_rollup_with_grouping_id(spark):
    return (
        sales(spark)
        .rollup("region", "item")
        .agg(F.sum("qty").alias("qty"), F.grouping_id().alias("level"))
    )


def case_cube_with_grouping(spark):
    return sales(spark).cube("region", "item").agg(F.count("*").alias("n"), F.grouping("region"))


@ordered
def case_describe(spark):
    return sales(spark).where("item = 'pen'").describe("item", "price")


@ordered
def case_filter_and_sort_by_generated_names(spark):
    return (
        sales(spark)
        .groupBy("item")
        .agg(F.sum("qty"))
        .where(F.col("sum(qty)") > 1)
        .orderBy(F.desc("sum(qty)"))
    )
