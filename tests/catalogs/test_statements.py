"""Statements against each server."""

from pathlib import Path

import pytest
from pyspark.errors import AnalysisException

pytestmark = pytest.mark.parametrize("server", ["hive", "glue"], indirect=True)


@pytest.fixture
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def spark(connect, server):
    return connect(server.settings)


def column(spark, statement):
    return sorted((row[0] for row in spark.sql(statement).collect()), key=str)


def test_a_later_session_finds_tables_partitions_and_views(connect, server, spark, tmp_path):
    spark.sql("CREATE TABLE Sales (Item VARCHAR(5) COMMENT 'what', Day INT) PARTITIONED BY (Day)")
    spark.sql("INSERT INTO sales VALUES ('tea', 1), ('jam', 2), ('ham', NULL)")
    spark.sql("CREATE VIEW later AS SELECT * FROM sales WHERE day > 1")
    spark.stop()

    spark = connect(server.settings)

    assert spark.table("later").collect() == [("jam", 2)]
    assert spark.sql("DESCRIBE sales").first() == ("Item", "varchar(5)", "what")
    assert column(spark, "SHOW PARTITIONS sales") == [
        "Day=1",
        "Day=2",
        "Day=__HIVE_DEFAULT_PARTITION__",
    ]
    assert column(spark, "SELECT item FROM sales WHERE day IS NULL") == ["ham"]
    assert [(t.name, t.tableType) for t in spark.catalog.listTables()] == [
        ("later", "VIEW"),
        ("sales", "MANAGED"),
    ]
    assert not (tmp_path / "warehouse/_firesteel_catalog").exists()


def test_the_catalogs_list_is_the_table(spark, tmp_path):
    rows = spark.range(3).selectExpr("id", "int(id) AS day")
    rows.write.parquet(str(tmp_path / "p"), partitionBy="day")
    spark.sql(f"CREATE TABLE t (id LONG, day INT) PARTITIONED BY (day) LOCATION '{tmp_path}/p'")
    assert spark.table("t").count() == 0

    spark.sql("MSCK REPAIR TABLE t")
    spark.sql("ALTER TABLE t DROP PARTITION (day = 0)")
    spark.sql(f"ALTER TABLE t PARTITION (day = 2) SET LOCATION '{tmp_path}/p/day=0'")

    assert sorted(spark.table("t").collect()) == [(0, 2), (1, 1)]
    spark.sql("DROP TABLE t")
    assert spark.read.parquet(str(tmp_path / "p")).count() == 3


@pytest.mark.parametrize(
    "condition",
    [
        "n = 2 AND day > '2024-01-01'",
        "n < 2 OR s = 'B'",
        "day IN ('2024-01-02', '2024-01-03') AND s >= '0'",
        """s = 'it\\'s "x" or 1=1'""",
        "s > 'a' OR s IS NULL",
        "n != 1 AND s LIKE 'a%'",
    ],
)
def test_a_filter_finds_every_partition_that_matches(spark, condition):
    values = [
        (1, 1, "a"),
        (2, 2, "B"),
        (10, 3, 'it\'s "x" or 1=1'),
        (None, 4, None),
        (2, 1, "a/b:c"),
    ]
    rows = spark.createDataFrame(values, "n int, d int, s string")
    rows = rows.selectExpr("d", "n", "make_date(2024, 1, d) AS day", "s")
    rows.write.saveAsTable("t", partitionBy=["n", "day", "s"])

    found = spark.table("t").where(condition).collect()

    assert sorted(found, key=str) == sorted(rows.where(condition).collect(), key=str)
    assert found


def test_overwrites_keep_the_list_in_step(spark):
    spark.sql("CREATE TABLE t (n INT, day INT) PARTITIONED BY (day)")
    spark.sql("INSERT INTO t SELECT id, id FROM range(130)")
    assert len(column(spark, "SHOW PARTITIONS t")) == 130

    spark.sql("INSERT OVERWRITE t VALUES (7, 1), (8, 500)")
    spark.sql("INSERT OVERWRITE t PARTITION (day = 1) VALUES (9)")

    assert column(spark, "SHOW PARTITIONS t") == ["day=1", "day=500"]
    assert column(spark, "SELECT n FROM t") == [8, 9]


def test_a_failed_write_registers_nothing(spark):
    spark.sql("CREATE TABLE t (n DOUBLE, day INT) PARTITIONED BY (day)")

    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        spark.sql("INSERT INTO t SELECT 1 / (id - 3), id FROM range(5)")

    assert column(spark, "SHOW PARTITIONS t") == []


def test_changes_of_columns_properties_and_databases(spark):
    database = spark.catalog.currentDatabase()
    spark.sql("CREATE TABLE t (n INT, day INT) PARTITIONED BY (day) TBLPROPERTIES ('team' 'a')")
    spark.sql("INSERT INTO t VALUES (1, 1)")

    spark.sql("ALTER TABLE t ADD COLUMNS (s STRING DEFAULT 'old')")
    spark.sql("ALTER TABLE t SET TBLPROPERTIES ('team' 'b')")
    spark.sql("ANALYZE TABLE t COMPUTE STATISTICS")
    spark.sql("INSERT INTO t VALUES (2, 'new', 1)")
    spark.sql(f"ALTER DATABASE {database} SET DBPROPERTIES ('a' = 'b')")

    assert sorted(spark.table("t").collect()) == [(1, "old", 1), (2, "new", 1)]
    assert spark.sql("SHOW TBLPROPERTIES t").collect() == [("team", "b")]
    with pytest.raises(AnalysisException, match="ALREADY_EXISTS"):
        spark.sql("CREATE TABLE T (n INT)")
    folder = Path(spark.table("t").inputFiles()[0].removeprefix("file://")).parents[1]
    spark.sql(f"DROP DATABASE {database} CASCADE")
    assert not spark.catalog.databaseExists(database)
    assert not folder.exists()


def test_a_wide_schema_is_kept_whole(spark):
    wide = spark.range(1).selectExpr(*(f"id + {n} AS Column_{n}" for n in range(300)))

    wide.write.saveAsTable("t", "csv")

    assert spark.table("t").columns == wide.columns
    assert spark.table("t").collect() == wide.collect()


def test_the_default_database_takes_a_table(spark):
    spark.range(2).write.saveAsTable("default.kept")

    assert spark.table("default.kept").count() == 2
    spark.sql("DROP TABLE default.kept")


def test_a_later_session_finds_a_delta_table(connect, server, spark, tmp_path):
    spark.sql("CREATE TABLE stock USING delta PARTITIONED BY (day) AS SELECT 'tea' item, 1 day")
    spark.sql("ALTER TABLE stock ADD COLUMN amount INT")
    spark.stop()

    spark = connect(server.settings)
    spark.sql("UPDATE stock SET amount = 3")

    assert spark.table("stock").collect() == [("tea", 1, 3)]
    spark.sql("DROP TABLE stock")
    assert not (tmp_path / "db/stock").exists()
