"""firesteel and Delta's own Spark take turns on one table."""

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import SparkSession
from tests.support.metastore import metastore
from tests.support.spark import DELTA, spark_sql

COLUMNS = """(id BIGINT NOT NULL, v STRING, m DECIMAL(9, 2), at TIMESTAMP,
    s STRUCT<a: INT, b: ARRAY<STRING>>, tags MAP<STRING, DOUBLE>, p STRING, day DATE)"""
PROPERTIES = {
    "plain": "note = 'none'",
    "feed": "delta.enableChangeDataFeed = true",
    "vectors": "delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true",
    "names": "delta.columnMapping.mode = 'name'",
    "ids": "delta.columnMapping.mode = 'id'",
    "v2": "delta.checkpointPolicy = 'v2', delta.enableInCommitTimestamps = true",
}


def rows(start, end, value):
    return f"""SELECT id, '{value}' AS v, CAST(id / 4 AS DECIMAL(9, 2)) AS m,
        timestamp_micros(id * 1000003) AS at,
        named_struct('a', int(id), 'b', array('{value}', NULL)) AS s, map('k', id * 0.5D) AS tags,
        nullif(concat('a:b %', id % 2), 'a:b %0') AS p, DATE '2024-02-29' AS day
        FROM range({start}, {end}, 1, 1)"""


@pytest.fixture(scope="module")
def hive():
    with metastore() as server:
        yield server


@pytest.fixture(scope="module")
def theirs(hive, tmp_path_factory):
    settings = hive.settings | {"spark.sql.session.timeZone": "UTC"}
    with spark_sql("delta", settings, tmp_path_factory.mktemp("spark"), *DELTA) as run:
        yield run


@pytest.fixture
def ours(hive):
    builder = SparkSession.builder.config("spark.sql.session.timeZone", "UTC")
    with builder.config(map=hive.settings).getOrCreate() as session:
        yield lambda statement: sorted(map(repr, session.sql(statement).collect()))


def agreed(ours, theirs, query):
    found = ours(query)
    assert found == theirs(query), query
    return found


@pytest.mark.parametrize("kind", PROPERTIES)
def test_each_carries_on_where_the_other_stopped(ours, theirs, tmp_path, kind):
    table = f"delta.`{tmp_path}`"
    merge = f"""MERGE INTO {table} t USING ({{}}) n ON t.id = n.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
    statements = [
        f"""CREATE TABLE {table} {COLUMNS} USING delta PARTITIONED BY (p, day)
        TBLPROPERTIES (delta.checkpointInterval = 3, {PROPERTIES[kind]})""",
        f"INSERT INTO {table} {rows(0, 10, 'first')}",
        f"INSERT INTO {table} {rows(10, 20, 'second')}",
        f"DELETE FROM {table} WHERE id IN (3, 12)",
        f"UPDATE {table} SET s.a = -1 WHERE id IN (5, 14)",
        merge.format(rows(18, 22, "third")),
        merge.format(rows(21, 24, "fourth")),
        f"DELETE FROM {table} WHERE id = 22",
        f"OPTIMIZE {table}",
    ]
    # Whoever starts, both come to make each kind of change.
    turns = [ours, theirs] if list(PROPERTIES).index(kind) % 2 == 0 else [theirs, ours]
    for at, statement in enumerate(statements):
        turns[at % 2](statement)
        if at in (3, 4, 7):
            agreed(ours, theirs, f"SELECT * FROM {table}")

    assert len(agreed(ours, theirs, f"SELECT * FROM {table}")) == 21
    assert len(agreed(ours, theirs, f"SELECT * FROM {table} VERSION AS OF 2")) == 20
    late = "at >= timestamp_micros(23000069) AND v > 'first' AND s.a > 3 AND m >= 5.75"
    assert len(agreed(ours, theirs, f"SELECT id FROM {table} WHERE {late}")) == 1
    if "ChangeDataFeed" in PROPERTIES[kind]:
        assert len(agreed(ours, theirs, f"SELECT * FROM table_changes('{table}', 3)")) == 17


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_in_the_metastore_is_the_others_too(ours, theirs, tmp_path, order):
    first, second = [ours, theirs][::order]
    first(
        f"""CREATE TABLE t (id BIGINT, old STRING, p INT) USING delta PARTITIONED BY (p)
        LOCATION '{tmp_path}' TBLPROPERTIES (delta.columnMapping.mode = 'name')"""
    )
    second("INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 1)")
    first("ALTER TABLE t RENAME COLUMN old TO `new name`")
    second("ALTER TABLE t ADD COLUMNS (extra DOUBLE)")
    first("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 10)")
    with pytest.raises((AssertionError, PySparkException), match="small"):
        second("INSERT INTO t (id) VALUES (10)")
    second("INSERT INTO t (id, extra) VALUES (3, 0.5)")

    assert len(agreed(ours, theirs, "SELECT * FROM t")) == 3
    second("RESTORE t TO VERSION AS OF 1")
    assert len(agreed(ours, theirs, "SELECT id, old FROM t")) == 2
    second("DROP TABLE t")


def test_columns_that_spark_has_widened(ours, theirs, tmp_path):
    table = f"delta.`{tmp_path}`"
    theirs(
        f"""CREATE TABLE {table} (n INT, f FLOAT, m DECIMAL(5, 1), v VARIANT) USING delta
        TBLPROPERTIES (delta.enableTypeWidening = true)"""
    )
    theirs(f"INSERT INTO {table} SELECT 1, 0.5, 1.5, parse_json('[1]')")
    for change in "n TYPE BIGINT", "f TYPE DOUBLE", "m TYPE DECIMAL(20, 3)":
        theirs(f"ALTER TABLE {table} ALTER COLUMN {change}")

    ours(f"INSERT INTO {table} SELECT 5000000000, 0.1, 0.125, parse_json('2')")
    query = f"SELECT n, f, m, to_json(v) AS v FROM {table} WHERE n > 0"
    assert len(agreed(ours, theirs, query)) == 2
    ours(f"UPDATE {table} SET n = n + 1")
    assert len(agreed(ours, theirs, query)) == 2
