"""DESCRIBE EXTENDED, SHOW CREATE TABLE, ANALYZE, buckets, `writeTo` and `spark.catalog`."""

import re

from pyspark.sql import functions as F
from run import condition, in_new_database, outcomes, parts

SALES = """
    CREATE TABLE t (item VARCHAR(9) COMMENT "it's sold", `a b` STRUCT<x: INT, `y z`: STRING>, day INT)
      USING json OPTIONS (dateFormat 'y', password 'hunter2') PARTITIONED BY (day) COMMENT 'words'
      TBLPROPERTIES (b = 1, a = 'x')
    INSERT INTO t VALUES ('tea', NULL, 1), ('jam', NULL, 2)"""


def case_describing(spark, tmp):
    script = """
    DESCRIBE EXTENDED t
    DESCRIBE t PARTITION (day = 1)
    DESCRIBE FORMATTED t PARTITION (day = 1)
    DESCRIBE t PARTITION (day = 9)
    DESCRIBE EXTENDED t item
    DESCRIBE t nothing
    SHOW CREATE TABLE t
    SHOW TABLE EXTENDED LIKE 'none'
    CREATE TABLE e (n INT DEFAULT 4) USING parquet CLUSTERED BY (n) SORTED BY (n) INTO 4 BUCKETS
    CREATE TABLE o (n INT) USING csv LOCATION 'TMP/o'
    DESCRIBE TABLE EXTENDED e
    DESCRIBE TABLE EXTENDED o
    SHOW CREATE TABLE e
    SHOW CREATE TABLE o
    CREATE VIEW v COMMENT 'a view' TBLPROPERTIES (a = 1) AS SELECT item FROM t
    DESCRIBE EXTENDED v
    CREATE TEMP VIEW fleeting AS SELECT 1 n
    DESCRIBE EXTENDED fleeting
    SHOW CREATE TABLE fleeting
    SHOW TBLPROPERTIES fleeting
    DROP VIEW fleeting
    """
    return outcomes(spark, tmp, SALES + script)


def case_analyzing(spark, tmp):
    def statistics():
        return [row[1] for row in spark.sql("DESC EXTENDED t").collect() if row[0] == "Statistics"]

    with in_new_database(spark, tmp):
        spark.sql("CREATE TABLE t USING json AS SELECT id FROM range(0, 3, 1, 1)")
        found = [statistics()]
        for statement in (
            "ANALYZE TABLE t COMPUTE STATISTICS",
            "ANALYZE TABLE t COMPUTE STATISTICS NOSCAN",
            "INSERT INTO t VALUES (4)",
            "ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS id",
            "TRUNCATE TABLE t",
            "INSERT INTO t VALUES (4)",
            "ANALYZE TABLES COMPUTE STATISTICS",
            "ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS nothing",
            "ANALYZE TABLE t PARTITION (id = 1) COMPUTE STATISTICS",
        ):
            found.append([statement, condition(spark.sql, statement), statistics()])
        return found


def case_each_bucket_has_its_files(spark, tmp):
    def buckets(table):
        found = {}
        for part in parts(tmp / "db" / table):
            key = f"{part.parent.name} {re.search(r'_([0-9]{5})[.]c000', part.name)[1]}"
            found.setdefault(key, []).append(part.read_text().split())
        return found

    rows = spark.range(0, 12, 1, 1).selectExpr("11 - id AS n", "'k' || id % 5 AS s", "id % 2 AS p")
    with in_new_database(spark, tmp):
        rows.write.bucketBy(3, "s").sortBy("n").saveAsTable("t", "csv")
        rows.write.bucketBy(2, ["n", "s"]).partitionBy("p").saveAsTable("u", "csv")
        spark.sql("CREATE TABLE w LIKE t")
        rows.write.insertInto("w")
        return [buckets("t"), buckets("u"), buckets("w"), spark.table("u").count()]


def case_buckets_that_cannot_be(spark, tmp):
    rows = spark.range(3).selectExpr("id", "id AS p")
    with in_new_database(spark, tmp):
        rows.write.bucketBy(2, "id").saveAsTable("t")
        return [
            condition(rows.write.bucketBy(2, "id").parquet, str(tmp / "p")),
            condition(rows.write.sortBy("id").saveAsTable, "u"),
            condition(rows.write.bucketBy(0, "id").saveAsTable, "u"),
            condition(rows.write.bucketBy(2, "nothing").saveAsTable, "u"),
            condition(rows.write.bucketBy(2, "p").partitionBy("p").saveAsTable, "u"),
            condition(rows.write.bucketBy(3, "id").saveAsTable, "t", mode="append"),
            condition(rows.write.saveAsTable, "t", mode="append"),
            condition(rows.write.bucketBy(2, "id").saveAsTable, "t", mode="append"),
            condition(rows.write.bucketBy(2, "id").insertInto, "t"),
        ]


