"""Settings, logins, TLS and the example."""

import json
from pathlib import Path

import pytest
import redis
import trustme

from firesteel.errors import PySparkException
from tests.support.documents import COMMON
from tests.support.processes import script, submit
from tests.support.proxy import proxy
from tests.support.redis_server import redis_server
from tests.support.servers import HOST, free_port
from tests.support.spark_redis import FORMAT

EXAMPLE = Path(__file__).parents[2] / "examples/mongo_to_redis.py"


def flags(**settings):
    return [f"--conf=spark.redis.{key}={value}" for key, value in settings.items()]


def test_options_win_over_settings(spark, store):
    store.client.execute_command("ACL", "SETUSER", "etl", "on", ">pass word", "~*", "+@all")
    settings = store.server.options | {"user": "etl", "auth": "pass word", "db": 3}
    for key, value in settings.items():
        spark.conf.set(f"spark.redis.{key}", value)

    spark.range(2).write.format(FORMAT).save(table="t")
    spark.range(4).write.format(FORMAT).save(table="t", dbNum=5)

    assert {db: each["keys"] for db, each in store.client.info("keyspace").items()} == {
        "db3": 3,
        "db5": 5,
    }
    assert spark.read.format(FORMAT).load(table="t").count() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"auth": "hunter22"}, "refused the login"),
        ({"auth": ""}, "refused the login"),
        ({"host": "redis://:hunter22@127.0.0.1"}, "must be a name or an address"),
        ({"port": "many"}, "option port"),
        ({"dbNum": 99}, "DB index is out of range"),
        ({"ttl": "1h"}, "option ttl"),
        ({"table": None}, "needs the option table"),
        ({"table": "_spark"}, "describe tables"),
        ({"table": "t", "keys_pattern": "t:*"}, "not both"),
        ({"key_column": "idd"}, "Did you mean `id`"),
        ({"model": "binary"}, "model=binary"),
    ],
)
def test_a_bad_option_is_named_and_no_secret_is(spark, store, options, message):
    with pytest.raises((PySparkException, NotImplementedError), match=message) as raised:
        store.write(spark.range(1), **options)

    assert "hunter22" not in str(raised.value)
    assert store.keys() == []


def test_a_plan_shows_no_password(store, capsys):
    store.read("n int").explain()

    plan = capsys.readouterr().out
    assert "Redis at" in plan
    assert store.server.password not in plan


def test_a_silent_server_is_given_up_on(store):
    def stall(chunk):
        if b"SCAN" in chunk:
            store.client.blpop("nothing", 2)

    with (
        proxy(store.server.port, stall) as port,
        pytest.raises(PySparkException, match="timed out"),
    ):
        store.rows("n int", port=port, timeout=500)


def test_tls_verifies_the_server(tmp_path):
    authority, pem, ca, port = (
        trustme.CA(),
        tmp_path / "server.pem",
        tmp_path / "ca.pem",
        free_port(),
    )
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca)
    tls = ["--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem]
    job = script(tmp_path, f"spark.range(3).write.format('{FORMAT}').save(table='t')")

    with redis_server(*tls, "--tls-auth-clients", "no") as server:
        settings = flags(host=HOST, port=port, auth=server.password, ssl=True)
        assert "SSL_CERT_FILE" in submit(*settings, job, check=False).stderr
        submit(*settings, job, env={"SSL_CERT_FILE": str(ca)})

        assert len(server.client.keys("t:*")) == 3


def test_the_example_moves_a_collection_into_redis(store, mongo):
    mongo.client.example.drop_collection("items")
    mongo.client.example.items.insert_many([each | {"tags": ["a"]} for each in COMMON])

    submit(*flags(**store.server.options), EXAMPLE, mongo.uri("example.items"), "items")

    assert store.keys("items:*") == [f"items:{each['_id']}" for each in COMMON]
    with redis.from_url(store.server.url) as client:
        first, second = (client.hgetall(key) for key in store.keys("items:*"))
    assert (first[b"s"], json.loads(first[b"tags"]), second[b"bin"]) == (b"a", ["a"], b"\x01\xff")
    assert store.client.ttl(store.keys("items:*")[0]) > 0
