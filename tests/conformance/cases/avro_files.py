"""Avro files, `from_avro` and `to_avro`."""

import json

from pyspark.sql import functions as F
from pyspark.sql.avro.functions import from_avro, to_avro
from run import parts, probe, raises

EVERY_TYPE = """SELECT * FROM VALUES
    (true, 1Y, 2S, 3, 4L, 1.5F, 2.5D, -12.345BD, 'é', X'00FF', DATE'1500-03-01',
     TIMESTAMP'1969-12-31 23:59:59.999999', TIMESTAMP_NTZ'2024-02-29 01:02:03', INTERVAL '1 2' DAY TO HOUR,
     array(1, NULL), map('k', array(1.5BD)), named_struct('a', 1, 'b', named_struct('c', 'x'))),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    t(flag, tiny, small, n, big, f, d, exact, s, bytes, day, at, local, span, list, pairs, inner_row)"""


def record(*fields):
    members = [{"name": name, "type": kind} for name, kind in fields]
    return json.dumps({"type": "record", "name": "r", "fields": members})


def case_every_type(spark, tmp):
    spark.sql(EVERY_TYPE).coalesce(1).write.format("avro").save(str(tmp / "a"))
    rows = spark.read.format("avro").load(str(tmp / "a"))
    return [rows, rows.select("inner_row.b", "exact"), rows.count()]


def case_file_names(spark, tmp):
    codecs = ["uncompressed", "snappy", "deflate", "bzip2", "xz", "zstandard"]
    for codec in codecs:
        spark.range(3).coalesce(1).write.save(str(tmp / codec), "avro", compression=codec)
    return [
        [parts(tmp / codec)[0].name.partition(".")[2], spark.read.load(str(tmp / codec), "avro")]
        for codec in codecs
    ]


def case_schemas_as_options(spark, tmp):
    colour = {"type": "enum", "name": "colour", "symbols": ["red", "blue"]}
    millis = {"type": "long", "logicalType": "timestamp-millis"}
    pair = {"type": "fixed", "name": "pair", "size": 2}
    schema = record(
        ("n", "int"), ("c", colour), ("t", millis), ("p", pair), ("x", ["null", "long"])
    )
    rows = spark.sql("SELECT 'blue' c, 1 N, TIMESTAMP'2024-01-01 00:00:00.123' t, X'0102' p")
    rows.write.save(str(tmp / "a"), "avro", avroSchema=schema)
    later = json.loads(record(("n", "long"), ("c", colour), ("added", "string")))
    later["fields"][2]["default"] = "none"
    return [
        spark.read.load(str(tmp / "a"), "avro"),
        spark.read.load(str(tmp / "a"), "avro", avroSchema=json.dumps(later)),
        spark.read.load(str(tmp / "a"), "avro", "C string, n long, absent date"),
        spark.read.load(str(tmp / "a"), "avro", "a int, b string", positionalFieldMatching=True),
    ]


@raises
def case_name_that_avro_lacks(spark, tmp):
    spark.sql("SELECT 1 AS `a b`").write.format("avro").save(str(tmp / "a"))


def case_to_avro(spark):
    rows = spark.sql(EVERY_TYPE)
    return rows.select(*(to_avro(F.col(name)).alias(name) for name in rows.columns))


def case_to_avro_with_a_schema(spark):
    schema = record(("s", ["null", "string"]), ("n", "long"))
    row = F.struct(F.lit(5).cast("long").alias("n"), "s")
    return probe(spark, "s string", ["a", None], to_avro(row, schema), to_avro(row))


def case_from_avro(spark):
    values = [b"\x02\x02a", b"\x01\x00", None]
    return probe(spark, "v binary", values, from_avro("v", record(("n", "int"), ("s", "string"))))


def case_unions(spark):
    values = [b"\x00", b"\x02\x04", b"\x04\x02a"]
    schema = record(("u", ["null", "int", "string"]))
    stable = {"enableStableIdentifiersForUnionType": "true"}
    return [
        probe(spark, "v binary", values, from_avro("v", schema), from_avro("v", schema, stable)),
        probe(
            spark,
            "v binary",
            [b"\x00\x02", b"\x02\x04"],
            from_avro("v", record(("u", ["int", "long"]))),
        ),
    ]


def case_logical_types_that_spark_lacks(spark):
    uuid = json.dumps({"type": "string", "logicalType": "uuid"})
    time = json.dumps({"type": "int", "logicalType": "time-millis"})
    return [
        probe(
            spark,
            "v binary",
            [b"\x48" + b"123e4567-e89b-12d3-a456-426614174000"],
            from_avro("v", uuid),
        ),
        probe(spark, "v binary", [b"\x02"], from_avro("v", time)),
    ]


def case_values_that_do_not_fit(spark):
    values = [b"\x02\x02a", b"\x02\x08a", b"\x04\x02b"]
    schema = record(("n", "int"), ("s", "string"))
    return probe(spark, "v binary", values, from_avro("v", schema, {"mode": "PERMISSIVE"}))
