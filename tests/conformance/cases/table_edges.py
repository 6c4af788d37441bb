"""Statements that could reach other rows than those that they name."""

import contextlib
import uuid

from run import raises


def new_name():
    return f"t_{uuid.uuid4().hex}"


@contextlib.contextmanager
def in_a_new_database(spark):
    name = new_name()
    spark.sql(f"CREATE DATABASE {name}")
    spark.sql(f"USE {name}")
    try:
        yield
    finally:
        spark.sql("USE default")


def is_refused(spark, statement):
    try:
        spark.sql(statement)
    except Exception:
        return True
    return False


def case_a_view_keeps_the_database_of_its_definition(spark):
    view = new_name()
    with in_a_new_database(spark):
        spark.range(2).write.saveAsTable("t")
        spark.sql(f"CREATE TEMP VIEW {view} AS SELECT id FROM t WHERE id IN (SELECT id FROM t)")
    with in_a_new_database(spark):
        spark.range(7, 9).write.saveAsTable("t")
        return spark.sql(f"SELECT * FROM {view} UNION ALL SELECT * FROM t")


@raises
def case_an_external_table_is_not_truncated(spark, tmp):
    table = new_name()
    spark.range(2).write.saveAsTable(table, path=f"{tmp}/t")
    spark.sql(f"TRUNCATE TABLE {table}")


def case_a_view_hides_a_table_from_statements_that_change_rows(spark):
    name = new_name()
    spark.range(2).write.saveAsTable(name)
    spark.range(5).createTempView(name)
    statements = ["TRUNCATE TABLE {}", "INSERT OVERWRITE {} SELECT 7", "INSERT INTO {} SELECT 8"]
    refusals = [is_refused(spark, statement.format(name)) for statement in statements]
    spark.range(9, 10).write.saveAsTable(name, mode="append")
    return [refusals, spark.table(f"default.{name}")]


@raises
def case_a_partition_is_named_by_another_column(spark):
    table = new_name()
    spark.sql(f"CREATE TABLE {table} (n INT, day INT) USING parquet PARTITIONED BY (day)")
    spark.sql(f"INSERT OVERWRITE {table} PARTITION (n = 1) SELECT 2")


@raises
def case_a_table_needs_columns_or_files(spark):
    spark.sql(f"CREATE TABLE {new_name()} USING parquet")


def case_a_table_without_files_has_its_columns(spark):
    tables = []
    for format in ("parquet", "csv", "json"):
        table = new_name()
        spark.sql(f"CREATE TABLE {table} (day INT, n INT) USING {format} PARTITIONED BY (day)")
        tables.append(spark.table(table))
        spark.sql(f"INSERT INTO {table} SELECT 1, 2 WHERE false")
        tables.append(spark.table(table).where("day = 2"))
    return tables
