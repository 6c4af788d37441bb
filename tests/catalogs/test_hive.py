"""Tables pass between firesteel and real Spark through Hive's metastore, in both directions."""

import subprocess
import sys
from pathlib import Path

import pytest
from pyspark.errors import PySparkException, PySparkNotImplementedError

from tests.support import databases

PLAIN = """SELECT * FROM VALUES
    (true, 1Y, 2, 3L, 1.5D, 'é,"x"', DATE'1500-03-01', TIMESTAMP'1969-12-31 23:59:58.5', 1, 'A b'),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, TIMESTAMP'1800-01-01 01:02:03.000004', NULL, 'x:y')
    t(Flag, tiny, n, big, d, s, born, at, Day, kind)"""
NESTED = f"""SELECT -12.345BD AS exact, X'00FF' AS bytes, array(n, 1) AS list, map('k', s) AS pairs,
    named_struct('a', n, 'b', if(n > 0, array(born), NULL)) AS inner_row,
    * FROM ({PLAIN})"""
LOCAL = (
    f"SELECT TIMESTAMP_NTZ'2024-02-29 01:02:03' AS local, INTERVAL 2 DAYS AS span, * FROM ({PLAIN})"
)
OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
ESCAPED = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\\\'"
MICROSECONDS = "timestampFormat 'yyyy-MM-dd HH:mm:ss.SSSSSS'"


def for_hive(query):
    """Through Hive's classes, Spark misreads its own old dates and null partitions."""
    return query.replace("1500-03-01", "1900-03-01").replace("NULL, 'x:y'", "2, 'x:y'")


BOTH_WAYS = [
    ("USING parquet", NESTED),
    ("USING parquet", LOCAL),
    (f"USING csv OPTIONS (header true, sep ';', {MICROSECONDS})", PLAIN.replace(',"x"', ";")),
    ("USING orc", PLAIN),
    (f"USING xml OPTIONS (rowTag 'r', {MICROSECONDS})", PLAIN),
    ("STORED AS PARQUET", for_hive(NESTED)),
    ("STORED AS ORC", PLAIN),
    ("STORED AS TEXTFILE", for_hive(NESTED)),
    (ESCAPED, for_hive(PLAIN)),
    (OPEN_CSV, f"SELECT nvl(s, '') AS s, Day, kind FROM ({for_hive(PLAIN)})"),
]


@pytest.fixture
def spark(connect, hive, real_spark):
    session = connect(hive.settings)
    real_spark(f"USE {session.catalog.currentDatabase()}")
    return session


@pytest.fixture
def ours(spark):
    """Like `real_spark`."""
    return lambda statement: sorted(map(repr, spark.sql(statement).collect()))


@pytest.mark.parametrize(("storage", "query"), BOTH_WAYS, ids=lambda text: text[:16])
def test_each_reads_and_adds_to_what_the_other_made(ours, real_spark, storage, query):
    expected = real_spark(query)
    for name, first, second in [("a", ours, real_spark), ("b", real_spark, ours)]:
        first(f"CREATE TABLE {name} {storage} PARTITIONED BY (Day, kind) AS {query}")
        assert first(f"SELECT * FROM {name}") == expected
        assert second(f"SELECT * FROM {name}") == expected

        second(f"INSERT INTO {name} {query}")

        assert first(f"SELECT * FROM {name}") == sorted(expected * 2)


@pytest.mark.parametrize("query", [NESTED, LOCAL], ids=["nested", "local"])
@pytest.mark.parametrize("codec", ["zstd", "zlib", "lzo"])
def test_orc_of_types_that_only_spark_writes(ours, real_spark, query, codec):
    real_spark(f"CREATE TABLE t USING orc OPTIONS (compression '{codec}') AS {query}")

    assert ours("SELECT * FROM t") == real_spark(query)


def test_variants_pass_both_ways(ours, real_spark):
    """Spark shreds the fields that most rows share into columns of their own."""
    query = """SELECT parse_json(format_string(
        '{"id": %d, "price": %d.50, "tags": ["a", %d], "rare%d": {"": null}}', id, id, id, id % 50
    )) AS v FROM range(100) UNION ALL SELECT NULL UNION ALL SELECT parse_json('"text"')"""
    for name, first, second in [("a", ours, real_spark), ("b", real_spark, ours)]:
        first(f"CREATE TABLE {name} USING parquet AS {query}")

        as_text = "SELECT to_json(v) AS text, try_cast(v:price AS DOUBLE) AS price FROM"
        assert second(f"{as_text} {name}") == real_spark(f"{as_text} ({query})")


def test_partitions_with_locations_of_their_own(ours, real_spark, tmp_path):
    real_spark("CREATE TABLE t (n INT) PARTITIONED BY (day INT) STORED AS PARQUET")
    real_spark(f"ALTER TABLE t ADD PARTITION (day = 1) LOCATION '{tmp_path}/one'")
    ours(f"ALTER TABLE t ADD PARTITION (day = 2) LOCATION '{tmp_path}/two'")

    ours("INSERT INTO t VALUES (1, 1), (3, 3)")
    real_spark("INSERT INTO t PARTITION (day = 2) VALUES (2)")

    assert ours("SELECT * FROM t") == real_spark("SELECT id + 1 AS n, id + 1 AS day FROM range(3)")
    assert real_spark("SELECT * FROM t") == ours("SELECT * FROM t")
    assert all(list(tmp_path.glob(f"{folder}/part-*")) for folder in ("one", "two"))


