"""Views, databases and tables."""

import uuid

from run import raises


def database(spark):
    name = f"db_{uuid.uuid4().hex}"
    spark.sql(f"CREATE DATABASE {name}")
    return name


def sales(spark, *rows):
    return spark.createDataFrame(rows or [("x", 1), ("y", 2)], "day string, n int")


def case_append_matches_by_name(spark):
    table = f"{database(spark)}.t"
    sales(spark).write.partitionBy("day").saveAsTable(table)
    more = sales(spark, ("z", 3)).select("n", "day")
    more.write.partitionBy("day").mode("append").saveAsTable(table)
    return spark.table(table)


def case_insert_matches_by_position(spark):
    table = f"{database(spark)}.t"
    spark.sql(f"CREATE TABLE {table} (a BIGINT, b STRING, c DATE) USING parquet")
    spark.sql(f"INSERT INTO {table} VALUES (1, 'x', DATE '2020-01-02')")
    spark.sql(f"INSERT INTO {table} (b, a) SELECT 'y', 2")
    spark.sql("SELECT 3 AS c, 4 AS a, NULL AS b").write.insertInto(table)
    return spark.table(table)


def case_overwrite_one_partition(spark):
    table = f"{database(spark)}.t"
    sales(spark).write.partitionBy("day").saveAsTable(table)
    spark.sql(f"INSERT OVERWRITE TABLE {table} PARTITION (day = 'x') SELECT 9")
    return spark.table(table)


def case_table_from_a_query_then_truncated(spark):
    table = f"{database(spark)}.t"
    spark.sql(f"CREATE TABLE {table} USING csv AS SELECT id, 'a,b' AS s FROM range(2)")
    before = spark.table(table).collect()
    spark.sql(f"TRUNCATE TABLE {table}")
    return [sorted(map(tuple, before)), spark.table(table)]


def case_drop_keeps_an_external_tables_files(spark, tmp):
    table = f"{database(spark)}.t"
    sales(spark).write.option("path", f"{tmp}/t").saveAsTable(table)
    spark.sql(f"DROP TABLE {table}")
    return [spark.catalog.tableExists(table), spark.read.parquet(f"{tmp}/t")]


def case_drop_removes_a_managed_tables_files(spark):
    table = f"{database(spark)}.t"
    sales(spark).write.saveAsTable(table)
    spark.sql(f"DROP TABLE {table}")
    sales(spark, ("z", 3)).write.saveAsTable(table)
    return spark.table(table)


def case_catalog_lists(spark):
    name = database(spark)
    sales(spark).write.partitionBy("day").saveAsTable(f"{name}.t")
    tables = [(t.name, t.tableType) for t in spark.catalog.listTables(name) if not t.isTemporary]
    columns = [(c.name, c.dataType, c.isPartition) for c in spark.catalog.listColumns(f"{name}.t")]
    return [tables, columns, spark.catalog.databaseExists(name)]


def case_global_view(spark):
    sales(spark).createOrReplaceGlobalTempView("everywhere")
    return spark.sql("SELECT everywhere.n FROM global_temp.everywhere")


def case_query_on_a_file(spark, tmp):
    sales(spark).write.parquet(f"{tmp}/p")
    return spark.sql(f"SELECT n FROM parquet.`{tmp}/p` WHERE day = 'y'")


@raises
def case_table_exists_already(spark):
    table = f"{database(spark)}.t"
    sales(spark).write.saveAsTable(table)
    sales(spark).write.saveAsTable(table)


@raises
def case_too_few_columns(spark):
    table = f"{database(spark)}.t"
    sales(spark).write.saveAsTable(table)
    spark.range(1).write.insertInto(table)


@raises
def case_text_into_a_number(spark):
    table = f"{database(spark)}.t"
    sales(spark).write.saveAsTable(table)
    spark.sql(f"INSERT INTO {table} VALUES ('z', '3')")


@raises
def case_database_with_tables_is_not_dropped(spark):
    name = database(spark)
    sales(spark).write.saveAsTable(f"{name}.t")
    spark.sql(f"DROP DATABASE {name}")
