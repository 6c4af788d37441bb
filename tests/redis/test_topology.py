"""Replicas, failovers, and slots that move."""

import pytest

from firesteel.errors import DataLossError, PySparkException
from tests.support.processes import wait_until
from tests.support.proxy import Cut
from tests.support.redis_server import Cluster, redis_server
from tests.support.redis_store import Store, numbered, rows
from tests.support.servers import HOST, free_port


@pytest.fixture
def replica(spark, store):
    with redis_server(password=store.server.password) as server:
        replica = Store(spark, [server])
        store.write(numbered(spark, 0, 50, "old"), key_column="id")
        server.follow(store.server)
        yield replica


def test_a_replica_is_read_only_while_it_follows_its_primary(replica):
    assert replica.rows() == rows(0, 50, "old")

    with (
        replica.before(b"HGETALL", lambda: replica.client.replicaof(HOST, free_port())),
        pytest.raises(PySparkException, match="not in step with its primary"),
    ):
        replica.rows()


def test_even_a_writable_replica_is_not_written_to(spark, store, replica):
    replica.client.config_set("replica-read-only", "no")

    for mode in ("append", "overwrite"):
        with pytest.raises(PySparkException, match=f"its primary, {HOST}:{store.server.port}"):
            replica.write(numbered(spark, 0, 60), mode, key_column="id")

    assert replica.keys() == store.keys()


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_write_fails_if_a_replica_takes_over_the_address(spark, store, replica, mode):
    """As under a managed server's endpoint. The replica lacks the rows that were sent so far."""
    replica.client.replicaof("NO", "ONE")

    def fail_over():
        store.client.config_set("port", spare)
        replica.client.config_set("port", store.server.port)
        raise Cut

    spare, df = free_port(), numbered(spark, 0, 50).coalesce(1)
    try:
        with (
            store.before(b"HSET", fail_over, skip=3),
            pytest.raises(DataLossError, match="failed over"),
        ):
            store.write(df, mode, key_column="id", max_pipeline_size=5)
        assert store.rows() == rows(0, 50, "old")
    finally:
        replica.client.config_set("port", replica.server.port)
        store.client.config_set("port", store.server.port)


@pytest.mark.parametrize(("moment", "skip"), [(b"HSET", 0), (b"EXEC", 2)])
def test_a_clusters_failover_leaves_the_old_table(spark, moment, skip):
    with Cluster((0, 16383)) as cluster:
        primary, standby = cluster.nodes[0], cluster.add_node()
        cluster.wait_for_agreement()
        standby.cluster("REPLICATE", primary.cluster("MYID"))
        store = Store(spark, [primary], cluster)
        store.write(numbered(spark, 0, 40, "old"), key_column="id")

        def fail_over():
            wait_until(lambda: set(standby.client.keys()) == set(store.keys()))
            standby.cluster("FAILOVER", "TAKEOVER")
            wait_until(lambda: primary.client.info()["role"] == "slave")

        with store.before(moment, fail_over, skip), pytest.raises(PySparkException):
            store.write(numbered(spark, 20, 60).coalesce(1), "overwrite", key_column="id")

        assert store.rows() == rows(0, 40, "old")
        assert standby.client.keys("_spark:*") == ["_spark:t:schema"]


@pytest.fixture
def slot(spark, cluster, cluster_store):
    """That of the table `{a}`, which the last node holds before and after the test."""
    cluster_store.defaults["table"] = "{a}"
    cluster_store.write(numbered(spark, 0, 300, "old"), key_column="id")
    slot, first, last = cluster.nodes[0].cluster("KEYSLOT", "a"), *cluster.nodes[::2]
    yield slot
    for node in (first, last):
        node.client.flushall()
        node.cluster("SETSLOT", slot, "STABLE")
    if f"{slot}" in first.cluster("NODES").partition("myself")[2].splitlines()[0].split():
        last.cluster("SETSLOT", slot, "IMPORTING", first.cluster("MYID"))
    cluster.end_move(slot, last)


def move(cluster, slot):
    cluster.begin_move(slot, cluster.nodes[2], cluster.nodes[0])
    cluster.end_move(slot, cluster.nodes[0])


def test_a_read_starts_again_if_a_slot_moves(cluster, cluster_store, slot):
    with cluster_store.before(b"HGETALL", lambda: move(cluster, slot), skip=3):
        assert cluster_store.rows(scan_count=10) == rows(0, 300, "old")


def test_a_read_does_not_miss_the_keys_of_an_open_slot(cluster, cluster_store, slot):
    """They leave a node before it is scanned, for one that has been scanned already."""
    scanned = []

    def move_behind_the_scan(chunk):
        scanned.extend([chunk] * (b"SCAN" in chunk))
        if b"SCAN" in chunk and len(scanned) == 3:
            cluster.begin_move(slot, cluster.nodes[2], cluster.nodes[0])

    with (
        cluster_store.watching(move_behind_the_scan),
        pytest.raises(PySparkException, match="moving keys"),
    ):
        cluster_store.read().coalesce(1).collect()


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_rows_follow_a_slot_that_moves(spark, cluster, cluster_store, slot, mode):
    df = numbered(spark, 0, 400).coalesce(1)

    with cluster_store.before(b"HSET", lambda: move(cluster, slot), skip=2):
        cluster_store.write(df, mode, key_column="id", max_pipeline_size=50)

    assert cluster_store.rows() == rows(0, 400)


def test_the_last_step_is_undone_if_a_slot_moves(spark, cluster, cluster_store, slot):
    with (
        cluster_store.before(b"EXEC", lambda: move(cluster, slot), skip=2),
        pytest.raises(PySparkException, match="moving keys"),
    ):
        cluster_store.write(numbered(spark, 200, 400).coalesce(1), "overwrite", key_column="id")

    assert cluster_store.rows() == rows(0, 300, "old")
    assert cluster_store.keys("_spark:*") == ["_spark:{a}:schema"]
