"""Footers that mislead: those of other writers as we read them, and ours as others do."""

import json
import math
from datetime import UTC, datetime, time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import (
    DataLossError,
    PySparkException,
    PySparkNotImplementedError,
    SparkRuntimeException,
)
from tests.support.frames import rows

TIMESTAMP_TYPE = "spark.sql.parquet.outputTimestampType"


@pytest.fixture
def patched(tmp_path):
    """Writes a file with pyarrow, and replaces bytes in its footer."""

    def make(columns, old=b"", new=b"", **options):
        path = tmp_path / "a.parquet"
        pq.write_table(pa.table(columns), path, store_schema=False, **options)
        content = path.read_bytes()
        start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        assert old in content[start:-8]
        footer = content[start:-8].replace(old, new)
        path.write_bytes(content[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
        return path

    return make


def written(df, folder, **options):
    df.coalesce(1).write.options(**options).parquet(folder / "out")
    [file] = (folder / "out").glob("*.parquet")
    return file


@pytest.mark.parametrize("count", [0, 1, 50])
def test_the_files_own_count_of_rows_is_not_believed(spark, patched, count):
    # The count, doubled as Thrift has it, stands before the list of two row groups.
    before, after = (b"\x16" + bytes([2 * rows]) + b"\x19\x2c" for rows in (7, count))
    path = patched({"n": range(7)}, before, after, row_group_size=4)
    assert pq.read_metadata(path).num_rows == count

    df = spark.read.parquet(path)

    assert (df.count(), rows(df)) == (7, [(n,) for n in range(7)])


def test_a_row_group_that_miscounts_its_rows_is_an_error(spark, patched):
    # The row group's count stands before its position in the file, which is 4.
    path = patched({"n": range(7)}, b"\x16\x0e\x26\x08", b"\x16\x00\x26\x08", use_dictionary=False)
    assert pq.read_metadata(path).row_group(0).num_rows == 0

    with pytest.raises(SparkRuntimeException, match="disagree about the number of rows"):
        spark.read.parquet(path).count()


def test_a_dictionary_at_position_zero_is_none(spark, patched):
    # The dictionary's position goes after that of the first page, which is 4.
    options = {"use_dictionary": False, "write_statistics": False}
    path = patched({"n": range(7)}, b"\x26\x08\x49", b"\x26\x08\x26\x00\x29", **options)
    assert pq.read_metadata(path).row_group(0).column(0).dictionary_page_offset == 0

    assert rows(spark.read.parquet(path)) == [(n,) for n in range(7)]


def test_bounds_in_the_wrong_order_skip_nothing(spark, patched):
    least, too_great = (n.to_bytes(8, "little") for n in (1234, 9999))
    path = patched({"n": [1234, 2000]}, least, too_great)

    assert rows(spark.read.parquet(path).where("n = 2000")) == [(2000,)]


def test_bounds_that_leave_out_nan_or_a_sign_skip_nothing(spark, patched):
    columns = {"x": [1.0, math.nan], "zero": [-0.0, -0.0], "u": pa.array([1, 2**31], pa.uint32())}
    df = spark.read.parquet(patched(columns))

    tests = ["x > 5", "x != 1", "zero >= 0", "u > 5", "u < 5"]
    assert [df.where(test).count() for test in tests] == [1, 1, 2, 1, 1]


def test_statistics_can_be_turned_off(spark, patched):
    greatest, too_small = (n.to_bytes(8, "little") for n in (2000, 1500))
    path = patched({"n": [1234, 2000]}, greatest, too_small)
    assert rows(spark.read.parquet(path).where("n = 2000")) == []

    spark.conf.set("spark.sql.parquet.filterPushdown", "false")

    assert rows(spark.read.parquet(path).where("n = 2000")) == [(2000,)]


def test_enums_are_strings_at_any_depth(spark, patched):
    string, enum = b"\x25\x00\x4c\x1c\x00\x00", b"\x25\x08\x4c\x4c\x00\x00"
    df = spark.read.parquet(patched({"e": ["A", "B"], "l": [["C"], []]}, string, enum))

    assert rows(df.where("e = 'A'")) == [("A", ["C"])]


def test_types_that_spark_lacks(spark, patched):
    columns = {"id": pa.array([b"\xff" * 16], pa.uuid()), "doc": pa.array(["{}"], pa.json_())}
    assert rows(spark.read.parquet(patched(columns))) == [(b"\xff" * 16, "{}")]

    path = patched({"n": [1], "at": pa.array([time(1, 2)], pa.time64("ns"))})
    with pytest.raises(
        PySparkNotImplementedError, match="TIME in nanoseconds, which the column `at`"
    ):
        spark.read.parquet(path)
    assert rows(spark.read.schema("n long").parquet(path)) == [(1,)]


def test_void_that_spark_stored_as_booleans_takes_other_files_type(spark, patched, tmp_path):
    # The annotation UNKNOWN goes after the column's name.
    named, annotated = b"\x25\x02\x18\x01v\x00", b"\x25\x02\x18\x01v\x6c\xbc\x00\x00\x00"
    path = patched({"v": pa.array([None], pa.bool_())}, named, annotated, data_page_version="2.0")
    assert pq.read_metadata(path).schema.column(0).logical_type.type == "UNKNOWN"
    pq.write_table(pa.table({"v": ["a"]}), tmp_path / "b.parquet")

    assert {row.v for row in spark.read.parquet(tmp_path).collect()} == {None, "a"}


def test_a_collation_is_not_ignored(spark, tmp_path):
    metadata = {"__COLLATIONS": {"v": "spark.UTF8_LCASE"}}
    field = {"name": "v", "type": "string", "nullable": True, "metadata": metadata}
    note = json.dumps({"type": "struct", "fields": [field]})
    table = pa.table({"v": ["a"]}, metadata={"org.apache.spark.sql.parquet.row.metadata": note})
    pq.write_table(table, tmp_path / "a")

    with pytest.raises(PySparkNotImplementedError, match="collations, and `v`"):
        spark.read.parquet(tmp_path)
    assert rows(spark.read.schema("v string").parquet(tmp_path)) == [("a",)]


@pytest.mark.parametrize("as_int96", [False, True])
def test_nanoseconds_are_dropped_only_on_request(spark, patched, as_int96):
    nanos = pa.array([[None, 5001, -1]], pa.list_(pa.timestamp("ns", "UTC")))
    path = patched({"l": nanos}, use_deprecated_int96_timestamps=as_int96)

    with pytest.raises(DataLossError, match=r"`l` .* truncateNanoseconds"):
        spark.read.parquet(path).collect()
    df = spark.read.option("truncateNanoseconds", True).parquet(path)
    assert rows(df.selectExpr("transform(l, t -> unix_micros(t))")) == [([None, 5, -1],)]


@pytest.mark.parametrize(
    ("column", "schema"),
    [
        (pa.array([2**40]), "interval year"),
        (pa.array([2**31 - 1], pa.date32()), "timestamp_ntz"),
        (pa.array([2**62], pa.timestamp("ms")), "timestamp_ntz"),
        (pa.array([1]), "void"),
    ],
)
def test_no_value_wraps_or_vanishes_to_fit_a_schema(spark, patched, column, schema):
    with pytest.raises(SparkRuntimeException, match="cannot be read as"):
        spark.read.schema(f"v {schema}").parquet(patched({"v": column})).collect()


@pytest.mark.parametrize("padding", [0, 300], ids=["narrow", "wide"])
def test_only_the_chunks_with_a_nan_lose_their_bounds(spark, tmp_path, padding):
    x = "double(if(id = 1, 'NaN', string(id)))"
    columns = [f"{x} x", f"array(struct(id, float({x}))) l", f"map(id, {x}) m", "double(id) y"]
    df = spark.range(3).selectExpr(*columns, *[f"id c{n}" for n in range(padding)])

    file = written(df, tmp_path)

    chunks = [pq.read_metadata(file).row_group(0).column(at) for at in range(6)]
    has_bounds = [False, True, False, True, False, True]
    assert [chunk.statistics.has_min_max for chunk in chunks] == has_bounds
    assert [chunk.has_column_index for chunk in chunks] == [on and not padding for on in has_bounds]
    assert duckdb.sql(f"SELECT y FROM '{file}' WHERE x > 100").fetchall() == [(1.0,)]


@pytest.mark.parametrize("padding", [0, 300], ids=["narrow", "wide"])
@pytest.mark.parametrize("stored", ["INT96", "TIMESTAMP_MILLIS"])
def test_others_read_our_timestamps(spark, tmp_path, stored, padding):
    spark.conf.set(TIMESTAMP_TYPE, stored)
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    millis = [None if n % 7 == 0 else (n - 150) * 10_000_000_007 for n in range(300)]
    t = "timestamp_millis(if(id % 7 = 0, NULL, (id - 150) * 10000000007))"
    df = spark.range(0, 300, 1, 3).selectExpr(
        f"{t} t", f"array({t}) l", *[f"1 c{n}" for n in range(padding)]
    )

    file = written(df, tmp_path, **{"parquet.block.size": "1k"})

    table = pq.read_table(file, columns=["t", "l"], coerce_int96_timestamp_unit="ms")
    assert table["t"].cast(pa.int64()).to_pylist() == millis
    query = f"SELECT epoch_ms(l[1]) FROM '{file}'"
    assert [value for (value,) in duckdb.sql(query).fetchall()] == millis
    assert rows(spark.read.parquet(file).select("t", "l")) == rows(df.select("t", "l"))


def test_the_write_mode_exception_stops_at_an_old_value(spark, tmp_path):
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "EXCEPTION")
    df = spark.createDataFrame([([datetime(1899, 1, 1, tzinfo=UTC)],)], "l array<timestamp>")

    with pytest.raises(PySparkException, match=r"`l` has .*datetimeRebaseModeInWrite"):
        written(df, tmp_path)


def test_statistics_are_left_out_on_request(spark, tmp_path):
    df = spark.range(2).selectExpr("id", "id AS Salary")

    file = written(df, tmp_path, **{"parquet.column.statistics.enabled#Salary": "false"})

    group = pq.read_metadata(file).row_group(0)
    assert [group.column(at).is_stats_set for at in range(2)] == [True, False]


@pytest.mark.parametrize(
    "key",
    ["parquet.encryption.footer.key", "parquet.page.verify-checksum.enabled", "archivePathFilter"],
)
def test_options_that_are_not_implemented_are_refused(spark, patched, key):
    with pytest.raises(PySparkNotImplementedError, match=key):
        spark.read.option(key, "true").parquet(patched({"n": [1]}))
