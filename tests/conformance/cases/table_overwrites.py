"""Which files each way of writing to a table replaces."""

import uuid
from pathlib import Path

from run import condition, layout, put, raises, settings

dynamic = settings({"spark.sql.sources.partitionOverwriteMode": "dynamic"})

OVERWRITES = [
    "SELECT 9, 1, 'x'",
    "SELECT 9, 1, 'x' WHERE false",
    "PARTITION (b, a) SELECT 9, 1, 'x'",
    "PARTITION (a = 1, b) SELECT 9, 'x'",
    "PARTITION (a = 1, b) SELECT 9, 'x' WHERE false",
    "PARTITION (B = 'x', a = '01') SELECT 9",
    "PARTITION (a = 1, b = 'x') SELECT 9 WHERE false",
    "PARTITION (a = 2, b = 'p/q=r') SELECT 9",
    "PARTITION (a = 2, b = null) SELECT 9",
    "PARTITION (a = 1, b = 'x') IF NOT EXISTS SELECT 9",
    "PARTITION (a = 5, b = 'x') IF NOT EXISTS SELECT 9",
    "PARTITION (a = 1) SELECT 9, 'x'",
    "PARTITION (a, b = 'x') SELECT 9, 1",
    "PARTITION (a = 1, b = '') SELECT 9",
    "PARTITION (a = 'one', b) SELECT 9, 'x'",
    "PARTITION (a = 1, a = 2) SELECT 9, 'x'",
]


def database(spark, tmp):
    name = f"db_{uuid.uuid4().hex}"
    spark.sql(f"CREATE DATABASE {name} LOCATION '{tmp}/db'")
    return name


def filled(spark, table, options=""):
    spark.sql(
        f"CREATE TABLE {table} (n INT, a INT, b STRING) USING json {options} PARTITIONED BY (a, b)"
    )
    rows = "(1, 1, 'x'), (2, 1, 'y'), (3, 2, 'p/q=r'), (4, 2, NULL), (5, 11, 'x')"
    spark.sql(f"INSERT INTO {table} VALUES {rows}")
    return table


def outcomes(spark, tmp, start, endings):
    name = database(spark, tmp)
    tables = [filled(spark, f"{name}.t{n}") for n in range(len(endings))]
    return [
        [ending, condition(spark.sql, f"{start} {table} {ending}"), spark.table(table)]
        for table, ending in zip(tables, endings, strict=True)
    ]


def days(spark, *values):
    rows = spark.createDataFrame([(day * 10, day) for day in values], "n int, day int")
    return rows.write.partitionBy("day")


def case_static_overwrites(spark, tmp):
    return outcomes(spark, tmp, "INSERT OVERWRITE", OVERWRITES)


@dynamic
def case_dynamic_overwrites(spark, tmp):
    return outcomes(spark, tmp, "INSERT OVERWRITE", OVERWRITES[:7])


def case_truncations(spark, tmp):
    partitions = [
        "(a = 1)",
        "(b = 'x')",
        "(a = 2, b = 'p/q=r')",
        "(a = 7)",
        "(a = 7, b = 'x')",
        "(a)",
    ]
    return outcomes(spark, tmp, "TRUNCATE TABLE", [f"PARTITION {each}" for each in partitions])


def case_truncate_keeps_what_is_in_no_partition(spark, tmp):
    table = filled(spark, f"{database(spark, tmp)}.t")
    notes = Path(put(tmp / "db/t/_notes/why.txt", "kept"))
    spark.sql(f"TRUNCATE TABLE {table}")
    return [spark.table(table), notes.exists()]


def case_a_tables_option_outranks_a_writers(spark, tmp):
    options = "OPTIONS (partitionOverwriteMode 'dynamic')"
    table = filled(spark, f"{database(spark, tmp)}.t", options)
    writer = spark.sql("SELECT 9, 1, 'x'").write.option("partitionOverwriteMode", "static")
    writer.insertInto(table, overwrite=True)
    return spark.table(table)


@dynamic
def case_save_over_each_kind_of_table(spark, tmp):
    name, results = database(spark, tmp), []
    for n, (old, new) in enumerate([(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]):
        paths = [None, f"{tmp}/first{n}", f"{tmp}/second{n}"]
        days(spark, 1, 2).saveAsTable(f"{name}.t{n}", path=paths[old])
        days(spark, 2).saveAsTable(f"{name}.t{n}", mode="overwrite", path=paths[new])
        results.append(spark.table(f"{name}.t{n}"))
    return [results, layout(tmp)]


def case_a_managed_table_takes_no_folder_over(spark, tmp):
    name = database(spark, tmp)
    theirs = Path(put(tmp / "db/t/.hidden", "kept"))
    modes = ["error", "ignore", "append", "overwrite"]
    refusals = [condition(days(spark, 1).saveAsTable, f"{name}.t", mode=mode) for mode in modes]
    refusals.append(condition(spark.sql, f"CREATE TABLE {name}.T (n INT) USING csv"))
    return [refusals, theirs.exists(), spark.catalog.tableExists(f"{name}.t")]


def case_an_external_table_does_not_become_managed_in_place(spark, tmp):
    table = f"{database(spark, tmp)}.t"
    days(spark, 1).saveAsTable(table, path=f"{tmp}/db/t")
    return [condition(days(spark, 2).saveAsTable, table, mode="overwrite"), layout(tmp)]


def case_a_relative_path_starts_at_the_database(spark, tmp):
    days(spark, 1).saveAsTable(f"{database(spark, tmp)}.t", path="near/by", mode="overwrite")
    return layout(tmp)


@dynamic
def case_partition_folders_that_a_table_does_not_declare(spark, tmp):
    name = database(spark, tmp)
    spark.sql(f"CREATE TABLE {name}.early (n INT, day INT) USING parquet LOCATION '{tmp}/t'")
    days(spark, 1, 2, 3).parquet(f"{tmp}/t", mode="append")
    spark.sql(f"CREATE TABLE {name}.late (day INT, n INT) USING parquet LOCATION '{tmp}/t'")
    spark.sql(f"INSERT OVERWRITE {name}.early SELECT 7, 1")
    spark.sql(f"INSERT OVERWRITE {name}.late SELECT 8, 2")
    return [spark.table(f"{name}.late"), layout(tmp)]


def case_an_append_must_describe_the_table(spark, tmp):
    table = f"{database(spark, tmp)}.t"
    days(spark, 1).saveAsTable(table)
    more = {"format": "json"}, {"path": f"{tmp}/other"}, {"partitionBy": "n"}
    refusals = [condition(days(spark, 2).saveAsTable, table, mode="append", **m) for m in more]
    return [refusals, condition(days(spark, 2).insertInto, table), layout(tmp)]


@settings({"spark.sql.caseSensitive": "true"})
def case_names_that_differ_in_case(spark, tmp):
    name = database(spark, tmp)
    spark.range(1).write.saveAsTable(f"{name}.t")
    spark.range(2).write.saveAsTable(f"{name}.T", mode="overwrite")
    spark.sql(f"DROP TABLE {name}.T")
    return spark.table(f"{name}.t")


@raises
def case_external_needs_a_location(spark, tmp):
    spark.sql(f"CREATE EXTERNAL TABLE {database(spark, tmp)}.t (n INT) USING parquet")


@raises
def case_a_writer_with_two_paths(spark, tmp):
    spark.range(1).write.option("path", f"{tmp}/a").mode("overwrite").save(f"{tmp}/b")
