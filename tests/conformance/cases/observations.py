"""The `noop` format, observed metrics, and further sessions of one application."""

from pyspark.sql import Observation, SparkSession, Window
from pyspark.sql import functions as F
from run import condition, raises


def sales(spark):
    rows = [("tea", 4), ("jam", 30), ("tea", 6), (None, None)]
    return spark.createDataFrame(rows, "item string, price int")


def observed(df, *metrics):
    observation = Observation()
    return observation, df.observe(observation, *(metrics or [F.count("*").alias("rows")]))


def case_noop_modes(spark):
    writer = sales(spark).write.format("noop")
    modes = ("append", "overwrite", "error", "ignore")
    return [condition(writer.mode(mode).save) for mode in modes]


def case_noop_with_a_path_writes_nothing(spark, tmp):
    sales(spark).write.format("noop").mode("overwrite").save(str(tmp / "out"))
    return (tmp / "out").exists()


@raises
def case_noop_computes_every_column(spark):
    spark.range(3).select(1 / (F.col("id") - 2)).write.format("noop").mode("append").save()


def case_metrics_of_many_kinds(spark):
    price = F.col("price")
    observation, df = observed(
        sales(spark).repartition(3),
        F.count(F.lit(1)),
        F.max("item"),
        (F.sum(price * 2) + F.min(price)).alias("sum"),
        F.avg(price).alias("mean"),
        F.stddev(price).alias("spread"),
        F.count_if(price.isNull()).alias("nulls"),
        F.sort_array(F.collect_set("item")).alias("items"),
        F.approx_count_distinct("item").alias("kinds"),
        F.median(price).alias("median"),
        F.struct(F.min(price).alias("low")).alias("bounds"),
        F.lit("x").alias("tag"),
    )
    return [df.count(), list(observation.get.items())]


def case_metrics_of_no_rows(spark):
    observation, df = observed(sales(spark).where("price > 99"), F.count("*"), F.sum("price"))
    return [df.count(), observation.get]


def case_a_later_filter_hides_no_rows(spark):
    observation, df = observed(sales(spark), F.count("*"), F.sum("price"))
    return [df.where("price > 5").select("item").collect(), observation.get]


def case_every_action_gives_metrics(spark, tmp):
    actions = [
        lambda df: df.count(),
        lambda df: df.toPandas(),
        lambda df: df.groupBy("item").count().collect(),
        lambda df: df.join(sales(spark), "item").collect(),
        lambda df: df.write.parquet(str(tmp / "out")),
        lambda df: df.write.format("noop").mode("overwrite").save(),
        lambda df: df.orderBy("price").limit(1).collect(),
        lambda df: df.cache().count(),
    ]
    results = []
    for action in actions:
        observation, df = observed(sales(spark))
        action(df)
        results.append(observation.get)
    spark.catalog.clearCache()
    return results


def case_the_first_action_counts(spark):
    observation, df = observed(spark.range(10, numPartitions=1))
    return [df.count(), len(df.limit(1).collect()), observation.get]


def case_two_observations(spark):
    before, df = observed(sales(spark))
    after, df = observed(df.dropna())
    return [df.count(), before.get, after.get]


def case_a_dataframe_used_twice_counts_once(spark):
    observation, df = observed(sales(spark))
    return [df.union(df).count(), observation.get]


def case_a_name_in_place_of_an_observation(spark):
    return sales(spark).observe("totals", F.sum("price"))


def case_what_is_no_metric(spark):
    metrics = [
        F.col("price"),
        F.count_distinct("item"),
        F.sum("price") + F.col("price"),
        F.sum(F.max("price")),
        F.sum("price").over(Window.partitionBy("item")),
        F.rand(),
        F.sum("nothing"),
        F.expr("count(*) FILTER (WHERE price > 5)"),
    ]
    return [condition(observed, sales(spark), metric) for metric in metrics]


def case_misused_observations(spark):
    df, count = sales(spark), F.count("*")
    used, _ = observed(df)
    return [
        condition(df.observe, used, count),
        condition(df.observe, Observation()),
        condition(df.observe, Observation(), "price"),
        condition(df.observe, 1, count),
        condition(lambda: Observation().get),
        condition(Observation, ""),
        condition(Observation, 1),
    ]


def case_a_new_session_has_its_own_views_and_functions(spark):
    sales(spark).createOrReplaceTempView("own")
    sales(spark).createOrReplaceGlobalTempView("common")
    spark.udf.register("own_function", lambda: "x")
    other = spark.newSession()
    result = [
        condition(other.table, "own"),
        condition(other.sql, "SELECT own_function()"),
        other.table("global_temp.common").count(),
        other.sparkContext is spark.sparkContext,
        other.range(1).sparkSession is other,
    ]
    spark.catalog.dropTempView("own")
    spark.catalog.dropGlobalTempView("common")
    return result


def case_a_new_session_has_its_own_settings(spark):
    spark.conf.set("my.first", "1")
    other = spark.newSession()
    other.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    other.conf.set("spark.sql.ansi.enabled", "false")
    hour = "SELECT hour(timestamp_seconds(0)) AS h"
    result = [
        other.conf.get("my.first", None),
        other.sql(hour),
        spark.sql(hour),
        other.sql("SELECT 1 / 0 AS n"),
    ]
    spark.conf.unset("my.first")
    return result


def case_a_new_session_shares_tables_but_not_the_current_database(spark, tmp):
    spark.sql(f"CREATE DATABASE shared LOCATION '{tmp}/shared'")
    spark.sql("USE shared")
    sales(spark).write.saveAsTable("sold")
    other = spark.newSession()
    result = [other.catalog.currentDatabase(), other.table("shared.sold")]
    result[1] = result[1].count()
    spark.sql("USE default")
    spark.sql("DROP DATABASE shared CASCADE")
    return result


def case_a_new_session_does_not_become_the_default(spark):
    other = spark.newSession()
    return [SparkSession.getActiveSession() is other, SparkSession.builder.getOrCreate() is other]
