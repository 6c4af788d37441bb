"""NULL and NaN."""

from pyspark.sql import functions as F
from run import ordered, probe

NAN = float("nan")
V = F.col("v")


def gaps(spark):
    rows = [
        (1, 1.5, "a", True),
        (None, NAN, "", None),
        (None, None, None, None),
        (4, None, "N/A", False),
    ]
    return spark.createDataFrame(rows, "i int, d double, s string, b boolean")


@ordered
def case_sort_order_of_null_and_nan(spark):
    df = probe(spark, "v double", [1.0, None, NAN, float("inf"), -1.0])
    return [df.orderBy("v"), df.orderBy(V.desc()), df.orderBy(V.asc_nulls_last())]


def case_three_valued_logic(spark):
    return probe(
        spark,
        "v boolean",
        [True, False, None],
        V & F.lit(None).cast("boolean"),
        V | F.lit(None).cast("boolean"),
        ~V,
        V.eqNullSafe(None),
        F.lit(None) == V,
    )


def case_negated_filters_drop_nulls(spark):
    df = gaps(spark).select("s")
    return [
        df.where(F.col("s") != "a"),
        df.where(~F.col("s").isin(["a", ""])),
        df.where(~F.col("s").isin("a", None)),
        df.where(~F.col("s").isin([])),
    ]


def case_nan_equals_itself_and_is_largest(spark):
    return probe(
        spark,
        "v double",
        [NAN, 1.0, None],
        V == NAN,
        V > 1e308,
        F.isnan("v"),
        V.isNull(),
        F.nanvl("v", F.lit(0.0)),
    )


def case_nan_in_aggregates_and_keys(spark):
    df = probe(spark, "v double", [NAN, NAN, 0.0, -0.0, 2.0, None])
    return [
        df.groupBy("v").count(),
        df.agg(F.max("v").alias("hi"), F.sum("v").alias("s"), F.count("v").alias("n")),
    ]


def case_fill_touches_only_matching_types(spark):
    df = gaps(spark)
    return [df.fillna(0), df.na.fill("?"), df.fillna(True), df.fillna(2.7, subset=["i", "s"])]


def case_fill_with_dict(spark):
    return gaps(spark).fillna({"i": -1, "d": 0, "s": "unknown"})


def case_dropna_counts_nan_as_missing(spark):
    df = gaps(spark)
    return [df.dropna(), df.na.drop("all"), df.dropna(thresh=2), df.dropna(subset=["d"])]


def case_replace(spark):
    df = gaps(spark)
    return [
        df.replace(["", "N/A"], None),
        df.na.replace({1: 100, 1.5: 2.5}),
        df.replace("a", "b", subset=["s"]),
    ]


def case_null_functions(spark):
    return probe(
        spark,
        "v int",
        [0, 1, None],
        "nvl(v, 9)",
        "nvl2(v, 'y', 'n')",
        "nullif(v, 0)",
        F.when(V > 0, "pos"),
        F.when(V > 0, "pos").otherwise("rest"),
        "if(v = 0, 1, 2)",
    )


def case_untyped_null_column(spark):
    df = spark.range(1).withColumn("v", F.lit(None))
    return [df, df.union(spark.createDataFrame([(1, "x")], "id long, v string"))]


def case_count_missing_per_column(spark):
    df = gaps(spark)
    return df.select([F.count(F.when(F.col(c).isNull(), c)).alias(c) for c in df.columns])
