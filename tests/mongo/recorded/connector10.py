"""Types and values as MongoDB's connector gives them. Recorded from 10.5.0, on Spark 3.5."""

from tests.support import documents as d
from tests.support import mongo_writes as w


def read(spark, documents):
    return d.reader(spark, 10, documents)


def case_inferred_types(spark):
    special = {"_id": 1} | d.SPECIAL
    return [
        read(spark, each).load() for each in (d.COMMON, [special], d.NESTED, d.WIDENED, d.MANY_KEYS)
    ]


def case_mixed_values_become_text(spark):
    return read(spark, d.AS_TEXT).load()


def case_pipelines(spark):
    return [
        read(spark, d.ITEMS).option("aggregation.pipeline", text).load() for text in d.PIPELINES
    ]


def case_declared_types(spark):
    schema = "_id string, i long, l double, d decimal(4,2), m double, t date, b string, absent int"
    return read(spark, d.COMMON).schema(schema).load()


def case_extended_json(spark):
    return read(spark, d.AS_TEXT).option("outputExtendedJson", True).load()


def case_modes(spark):
    documents = [
        {"_id": 1, "n": 1, "s": {"x": 1}},
        {"_id": 2, "n": "two", "s": {"x": [2]}, "at": d.WHEN},
    ]
    reader = read(spark, documents).schema("_id int, n int, s struct<x:int>, bad string")
    return [
        reader.load(mode="DROPMALFORMED"),
        reader.load(mode="PERMISSIVE", columnNameOfCorruptRecord="bad"),
    ]


def case_text_and_dates_convert_to_declared_numbers(spark):
    documents = [{"_id": 1, "a": "12", "b": "1.5", "c": d.WHEN, "d": 1_600_000_000_000}]
    return read(spark, documents).schema("a int, b double, c long, d timestamp").load()


def case_schema_hints(spark):
    return read(spark, d.NESTED).option("schemaHints", "_id string, extra int").load()


def case_written_types(spark):
    df = spark.createDataFrame(w.VALUES, w.TYPES).selectExpr(
        "*", "null AS nothing", "named_struct('oid', s) ref"
    )
    return [w.written(10, df), w.written(10, df, ignoreNullValues=True)]


def case_convert_json(spark):
    texts = ["plain", "12", "1.5", "true", "True", "null", "'q'", "[1, 'a']", "{a: {b: 1}}", "{a"]
    texts += [f'{{"$oid": "{d.OID}"}}', str(d.OID), "", " {a: 1}", "2020-01-02", "1 2"]
    df = spark.createDataFrame(list(enumerate(texts)), "_id int, v string")
    return [w.written(10, df, convertJson=which) for which in ("false", "any", "objectOrArrayOnly")]


def case_save_modes(spark):
    df = spark.createDataFrame([(2, "x"), (3, "y")], "_id int, k string")
    return [w.written(10, df, w.STORED, mode) for mode in ("append", "overwrite")]


def case_write_operations(spark):
    by_id = spark.createDataFrame([(2, 5), (3, None)], "_id int, n int")
    by_key = spark.createDataFrame([("b", 5), ("c", 6), (None, 7)], "k string, n int")
    return [
        w.written(10, by_id, w.STORED, operationType="update"),
        w.written(10, by_id, w.STORED, operationType="UPDATE", ignoreNullValues=True),
        w.written(10, by_id, w.STORED, upsertDocument=False),
        w.written(10, by_key, w.STORED),
        w.written(10, by_key, w.STORED, idFieldList="k"),
        w.written(10, by_key, w.STORED, idFieldList="k, n"),
        w.written(10, by_key, w.STORED, idFieldList="k", operationType="update"),
        w.written(10, by_key, w.STORED, idFieldList="k", operationType="insert", ordered=False),
    ]
