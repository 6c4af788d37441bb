import dataclasses
from datetime import datetime

import pytest
from pyspark.errors import AnalysisException, IllegalArgumentException, PySparkException
from pyspark.sql import functions as F

from firesteel.errors import DataLossError
from tests.support import column_types
from tests.support.proxy import Cut, proxy

KEYED = "id BIGINT PRIMARY KEY, s VARCHAR(5)"


@pytest.fixture(autouse=True)
def leaves_no_tables(request):
    name = next(n for n in ("server", "family", "postgres", "mysql") if n in request.fixturenames)
    server = request.getfixturevalue(name)
    server.run("DROP TABLE IF EXISTS w")
    yield
    tables = server.run("SELECT table_name FROM information_schema.tables")
    assert [name for (name,) in tables if name.startswith("_firesteel")] == []


def rows(server, table="w"):
    return server.run(f"SELECT * FROM {table} ORDER BY 1")


def numbered(spark, start, end, text="'new'"):
    return spark.range(start, end, numPartitions=3).selectExpr("id", f"{text} s")


def test_every_type_comes_back(spark, server):
    types = column_types.POSTGRES if server.is_postgres else column_types.MYSQL
    frame = server.read(spark, column_types.create(server, "every_type", types))
    expected = repr(frame.orderBy("id").collect())
    for mode, options in (("error", {}), ("overwrite", {"truncate": True})):
        server.write(frame, "w", mode, **options)
        written = server.read(spark, "w")
        assert written.dtypes == frame.dtypes
        assert repr(written.orderBy("id").collect()) == expected


def test_what_spark_rounds_or_refuses_is_kept(spark, server):
    frame = spark.sql(
        "select timestamp'2040-01-01 00:00:00.000001' a, timestamp_ntz'1900-01-01 00:00:00.5' b,"
        " encode(repeat('x', 70000), 'utf-8') c, '\\\\N' d, 'a\\r\\n\\\\.\\n' `e\"``?`"
    )
    server.write(frame, "w", tableComment="it's a \\")
    assert server.read(spark, "w").collect() == frame.collect()


def test_postgres_takes_far_dates(spark, postgres):
    frame = spark.sql("select date_add(date'1970-01-01', 2000000000) d, timestamp'-0001-01-01' t")
    postgres.write(frame, "w")
    assert postgres.read(spark, "w").subtract(frame).collect() == []
    assert len(postgres.run("SELECT 1 FROM w")) == 1


def test_the_default_mode_refuses_a_table(spark, server):
    options = server.options()
    url = options.pop("url")
    spark.range(0).write.jdbc(url, "w", properties=options)
    with pytest.raises(AnalysisException, match="already exists"):
        spark.range(1).write.jdbc(url, "w", properties=options)
    assert rows(server) == []


def test_many_rows(spark, server):
    server.write(numbered(spark, 0, 20_000), "w", numPartitions=1)
    server.write(numbered(spark, 20_000, 40_000), "w", "append", batchsize=100_000)
    assert rows(server) == [(n, "new") for n in range(40_000)]


@pytest.mark.parametrize(
    ("mode", "options"),
    [("append", {}), ("overwrite", {}), ("overwrite", {"truncate": True})],
)
@pytest.mark.parametrize(
    ("text", "message"),
    [("if(id = 8, raise_error('boom'), 'x')", "boom"), ("repeat('x', int(id) - 2)", "too long")],
)
def test_a_failure_leaves_the_table_as_it_was(spark, server, mode, options, text, message):
    server.create("w", KEYED, "-1, 'old'")
    with pytest.raises(PySparkException, match=message):
        server.write(numbered(spark, 0, 9, text), "w", mode, **options)
    assert rows(server) == [(-1, "old")]


def test_a_failure_creates_and_replaces_nothing(spark, server):
    failing = numbered(spark, 0, 9, "if(id = 8, raise_error('boom'), 'x')")
    with pytest.raises(PySparkException, match="boom"):
        server.write(failing, "w")
    server.write(spark.range(1), "w")
    with pytest.raises(PySparkException, match="boom"):
        server.write(failing, "w", "overwrite")
    assert rows(server) == [(0,)]


def test_an_overwrite_keeps_keys_and_may_read_its_target(spark, server):
    server.create("w", KEYED, "1, 'a'", "2, 'b'")
    bounds = {"partitionColumn": "id", "lowerBound": 0, "upperBound": 4, "numPartitions": 2}
    frame = server.read(spark, "w", **bounds)
    server.write(frame.select(F.upper("s").alias("s"), "id"), "w", "overwrite")
    server.write(frame.withColumn("id", frame.id + 2), "w", "append")
    assert rows(server) == [(1, "A"), (2, "B"), (3, "A"), (4, "B")]
    with pytest.raises(PySparkException, match=r"[Dd]uplicate"):
        server.write(frame, "w", "append")


def test_keys_go_only_on_request(spark, server):
    server.create("w", KEYED, "1, 'a'")
    other = spark.sql("select 1.5D id, 'b' s")
    with pytest.raises(DataLossError, match="truncate=false"):
        server.write(other, "w", "overwrite")
    server.write(other, "w", "overwrite", truncate=False)
    assert rows(server) == [(1.5, "b")]


