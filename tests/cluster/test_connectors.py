"""Executors read and write databases themselves."""

import pytest

from firesteel.sql import functions as F
from tests.support import databases
from tests.support.redis_server import redis_server

ROWS = 3_000


def items(spark):
    return spark.range(0, ROWS, 1, 4).select("id", F.format_string("item %d", "id").alias("name"))


EXPECTED = [(number, f"item {number}") for number in range(ROWS)]


def rows(frame):
    return sorted(map(tuple, frame.select("id", "name").collect()))


@pytest.mark.parametrize("start", [databases.mysql, databases.postgres])
def test_a_table_is_written_and_read_back(spark, start):
    with start() as server:
        server.write(items(spark).limit(5), "items")
        server.write(items(spark), "items", "overwrite")
        assert sorted(server.run("SELECT id, name FROM items")) == EXPECTED
        assert rows(server.read(spark, "items").filter("id >= 10")) == EXPECTED[10:]
        parts = {"partitionColumn": "id", "lowerBound": 0, "upperBound": ROWS, "numPartitions": 3}
        assert rows(server.read(spark, "items", **parts)) == EXPECTED


def test_redis_is_written_and_read_back(spark):
    with redis_server() as server:
        options = server.options | {"table": "items", "key.column": "id"}
        items(spark).write.format("org.apache.spark.sql.redis").save(**options)
        assert server.client.hget("items:7", "name") == "item 7"
        assert rows(spark.read.format("org.apache.spark.sql.redis").load(**options)) == EXPECTED


def test_a_field_that_an_executor_finds_widens_the_schema(spark, mongo, tmp_path):
    collection, uri = mongo.client.widened.items, mongo.uri("widened.items")
    items(spark).write.format("mongo").save(uri=uri)
    frame = spark.read.format("mongo").load(uri=uri, sampleSize=10)
    collection.insert_one({"id": -1, "name": "late", "colour": "red"})
    frame.write.json(str(tmp_path / "out"))
    mongo.client.drop_database("widened")
    written = spark.read.json(str(tmp_path / "out"))
    assert rows(written) == [(-1, "late"), *EXPECTED]
    assert written.filter("colour = 'red'").count() == 1
