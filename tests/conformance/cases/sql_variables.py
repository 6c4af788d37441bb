"""`${name}` in SQL text, and the statements that change settings."""

from pyspark.sql import functions as F
from run import raises, settings

day = settings({"day": "2024-03-01", "nested": "<${day}>", "unit": "kg"})


@day
def case_each_prefix(spark):
    prefixes = ["", "hivevar:", "hiveconf:", "spark:", "sparkconf:"]
    texts = [f"'${{{prefix}day}}' AS c{n}" for n, prefix in enumerate(prefixes)]
    return spark.sql(f"SELECT {', '.join(texts)}, '${{nested}}' AS nested, '${{env:TZ}}' AS zone")


def case_names_without_a_value(spark):
    texts = ["${absent}", "${hivevar:absent}", "${env:NO_SUCH}", "${system:no}", "${odd:x}", "${}"]
    return [spark.sql(f"SELECT '[{text}]'").first()[0] for text in [*texts, "${ a}", "$a {b}"]]


@day
def case_expressions_and_table_names(spark):
    spark.range(2).createOrReplaceTempView("stock_kg")
    stock = spark.table("stock_${unit}").where("'${unit}' = 'kg'")
    return stock.selectExpr("id AS weight_${unit}").withColumn("day", F.expr("DATE '${day}'"))


@day
def case_values_are_not_filled_in(spark):
    return spark.sql("SELECT :text AS a", {"text": "${day}"}).withColumn("b", F.lit("${day}"))


@day
@settings({"spark.sql.variable.substitute": "false"})
def case_turned_off(spark):
    return spark.sql("SELECT '${day}' AS text")


@raises
@settings({"loop": "a${loop}"})
def case_a_variable_that_holds_itself(spark):
    return spark.sql("SELECT '${loop}'")


@day
def case_set_and_reset(spark):
    statements = [
        "SET hivevar:region=north",
        "SET region",
        "SELECT '${region}/${hivevar:region}'",
        "-- a note\n/* another */ set region = '${day}' ;",
        "SET `odd key`=`a;b`",
        "SET region=a=b",
        "SET region=",
        "RESET region",
        "SET region",
        "RESET `odd key`",
    ]
    return [[tuple(row) for row in spark.sql(text).collect()] for text in statements]


@settings({"spark.sql.session.timeZone": "UTC"})
def case_set_time_zone(spark):
    zones = ["'Asia/Seoul'", "INTERVAL '-1:30' HOUR TO MINUTE", "INTERVAL 2 HOURS", "LOCAL"]
    epoch = "SELECT CAST(timestamp_seconds(0) AS STRING)"
    return [(*spark.sql(f"SET TIME ZONE {z}").first(), spark.sql(epoch).first()[0]) for z in zones]


@raises
def case_two_statements_in_one(spark):
    return spark.sql("SET a=1; SELECT 2")


@raises
def case_the_warehouse_cannot_move(spark):
    spark.conf.set("spark.sql.warehouse.dir", "elsewhere")


@settings({"spark.sql.execution.arrow.pyspark.enabled": "false"})
def case_pandas_without_arrow_has_lists_and_rows(spark):
    nested = "SELECT struct(1, struct(2 AS c) AS b) s, array(1, NULL), map('k', array(struct(3)))"
    return repr(spark.sql(nested).toPandas().iloc[0].tolist())