def case_write_to_creates_a_table(spark, tmp):
    rows = spark.range(3).selectExpr("id", "id % 2 AS p")
    with in_new_database(spark, tmp):
        writer = rows.writeTo("t").using("csv").option("sep", ";").tableProperty("team", "sales")
        writer.partitionedBy(F.col("p")).create()
        rows.writeTo("u").partitionedBy(F.partitioning.bucket(4, "id")).create()
        return [
            [spark.sql(f"SHOW CREATE TABLE {name}").first()[0] for name in "tu"],
            sorted(spark.table("t").collect()),
            condition(rows.writeTo("t").create),
            condition(rows.writeTo("gone").append),
            condition(rows.writeTo("gone").overwritePartitions),
        ]


def case_the_catalogs_methods(spark, tmp):
    catalog, rows = spark.catalog, spark.range(3).selectExpr("id", "id AS b", "id % 2 AS p")
    with in_new_database(spark, tmp):
        rows.write.partitionBy("p").bucketBy(2, "b").saveAsTable("t")
        spark.sql("ALTER TABLE t SET TBLPROPERTIES (a = 1)")
        spark.sql("CREATE VIEW v COMMENT 'words' AS SELECT 1 n")
        catalog.createDatabase("other", properties={"comment": "words", "k": "v"})
        catalog.createDatabase("other", ifNotExists=True)
        found = [
            tuple(catalog.getDatabase("db"))[:3],
            catalog.getDatabase("db").locationUri.replace(str(tmp), "TMP"),
            catalog.getDatabase("other").description,
            catalog.getDatabase("default").description,
            [tuple(catalog.getTable(name)) for name in ("t", "spark_catalog.db.v")],
            [tuple(view) for view in catalog.listViews("db", "v")],
            [tuple(column) for column in catalog.listColumns("t")],
            [tuple(partition) for partition in catalog.listPartitions("t")],
            [tuple(each) for each in catalog.listCatalogs()],
            catalog.getTableProperties("t"),
            catalog.getCreateTableString("t"),
            condition(catalog.getTable, "gone"),
            condition(catalog.getDatabase, "gone"),
            condition(catalog.setCurrentCatalog, "spark_catalog"),
            condition(catalog.dropTable, "gone"),
            condition(catalog.dropView, "t"),
        ]
        catalog.analyzeTable("t")
        catalog.truncateTable("t")
        found.append(spark.table("t").count())
        catalog.dropView("v")
        catalog.dropTable("t")
        catalog.dropTable("t", ifExists=True)
        catalog.dropDatabase("other")
        return [*found, catalog.tableExists("t"), catalog.databaseExists("other")]


def case_metadata_of_files(spark, tmp):
    spark.range(0, 3, 1, 1).selectExpr("id", "1 AS p").write.partitionBy("p").csv(str(tmp / "c"))
    rows, (part,) = spark.read.csv(str(tmp / "c")), parts(tmp / "c")
    metadata = rows.filter("_c0 > 0").select("_metadata").first()[0]
    with in_new_database(spark, tmp):
        spark.range(0, 2, 1, 1).write.saveAsTable("t")
        return [
            rows.columns,
            rows.select("_metadata").dtypes,
            [metadata.file_name == part.name, metadata.file_path.replace(str(part), "PART")],
            [metadata.file_size, metadata.file_block_start, metadata.file_block_length],
            abs(metadata.file_modification_time.timestamp() - part.stat().st_mtime) < 1,
            rows.select("*", "_metadata.file_size").filter("_metadata.file_size > 0"),
            rows.withColumn("n", F.lit(1)).select("_c0").select(F.col("_metadata.file_size")),
            rows.select(rows.metadataColumn("_metadata").file_size.alias("size")),
            rows.groupBy("_metadata.file_size").count(),
            spark.sql("SELECT id, right(t._metadata.file_name, 8) AS ending FROM t").collect(),
            condition(spark.range(1).select, "_metadata"),
            condition(rows.groupBy().count().select, "_metadata"),
        ]
