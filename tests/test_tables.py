"""What the recorded cases cannot show of tables: Hive support, shared catalogs, and refusals."""

import json

import pytest
from pyspark import SparkContext
from pyspark.errors import AnalysisException, PySparkException, PySparkNotImplementedError
from pyspark.sql import SparkSession

HIVE_PARQUET = "org.apache.hadoop.hive.ql.io.parquet"
SITE = "<configuration><property><name>{}</name><value>{}</value></property></configuration>"


def session(settings):
    return SparkSession.builder.enableHiveSupport().config(map=settings).getOrCreate()


def warehouse(folder):
    return {"spark.sql.warehouse.dir": str(folder)}


def days(spark, *values):
    return spark.createDataFrame([(day * 10, day) for day in values], "n int, day int")


@pytest.mark.parametrize(
    ("clauses", "settings"),
    [
        ("STORED AS parquet", {}),
        ("USING hive OPTIONS (fileFormat 'Parquet', partitionOverwriteMode 'static')", {}),
        (
            f"ROW FORMAT SERDE '{HIVE_PARQUET}.serde.ParquetHiveSerDe' STORED AS"
            f" INPUTFORMAT '{HIVE_PARQUET}.MapredParquetInputFormat'"
            f" OUTPUTFORMAT '{HIVE_PARQUET}.MapredParquetOutputFormat'",
            {},
        ),
        (
            "",
            {
                "spark.sql.legacy.createHiveTableByDefault": "true",
                "spark.hadoop.hive.default.fileformat": "parquet",
            },
        ),
    ],
)
def test_a_hive_table_is_overwritten_by_partition_in_later_sessions(tmp_path, clauses, settings):
    with session(warehouse(tmp_path) | settings) as spark:
        spark.sql(f"CREATE TABLE t (n INT) PARTITIONED BY (day INT) {clauses}")
        days(spark, 1, 2).write.format("hive").saveAsTable("t", mode="append")
    with session(warehouse(tmp_path)) as spark:
        spark.sql("INSERT OVERWRITE t SELECT 7, 2")
        assert sorted(spark.table("t").collect()) == [(7, 2), (10, 1)]

    # A release that knows nothing of Hive tables must find the rule among the options.
    record = json.loads((tmp_path / "_firesteel_catalog/default.t.json").read_text())
    assert record["version"] == 1
    assert record["entry"]["options"][-1] == ["partitionOverwriteMode", "dynamic"]


def test_a_hive_table_at_a_path_keeps_other_partitions(spark, tmp_path):
    days(spark, 1, 2).write.parquet(str(tmp_path / "p"), partitionBy="day")
    writer = days(spark, 3).write.format("hive").option("fileFormat", "parquet")

    writer.saveAsTable("t", mode="overwrite", partitionBy="day", path=str(tmp_path / "p"))

    assert spark.table("t").count() == 3


def test_a_hive_tables_properties_choose_its_codec(spark):
    spark.sql(
        "CREATE TABLE t STORED AS PARQUET TBLPROPERTIES ('parquet.compression' 'GZIP') AS SELECT 1 n"
    )

    assert [name[-11:] for name in spark.table("t").inputFiles()] == [".gz.parquet"]


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("CREATE OR REPLACE TABLE t USING json AS SELECT 1 n", "CREATE OR REPLACE TABLE"),
        ("REPLACE TABLE t (n INT) USING json", "REPLACE TABLE"),
        ("CREATE TEMPORARY TABLE u (n INT)", "CREATE TEMPORARY TABLE"),
        ("CREATE GLOBAL TABLE u (n INT)", "CREATE GLOBAL"),
        ("CREATE TABLE u USING jsn AS SELECT 1 n", "jsn"),
        ("CREATE TABLE u (n INT) USING hudi LOCATION '/nowhere'", "hudi"),
        ("CREATE TABLE u (n INT) STORED AS SEQUENCEFILE", "SEQUENCEFILE"),
        ("CREATE TABLE u (n INT) STORED AS csv", "STORED AS CSV"),
        ("CREATE TABLE u (n INT) ROW FORMAT SERDE 'OpenCSVSerde'", "OpenCSVSerde"),
        ("CREATE TABLE u (n INT) STORED AS ORC CLUSTERED BY (n) INTO 4 BUCKETS", "buckets"),
        ("CREATE TABLE u (n INT) TBLPROPERTIES ('skip.header.line.count' = 1)", "skip.header"),
        ("CREATE TABLE u (n INT) TBLPROPERTIES ('immutable' = 'true')", "immutable"),
        ("CREATE TABLE u (n INT PRIMARY KEY)", "PRIMARY"),
        ("CREATE TABLE u (n INT, CHECK (n > 0))", "CHECK"),
        ("CREATE TABLE u (n INT, CONSTRAINT c UNIQUE (n))", "CONSTRAINT"),
        ("CREATE TABLE u (n INT DEFAULT 1 CHECK (n > 0))", "CHECK"),
        ("CREATE TABLE u (n INT GENERATED ALWAYS AS IDENTITY)", "GENERATED"),
        ("CREATE TABLE u (n INT DEFAULT 1) USING csv LOCATION '/nowhere'", "DEFAULT"),
        ("CREATE TABLE u (s STRING COLLATE UTF8_LCASE)", "COLLATE"),
        ("CREATE TABLE u (s STRING) DEFAULT COLLATION UNICODE", "DEFAULT COLLATION"),
        ("CREATE TABLE u (n INT, d DATE) PARTITIONED BY (days(d))", "transforms"),
        ("CREATE TABLE u (n INT) OPTIONS (path NULL)", "option's value"),
        ("ALTER TABLE t ADD COLUMN n INT FIRST", "FIRST"),
        ("CREATE FUNCTION f AS 'com.example.F'", "JVM"),
        ("INSERT INTO t REPLACE WHERE id = 0 SELECT 5", "REPLACE WHERE"),
        ("INSERT OVERWRITE LOCAL DIRECTORY 'out' SELECT 5", "LOCAL DIRECTORY"),
        ("FROM t INSERT OVERWRITE t SELECT 5 INSERT INTO t SELECT id", "another insert"),
    ],
)
def test_a_clause_that_is_not_implemented_is_named_and_changes_nothing(spark, statement, named):
    spark.range(2).write.saveAsTable("t")

    with pytest.raises(PySparkNotImplementedError, match=named):
        spark.sql(statement)

    assert [table.name for table in spark.catalog.listTables()] == ["t"]
    assert sorted(spark.table("t").collect()) == [(0,), (1,)]


