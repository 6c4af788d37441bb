"""An RDD or a DataFrame reaches Redis through redis-py."""

import pickle

import pytest
import redis

from firesteel import rdd_iterate
from tests.support.redis_server import redis_server

KEYS = 3000


@pytest.fixture(scope="module")
def server():
    with redis_server() as running:
        yield running


@pytest.fixture
def pairs(spark, server):
    server.client.flushall()
    return spark.range(0, KEYS, 1, 4).selectExpr("concat('user:', id) AS key", "id * id AS value")


def stored(server):
    return server.client.dbsize(), server.client.mget("user:0", f"user:{KEYS - 1}")


EXPECTED = (KEYS, ["0", str((KEYS - 1) ** 2)])


def test_from_the_workers(pairs, server):
    url = server.url

    def store(rows):
        with redis.Redis.from_url(url) as client, client.pipeline(transaction=False) as pipe:
            for row in rows:
                pipe.set(row.key, row.value)
            pipe.execute()

    pairs.foreachPartition(store)
    assert stored(server) == EXPECTED


def test_from_the_driver(pairs, server):
    with server.client.pipeline(transaction=False) as pipe:
        for key, value in rdd_iterate(pairs.rdd):
            pipe.set(key, value)
        pipe.execute()
    assert stored(server) == EXPECTED


def test_a_client_in_a_closure_is_named_without_its_password(spark, server):
    client = server.client
    with pytest.raises(pickle.PicklingError) as raised:
        spark.range(1).foreach(lambda row: client.set(row.id, 1))
    assert "the variable `client`, a redis.client.Redis" in str(raised.value)
    assert server.password not in str(raised.value)
