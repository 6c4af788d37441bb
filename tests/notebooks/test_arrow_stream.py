import datetime
import decimal

import duckdb
import pandas
import polars
import pyarrow
import pytest

from firesteel.errors import PySparkValueError
from firesteel.sql import _arrow_stream
from firesteel.sql import functions as F

SCHEMA = "n bigint, text string, price decimal(9,2), day date, at timestamp, xs array<int>"
SCHEMA += ", point struct<x:double,y:string>, raw binary"
ROWS = [
    (
        2**62 + 1,
        "한 'é'",
        decimal.Decimal("1.50"),
        datetime.date(1969, 12, 31),
        datetime.datetime(2020, 9, 19, 1, 2, 3, 456789),
        [1, None],
        (0.5, None),
        b"\0\xff",
    ),
    (None,) * 8,
]


@pytest.mark.parametrize("other", [polars.DataFrame, duckdb.from_arrow, pyarrow.table])
def test_a_round_trip_keeps_types_and_values(spark, other):
    df = spark.createDataFrame(ROWS, SCHEMA)

    for each in (df, df.limit(0)):
        back = spark.createDataFrame(other(each))

        assert (back.dtypes, back.collect()) == (each.dtypes, each.collect())


def test_pandas_reads_the_stream(spark):
    frame = pandas.DataFrame.from_arrow(spark.range(3).withColumn("text", F.lit("a")))

    assert frame.to_dict("list") == {"id": [0, 1, 2], "text": ["a"] * 3}


def test_duckdb_queries_a_dataframe_by_name_and_gives_the_result_back(spark):
    numbers = spark.range(100_000)  # noqa: F841
    query = "SELECT count(*) AS n FROM numbers a JOIN numbers b ON a.id = b.id * 2"

    assert spark.createDataFrame(duckdb.sql(query)).collect() == [(50_000,)]


def test_a_reader_takes_only_what_it_asks_for(spark):
    reader = pyarrow.RecordBatchReader.from_stream(spark.range(10**15))

    assert reader.read_next_batch()["id"][:2].to_pylist() == [0, 1]


def test_a_failure_reaches_the_reader(spark):
    failing = spark.range(100_000).selectExpr("1 / (id - 99999)")

    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        polars.DataFrame(failing)


def test_a_long_stream_goes_to_disk_and_keeps_its_order(spark, monkeypatch):
    monkeypatch.setattr(_arrow_stream, "_PIECE_BYTES", 1)
    table = spark.createDataFrame(ROWS * 3, SCHEMA).select("*", "n").toArrow()
    reader = pyarrow.RecordBatchReader.from_batches(table.schema, table.to_batches(1))

    df, expected = spark.createDataFrame(reader), spark.createDataFrame(table)

    assert len(df.inputFiles()) == 5
    assert df.dtypes == expected.dtypes
    assert df.collect() == df.collect() == expected.collect()


def test_a_type_that_parquet_lacks_stays_in_memory(spark, monkeypatch):
    monkeypatch.setattr(_arrow_stream, "_PIECE_BYTES", 1)
    table = pyarrow.table({"n": [1, 2], "nothing": [None, None]})

    assert spark.createDataFrame(table.to_reader(1)).collect() == [(1, None), (2, None)]


def test_a_schema_names_and_converts_the_columns(spark):
    frame = polars.DataFrame(
        {"a": [1, 2], "b": polars.Series(["x", "y"], dtype=polars.Categorical)}
    )

    assert spark.createDataFrame(frame, ["n"]).dtypes == [("n", "bigint"), ("b", "string")]
    assert spark.createDataFrame(frame, "n double, s string").collect() == [(1.0, "x"), (2.0, "y")]
    with pytest.raises(PySparkValueError, match="2 columns"):
        spark.createDataFrame(frame, "n double")


def test_a_series_is_still_a_sequence_of_values(spark):
    assert spark.createDataFrame(pandas.Series(["a"]), "string").collect() == [("a",)]
