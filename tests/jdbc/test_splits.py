"""Large reads: even splits, one snapshot, and lost connections."""

import contextlib
import dataclasses
import itertools
import threading

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from tests.support.proxy import Cut, proxy

ROWS = 70_000
STRIDES = {"partitionColumn": "n", "lowerBound": 0, "upperBound": ROWS, "numPartitions": 4}


def fill(server, table, key_type="BIGINT PRIMARY KEY", key="n", options=""):
    """`n` counts the rows from 0, and `key` is SQL over it."""
    digits = " UNION ALL ".join(f"SELECT {digit} d" for digit in range(10))
    number = " + ".join(f"t{place}.d * {10**place}" for place in range(5))
    tables = ", ".join(f"({digits}) t{place}" for place in range(5))
    server.run(
        f"DROP TABLE IF EXISTS {table}",
        f"CREATE TABLE {table} (k {key_type}, n INT, amount INT) {options}",
        f"INSERT INTO {table} SELECT {key}, n, 0 FROM (SELECT {number} n FROM {tables}) numbers"
        f" WHERE n < {ROWS} ORDER BY 1",
        f"ANALYZE {'' if server.is_postgres else 'TABLE'} {table}",
    )
    return table


@pytest.fixture(scope="module")
def big(server):
    return fill(server, "big")


def sizes(frame):
    """The rows of each partition, after checking that every row came once."""
    rows = frame.select("n", F.spark_partition_id().alias("p")).toArrow()
    assert sorted(rows["n"].to_pylist()) == list(range(ROWS))
    return [len(list(group)) for _, group in itertools.groupby(rows["p"].to_pylist())]


def test_skewed_keys_are_split_evenly(spark, server):
    key = "CASE WHEN n < 500 THEN -9000000000000000000 + n WHEN n < 69000 THEN n ELSE n * 10000000000 END"
    counts = sizes(server.read(spark, fill(server, "skewed", key=key)))
    assert len(counts) == 2
    assert min(counts) > 0.35 * ROWS


@pytest.mark.parametrize(
    ("key_type", "key"),
    [
        ("VARCHAR(40) PRIMARY KEY", "CONCAT(IF(n % 2, 'É', 'e'), n)"),
        ("BINARY(4) NOT NULL UNIQUE", "UNHEX(LPAD(HEX(n * 61001), 8, '0'))"),
        ("DATETIME PRIMARY KEY", "'2020-01-01' + INTERVAL n MINUTE"),
    ],
)
def test_other_keys_are_split(spark, family, key_type, key):
    assert len(sizes(family.read(spark, fill(family, "keyed", key_type, key)))) > 1


def test_postgres_needs_no_key(spark, postgres):
    assert len(sizes(postgres.read(spark, fill(postgres, "keyless", "int")))) == 2


def test_mysql_streams_what_it_cannot_split(spark, family):
    assert sizes(family.read(spark, fill(family, "keyless", "INT"))) == [ROWS]
    fill(family, "keyless", options="ENGINE=MyISAM")
    assert sizes(family.read(spark, "keyless")) == [ROWS]
    assert sizes(family.read(spark, "keyless", **STRIDES)) == [ROWS]