def test_views_keep_their_columns_and_their_zone(ours, real_spark):
    for name, first, second in [("a", ours, real_spark), ("b", real_spark, ours)]:
        first(f"CREATE TABLE {name}_rows AS SELECT 1 AS N, timestamp_seconds(0) AS at")
        first("SET TIME ZONE 'Asia/Tokyo'")
        first(f"CREATE VIEW {name} (Number, Hour) AS SELECT n, hour(at) h FROM {name}_rows")
        first("SET TIME ZONE 'UTC'")
        second(f"ALTER TABLE {name}_rows ADD COLUMNS (later INT)")

        assert second(f"SELECT * FROM {name}") == ["Row(Number=1, Hour=9)"]


@pytest.mark.parametrize("storage", ["USING csv", "STORED AS PARQUET"])
def test_a_renamed_table_keeps_its_rows(ours, real_spark, tmp_path, storage):
    real_spark(f"CREATE TABLE old {storage} PARTITIONED BY (day) AS SELECT 1 AS n, 2 AS day")

    ours("ALTER TABLE old RENAME TO new")
    ours("INSERT INTO new VALUES (3, 4)")

    assert real_spark("SELECT * FROM new") == ["Row(n=1, day=2)", "Row(n=3, day=4)"]
    assert [path.name for path in (tmp_path / "db").iterdir()] == ["new"]


def test_spark_prunes_our_buckets_and_keeps_our_external_files(ours, spark, real_spark, tmp_path):
    spark.range(100).write.bucketBy(4, "id").saveAsTable("t", path=str(tmp_path / "t"))

    assert real_spark("SELECT * FROM t WHERE id IN (7, 42)") == ["Row(id=42)", "Row(id=7)"]
    real_spark("DROP TABLE t")
    assert ours(f"SELECT count(*) AS n FROM parquet.`{tmp_path}/t`") == ["Row(n=100)"]


def test_lengths_of_strings_pass_both_ways(ours, real_spark):
    for name, first, second in [("a", ours, real_spark), ("b", real_spark, ours)]:
        first(f"CREATE TABLE {name} (c CHAR(3), l ARRAY<VARCHAR(2)>) USING parquet")

        assert second(f"DESCRIBE {name}") == first(f"DESCRIBE {name}")


def test_a_write_takes_away_stale_statistics(ours, real_spark):
    real_spark("CREATE TABLE t STORED AS PARQUET AS SELECT 1 AS n")
    real_spark("ANALYZE TABLE t COMPUTE STATISTICS")

    ours("INSERT INTO t VALUES (2)")

    assert not [row for row in real_spark("DESCRIBE EXTENDED t") if "1 rows" in row]


@pytest.mark.parametrize(
    ("clauses", "named"),
    [
        (
            "CLUSTERED BY (n) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('transactional' 'true')",
            "transactional",
        ),
        ("STORED AS RCFILE", "LazyBinaryColumnarSerDe"),
        ("STORED AS SEQUENCEFILE", "SequenceFileInputFormat"),
    ],
)
def test_a_table_that_would_be_misread_is_refused_and_still_listed(
    spark, real_spark, clauses, named
):
    real_spark(f"CREATE TABLE t (n INT) {clauses}")

    for statement in ("SELECT * FROM t", "INSERT OVERWRITE t VALUES (1)", "DROP TABLE t"):
        with pytest.raises(PySparkNotImplementedError, match=named):
            spark.sql(statement)

    assert [table.name for table in spark.catalog.listTables()] == ["t"]


def test_the_first_address_that_answers_is_used(spark, hive):
    key = "spark.hadoop.hive.metastore.uris"
    spark.conf.set(key, f"thrift://127.0.0.1:1,{hive.uri}")
    assert spark.catalog.databaseExists("default")

    spark.conf.set("spark.hadoop.hive.metastore.sasl.enabled", "true")
    with pytest.raises(PySparkException, match="sasl"):
        spark.catalog.listTables()


def test_the_nightly_example(hive, mongo, real_spark):
    days = ["2024-03-01", "2024-03-02"]
    visits = mongo.client.nightly.visits
    visits.insert_many([{"day": day, "item": "tea"} for day in days for _ in range(3)])
    with databases.mysql() as mysql:
        orders = (f"'tea', {amount}, '{day}'" for amount, day in enumerate(days, 1))
        mysql.create("orders", "item varchar(20), amount int, day date", *orders)

        def run(day):
            command = [Path(sys.executable).with_name("firesteel-submit")]
            command += [f"--conf={key}={value}" for key, value in hive.settings.items()]
            command += [Path(__file__).parents[2] / "examples/nightly_warehouse.py", day]
            url = mysql.url(user=mysql.options()["user"], password=mysql.options()["password"])
            subprocess.run([*command, mongo.uri("nightly.visits"), url], check=True)

        for day in days:
            run(day)
        visits.insert_one({"day": days[0], "item": "tea"})
        run(days[0])

    assert real_spark("SELECT string(day) AS day, visits, sold FROM shop.daily") == [
        "Row(day='2024-03-01', visits=4, sold=1)",
        "Row(day='2024-03-02', visits=3, sold=2)",
    ]
