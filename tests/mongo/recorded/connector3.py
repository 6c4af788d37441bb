"""Types and values as MongoDB's connector gives them. Recorded from 3.0.2, on Spark 3.5."""

from tests.support import documents as d
from tests.support import mongo_writes as w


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


def case_written_types(spark):
    df = spark.createDataFrame(w.VALUES, w.TYPES)
    return w.written(3, df.selectExpr("*", "null AS nothing"))


def case_written_special_types(spark):
    df = read(spark, [{"_id": d.OID} | d.SPECIAL]).load()
    made = spark.sql(f"SELECT named_struct('oid', '{d.OID}') ref, named_struct('code', 'f') c")
    return [w.written(3, df), w.written(3, made), w.written(3, made, extendedBsonTypes=False)]


def case_save_modes(spark):
    df = spark.createDataFrame([(2, "x"), (3, "y")], "_id int, k string")
    into_stored = [w.written(3, df, w.STORED, mode) for mode in ("append", "overwrite", "ignore")]
    return [*into_stored, *(w.written(3, df, mode=mode) for mode in ("error", "ignore"))]


def case_write_operations(spark):
    by_id = spark.createDataFrame([(2, 5), (3, None)], "_id int, n int")
    by_key = spark.createDataFrame([("b", 5), ("c", 6), (None, 7), (None, 8)], "k string, n int")
    return [
        w.written(3, by_id, w.STORED, replaceDocument=False),
        w.written(3, by_key, w.STORED),
        w.written(3, by_key, w.STORED, shardKey="{k: 1}"),
        w.written(3, by_key, w.STORED, shardKey="{k: 1}", replaceDocument=False),
        w.written(3, by_key, w.STORED, shardKey="{k: 1}", forceInsert=True, maxBatchSize=1),
    ]
