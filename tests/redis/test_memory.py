"""Writes to a server that has a memory limit."""

import pytest

from firesteel.errors import DataLossError, PySparkException
from tests.support.processes import wait_until
from tests.support.redis_store import numbered, rows

MB = 1 << 20
WIDE = "x" * 2000


def add_sessions(store, count=200, size=2000):
    """Another program's keys, which every policy may evict."""
    with store.client.pipeline(transaction=False) as pipeline:
        for n in range(count):
            pipeline.set(f"session:{size}:{n}", "s" * size, ex=3600)
        pipeline.execute()


def evicted(store):
    return sum(server.evicted() for server in store.servers)


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("policy", ["allkeys-lfu", "volatile-ttl", "noeviction"])
def test_a_write_that_does_not_fit_stops_before_any_key_is_evicted(spark, store, policy, mode):
    add_sessions(store)
    store.write(numbered(spark, -3, 0, "old"), key_column="id")
    before, keys = evicted(store), store.keys()
    store.server.leave_room(2 * MB, policy)

    with pytest.raises(PySparkException, match="Raise maxmemory"):
        store.write(numbered(spark, 0, 2000, WIDE), mode, key_column="id")

    assert evicted(store) == before
    assert set(store.keys()) >= set(keys)
    assert mode == "append" or store.keys() == keys


@pytest.mark.parametrize(("count", "size"), [(20_000, 1), (6, 700_000)])
def test_neither_tiny_nor_huge_rows_push_keys_out(spark, any_store, count, size):
    before = evicted(any_store)
    any_store.servers[-1].leave_room(MB)
    df = spark.range(0, count, 1, 6).selectExpr("id", f"repeat('x', {size}) v")

    with pytest.raises(DataLossError, match="would evict keys"):
        any_store.write(df, "overwrite", key_column="id", table="{a}")

    assert (evicted(any_store), any_store.keys()) == (before, [])


def test_rows_that_fit_are_written_near_the_limit(spark, store):
    store.write(numbered(spark, 0, 1500, WIDE), key_column="id")
    before = evicted(store)
    store.server.leave_room(2 * MB)

    store.write(numbered(spark, 0, 1700, WIDE.upper()), key_column="id")

    assert store.rows() == rows(0, 1700, WIDE.upper())
    assert evicted(store) == before


@pytest.mark.parametrize("fixture", ["store", "scriptless_store"])
def test_the_last_steps_queue_pushes_no_key_out(spark, request, fixture):
    store = request.getfixturevalue(fixture)
    store.write(numbered(spark, 0, 8000, "old"), key_column="id")
    before = evicted(store)

    with (
        store.before(b"WATCH", lambda: store.server.leave_room(MB)),
        pytest.raises(DataLossError, match="would evict keys"),
    ):
        store.write(numbered(spark, 0, 8000), "overwrite", key_column="id")

    assert (evicted(store), store.rows()) == (before, rows(0, 8000, "old"))


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_limit_that_comes_during_the_write_is_kept(spark, store, mode):
    before = evicted(store)

    with (
        store.before(b"HSET", lambda: store.server.leave_room(MB)),
        pytest.raises(DataLossError, match="would evict keys"),
    ):
        store.write(numbered(spark, 0, 2000, WIDE), mode, max_pipeline_size=20)

    assert evicted(store) == before


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_write_fails_if_another_client_causes_evictions_meanwhile(spark, store, mode):
    def flood():
        add_sessions(store, 2000)
        store.server.lift_limit()

    store.server.leave_room(2 * MB, "volatile-random")

    with (
        store.before(b"HSET", flood),
        pytest.raises(DataLossError, match=r"evicted \d+ keys"),
    ):
        store.write(numbered(spark, 0, 1).coalesce(1), mode)


@pytest.mark.parametrize("fixture", ["store", "scriptless_store"])
def test_nothing_is_published_after_an_eviction_at_the_last_moment(spark, request, fixture):
    store = request.getfixturevalue(fixture)
    store.write(numbered(spark, 0, 3, "old"), key_column="id")
    add_sessions(store, 2, MB)

    def squeeze():
        store.server.leave_room(-MB // 2, "volatile-lru")
        wait_until(lambda: len(store.keys("session:*")) < 2)
        store.server.lift_limit()

    with store.before(b"EXEC", squeeze), pytest.raises(DataLossError, match=r"evicted \d keys"):
        store.write(numbered(spark, 1, 5), "overwrite", key_column="id")

    assert store.rows() == rows(0, 3, "old")


def test_a_cache_may_allow_eviction(spark, store):
    add_sessions(store, 1500)
    store.server.leave_room(0, "volatile-lru")

    store.write(numbered(spark, 0, 200, WIDE), "overwrite", key_column="id", allow_eviction=True)

    assert store.rows() == rows(0, 200, WIDE)
    assert len(store.keys("session:*")) < 1500


def test_a_server_that_fills_at_the_last_moment_still_gets_rows_and_schema(spark, store):
    store.write(spark.range(3), key_column="id")

    with store.before(b"EXEC", lambda: store.client.config_set("maxmemory", 1)):
        store.write(numbered(spark, 1, 5), "overwrite", key_column="id")

    assert store.rows() == rows(1, 5)
