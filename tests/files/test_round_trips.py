"""What firesteel writes comes back unchanged, and is exchanged with pyarrow and DuckDB."""

import csv
import io
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow
import pyarrow.dataset
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from firesteel.errors import DataLossError, SparkRuntimeException
from tests.support.frames import cut_files_into, rows

seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
# An empty string reads back as null.
TEXT = st.none() | st.text(",;|\t\"'\\#\n\r aé😀", min_size=1, max_size=8)
SCHEMA = "s string, t string, n long, x double, m decimal(20,10), b boolean, d date, ts timestamp"
ROW = st.tuples(
    TEXT,
    TEXT,
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.none() | st.floats(allow_nan=False),
    st.none() | st.decimals(-(10**9), 10**9, places=10),
    st.none() | st.booleans(),
    st.none() | st.dates(),
    st.none() | st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)),
)
CSV_OPTIONS = st.fixed_dictionaries(
    {"sep": st.sampled_from([",", ";", "\t", "||"]), "header": st.booleans()},
    optional={"escape": st.sampled_from('"\\'), "quote": st.just("'"), "nullValue": st.just("NA")},
)


@seeded
@given(st.lists(ROW, max_size=8), CSV_OPTIONS, st.integers(20, 400))
def test_csv(spark, tmp_path, data, options, piece_size):
    cut_files_into(spark, piece_size)
    spark.createDataFrame(data, SCHEMA).coalesce(1).write.csv(tmp_path, "overwrite", **options)

    assert rows(spark.read.csv(tmp_path, SCHEMA, **options)) == data


@seeded
@given(st.lists(st.tuples(TEXT), max_size=8))
def test_csv_of_one_column(spark, tmp_path, data):
    spark.createDataFrame(data, "s string").write.csv(tmp_path, "overwrite")

    assert rows(spark.read.csv(tmp_path, "s string")) == data


@seeded
@given(st.lists(st.tuples(TEXT, TEXT), min_size=1), st.integers(5, 100))
def test_csv_from_pythons_writer(spark, file, data, piece_size):
    cut_files_into(spark, piece_size)
    csv.writer(text := io.StringIO()).writerows(data)

    assert rows(spark.read.csv(file(text.getvalue()), sep=",", escape='"')) == data


@seeded
@given(st.lists(st.tuples(ROW, st.lists(st.dictionaries(st.text(), st.binary()))), max_size=4))
def test_json(spark, tmp_path, data):
    schema = f"r struct<{SCHEMA}>, l array<map<string,binary>>"
    spark.createDataFrame(data, schema).write.json(tmp_path, "overwrite")

    assert rows(spark.read.json(tmp_path, schema)) == data


@pytest.mark.parametrize("codec", ["gzip", "deflate", "bzip2", "zstd", "snappy", "lz4"])
def test_compression(spark, tmp_path, codec):
    df = spark.range(30_000).selectExpr("concat('line ', id) value")
    df.write.mode("overwrite").text(tmp_path, compression=codec)

    assert rows(spark.read.text(tmp_path)) == rows(df)


def test_rows_keep_their_order_in_partitions_that_spill(spark, tmp_path):
    df = spark.range(0, 9000, 1, 9).selectExpr("id", f"concat('{'x' * 9000}', id) s", "id % 7 k")
    df.coalesce(1).write.partitionBy("k").parquet(tmp_path, "overwrite")

    files = sorted(tmp_path.glob("*/*"))
    assert [pyarrow.parquet.read_table(each)["id"].to_pylist() for each in files] == [
        list(range(k, 9000, 7)) for k in range(7)
    ]