def test_columns_may_have_the_names_of_clauses(spark):
    spark.sql("CREATE TABLE t (check INT, primary STRING, comment INT, default DECIMAL(3, 1))")

    assert spark.table("t").columns == ["check", "primary", "comment", "default"]


@pytest.mark.parametrize("default", ["'text'", "other", "300"])
def test_a_default_must_fit_its_column(spark, default):
    with pytest.raises(PySparkException, match=r"INVALID_DEFAULT_VALUE|UNRESOLVED_COLUMN|OVERFLOW"):
        spark.sql(f"CREATE TABLE t (other INT, n TINYINT DEFAULT {default})")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.hadoop.hive.imetastoreclient.factory.class", "com.example.ClientFactory"),
        (
            "spark.hadoop.javax.jdo.option.ConnectionURL",
            "jdbc:mysql://127.0.0.1:1/m?password=hunter2",
        ),
        ("spark.sql.catalog.spark_catalog", "org.apache.iceberg.spark.SparkSessionCatalog"),
        ("spark.sql.defaultCatalog", "lake"),
    ],
)
def test_under_a_catalog_with_no_client_only_files_and_views_work(tmp_path, key, value):
    with session(warehouse(tmp_path / "w") | {key: value}) as spark:
        spark.sql("DROP VIEW IF EXISTS v")
        spark.range(3).createOrReplaceTempView("v")
        spark.catalog.cacheTable("v")
        spark.sql("SELECT * FROM v").write.parquet(str(tmp_path / "p"))
        spark.catalog.clearCache()
        assert spark.catalog.tableExists("v")
        assert spark.sql(f"SELECT * FROM parquet.`{tmp_path}/p`").count() == 3
        for use in (
            lambda: spark.range(1).write.saveAsTable("t"),
            lambda: spark.table("t"),
            lambda: spark.catalog.tableExists("t"),
            lambda: spark.sql("DROP TABLE IF EXISTS t"),
            lambda: spark.sql("CREATE DATABASE d"),
            spark.catalog.listTables,
        ):
            with pytest.raises(PySparkNotImplementedError, match=key) as raised:
                use()
            assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "w").exists()


def test_a_plugin_takes_only_the_names_that_start_with_its_own(spark):
    spark.sql("CREATE DATABASE lake")
    spark.conf.set("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")

    spark.range(1).write.saveAsTable("t")
    for statement in ("CREATE TABLE lake.t (n INT)", "SELECT * FROM lake.db.t", "USE lake"):
        with pytest.raises(PySparkNotImplementedError, match=r"spark\.sql\.catalog\.lake"):
            spark.sql(statement)


