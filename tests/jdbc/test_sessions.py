"""What a read does to its session: its first statement, poolers, standbys and locks."""

import psycopg
import pytest
from pyspark.errors import PySparkException

from tests.jdbc.helpers import before_first, column
from tests.support import databases

HALVES = {"partitionColumn": "id", "lowerBound": 0, "upperBound": 100, "numPartitions": 2}
SNAPSHOT = b"SET TRANSACTION SNAPSHOT"


@pytest.fixture(scope="module")
def pooled(postgres):
    """It hands out the session that was given back last."""
    if not databases.pgbouncer_program():
        pytest.skip("pgbouncer is not installed")
    with databases.pgbouncer(postgres) as pooler:
        yield pooler


@pytest.fixture
def halves(postgres, drop_afterwards):
    drop_afterwards(postgres, "TABLE s", "TABLE high")
    postgres.run(
        "CREATE TABLE s (id bigint) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF s FOR VALUES FROM (0) TO (25)",
        "CREATE TABLE high PARTITION OF s FOR VALUES FROM (25) TO (100)",
        "INSERT INTO s SELECT generate_series(0, 99)",
    )


@pytest.mark.parametrize(("options", "times"), [({}, 1), (HALVES, 2)])
def test_the_session_statement_runs_for_each_partition(spark, server, options, times):
    server.create("s", "id BIGINT PRIMARY KEY", "1", "99")
    server.create("audit", "id INT")
    frame = server.read(spark, "s", sessionInitStatement="INSERT INTO audit VALUES (1)", **options)
    assert column(server, "audit") == []
    assert len(frame.collect()) == 2
    assert len(column(server, "audit")) == times


def test_the_session_statement_may_make_the_table(spark, server):
    create = "CREATE TEMPORARY TABLE made AS SELECT 7 AS id"
    assert server.read(spark, "made", sessionInitStatement=create, **HALVES).collect() == [(7,)]


def test_a_table_of_other_types_is_not_misread(spark, server, drop_afterwards):
    drop_afterwards(server, "SCHEMA elsewhere")
    server.create("s", "id BIGINT", "1")
    server.run("CREATE SCHEMA elsewhere")
    server.create("elsewhere.s", "id DOUBLE PRECISION", "1")
    switch = "SET search_path = elsewhere" if server.is_postgres else "USE elsewhere"
    with pytest.raises(PySparkException, match=r"`id`.*another type"):
        server.read(spark, "s", sessionInitStatement=switch).collect()


@pytest.mark.parametrize("options", [{}, HALVES])
def test_a_pooler_keeps_the_session_statement_with_the_query(spark, pooled, options):
    pooled.create("s", "id BIGINT", "1", "99")
    query = "(SELECT id, current_setting('app.tenant', true) t, current_setting('app.unit', true) u FROM s) q"
    init = "SET app.tenant = 'ours'; SET LOCAL app.unit = 'too'; CREATE TEMP TABLE mine (id int)"
    frame = pooled.read(spark, query, sessionInitStatement=init, **options)
    assert sorted(frame.collect()) == [(1, "ours", "too"), (99, "ours", "too")]
    left = "SELECT coalesce(current_setting('app.tenant', true), ''), to_regclass('mine')"
    assert pooled.run(left) == [("", None)]


def test_a_pooler_is_left_no_setting(spark, pooled, drop_afterwards):
    drop_afterwards(pooled, "TABLE s")
    pooled.write(spark.range(100), "s")
    pooled.write(pooled.read(spark, "s", **HALVES), "s", "overwrite", truncate=True)
    pooled.write(spark.range(100, 101), "s", "append")
    assert column(pooled, "s") == list(range(101))
    with (
        pooled.connect() as first,
        pooled.connect() as second,
        first.transaction(),
        second.transaction(),
    ):
        for client in (first, second):
            changed = "SELECT name FROM pg_settings WHERE source = 'session'"
            tracked = {("TimeZone",), ("DateStyle",), ("application_name",), ("client_encoding",)}
            assert set(client.execute(changed)) <= tracked


def test_a_pool_of_one_session_is_enough(spark, postgres, pooled, drop_afterwards):
    drop_afterwards(postgres, "TABLE s")
    with databases.pgbouncer(postgres, default_pool_size=1) as tight:
        tight.write(spark.range(100), "s")
        assert tight.read(spark, "s", **HALVES).count() == 100


@pytest.mark.parametrize("table", ["s", "(SELECT * FROM s) q"])
def test_the_partitions_are_locked_with_the_snapshot(spark, postgres, halves, table):
    def try_to_reload():
        with pytest.raises(psycopg.errors.LockNotAvailable):
            postgres.run("SET lock_timeout = '50ms'", "TRUNCATE high")

    with before_first(postgres, SNAPSHOT, try_to_reload) as url:
        assert postgres.read(spark, table, url=url, **HALVES).count() == 100


def test_a_partition_that_is_attached_meanwhile_comes_whole(spark, postgres, halves):
    postgres.run("ALTER TABLE s DETACH PARTITION high")
    attach = "ALTER TABLE s ATTACH PARTITION high FOR VALUES FROM (25) TO (100)"
    with before_first(postgres, b'"id" >= 50', lambda: postgres.run(attach)) as url:
        frame = postgres.read(spark, "s", url=url, **HALVES).coalesce(1)
        assert sorted(row.id for row in frame.collect()) == list(range(100))


def test_a_read_starts_again_after_a_standbys_conflict(spark, postgres, halves):
    with databases.standby(postgres, "--max_standby_streaming_delay=0") as replica:
        databases.catch_up(replica, postgres)

        def reload():
            postgres.run("TRUNCATE s; INSERT INTO s SELECT generate_series(10, 99)")
            databases.catch_up(replica, postgres)

        with before_first(replica, SNAPSHOT, reload) as url:
            assert replica.read(spark, "s", url=url, **HALVES).count() == 90


@pytest.mark.parametrize("condition", ["serialization_failure", "deadlock_detected"])
def test_a_conflict_is_tried_again(spark, postgres, drop_afterwards, condition):
    drop_afterwards(postgres, "SEQUENCE tries", "FUNCTION contended")
    postgres.run(
        "CREATE SEQUENCE tries",
        "CREATE FUNCTION contended() RETURNS int LANGUAGE plpgsql AS $$ BEGIN"
        f" IF nextval('tries') < 3 THEN RAISE {condition}; END IF; RETURN 7; END $$",
    )
    assert postgres.read(spark, "(SELECT contended() FROM generate_series(1, 1)) q").collect() == [
        (7,)
    ]
