"""The type TIME."""

from datetime import time

from pyspark.sql import functions as F
from run import condition, ordered, probe, settings

enabled = settings({"spark.sql.timeType.enabled": "true"})
TIMES = [time(0), time(9, 5, 7, 120_000), time(23, 59, 59, 999_999), None]


@enabled
def case_from_text(spark):
    texts = ["9:05", " 09:05:07.1239 ", "T10:00:00", "24:00:00", "10", "10:00:00Z", "", None]
    return probe(
        spark,
        "s string",
        texts,
        "try_cast(s AS TIME)",
        "try_cast(s AS TIME(2))",
        "try_to_time(s)",
        "try_to_time(s, 'H:mm')",
    )


@enabled
def case_casts_and_parts(spark):
    return probe(
        spark,
        "t time",
        TIMES,
        *(f"CAST(t AS {name})" for name in ("STRING", "TIME(1)", "INT", "DECIMAL(7, 2)")),
        *(f"{part}(t)" for part in ("hour", "minute", "second", "hash")),
        "extract(SECOND FROM t)",
        "date_format(t, 'h:mm a')",
        "time_trunc('minute', t)",
        "time_diff('MINUTE', TIME'09:06', t)",
        "t > '09:00'",
        "CAST(TIMESTAMP_NTZ'1969-12-31 10:00:00.5' AS TIME)",
    )


@enabled
def case_arithmetic(spark):
    return probe(
        spark,
        "t time",
        TIMES,
        "try_add(t, INTERVAL 1 HOUR)",
        "try_subtract(CAST(t AS TIME(0)), INTERVAL 0.5 SECONDS)",
        "t - TIME'09:00'",
        "make_timestamp(DATE'2024-03-10', t, 'America/New_York')",
        "make_timestamp_ntz(DATE'2024-03-10', t)",
        F.make_time(F.lit(1), F.lit(2), F.lit(3.5)),
    )


@enabled
def case_keys_and_order(spark):
    df = spark.createDataFrame([(value,) for value in TIMES * 2], "t time")
    return [
        df.groupBy("t").count(),
        df.agg(F.min("t"), F.max("t"), F.count_distinct("t")),
        df.distinct().join(df.where(F.col("t") > time(9)), "t"),
        ordered(df.orderBy(F.desc("t"))),
    ]


@enabled
def case_inside_text(spark):
    pattern = "map('timeFormat', 'HH-mm')"
    return probe(
        spark,
        "t time",
        TIMES[:3],
        "to_json(struct(t))",
        f"to_csv(struct(t), {pattern})",
        "from_json(to_json(struct(t)), 't time')",
        f"from_csv('10-30', 't time(0)', {pattern})",
        "from_xml(to_xml(struct(t)), 't time')",
    )


@enabled
def case_files(spark, tmp):
    df = spark.createDataFrame(list(enumerate(TIMES)), "n int, t time")
    results = []
    for format in ("parquet", "csv", "json"):
        df.write.save(str(tmp / format), format)
        rows = spark.read.load(str(tmp / format), format, df.schema)
        results += [rows, rows.where("t = TIME'09:05:07.12'")]
    return [*results, spark.read.parquet(str(tmp / "parquet"))]


@enabled
def case_mistakes(spark):
    mistakes = [
        "TIME'23:00' + INTERVAL 2 HOURS",
        "make_time(24, 0, 0)",
        "to_time('noon')",
        "CAST('noon' AS TIME)",
        "CAST(TIME'10:00' AS DOUBLE)",
        "time_trunc('DAY', TIME'10:00')",
        "make_timestamp(DATE'2024-01-01', 1)",
    ]
    return [condition(lambda it=it: spark.sql(f"SELECT {it}").collect()) for it in mistakes]
