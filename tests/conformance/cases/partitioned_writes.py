"""Partitioned output, partition discovery, save modes and tables."""

from datetime import date

from pyspark.sql import functions as F
from run import layout, parts, put, settings, written


def events(spark, rows=(("KR", 2023, 1), ("KR", 2024, 2), ("NO", 2024, 3))):
    return spark.createDataFrame(list(rows), "country string, year long, n int")


def case_partition_columns_move_last_and_are_inferred(spark, tmp):
    events(spark).write.partitionBy("year", "country").parquet(str(tmp / "out"))
    return [layout(tmp / "out"), spark.read.parquet(str(tmp / "out"))]


def case_special_values_are_escaped(spark, tmp):
    values = ["2021/09/11", "a b", "x=y:z%", "서울", "", None]
    spark.createDataFrame(list(enumerate(values)), "n int, k string").write.partitionBy(
        "k"
    ).parquet(str(tmp / "out"))
    return [layout(tmp / "out"), spark.read.parquet(str(tmp / "out"))]


def case_date_partitions_and_pruning(spark, tmp):
    spark.createDataFrame(
        [(date(2024, 3, d), d) for d in (8, 9, 10)], "day date, n int"
    ).write.partitionBy("day").json(str(tmp / "out"))
    return [
        sorted(written(tmp / "out")),
        spark.read.json(str(tmp / "out")).where(F.col("day") >= "2024-03-09"),
    ]


def case_base_path(spark, tmp):
    events(spark).write.partitionBy("country", "year").parquet(str(tmp / "out"))
    sub = str(tmp / "out/country=KR")
    return [spark.read.parquet(sub), spark.read.option("basePath", str(tmp / "out")).parquet(sub)]


def case_discovery_with_schema_or_recursive_lookup(spark, tmp):
    put(tmp / "hour=7/a.csv", "x\n")
    put(tmp / "hour=12/a.csv", "y\n")
    return [
        spark.read.schema("hour string, v string").csv(str(tmp)),
        spark.read.option("recursiveFileLookup", True).csv(str(tmp)),
    ]


def case_append_ignore_overwrite(spark, tmp):
    counts = []
    for mode, n in [("append", 1), ("append", 2), ("ignore", 4), ("overwrite", 8)]:
        spark.range(n).write.mode(mode).parquet(str(tmp / "out"))
        counts.append(spark.read.parquet(str(tmp / "out")).count())
    return counts


def case_static_overwrite_removes_other_partitions(spark, tmp):
    events(spark).write.partitionBy("year").parquet(str(tmp / "out"))
    events(spark, [("US", 2024, 9)]).write.mode("overwrite").partitionBy("year").parquet(
        str(tmp / "out")
    )
    return [layout(tmp / "out"), spark.read.parquet(str(tmp / "out"))]


@settings({"spark.sql.sources.partitionOverwriteMode": "dynamic"})
def case_dynamic_overwrite_keeps_other_partitions(spark, tmp):
    events(spark).write.partitionBy("year").parquet(str(tmp / "out"))
    events(spark, [("US", 2024, 9)]).write.mode("overwrite").partitionBy("year").parquet(
        str(tmp / "out")
    )
    return spark.read.parquet(str(tmp / "out"))


def case_repartition_and_max_records_decide_file_counts(spark, tmp):
    events(spark).repartition("country").write.partitionBy("country").csv(str(tmp / "a"))
    spark.range(5).coalesce(1).write.option("maxRecordsPerFile", 2).csv(str(tmp / "b"))
    return [
        len(parts(tmp / "a")),
        sorted(len(p.read_text().splitlines()) for p in parts(tmp / "b")),
    ]


def case_save_as_table_and_insert_into(spark, tmp):
    events(spark).write.option("path", str(tmp / "t")).saveAsTable("saved_events")
    try:
        spark.createDataFrame([("US", 2025, 4)], "a string, b int, c int").write.insertInto(
            "saved_events"
        )
        return spark.table("saved_events").orderBy("n").collect()
    finally:
        spark.sql("DROP TABLE saved_events")