def test_an_append_needs_no_right_to_create(spark, server):
    serial = "SERIAL" if server.is_postgres else "INT AUTO_INCREMENT"
    server.create("w", f"n {serial} PRIMARY KEY, s TEXT, d INT DEFAULT 7")
    if server.is_postgres:
        server.run("CREATE USER adder PASSWORD 'p'", "GRANT USAGE ON w_n_seq TO adder")
    else:
        server.run("CREATE USER adder IDENTIFIED BY 'p'")
    server.run("GRANT SELECT, INSERT ON w TO adder")
    adder = dataclasses.replace(server, user="adder", password="p")
    adder.write(spark.sql("select 'a' S"), "w", "append")
    assert rows(server) == [(1, "a", 7)]
    server.run("DROP TABLE w", "DROP USER adder")


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_lost_connection_adds_no_row_twice(spark, server, mode):
    server.create("w", "id BIGINT, s TEXT")
    cuts = []

    def on_request(chunk):
        if b"last row" in chunk and not cuts:
            cuts.append(chunk)
            raise Cut

    frame = numbered(spark, 0, 9, "if(id = 8, 'last row', 'x')")
    with proxy(server.port, on_request) as port:
        server.write(frame, "w", mode, url=server.url(port=port, sslmode="disable"))
    assert cuts
    assert [row[0] for row in rows(server)] == list(range(9))


def test_a_table_without_transactions(spark, family):
    family.run(f"CREATE TABLE w ({KEYED}) ENGINE=MyISAM", "INSERT INTO w VALUES (-1, 'old')")
    with pytest.raises(PySparkException, match="too long"):
        family.write(numbered(spark, 0, 9, "repeat('x', int(id))"), "w", "overwrite")
    family.write(numbered(spark, 0, 1), "w", "append")
    assert rows(family) == [(-1, "old"), (0, "new")]
    family.write(numbered(spark, 5, 6), "w", "overwrite")
    assert rows(family) == [(5, "new")]


def test_quoted_names_in_ansi_mode(spark, family):
    family.create("`a``b.c`", KEYED, "-1, 'old'")
    ansi = {"sessionVariables": "sql_mode='ANSI'"}
    family.write(numbered(spark, 0, 1), 'shop."a`b.c"', "overwrite", **ansi)
    family.write(numbered(spark, 1, 2), "`shop`.`a``b.c`", "append")
    assert rows(family, "`a``b.c`") == [(0, "new"), (1, "new")]


def test_an_overwrite_deletes_nothing_through_a_foreign_key(spark, server):
    server.create("w", KEYED, "1, 'a'")
    server.create("child", "id BIGINT, FOREIGN KEY (id) REFERENCES w (id) ON DELETE CASCADE", "1")
    with pytest.raises(PySparkException, match="foreign key"):
        server.write(numbered(spark, 0, 3), "w", "overwrite", cascadeTruncate=True)
    assert rows(server, "child") == [(1,)]
    if server.is_postgres:
        server.write(numbered(spark, 0, 1), "w", "overwrite", truncate=True, cascadeTruncate=True)
        assert (rows(server), rows(server, "child")) == ([(0, "new")], [])
    server.run("DROP TABLE child")


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_mysql_timestamps_keep_their_instant(spark, family, mode):
    family.create("w", "ts TIMESTAMP(6) NULL, dt DATETIME(6)")
    zones = {"serverTimezone": "-03:00", "sessionVariables": "time_zone='+09:00'"}
    frame = spark.sql("select timestamp'2020-01-01 12:00:00.5' ts").withColumn("dt", F.col("ts"))
    family.write(frame, "w", mode, truncate=True, **zones)
    stored = family.run("SELECT UNIX_TIMESTAMP(ts), dt FROM w")
    assert stored == [(1577880000.5, datetime(2020, 1, 1, 9, 0, 0, 500_000))]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("DOUBLE", "double('nan')", "NaN"),
        ("TIMESTAMP NULL", "timestamp'1960-01-01'", "1970 to 2038"),
        ("DATETIME", "timestamp'2024-11-03 06:30:00'", "twice.*connectionTimeZone"),
    ],
)
def test_values_that_mysql_cannot_hold(spark, mysql, column, value, message):
    mysql.create("w", f"v {column}")
    with pytest.raises(DataLossError, match=f"`v`.*{message}"):
        mysql.write(
            spark.sql(f"select {value} v"), "w", "append", serverTimezone="America/New_York"
        )


def test_postgres_converts_text_to_the_columns_type(spark, postgres):
    postgres.run("CREATE SCHEMA IF NOT EXISTS other")
    table = postgres.create('other."Mixed Case"', "j jsonb, n int, d date")
    frame = spark.sql("""select '{"a":1}' j, 2D n, date'-0043-03-15' d""")
    postgres.write(frame, table, "append")
    assert postgres.run(f"SELECT j, n, d::text FROM {table}") == [({"a": 1}, 2, "0044-03-15 BC")]
    postgres.write(spark.range(1), table, "overwrite")
    assert rows(postgres, table) == [(0,)]


@pytest.mark.parametrize(
    ("columns", "options", "error", "message"),
    [
        ("struct(1) s", {}, AnalysisException, "`s`.*to_json"),
        ("1 a, 2 a", {}, AnalysisException, "two columns"),
        ("1 a", {"createTableColumnTypes": "b INT"}, AnalysisException, "`b`"),
        ("1 a", {"batchsize": 0}, IllegalArgumentException, "batchsize"),
        ("1 a", {"isolationLevel": "dirty"}, IllegalArgumentException, "isolationLevel"),
        ("1 a", {"query": "select 1"}, IllegalArgumentException, "dbtable"),
    ],
)
def test_bad_writes(spark, mysql, columns, options, error, message):
    with pytest.raises(error, match=message):
        mysql.write(spark.sql(f"select {columns}"), "w", **options)