def test_a_site_file_names_a_metastore_unless_a_setting_overrides_it(tmp_path, monkeypatch):
    (tmp_path / "hive-site.xml").write_text(
        SITE.format("hive.metastore.uris", "thrift://127.0.0.1:1")
    )
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))

    with (
        session(warehouse(tmp_path)) as spark,
        pytest.raises(PySparkException, match=r"127\.0\.0\.1:1 cannot be reached"),
    ):
        spark.range(1).write.saveAsTable("t")
    with session(warehouse(tmp_path) | {"hive.metastore.uris": ""}) as spark:
        spark.range(1).write.saveAsTable("t")


def test_hives_warehouse_gets_new_tables_and_old_ones_are_still_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with session({}) as spark:
        spark.range(2).write.saveAsTable("old")
    with session({"spark.hadoop.hive.metastore.warehouse.dir": str(tmp_path / "hive")}) as spark:
        spark.table("old").write.saveAsTable("new")
        assert spark.read.parquet(str(tmp_path / "hive/new")).count() == 2


def test_no_table_can_remove_the_catalog(tmp_path):
    with session(warehouse(tmp_path)) as spark:
        with pytest.raises(AnalysisException, match="catalog's own folder"):
            spark.range(1).write.saveAsTable("_firesteel_catalog")
        spark.range(2).write.saveAsTable("t")
        with pytest.raises(PySparkException, match="catalog itself"):
            spark.range(1).write.saveAsTable("around", path=str(tmp_path), mode="overwrite")
        assert spark.table("t").count() == 2


def test_a_managed_table_that_moves_behind_a_link_keeps_its_new_rows(tmp_path):
    with session(warehouse(tmp_path / "w")) as spark:
        spark.range(2).write.saveAsTable("t")
        (tmp_path / "link").symlink_to(tmp_path / "w")
        spark.range(3).write.saveAsTable("t", path=str(tmp_path / "link/t/in"), mode="overwrite")
        assert spark.table("t").count() == 3


def test_dropping_a_database_keeps_what_its_managed_tables_do_not_own(spark, tmp_path):
    (notes := tmp_path / "db/notes.txt").parent.mkdir()
    notes.touch()
    spark.sql(f"CREATE DATABASE d LOCATION '{tmp_path}/db'")
    spark.range(1).write.saveAsTable("d.owned")
    spark.range(1).write.saveAsTable("d.lent", path="lent")

    spark.sql("DROP DATABASE d CASCADE")

    assert sorted(path.name for path in notes.parent.iterdir()) == ["lent", "notes.txt"]


def test_a_later_session_cannot_write_without_a_tables_encryption(tmp_path):
    key = "fs.s3a.encryption.algorithm"
    with session(warehouse(tmp_path)) as spark:
        spark.range(1).write.option(key, "AES256").saveAsTable("t")
        spark.range(1).write.insertInto("t")
    with session(warehouse(tmp_path)) as spark:
        with pytest.raises(PySparkException, match=key):
            spark.range(1).write.insertInto("t")
        spark.conf.set(key, "AES256")
        spark.range(1).write.insertInto("t")
        assert spark.table("t").count() == 3


