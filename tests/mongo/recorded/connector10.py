"""Types and values as MongoDB's connector gives them. Recorded from 10.5.0, on Spark 3.5."""

from tests.support import documents as d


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


def case_empty_array_and_document(spark):
    return read(spark, [{"_id": 1, "a": [], "o": {}}]).load()
