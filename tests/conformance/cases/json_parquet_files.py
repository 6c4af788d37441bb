"""Reading and writing JSON, Parquet and text files."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from run import parts, put, timezone, written


def case_json_inference_sorts_and_widens(spark, tmp):
    return spark.read.json(
        put(
            tmp / "a.json",
            '{"z":1,"a":1,"m":1,"n":null,"e":[]}\n\n{"z":2,"a":2.5,"m":"x","t":"2024-03-09T10:00:00Z"}\n',
        )
    )


def case_json_inference_merges_nested(spark, tmp):
    return spark.read.json(
        put(
            tmp / "a.json",
            '{"u":{"b":1},"l":[{"x":1}],"c":{"k":1}}\n{"u":{"a":"s"},"l":[{"y":true},null],"c":"text"}\n',
        )
    )


def case_json_multi_line_array(spark, tmp):
    return spark.read.option("multiline", True).json(
        put(tmp / "a.json", '[\n {"id": 1,\n  "s": "a"},\n {"id": 2}\n]\n')
    )


def case_json_with_schema(spark, tmp):
    text = '{"id":1,"m":{"a":1},"d":"2024-03-09","t":"2024-03-09T10:00:00+09:00","p":1.005,"raw":7,"skip":0}\n{"t":1700000000}\n'
    return spark.read.schema(
        "id int, m map<string,long>, d date, t timestamp, p decimal(5,2), raw string"
    ).json(put(tmp / "a.json", text))


def case_json_modes(spark, tmp):
    path = put(tmp / "a.json", '{"id":1}\n{"id":\n{"id":3}\n')
    return [
        spark.read.json(path, mode="PERMISSIVE"),
        spark.read.json(path, schema="id long", mode="DROPMALFORMED"),
    ]


def case_json_parser_options(spark, tmp):
    return spark.read.json(
        put(tmp / "a.json", "{id: 1, 'ok': true /* why */}\n"),
        allowUnquotedFieldNames=True,
        allowComments=True,
        primitivesAsString=True,
    )


@timezone("Asia/Seoul")
def case_json_write(spark, tmp):
    rows = [(1, None, 1.0, datetime(2024, 3, 9, 1), ([1], None)), (2, "a/é", 1e-5, None, None)]
    spark.createDataFrame(
        rows, "id int, s string, d double, t timestamp, n struct<l:array<int>,x:int>"
    ).write.json(str(tmp / "out"))
    return sorted(written(tmp / "out"))


def case_parquet_round_trip_of_scalars(spark, tmp):
    row = (
        1,
        2,
        0.5,
        Decimal("1.50"),
        Decimal("1e20"),
        date(1999, 1, 1),
        datetime(2024, 3, 9, 1, 2, 3, 456789),
        datetime(2024, 3, 9),
        b"\x00",
    )
    schema = "b tinyint, s smallint, f float, m decimal(5,2), big decimal(38,10), d date, t timestamp, ntz timestamp_ntz, `raw bytes` binary"
    spark.createDataFrame([row, (None,) * 9], schema).write.save(str(tmp / "out"))
    return spark.read.load(str(tmp / "out"))


def case_parquet_round_trip_of_nested_and_empty(spark, tmp):
    df = spark.createDataFrame(
        [([(1, {"k": [None, 2]})],), ([],), (None,)],
        "a array<struct<n:int,m:map<string,array<int>>>>",
    )
    df.write.parquet(str(tmp / "full"))
    df.limit(0).write.parquet(str(tmp / "empty"))
    return [spark.read.parquet(str(tmp / "full")), spark.read.parquet(str(tmp / "empty"))]


def case_parquet_from_other_writers(spark, tmp):
    when = [datetime(2024, 3, 9, 1)]
    columns = {
        "u8": pa.array([200], pa.uint8()),
        "u32": pa.array([2**31], pa.uint32()),
        "u64": pa.array([2**63], pa.uint64()),
        "category": pa.array(["a"]).dictionary_encode(),
        "large": pa.array(["b"], pa.large_string()),
        "naive": pa.array(when, pa.timestamp("ms")),
        "zoned": pa.array(when, pa.timestamp("us", "Asia/Seoul")),
    }
    pq.write_table(pa.table(columns), tmp / "a.parquet")
    return spark.read.parquet(str(tmp / "a.parquet"))


def case_parquet_merge_schema(spark, tmp):
    pq.write_table(pa.table({"id": [1], "old": ["x"]}), tmp / "a.parquet")
    pq.write_table(pa.table({"new": [2.5], "id": [2]}), tmp / "b.parquet")
    df = spark.read.option("mergeSchema", "true").parquet(str(tmp))
    return df.select(sorted(df.columns))


def case_parquet_schema_matches_by_name(spark, tmp):
    pq.write_table(
        pa.table({"Id": pa.array([1], pa.int32()), "name": ["x"], "skip": [0]}), tmp / "a.parquet"
    )
    return spark.read.schema("NAME string, added date, id long").parquet(str(tmp))


def case_parquet_output_is_readable_by_others(spark, tmp):
    spark.createDataFrame(
        [(1, "a", Decimal("1.5"), [1])], "i int, s string, m decimal(9,2), l array<long>"
    ).coalesce(1).write.parquet(str(tmp / "out"))
    [part] = parts(tmp / "out")
    return [part.name.endswith(".snappy.parquet"), pq.read_table(part).to_pylist()]


def case_text_files(spark, tmp):
    path = put(tmp / "a.txt", 'one, "two"\r\n\nthree')
    spark.read.text(path).write.text(str(tmp / "out"))
    return [
        spark.read.text(path),
        spark.read.text(path, wholetext=True),
        sorted(written(tmp / "out")),
    ]
