"""Stalled connections, lost replies and killed writers."""

import json
import threading

import pytest
from pyspark.errors import PySparkException

from tests.jdbc.helpers import own_tables
from tests.support.processes import script, started, wait_until
from tests.support.proxy import Cut, proxy

PLAIN = {"sslmode": "disable", "stallTimeout": 2}


def ids(server):
    return [number for (number,) in server.run("SELECT id FROM f ORDER BY 1")]


def test_a_stalled_read_starts_again(spark, server):
    server.create("f", "id BIGINT, s TEXT", "1, 'the row'")
    first, ended = threading.Lock(), threading.Event()

    def stall_once(chunk):
        if b"the row" in chunk and first.acquire(blocking=False):
            ended.wait()

    with proxy(server.port, on_reply=stall_once) as port:
        rows = server.read(spark, "f", url=server.url(port=port, **PLAIN)).collect()
    ended.set()

    assert first.locked()
    assert rows == [(1, "the row")]


def test_a_slow_query_is_not_taken_for_a_stall(spark, server):
    server.create("f", "id BIGINT", "1")
    slow = "pg_sleep(4)::text" if server.is_postgres else "sleep(4)"
    requests = []

    with proxy(server.port, requests.append) as port:
        url = server.url(port=port, **PLAIN)
        frame = server.read(spark, f"(select {slow} s from f) t", url=url)
        assert len(frame.collect()) == 1

    looks = [n for n, r in enumerate(requests) if b"processlist" in r or b"pg_stat_activity" in r]
    assert len(looks) >= 2
    assert not any(b"sleep(4)" in request for request in requests[looks[0] :])


def times_sent(spark, server, value, user):
    """How often a slow query is sent before its rows arrive."""
    requests, login = [], {"user": user, "password": "reader-password"}
    with proxy(server.port, requests.append) as port:
        # Without TLS, MySQL's password travels under the server's key.
        url = server.url(port=port, allowPublicKeyRetrieval="true", **PLAIN)
        frame = server.read(spark, f"(select {value} s from f) t", url=url, **login)
        requests.clear()
        assert len(frame.collect()) == 1
    return sum(value.encode() in request for request in requests)


def test_a_query_under_a_default_role_is_not_taken_for_a_stall(spark, postgres):
    postgres.create("f", "id BIGINT", "1")
    postgres.run(
        "CREATE ROLE readers; GRANT SELECT ON f TO readers",
        "CREATE USER reader PASSWORD 'reader-password' IN ROLE readers",
        "ALTER ROLE reader SET role = 'readers'",
    )

    slow, quick = (times_sent(spark, postgres, f"pg_sleep({n})::text", "reader") for n in (3, 0))

    assert slow == quick


@pytest.mark.parametrize("privileges", ["SELECT, EXECUTE", "SELECT, EXECUTE, PROCESS"])
def test_anothers_stored_function_is_not_taken_for_a_stall(spark, family, privileges):
    family.create("f", "id BIGINT", "1")
    family.run(
        "DROP FUNCTION IF EXISTS nap",
        "CREATE FUNCTION nap(n INT) RETURNS INT NO SQL BEGIN DO SLEEP(n); RETURN n; END",
        "DROP USER IF EXISTS caller",
        "CREATE USER caller IDENTIFIED BY 'reader-password'",
        f"GRANT {privileges} ON *.* TO caller",
    )

    slow, quick = (times_sent(spark, family, f"nap({n})", "caller") for n in (3, 0))

    assert slow == quick


def test_postgresql_is_told_to_notice_a_lost_connection(spark, postgres):
    setting = "(select current_setting('tcp_keepalives_idle')) t"
    chosen = postgres.url(options="-c tcp_keepalives_idle=99")

    assert postgres.read(spark, setting).collect() == [("60",)]
    assert postgres.read(spark, setting, url=chosen).collect() == [("99",)]


