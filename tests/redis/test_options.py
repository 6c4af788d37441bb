"""Settings, logins, TLS and the example."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import redis
import trustme

from firesteel.errors import PySparkException
from tests.support.documents import COMMON
from tests.support.processes import SUBMIT, script, submit, wait_until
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
        ({"password": "hunter22"}, "support password"),
        ({"url": "rediss://:hunter22@127.0.0.1"}, "support url"),
        ({"ssl_truststore_password": "hunter22"}, "support ssl.truststore.password"),
        ({"spark_redis_tls": True}, "support tls"),
        ({"allow_eviction": "perhaps"}, "option allow.eviction"),
    ],
)
def test_a_bad_option_is_named_and_no_secret_is(spark, store, options, message):
    with pytest.raises((PySparkException, NotImplementedError), match=message) as raised:
        store.write(spark.range(1), **options)

    assert "hunter22" not in str(raised.value)
    assert store.keys() == []


def test_a_user_without_a_password_does_not_get_the_default_users_rights(spark, store):
    login = store.server.login_with("nopass", "-@write") | {"auth": None}
    store.client.config_set("requirepass", "")
    try:
        with pytest.raises(PySparkException, match="limited has no permissions"):
            store.write(spark.range(1), **login)
    finally:
        store.client.config_set("requirepass", store.server.password)


@pytest.mark.parametrize("fixture", ["store", "cluster_store"])
def test_the_rights_that_the_manual_lists_are_enough(spark, request, fixture):
    store = request.getfixturevalue(fixture)
    rights = "resetkeys ~t:* ~_spark:* -@all +@read +@write +@transaction +@connection +info"
    rights += " +cluster|slots +cluster|nodes" * bool(store.cluster)
    for server in store.servers:
        store.defaults |= server.login_with(*rights.split())

    for mode in ("error", "overwrite"):
        store.write(spark.range(9), mode, key_column="id", ttl=5000)

    assert store.read().count() == 9


def test_a_java_trust_store_is_not_replaced_by_the_systems(spark, store, tmp_path):
    job = script(tmp_path, f"spark.range(3).write.format('{FORMAT}').save(table='t')")
    java = "--conf=spark.driver.extraJavaOptions=-Djavax.net.ssl.trustStore=ca.jks"
    no_file = {key: value for key, value in os.environ.items() if key != "SSL_CERT_FILE"}
    command = [SUBMIT, java, *flags(**store.server.options, ssl=True), job]

    result = subprocess.run(command, env=no_file, capture_output=True, text=True)

    assert "does not support javax.net.ssl.trustStore" in result.stderr


def test_dataframes_hold_no_sockets(spark, any_store):
    def clients():
        return sum(server.client.info()["connected_clients"] for server in any_store.servers)

    before = clients()

    any_store.write(spark.range(3000), "overwrite")
    frames = [any_store.read() for _ in range(10)]
    assert all(df.first() and df.count() == 3000 for df in frames[:2])

    wait_until(lambda: clients() <= before)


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
