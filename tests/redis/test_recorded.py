"""The hashes are spark-redis's, as recorded from 3.1.0 on Spark 3.5."""

import json

import pytest

from firesteel.errors import PySparkException
from tests.support import spark_redis
from tests.support.spark_redis import FORMAT, ROWS, SCHEMA

RECORD = json.loads(spark_redis.RECORD.read_text("utf-8"))
JAVA_SCHEMA = bytes.fromhex(RECORD["schemas"]["t"])


@pytest.fixture
def written_by_spark(store):
    for key, fields in RECORD["hashes"].items():
        store.client.hset(key, mapping=fields)
    for table, schema in RECORD["schemas"].items():
        store.client.set(f"_spark:{table}:schema", bytes.fromhex(schema))
    return store


def test_writes_the_same_hashes(spark, store):
    store.write(spark.createDataFrame(ROWS, SCHEMA), key_column="id")

    expected = {key: fields for key, fields in RECORD["hashes"].items() if key.startswith("t:")}
    assert {key: store.client.hgetall(key) for key in store.keys("t:*")} == expected


def test_reads_its_table_by_its_java_schema(spark, written_by_spark):
    df = written_by_spark.read(key_column="id")

    assert df.dtypes == spark.createDataFrame(ROWS, SCHEMA).dtypes
    assert list(map(tuple, df.sort("id").collect())) == ROWS


def test_its_nested_values_read_as_their_text(written_by_spark):
    rows = written_by_spark.rows(table="n", key_column="k")

    assert rows == [("a", "WrappedArray(1, 2)", "Map(a -> 1)", "[1,x]")]


def test_ids_come_out_of_keys_the_same_way(spark, written_by_spark):
    inferring = written_by_spark.server.options | {"infer.schema": True}

    reads = spark_redis.reads(lambda **given: spark.read.format(FORMAT).load(**inferring, **given))

    assert reads == RECORD["reads"]


def test_an_append_leaves_a_schema_that_spark_can_read(spark, written_by_spark):
    written_by_spark.write(spark.createDataFrame(ROWS, SCHEMA), key_column="id")

    assert written_by_spark.client.strlen("_spark:t:schema") == len(JAVA_SCHEMA)


def test_a_damaged_schema_is_an_error(store):
    for length in range(0, len(JAVA_SCHEMA), 37):
        store.client.set("_spark:t:schema", JAVA_SCHEMA[:length])
        with pytest.raises(PySparkException, match="holds no schema that this version can read"):
            store.read()