def test_a_server_that_answered_an_earlier_read_is_waited_for(spark, server):
    server.create("f", "id BIGINT", "1")
    cuts = []

    def cut(_):
        if cuts and cuts.pop():
            raise Cut

    with proxy(server.port, on_reply=cut) as port:
        url = server.url(port=port, **PLAIN)
        server.read(spark, "f", url=url)
        cuts += [True] * 5
        assert server.read(spark, "f", url=url).collect() == [(1,)]
    assert cuts == []


def test_a_lost_connection_does_not_fail_a_load(spark, server):
    server.create("f", "id BIGINT", "1")
    first = threading.Lock()

    def cut_once(chunk):
        if b"FROM f" in chunk and first.acquire(blocking=False):
            raise Cut

    with proxy(server.port, cut_once) as port:
        assert server.read(spark, "f", url=server.url(port=port, **PLAIN)).collect() == [(1,)]
    assert first.locked()


class LostCommit:
    """Lets the first request that ends in COMMIT and has this text through, and loses its reply."""

    def __init__(self, server, text):
        self.server, self.text = server, text
        self.first = threading.Lock()
        self.is_due = False

    def on_request(self, chunk):
        if b"COMMIT" in chunk and self.text in chunk and self.first.acquire(blocking=False):
            self.is_due = True

    def on_reply(self, chunk):
        if self.is_due:
            self.is_due = False
            raise Cut

    def write(self, frame, mode, **options):
        with proxy(self.server.port, self.on_request, self.on_reply) as port:
            self.server.write(frame, "f", mode, url=self.server.url(port=port, **PLAIN), **options)
        assert self.first.locked()


@pytest.mark.parametrize("truncate", [True, False])
def test_an_overwrite_whose_reply_is_lost_is_recognised(spark, server, truncate):
    server.create("f", "id BIGINT", "9")

    LostCommit(server, b"_firesteel").write(spark.range(3), "overwrite", truncate=truncate)

    assert ids(server) == [0, 1, 2]
    assert own_tables(server) == []


def test_an_append_whose_reply_is_lost_says_so(spark, server):
    server.create("f", "id BIGINT")

    with pytest.raises(PySparkException, match="may have been committed"):
        LostCommit(server, b"").write(spark.range(3), "append")

    wait_until(lambda: ids(server) == [0, 1, 2])


def test_a_partition_that_has_committed_adds_nothing_again(spark, server):
    """It enters partition 0 in the ledger, as an executor would that died before its report."""
    server.create("f", "id BIGINT")
    first = threading.Lock()

    def commit_first(chunk):
        if b"_done VALUES (0)" in chunk and first.acquire(blocking=False):
            stem = min(own_tables(server))
            rows = f"INSERT INTO {stem} VALUES (0), (1)"
            server.run(rows, f"INSERT INTO {stem}_done VALUES (0)")

    with proxy(server.port, commit_first) as port:
        url = server.url(port=port, **PLAIN)
        server.write(spark.range(0, 4, 1, 2), "f", "overwrite", url=url)

    assert first.locked()
    assert ids(server) == [0, 1, 2, 3]


def test_the_next_write_drops_a_killed_writers_tables_and_no_others(spark, server, tmp_path):
    server.create("f", "id BIGINT")
    endless = """
        import json
        rows = spark.range(0, 10**14, 1, 1).where("id % 10000000000000 = 1")
        rows.write.format("jdbc").options(**json.loads(sys.argv[1])).mode("overwrite").save()
    """
    options = json.dumps(server.options() | {"dbtable": "f"})
    with started(script(tmp_path, endless), options):
        wait_until(lambda: len(own_tables(server)) == 2)
        server.write(spark.range(1), "f", "overwrite")
        assert len(own_tables(server)) == 2

    def is_clean_after_a_write():
        server.write(spark.range(2), "f", "overwrite")
        return own_tables(server) == []

    # The server takes a moment to see that the connection is gone.
    wait_until(is_clean_after_a_write, 10)
    assert ids(server) == [0, 1]
