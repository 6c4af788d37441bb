"""Types and values as MongoDB's connector gives them. Recorded from 3.0.2, on Spark 3.5."""

from tests.support import documents as d


def read(spark, documents):
    return d.reader(spark, 3, documents)


def case_inferred_types(spark):
    special = {"_id": 1} | d.SPECIAL
    return [
        read(spark, each).load() for each in (d.COMMON, [special], d.NESTED, d.WIDENED, d.MANY_KEYS)
    ]


def case_mixed_values_become_text(spark):
    return read(spark, d.AS_TEXT).load()


def case_pipelines(spark):
    return [read(spark, d.ITEMS).option("pipeline", text).load() for text in d.PIPELINES]


def case_declared_types(spark):
    schema = "_id string, i long, l double, d decimal(4,2), m double, t date, b string, absent int"
    return read(spark, d.COMMON).schema(schema).load()
