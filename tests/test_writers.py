"""Where the CSV and Parquet writers differ from Spark on purpose, and what other readers see."""

from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from firesteel.errors import DataLossError
from tests.support.stores import LocalStore


@pytest.fixture
def written(spark, tmp_path):
    def write(rows, schema, **options):
        spark.createDataFrame(rows, schema).coalesce(1).write.options(**options).csv(
            tmp_path / "out", "overwrite"
        )
        store = LocalStore(tmp_path / "out")
        return store.read(*store.data_files())

    return write


def test_spaces_are_kept_unless_trimming_is_asked_for(written):
    rows = [(" a ", "  ")]

    assert written(rows, "a string, b string") == b" a ,  \n"
    assert written(rows, "a string, b string", ignoreTrailingWhiteSpace=True) == b' a,""\n'


def test_microseconds_are_kept(written):
    rows = [(datetime(2020, 1, 2, 3, 4, 5, micro),) * 2 for micro in (123_456, 120_000)]

    assert written(rows, "a timestamp, b timestamp_ntz").splitlines() == [
        b"2020-01-02T03:04:05.123456Z,2020-01-02T03:04:05.123456",
        b"2020-01-02T03:04:05.120Z,2020-01-02T03:04:05.120",
    ]


def test_a_row_of_one_null_is_kept(written):
    assert written([("a",), (None,)], "s string") == b'a\n""\n'


def test_nested_values_are_json(written):
    row = ([1.5, float("nan"), None], {1: "é\n"}, (b"\x01", date(2020, 1, 2)))

    text = written(
        [row],
        "a array<double>, m map<int,string>, s struct<b:binary,d:date>",
        sep="|",
        quote="'",
        escape="'",
    )

    assert text.decode() == '[1.5,"NaN",null]|{"1":"é\\n"}|{"b":"AQ==","d":"2020-01-02"}\n'


def test_a_value_neither_changes_nor_merges_with_a_long_separator(written):
    assert (
        written([("a|", "x\ny")], "a string, b string", sep="||", lineSep="\r\n")
        == b'"a|"||"x\ny"\r\n'
    )


def test_a_character_that_the_charset_lacks_is_an_error(written):
    assert written([("서울",)], "city string", encoding="EUC-KR") == "서울\n".encode("euc-kr")

    with pytest.raises(DataLossError, match=r"'서'.*`city`.*encoding"):
        written([("서울",)], "city string", encoding="ISO-8859-1")


@pytest.mark.parametrize("codec", ["gzip", "bzip2", "zstd"])
def test_large_compressed_csv_reads_back(spark, tmp_path, codec):
    spark.range(0, 200_000, 1, 1).write.csv(tmp_path / "out", compression=codec)

    [file] = (tmp_path / "out").glob("part-*")
    assert pyarrow.input_stream(file).read().split() == [b"%d" % n for n in range(200_000)]


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4", "lz4_raw", "brotli"])
def test_parquet_reads_back_in_pyarrow(spark, tmp_path, codec):
    row = {
        "y": 1,
        "d": Decimal("1.50"),
        "t": datetime(1500, 1, 2, 3, 4, 5, 6, timezone.utc),
        "a": [1, None],
        "s": {"x": b"\xff"},
        "m": [("k", 1)],
    }
    schema = (
        "y byte, d decimal(30,2), t timestamp, a array<int>, s struct<x:binary>, m map<string,int>"
    )

    spark.createDataFrame([row | {"m": {"k": 1}}, {}], schema).write.parquet(
        tmp_path / "out", compression=codec
    )

    assert pyarrow.parquet.read_table(tmp_path / "out").to_pylist() == [row, dict.fromkeys(row)]


def test_parquet_of_many_row_groups_reads_back_from_s3(spark, s3):
    spark.range(0, 300_000, 1, 1).write.option("parquet.block.size", "256k").parquet(s3.path)

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(s3.read(*s3.data_files())))
    assert file.num_row_groups > 3
    assert file.read()["id"].to_pylist() == list(range(300_000))