def test_without_the_lock(spark, family):
    """A writer is not waited for, and nor is the privilege needed."""
    fill(family, "busy")
    family.run(
        "CREATE USER IF NOT EXISTS looker IDENTIFIED BY 'p'", "GRANT SELECT ON shop.* TO looker"
    )
    looker = dataclasses.replace(family, user="looker", password="p")
    assert sizes(looker.read(spark, "busy")) == [ROWS]
    assert sizes(looker.read(spark, "busy", **STRIDES)) == [ROWS // 4] * 4
    replies = []
    with family.connect() as writer, proxy(family.port, on_reply=replies.append) as port:
        writer.begin()
        writer.cursor().execute("UPDATE busy SET n = -1 WHERE k = 0")
        url = family.url(port=port, useSSL="false")
        assert sizes(family.read(spark, "busy", url=url)) == [ROWS]
    assert b"interrupted" in b"".join(replies)


@contextlib.contextmanager
def moving_money(server, table):
    """Keeps moving an amount from the first row to the last, in transactions."""
    stop = threading.Event()

    def move():
        with server.connect() as connection, connection.cursor() as cursor:
            while not stop.wait(0.01):
                cursor.execute(
                    f"UPDATE {table} SET amount = amount + CASE WHEN k = 0 THEN -1 ELSE 1 END"
                    f" WHERE k IN (0, {ROWS - 1})"
                )

    thread = threading.Thread(target=move)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(
    ("table", "options"), [("big", {}), ("big", STRIDES), ("(select * from big) b", STRIDES)]
)
def test_a_changing_table_gives_one_state(spark, server, big, table, options):
    frame = server.read(spark, table, **options).coalesce(1)
    with moving_money(server, big):
        # A read may be over before the writer's next turn, and then it proves nothing.
        for _ in range(100):
            total, moved, rows = frame.agg(F.sum("amount"), F.max("amount"), F.count("*")).first()
            assert (total, rows) == (0, ROWS)
            if server.run("SELECT MAX(amount) FROM big")[0][0] > moved:
                return
    pytest.fail("The table never changed during a read.")


def test_a_query_that_may_not_repeat_runs_once(spark, server, big):
    shuffled = (
        f"(select * from big order by {'random' if server.is_postgres else 'rand'}() limit 999) b"
    )
    assert server.read(spark, shuffled, **STRIDES).distinct().count() == 999


def test_overlapping_predicates_give_a_row_once(spark, server, big):
    options = server.options()
    predicates = ["n < 30000 -- the first", "n >= 20000"]
    frame = spark.read.jdbc(options.pop("url"), big, predicates=predicates, properties=options)
    assert sizes(frame) == [30_000, ROWS - 30_000]


def test_a_read_holds_no_lock_afterwards(spark, server):
    frame = server.read(spark, fill(server, "released")).cache()
    assert frame.count() == ROWS
    assert len(server.read(spark, "released", **STRIDES).take(3)) == 3
    patience = "lock_timeout = '20s'" if server.is_postgres else "lock_wait_timeout = 20"
    server.run(f"SET {patience}", "DROP TABLE released")
    assert frame.count() == ROWS


def test_a_consumer_may_leave_a_partition_early(spark, server, big):
    numbers = server.read(spark, big, **STRIDES).rdd.map(lambda row: row.n)
    firsts = numbers.mapPartitions(lambda each: itertools.islice(each, 1)).collect()
    assert [n * 4 // ROWS for n in firsts] == [0, 1, 2, 3]


def cutter(times):
    """Cuts a connection after each 300 kB of replies, this many times."""
    state = {"bytes": 0, "cuts": 0}

    def on_reply(chunk):
        state["bytes"] += len(chunk)
        if state["bytes"] > 300_000 and state["cuts"] < times:
            state.update(bytes=0, cuts=state["cuts"] + 1)
            raise Cut

    return state, on_reply


@pytest.mark.parametrize("table", ["big", "(select * from big) b"])
def test_a_lost_connection_is_retried(spark, server, big, tmp_path, table):
    state, on_reply = cutter(1)
    with proxy(server.port, on_reply=on_reply) as port:
        server.read(spark, table, url=server.url(port=port)).write.parquet(str(tmp_path / "out"))
    assert state["cuts"] == 1
    assert sum(sizes(spark.read.parquet(str(tmp_path / "out")))) == ROWS


def test_a_connection_that_keeps_failing_commits_nothing(spark, server, big, tmp_path):
    with proxy(server.port, on_reply=cutter(99)[1]) as port:
        frame = server.read(spark, big, url=server.url(port=port))
        with pytest.raises(PySparkException, match="lost"):
            frame.write.parquet(str(tmp_path / "out"))
    assert not list(tmp_path.rglob("*.parquet"))
