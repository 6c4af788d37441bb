"""An overwrite is published whole or not at all."""

import contextlib
import json
import threading

import pytest

from firesteel.errors import DataLossError, PySparkException
from tests.support.proxy import Cut, proxy
from tests.support.redis_store import numbered, rows


def contents(store):
    return {key: store.client_for(key).dump(key) for key in store.keys("*")}


@pytest.mark.parametrize(
    ("lost", "has_old_rows"), [("t:7", True), ("t:25", False), ("_spark:t:schema", True)]
)
def test_a_staged_key_that_vanishes_at_the_last_moment(spark, any_store, lost, has_old_rows):
    if has_old_rows:
        any_store.write(spark.range(20), key_column="id", ttl=5000)
    before = contents(any_store)

    def evict():
        (key,) = any_store.keys(f"_spark:{{*n:{lost}")
        any_store.client_for(key).delete(key)

    with any_store.before(b"EXEC", evict), pytest.raises(PySparkException, match="old"):
        any_store.write(numbered(spark, 5, 30), "overwrite", key_column="id")

    assert contents(any_store) == before
    assert all(any_store.client_for(key).ttl(key) > 0 for key in any_store.keys("t:*"))


def test_old_rows_may_expire_during_the_last_step(spark, any_store):
    any_store.write(numbered(spark, 0, 3, "old"), key_column="id")

    def expire():
        for key in ("t:0", "t:2"):
            any_store.client_for(key).delete(key)

    with any_store.before(b"EXEC", expire):
        any_store.write(numbered(spark, 2, 4), "overwrite", key_column="id", ttl=5000)

    assert (any_store.rows(), any_store.keys("_spark:*")) == (rows(2, 4), ["_spark:t:schema"])
    assert any_store.client_for("t:2").ttl("t:2") > 4000
    assert any_store.client_for("_spark:t:schema").ttl("_spark:t:schema") == -1


@pytest.mark.parametrize("command", ["rename", "expire", "exists", "type", "exec"])
def test_a_forbidden_command_is_named_before_any_row_changes(spark, store, command):
    store.write(numbered(spark, 0, 3, "old"), key_column="id")
    before, login = contents(store), store.server.login_with(f"-{command}")

    with pytest.raises(PySparkException, match=f"'{command}' command"):
        store.write(numbered(spark, 2, 4), "overwrite", key_column="id", ttl=5000, **login)

    assert contents(store) == before


@pytest.mark.parametrize(("fixture", "succeeds"), [("store", True), ("scriptless_store", False)])
def test_after_a_lost_reply_the_outcome_is_found_out(spark, request, fixture, succeeds):
    store, executing = request.getfixturevalue(fixture), threading.Event()
    store.write(numbered(spark, 0, 3, "old"), key_column="id")

    def cut_once(chunk):
        if executing.is_set():
            executing.clear()
            raise Cut

    with (
        proxy(store.server.port, lambda c: b"EXEC" in c and executing.set(), cut_once) as port,
        contextlib.nullcontext() if succeeds else pytest.raises(PySparkException, match="was lost"),
    ):
        store.write(numbered(spark, 2, 4), "overwrite", key_column="id", port=port)

    assert store.rows() == (rows(2, 4) if succeeds else rows(0, 3, "old"))
    assert store.keys("_spark:*") == ["_spark:t:schema"]


@pytest.mark.parametrize("renames", [1, 3, 5])
def test_a_cluster_puts_the_old_rows_back_after_a_cut(spark, cluster_store, renames):
    cluster_store.write(spark.range(40), key_column="id")
    before = contents(cluster_store)

    def cut():
        raise Cut

    with (
        cluster_store.before(b"EXEC", cut, skip=renames),
        pytest.raises(PySparkException, match="was lost"),
    ):
        cluster_store.write(numbered(spark, 20, 60), "overwrite", key_column="id")

    assert contents(cluster_store) == before


def test_a_partly_replaced_table_is_not_read_until_the_next_overwrite(spark, cluster_store):
    store, claim = cluster_store, "_spark:t:writer"
    store.write(numbered(spark, 0, 40, "old"), key_column="id")

    with (
        store.before(b"EXEC", lambda: store.client_for(claim).set(claim, "another"), skip=4),
        pytest.raises(DataLossError, match="only partly replaced"),
    ):
        store.write(numbered(spark, 20, 60), "overwrite", key_column="id")
    with pytest.raises(DataLossError, match="Overwrite it again"):
        store.rows(timeout=2000)

    store.write(numbered(spark, 0, 2), "overwrite", key_column="id")
    assert (store.rows(), store.keys("_spark:*")) == (rows(0, 2), ["_spark:t:schema"])


def test_a_read_that_an_overwrite_overtakes_starts_again(spark, any_store):
    any_store.write(numbered(spark, 0, 200, "old"))

    def overwrite():
        any_store.write(numbered(spark, 0, 200), "overwrite")

    with any_store.before(b"HGETALL", overwrite, skip=4):
        assert any_store.rows(scan_count=10) == rows(0, 200)


def test_version_1_of_the_schema_opens_and_is_still_what_is_written(spark, store):
    field = {"name": "id", "type": "long", "nullable": True, "metadata": {}}
    first = {"version": 1, "keyColumn": "id", "schema": {"type": "struct", "fields": [field]}}
    store.client.set("_spark:t:schema", json.dumps(first))
    store.client.hset("t:7", "_spark:empty", "")
    assert store.rows() == [(7,)]

    store.write(spark.range(2), "overwrite", key_column="id")

    assert json.loads(store.client.get("_spark:t:schema")).items() >= first.items()
