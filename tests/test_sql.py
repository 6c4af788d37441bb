"""What the recorded cases cannot show of SQL and tables: later sessions, S3, and refusals."""

import pytest
from pyspark.errors import AnalysisException, PySparkException, PySparkNotImplementedError
from pyspark.sql import SparkSession

VERSION_1 = (
    '{"version": 1, "entry": {"format": "csv", "location": "%s", "is_managed": false,'
    ' "options": [["sep", ";"]], "partition_by": [], "schema": {"type": "struct", "fields": ['
    '{"name": "n", "type": "long", "nullable": true, "metadata": {}},'
    '{"name": "s", "type": "string", "nullable": true, "metadata": {}}]}}}'
)


def session(warehouse, hive=True):
    builder = SparkSession.builder.config("spark.sql.warehouse.dir", str(warehouse))
    return (builder.enableHiveSupport() if hive else builder).getOrCreate()


def test_with_hive_support_later_sessions_find_tables(tmp_path):
    with session(tmp_path) as spark:
        spark.sql("CREATE DATABASE shop")
        spark.range(3).write.saveAsTable("shop.t")
    with session(tmp_path) as spark:
        spark.sql("USE shop")
        assert spark.sql("SELECT sum(id) FROM t").first()[0] == 3


def test_a_forgotten_tables_files_are_not_taken_over(tmp_path):
    with session(tmp_path, hive=False) as spark:
        spark.range(3).write.saveAsTable("t")
    with session(tmp_path, hive=False) as spark:
        with pytest.raises(PySparkException, match="LOCATION_ALREADY_EXISTS"):
            spark.range(1).write.saveAsTable("t")
        assert spark.read.parquet(str(tmp_path / "t")).count() == 3


def test_version_1_entries_open_and_later_ones_are_refused(tmp_path):
    for folder in ("_firesteel_catalog", "rows"):
        (tmp_path / folder).mkdir()
    (tmp_path / "rows/a.csv").write_text("1;x\n")
    entry = VERSION_1 % (tmp_path / "rows")
    (tmp_path / "_firesteel_catalog/default.old.json").write_text(entry)
    (tmp_path / "_firesteel_catalog/default.new.json").write_text(entry.replace(": 1,", ": 99,"))
    with session(tmp_path) as spark:
        assert spark.table("old").collect() == [(1, "x")]
        with pytest.raises(PySparkException, match="needs a newer firesteel"):
            spark.table("new")


def test_a_table_can_be_overwritten_from_itself(spark):
    spark.range(4).write.saveAsTable("t")
    spark.sql("INSERT OVERWRITE t SELECT id * 2 FROM t WHERE id > 1")
    assert sorted(spark.table("t").collect()) == [(4,), (6,)]


def test_a_value_that_does_not_fit_leaves_the_table_as_it_was(spark):
    spark.conf.set("spark.sql.ansi.enabled", False)
    spark.sql("CREATE TABLE t (n TINYINT) USING parquet")
    spark.sql("INSERT INTO t VALUES (1)")
    with pytest.raises(PySparkException, match="OVERFLOW"):
        spark.sql("INSERT OVERWRITE t VALUES (300)")
    assert spark.table("t").collect() == [(1,)]


def test_a_name_cannot_leave_the_warehouse(spark):
    with pytest.raises(AnalysisException, match="INVALID_SCHEMA_OR_RELATION_NAME"):
        spark.range(1).write.saveAsTable("`../t`")


def test_a_scalar_subquery_has_at_most_one_row(spark):
    with pytest.raises(PySparkException, match="SCALAR_SUBQUERY_TOO_MANY_ROWS"):
        spark.sql("SELECT (SELECT id FROM range(2))").collect()


def test_a_syntax_error_shows_its_text_unless_that_has_options(spark):
    with pytest.raises(PySparkException, match="product_options"):
        spark.sql("SELECT * FROM t JOIN product_options USING (id) WHERE )")
    with pytest.raises(PySparkException, match="Syntax error") as raised:
        spark.sql("CREATE TEMPORARY VIEW v USING jdbc OPTIONS (password 'hunter2' user 'me')")
    assert "hunter2" not in str(raised.value)


def test_a_missing_statement_is_named_without_its_text(spark):
    with pytest.raises(PySparkNotImplementedError, match="LOAD") as raised:
        spark.sql("LOAD DATA INPATH 's3a://key:hunter2@bucket/a' INTO TABLE t")
    assert "hunter2" not in str(raised.value)


def test_set_changes_a_setting_and_hides_secrets(spark):
    spark.sql("SET spark.sql.session.timeZone = Asia/Seoul")
    assert spark.conf.get("spark.sql.session.timeZone") == "Asia/Seoul"
    for key in ("fs.s3a.secret.key", "spark.redis.auth"):
        assert "hunter2" not in str(spark.sql(f"SET {key} = hunter2-{len(key)}").first())


def test_a_database_on_s3(spark, s3):
    spark.sql(f"CREATE DATABASE lake LOCATION '{s3.path}'")
    spark.range(4).selectExpr("id", "id % 2 AS odd").write.saveAsTable("lake.t", partitionBy="odd")
    spark.sql("INSERT INTO lake.t VALUES (9, 1)")
    assert spark.sql("SELECT sum(id) FROM lake.t WHERE odd = 1").first()[0] == 13
    spark.sql("DROP DATABASE lake CASCADE")
    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        spark.read.parquet(f"{s3.path}/t")


