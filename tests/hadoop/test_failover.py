"""Failovers and deaths at chosen requests, which proxies before the NameNodes watch for."""

import contextlib
import threading
import time

import pytest

from firesteel.errors import SparkRuntimeException
from tests.support.frames import cut_files_into, rows
from tests.support.processes import script, started, wait_until
from tests.support.proxy import Cut, proxy

# More than are published at once, so that the last renames wait for the replies to the first.
MANY_FILES = 40


@contextlib.contextmanager
def watched(store, **hooks):
    """Yields the settings that lead a client through the proxies, and a way to shut the active's."""
    cluster = store.cluster
    with contextlib.ExitStack() as first, contextlib.ExitStack() as second:
        pairs = zip((first, second), cluster.rpc_ports, strict=True)
        ports = [stack.enter_context(proxy(port, **hooks)) for stack, port in pairs]
        yield cluster.name_service(ports), (first, second)[cluster.active].close


class At:
    """A hook that calls `action` just before the `nth` request that holds all of `words`."""

    def __init__(self, words, nth, action):
        self.words, self.left, self.action = words.encode().split(), nth, action
        self.lock = threading.Lock()

    def __call__(self, chunk):
        with self.lock:
            before = self.left
            self.left -= min(chunk.count(word) for word in self.words)
            is_due = before > 0 >= self.left
        if is_due:
            self.action()


@contextlib.contextmanager
def failover_at(store, words, nth, stop=False):
    """From that request on, no NameNode is active for a second."""
    begun = threading.Event()

    def fail_over():
        if stop:
            refuse_connections()
        with store.cluster.failover(stop):
            begun.set()
            time.sleep(1)

    thread = threading.Thread(target=fail_over)
    trigger = At(words, nth, lambda: (thread.start(), begun.wait()))
    with watched(store, on_request=trigger) as (keys, refuse_connections):
        try:
            yield keys
        finally:
            if thread.ident:
                thread.join()
    assert begun.is_set()


def wide_rows(spark, count):
    return spark.range(0, count, 1, 1).selectExpr("id", "repeat('x', 1000)")


@pytest.mark.parametrize(
    ("words", "nth", "stop"),
    [("getListing", 1, False), ("getBlockLocations", 3, False), ("getBlockLocations", 3, True)],
)
def test_a_read_survives(spark, store, words, nth, stop):
    cut_files_into(spark, "1m")
    wide_rows(spark, 6000).write.csv(store.path)

    with failover_at(store, words, nth, stop) as keys:
        df = spark.read.options(**keys).csv(store.path, "n int, s string")
        assert rows(df.select("n")) == [(n,) for n in range(6000)]


@pytest.mark.parametrize(
    ("words", "nth", "count", "stop"),
    [
        pytest.param("addBlock .lease", 1, 5, False, id="taking the lease"),
        pytest.param("create .staged", 1, 5, False, id="opening"),
        pytest.param("addBlock .staged", 1, 5, False, id="first block"),
        pytest.param("complete .staged", 1, 5, False, id="closing a small file"),
        pytest.param("getFileInfo .staged", 2, 10_000, False, id="between blocks"),
        pytest.param("addBlock .staged", 2, 10_000, True, id="at a later block"),
        pytest.param("complete .staged", 1, 10_000, False, id="closing a large file"),
        pytest.param("complete .journal", 1, 5, False, id="writing the journal"),
        pytest.param("delete old.csv", 1, 5, False, id="deleting the old"),
        pytest.param("create _SUCCESS", 1, 5, False, id="marking success"),
    ],
)
def test_a_write_survives(spark, store, words, nth, count, stop):
    store.put("old.csv", b"-1\n")

    with failover_at(store, words, nth, stop) as keys:
        wide_rows(spark, count).write.options(**keys).csv(store.path, mode="overwrite")

    assert (store.numbers(), store.leftovers()) == (list(range(count)), [])
    assert "_SUCCESS" in store.files()


def test_publishing_survives(spark, store):
    store.put("old.csv", b"-1\n")
    writer = spark.range(0, MANY_FILES, 1, MANY_FILES).write

    with failover_at(store, "rename2 .staged", MANY_FILES - 2, stop=True) as keys:
        writer.options(**keys).csv(store.path, mode="overwrite")

    assert (store.numbers(), store.leftovers()) == (list(range(MANY_FILES)), [])


@pytest.mark.parametrize("words", ["rename2 .journal", "rename2 .staged", "create .staged"])
def test_a_lost_reply_is_ridden_out(spark, store, words):
    asked, cut = threading.Event(), threading.Lock()

    def drop_one_reply(chunk):
        if asked.is_set() and cut.acquire(blocking=False):
            raise Cut

    with watched(store, on_request=At(words, 1, asked.set), on_reply=drop_one_reply) as (keys, _):
        wide_rows(spark, 3).write.options(**keys).csv(store.path)

    assert cut.locked()
    assert (store.numbers(), store.leftovers()) == ([0, 1, 2], [])


def test_a_silent_name_node_is_given_up(spark, store):
    cluster, ended = store.cluster, threading.Event()
    store.put("a", b"x")
    with proxy(cluster.rpc_ports[1 - cluster.active], lambda chunk: ended.wait()) as silent:
        keys = cluster.name_service([silent, cluster.rpc_ports[cluster.active]])
        keys |= {"ipc.client.rpc-timeout.ms": 1000, "dfs.client.failover.sleep.max.millis": 10}
        keys |= {"dfs.client.failover.max.attempts": 100}

        assert rows(spark.read.options(**keys).text(store.path)) == [("x",)]
        ended.set()


def test_a_cluster_that_stays_without_an_active_name_node_is_reported(spark, store):
    reader = spark.read.option("dfs.client.failover.max.attempts", 1)

    with store.cluster.failover(), pytest.raises(SparkRuntimeException, match="is active"):
        reader.text(store.path)


def test_the_next_writer_finishes_the_commit_of_a_killed_one(spark, store, tmp_path):
    store.put("old.csv", b"-1\n")
    held, killed = threading.Event(), threading.Event()
    body = f"spark.range(0, {MANY_FILES}, 1, {MANY_FILES}).write.csv(sys.argv[1], mode='overwrite')"

    def hold():
        held.set()
        killed.wait()
        raise Cut

    with watched(store, on_request=At("rename2 .staged", MANY_FILES - 2, hold)) as (keys, _):
        flags = [f"--conf=spark.hadoop.{key}={value}" for key, value in keys.items()]
        with started(*flags, script(tmp_path, body), store.path):
            wait_until(held.is_set)
        killed.set()
    assert 1 < len(store.data_files()) <= MANY_FILES
    assert rows(spark.read.csv(store.path, "n int")) == [(-1,)]

    spark.range(MANY_FILES, MANY_FILES + 1).write.csv(store.path, mode="append")

    assert (store.numbers(), store.leftovers()) == (list(range(MANY_FILES + 1)), [])