DATA = [
    (
        1,
        'a,"b"\nc',
        1.5,
        Decimal("1.50"),
        date(2024, 3, 9),
        datetime(2024, 3, 9, 1, 2, 3, 4),
        "x/y",
    ),
    (2, None, None, None, None, None, "서울"),
]
COLUMNS = "n long, s string, x double, m decimal(9,2), d date, t timestamp_ntz, k string"
DUCKDB_COLUMNS = "n bigint, s text, x double, m decimal(9,2), d date, t timestamp, k text"


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_duckdb_reads_our_files(spark, tmp_path, kind):
    writer = spark.createDataFrame(DATA, COLUMNS).write.options(header=True, escape='"')
    writer.save(tmp_path, kind, "overwrite", "k")

    columns = "n, s, x::double, m::decimal(9,2), d::date, t::timestamp, k"
    source = f"read_{kind}('{tmp_path}/*/*', hive_partitioning = true, union_by_name = true)"
    assert duckdb.sql(f"SELECT {columns} FROM {source} ORDER BY n").fetchall() == DATA


@pytest.mark.parametrize(
    ("kind", "options"),
    [("parquet", ", PARTITION_BY k"), ("csv", ", PARTITION_BY k"), ("json", "")],
)
def test_we_read_duckdbs_files(spark, tmp_path, kind, options):
    with duckdb.connect() as database:
        database.sql(f"CREATE TABLE t ({DUCKDB_COLUMNS})")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", DATA)
        database.sql(f"COPY t TO '{tmp_path}/out' (FORMAT {kind}{options})")

    schema = None if kind == "parquet" else COLUMNS
    assert sorted(rows(spark.read.load(tmp_path / "out", kind, schema, header=True))) == DATA


def test_partitioned_parquet_goes_to_pyarrow_and_back(spark, tmp_path):
    spark.createDataFrame(DATA, COLUMNS).write.parquet(tmp_path / "ours", partitionBy="k")

    table = pyarrow.dataset.dataset(tmp_path / "ours", partitioning="hive").to_table()
    pyarrow.parquet.write_to_dataset(table, tmp_path / "theirs", partition_cols=["k"])

    assert sorted(rows(spark.read.parquet(tmp_path / "theirs"))) == DATA


def test_every_row_group_is_read_once(spark, tmp_path):
    cut_files_into(spark, 3000)
    pyarrow.parquet.write_table(pyarrow.table({"n": range(5000)}), tmp_path / "a", row_group_size=9)

    df = spark.read.parquet(tmp_path)

    assert (df.count(), rows(df)) == (5000, [(n,) for n in range(5000)])


def test_nanoseconds_are_read_unless_they_would_be_lost(spark, tmp_path):
    for name, nanos in [("whole", 5000), ("fine", 5001)]:
        column = pyarrow.array([nanos], pyarrow.timestamp("ns"))
        pyarrow.parquet.write_table(pyarrow.table({"t": column}), tmp_path / name)

    assert rows(spark.read.parquet(tmp_path / "whole")) == [(datetime(1970, 1, 1, microsecond=5),)]
    with pytest.raises(DataLossError, match=r"`t` .* nanoseconds"):
        spark.read.parquet(tmp_path / "fine").collect()
    assert rows(spark.read.schema("t long").parquet(tmp_path / "fine")) == [(5001,)]


@pytest.mark.parametrize("schema", ["n int", "n string", "n double"])
def test_a_type_that_cannot_hold_a_files_values_is_an_error(spark, tmp_path, schema):
    pyarrow.parquet.write_table(pyarrow.table({"n": [2**60]}), tmp_path / "a")

    with pytest.raises(SparkRuntimeException, match=r"`n` of .* holds BIGINT"):
        spark.read.schema(schema).parquet(tmp_path).collect()


def test_parquet_keeps_dictionaries_for_the_columns_that_repeat(spark, tmp_path):
    rows = spark.range(0, 20_000, 1, 1).selectExpr("id", "id % 50 AS `a.b`", "string(id) AS text")
    rows.write.parquet(str(tmp_path / "out"))
    [file] = (tmp_path / "out").glob("*.parquet")
    group = pyarrow.parquet.read_metadata(file).row_group(0)
    assert [group.column(at).has_dictionary_page for at in range(3)] == [False, True, False]
    assert spark.read.parquet(str(file)).collect() == rows.collect()