def test_a_correlated_subquery_sees_the_same_outer_rows_as_the_result(spark):
    found = spark.sql(
        "SELECT count(*) FROM (SELECT rand() AS r, uuid() AS u FROM range(50)) t"
        " WHERE EXISTS (SELECT 1 FROM range(1) WHERE id <= t.r AND t.u IS NOT NULL)"
    )
    assert found.first()[0] == 50


def test_long_generated_queries(spark):
    numbers = range(2000)
    rows = ", ".join(f"({n}, 'v{n}')" for n in numbers)
    assert spark.sql(f"SELECT count(*) FROM VALUES {rows}").first()[0] == 2000
    assert spark.range(9000).where(" OR ".join(f"id = {n}" for n in numbers)).count() == 2000
    assert spark.sql(" UNION ALL ".join(f"SELECT {n}" for n in numbers[:300])).count() == 300


def test_a_partition_column_may_start_with_an_underscore(spark, tmp_path):
    rows = spark.createDataFrame([("x", 1)], "s string, _day int")
    rows.write.saveAsTable("t", partitionBy="_day")
    assert spark.table("t").collect() == [("x", 1)]

    rows.write.parquet(str(tmp_path / "p"), partitionBy="_day")
    spark.catalog.createTable("found", tmp_path / "p")
    spark.sql("INSERT INTO found VALUES ('y', 2)")
    assert sorted(spark.table("found").collect()) == [("x", 1), ("y", 2)]
    with pytest.raises(PySparkException, match="LOCATION_ALREADY_EXISTS"):
        rows.write.saveAsTable("again", path=str(tmp_path / "p"))


def test_a_relative_location_stays_where_it_was_given(spark, tmp_path, monkeypatch):
    (bystander := tmp_path / "later/shop/t/notes.txt").parent.mkdir(parents=True)
    bystander.touch()
    monkeypatch.chdir(tmp_path)
    spark.sql("CREATE DATABASE shop LOCATION 'shop'")
    spark.range(2).write.saveAsTable("shop.t")
    spark.range(3).write.saveAsTable("outside", path="rows")

    monkeypatch.chdir(tmp_path / "later")

    assert [spark.table(name).count() for name in ("shop.t", "outside")] == [2, 3]
    spark.sql("DROP TABLE shop.t")
    assert (bystander.exists(), (tmp_path / "shop/t").exists()) == (True, False)


@pytest.mark.parametrize("what", ["DATABASE lake", "TABLE t (n INT) USING csv"])
def test_a_location_cannot_hold_keys(spark, what):
    with pytest.raises(PySparkException, match="cannot hold keys") as raised:
        spark.sql(f"CREATE {what} LOCATION 's3a://key:hunter2@bucket/lake'")

    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("columns", ["", "(n INT)"])
def test_a_table_on_a_server_is_refused(spark, columns):
    with pytest.raises(PySparkNotImplementedError, match="a table in the format jdbc"):
        spark.sql(f"CREATE TABLE t {columns} USING jdbc OPTIONS (password 'hunter2')")


@pytest.mark.parametrize("statement", ["DROP VIEW t", "DROP VIEW IF EXISTS t"])
def test_dropping_a_view_never_drops_a_table(spark, statement):
    spark.range(2).write.saveAsTable("t")

    with pytest.raises(AnalysisException, match="WRONG_COMMAND_FOR_OBJECT_TYPE"):
        spark.sql(statement)

    assert spark.table("t").count() == 2


@pytest.mark.parametrize(
    ("query", "clause"),
    [
        ("SELECT * FROM range(1) WITH (NOLOCK)", "WITH after a table's name"),
        ("SELECT * FROM range(1) t (n INT)", "a type in a table's alias"),
        ("SELECT * FROM range(1) a JOIN range(1) b USING (a.id)", "a qualified name in USING"),
        ("SELECT DISTINCT ON (id) id FROM range(1)", "DISTINCT ON"),
        ("SELECT collect_list(id ORDER BY id) FROM range(1)", "ORDER BY id among"),
        ("SELECT id FROM range(1) GROUP BY ALL WITH ROLLUP", "GROUP BY ALL with a rollup"),
        ("SELECT id FROM range(1) CLUSTER BY id DESC", "a direction in"),
        ("SELECT substring('abc' FOR 2)", "FOR without FROM"),
    ],
)
def test_a_clause_that_nothing_handles_is_refused_by_name(spark, query, clause):
    with pytest.raises(NotImplementedError, match=clause):
        spark.sql(query)


@pytest.mark.parametrize(
    ("setting", "condition"),
    [("Level", "RECURSION_LEVEL_LIMIT_EXCEEDED"), ("Row", "RECURSION_ROW_LIMIT_EXCEEDED")],
)
def test_a_setting_limits_a_recursive_query(spark, setting, condition):
    query = "WITH RECURSIVE r(n) AS (VALUES 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4) FROM r"
    spark.conf.set(f"spark.sql.cteRecursion{setting}Limit", 3)
    with pytest.raises(Exception, match=condition):
        spark.sql(query)

    spark.conf.set(f"spark.sql.cteRecursion{setting}Limit", -1)
    assert spark.sql(query).count() == 4