def test_a_relative_location_is_not_mistaken_for_the_working_folder(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spark.range(2).write.parquet("rows")

    with pytest.raises(PySparkException, match="absolute path"):
        spark.sql("CREATE TABLE t (id BIGINT) USING parquet LOCATION 'rows'")
    spark.range(1).write.saveAsTable("t", path="rows", mode="overwrite")

    assert spark.read.parquet("rows").count() == 2


def test_a_frame_follows_a_replaced_table_until_its_columns_are_gone(spark):
    days(spark, 1).write.saveAsTable("t")
    numbers = spark.table("t").select("n")

    days(spark, 2).select("day", "n").write.saveAsTable("t", "csv", "overwrite")
    assert numbers.collect() == [(20,)]
    spark.sql("SELECT 'x' AS n").write.saveAsTable("t", mode="overwrite")
    with pytest.raises(AnalysisException, match="column `n`"):
        numbers.collect()
    spark.sql("DROP TABLE t")
    with pytest.raises(AnalysisException, match="was dropped"):
        numbers.collect()


def test_a_tables_rows_know_their_files(spark):
    spark.sql("CREATE TABLE t (n INT, day INT) USING json PARTITIONED BY (day)")
    table = spark.table("t")
    assert table.inputFiles() == []

    days(spark, 1).write.insertInto("t")

    assert table.selectExpr("day", "input_file_name()").collect() == [(1, *table.inputFiles())]


def test_a_writer_keeps_no_path_for_a_table(spark, tmp_path):
    writer = spark.range(2).write.mode("overwrite")
    writer.parquet(str(tmp_path / "p"))
    writer.saveAsTable("t")

    assert spark.catalog.listTables()[0].tableType == "MANAGED"


def test_local_rows_have_no_lengths(spark):
    with pytest.raises(AnalysisException, match="UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING"):
        spark.createDataFrame([("long",)], "c varchar(2)")

    spark.conf.set("spark.sql.legacy.charVarcharAsString", "true")
    assert spark.createDataFrame([("long",)], "c varchar(2)").collect() == [("long",)]


def test_a_session_brings_its_warehouse_to_a_running_context(tmp_path):
    with SparkContext.getOrCreate(), session(warehouse(tmp_path)) as spark:
        spark.range(1).write.saveAsTable("t")

    assert sorted(path.name for path in tmp_path.iterdir()) == ["_firesteel_catalog", "t"]


def test_a_cached_view_keeps_its_rows_until_one_that_it_names_is_replaced(spark):
    spark.range(1).createTempView("inner")
    spark.sql("CREATE TEMP VIEW v AS SELECT uuid() FROM `inner`")
    spark.sql("CACHE TABLE v")
    assert spark.table("v").collect() == spark.table("v").collect()

    spark.range(2).createOrReplaceTempView("inner")

    assert spark.table("v").count() == 2
    spark.sql("UNCACHE TABLE IF EXISTS gone")


def test_a_copy_of_an_empty_table_has_its_schema(spark, tmp_path):
    spark.sql("CREATE TABLE t (n INT)")

    spark.table("t").write.parquet(str(tmp_path / "copy"))

    assert spark.read.parquet(str(tmp_path / "copy")).dtypes == [("n", "int")]


def test_entries_of_the_first_version_open(tmp_path):
    folder, schema = tmp_path / "_firesteel_catalog", {"type": "struct", "fields": []}
    schema["fields"] = [
        {"name": name, "type": "integer", "nullable": True, "metadata": {}} for name in ("n", "day")
    ]
    entry = {"format": "parquet", "location": str(tmp_path / "t"), "is_managed": True}
    entry |= {"options": [], "schema": schema, "partition_by": ["day"]}
    folder.mkdir()
    (folder / "default.t.json").write_text(json.dumps({"version": 1, "entry": entry}))
    with session(warehouse(tmp_path)) as spark:
        days(spark, 1).write.parquet(str(tmp_path / "t"), partitionBy="day")
        spark.sql("INSERT INTO t VALUES (20, 2)")
        assert sorted(spark.table("t").collect()) == [(10, 1), (20, 2)]


def test_a_partitions_own_location_outlasts_the_session_and_the_table(tmp_path):
    with session(warehouse(tmp_path / "w")) as spark:
        days(spark, 1).write.saveAsTable("t", partitionBy="day")
        spark.sql(f"ALTER TABLE t ADD PARTITION (day = 2) LOCATION '{tmp_path}/own'")
        days(spark, 2, 3).write.insertInto("t")
    record = json.loads((tmp_path / "w/_firesteel_catalog/default.t.json").read_text())
    assert record["version"] == 2
    with session(warehouse(tmp_path / "w")) as spark:
        assert sorted(spark.table("t").collect()) == [(10, 1), (20, 2), (30, 3)]
        spark.sql("DROP TABLE t")
        assert spark.read.parquet(str(tmp_path / "own")).collect() == [(20,)]


def test_a_dropped_partition_of_an_external_table_keeps_its_files_and_stays_out(spark, tmp_path):
    days(spark, 1, 2).write.saveAsTable("t", partitionBy="day", path=str(tmp_path / "t"))

    spark.sql("ALTER TABLE t DROP PARTITION (day = 1)")

    assert spark.table("t").collect() == [(20, 2)]
    assert spark.read.parquet(str(tmp_path / "t")).count() == 2
    spark.sql("MSCK REPAIR TABLE t")
    assert spark.table("t").count() == 2


def test_a_function_is_not_kept_only_for_the_session_where_tables_last(tmp_path):
    with session(warehouse(tmp_path)) as spark:
        with pytest.raises(PySparkNotImplementedError, match="TEMPORARY"):
            spark.sql("CREATE FUNCTION f() RETURN 1")
        assert not spark.catalog.functionExists("f")


def test_an_entry_may_spell_its_partition_column_in_another_case(tmp_path):
    """The first release stored the name as the script gave it."""
    with session(warehouse(tmp_path)) as spark:
        days(spark, 1).write.partitionBy("day").saveAsTable("t")
    file = tmp_path / "_firesteel_catalog/default.t.json"
    record = json.loads(file.read_text())
    assert record["entry"]["partition_by"] == ["day"]
    record["entry"]["partition_by"] = ["DAY"]
    file.write_text(json.dumps(record))

    with session(warehouse(tmp_path)) as spark:
        spark.sql("INSERT INTO t PARTITION (day = 3) VALUES (5)")

        assert sorted(spark.table("t").collect()) == [(5, 3), (10, 1)]
