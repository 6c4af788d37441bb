"""Variants and times of day in files. `tests/catalogs` passes them to and from real Spark."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import PySparkException
from pyspark.sql import functions as F
from pyspark.sql.types import VariantVal

from firesteel.errors import DataLossError

TEXTS = ['{"":[1,2.5,null],"b":{"c":"é"}}', "null", "7", None]


@pytest.mark.parametrize("format", ["parquet", "json"])
def test_variants_come_back_at_any_depth(spark, tmp_path, format):
    texts = spark.createDataFrame(list(enumerate(TEXTS)), "n int, text string")
    rows = texts.selectExpr("n", "parse_json(text) v", "struct(parse_json(text) v) s")
    rows.write.save(str(tmp_path / "out"), format)

    back = spark.read.load(
        str(tmp_path / "out"), format, None if format == "parquet" else rows.schema
    )

    found = back.orderBy("n").select(F.to_json("v"), F.to_json("s.v"))
    assert found.collect() == [(text, text) for text in TEXTS]


def test_a_deep_variant_is_whole(spark, tmp_path):
    text = "[" * 900 + "]" * 900
    spark.range(1).select(F.parse_json(F.lit(text)).alias("v")).write.parquet(str(tmp_path / "out"))

    assert spark.read.parquet(str(tmp_path / "out")).first().v.toJson() == text


def test_text_after_a_value_is_not_dropped(spark):
    with pytest.raises(PySparkException, match="more follows"):
        spark.sql("SELECT parse_json('{} {}')").collect()


def test_malformed_bytes_are_refused_where_they_come_in(spark, tmp_path):
    parts = {"value": b"\x02\x09", "metadata": b"\x01\x00\x00"}
    pq.write_table(pa.table({"v": [parts]}), tmp_path / "bad")

    with pytest.raises(PySparkException, match=r"bad: in `v`.*malformed"):
        spark.read.schema("v variant").parquet(str(tmp_path / "bad")).collect()
    with pytest.raises(PySparkException, match="MALFORMED_VARIANT"):
        spark.createDataFrame([(VariantVal(**parts),)], "v variant")


@pytest.mark.parametrize("format", ["avro", "orc", "redis", "mongodb", "jdbc"])
@pytest.mark.parametrize("value", ["array(parse_json('1'))", "TIME'10:00'"])
def test_other_formats_refuse_them_by_name(spark, tmp_path, format, value):
    with pytest.raises(PySparkException, match=r"cannot hold the column `c`.*(VARIANT|TIME)"):
        spark.sql(f"SELECT {value} AS c").write.save(str(tmp_path / "out"), format, "append")


@pytest.mark.parametrize("unit", [pa.time32("ms"), pa.time64("us")])
def test_times_of_another_library(spark, tmp_path, unit):
    times = [dt.time(9, 5, 7, 120_000), None]
    pq.write_table(pa.table({"t": pa.array(times, unit)}), tmp_path / "f")
    rows = spark.read.parquet(str(tmp_path / "f"))

    rows.write.parquet(str(tmp_path / "out"))

    assert rows.where("t > TIME'09:05'").collect() == [(times[0],)]
    assert pq.read_table(tmp_path / "out")["t"].to_pylist() == times


def test_digits_that_the_type_lacks_are_not_dropped(spark, file):
    with pytest.raises(DataLossError, match="more digits"):
        spark.read.csv(file("10:00:00.5\n"), "t time(0)").collect()
