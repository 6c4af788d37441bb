"""`java.sql.DriverManager` through `_jvm`, beyond what Spark's drivers were recorded to do."""

import datetime
import gc
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import IllegalArgumentException, PySparkNotImplementedError

from tests.support import databases, statements
from tests.support.processes import script as job
from tests.support.processes import started, submit, wait_until
from tests.support.proxy import Cut, proxy
from tests.support.servers import free_port
from tests.support.statements import Script, batch_outcome, outcome, rows, thrown

INSERT = "INSERT INTO items VALUES (?, ?)"
CONNECT = "connection = spark._jvm.java.sql.DriverManager.getConnection(*sys.argv[1:4])\n"


def opened(spark, server):
    script = Script(spark, server)
    yield script
    script.connection.close()


@pytest.fixture
def script(spark, server):
    yield from opened(spark, server)


@pytest.fixture
def on_mysql(spark, family):
    yield from opened(spark, family)


@pytest.fixture
def on_postgres(spark, postgres):
    yield from opened(spark, postgres)


def plain(server):
    """The properties with which a proxy can read the traffic."""
    return {"sslmode": "disable"} | (
        {} if server.is_postgres else {"allowPublicKeyRetrieval": "true"}
    )


def slow_delete(server):
    return (
        f"DELETE FROM items WHERE {'pg_sleep(99) IS NULL' if server.is_postgres else 'sleep(99)'}"
    )


def is_running(server):
    if server.is_postgres:
        listing = "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query"
    else:
        listing = "SELECT 1 FROM information_schema.processlist WHERE info"
    return bool(server.run(f"{listing} LIKE 'DELETE FROM items%'"))


def test_nothing_is_left_for_a_poolers_next_client(spark, postgres):
    if not databases.pgbouncer_program():
        pytest.skip("pgbouncer is not installed")
    postgres.run("CREATE SCHEMA IF NOT EXISTS aside")
    state = "SELECT current_schema(), current_setting('transaction_isolation')"
    with databases.pgbouncer(postgres, default_pool_size=1) as pooler:
        script = Script(spark, pooler)
        script.batch(INSERT, (3, "c"), (4, "d")).executeBatch()
        script.connection.setTransactionIsolation(8)
        script.connection.setSchema("aside")

        assert script.query(state) == [["aside", "serializable"]]
        assert script.connection.getSchema() == "aside"
        assert pooler.run(state) == [("public", "read committed")]
        assert pooler.run("SELECT name FROM pg_prepared_statements") == []


def test_an_isolation_level_leaves_vacuum_and_begin_working(on_postgres):
    on_postgres.connection.setTransactionIsolation(8)

    for sql in ["VACUUM items", "BEGIN", "DELETE FROM items", "ROLLBACK"]:
        on_postgres.statement.execute(sql)

    assert on_postgres.ids() == [1, 2]


@pytest.mark.parametrize(
    "commit", ["connection.commit()", "connection.setAutoCommit(True)", "statement.execute('end')"]
)
def test_the_commit_of_a_failed_transaction_is_an_error(on_postgres, commit):
    on_postgres.connection.setAutoCommit(False)
    on_postgres.add(3)
    thrown(on_postgres.add, 1)

    assert on_postgres.connection.isValid(5)
    assert thrown(eval, commit, dict(vars(on_postgres))).getSQLState() == "25P02"
    on_postgres.add(4)
    on_postgres.connection.commit()
    assert on_postgres.ids() == [1, 2, 4]


def test_a_dropped_connection_rolls_back_at_once(spark, script):
    def forget():
        connection = statements.connect(spark, script.server)
        connection.setAutoCommit(False)
        statement = connection.createStatement()
        statement.execute("DELETE FROM items")
        statement.executeQuery("SELECT 1").getMetaData()

    gc.disable()
    try:
        forget()
        script.statement.setQueryTimeout(30)
        assert script.statement.executeUpdate("UPDATE items SET name = 'free'") == 2
    finally:
        gc.enable()


@pytest.mark.parametrize("cut_at", [b"'lost'", b"COMMIT"])
def test_a_lost_connection_is_an_error_and_stays_closed(script, cut_at):
    requests = []

    def cut(chunk):
        requests.append(chunk)
        if cut_at in chunk:
            raise Cut

    def work():
        script.add(3)
        script.statement.execute("INSERT INTO items VALUES (4, 'lost')")
        script.connection.commit()

    with proxy(script.server.port, cut) as port:
        script.reconnect(port=port, **plain(script.server))
        script.connection.setAutoCommit(False)
        failure, sent = thrown(work), len(requests)

        assert failure.getSQLState() in ("08006", "08S01")
        assert [outcome(script.add, 5), outcome(script.connection.commit)] == ["error 08003"] * 2
        assert (script.connection.isClosed(), script.connection.isValid(1)) == (True, False)
        assert len(requests) == sent
    assert script.ids() == [1, 2]


def test_a_killed_session_does_not_commit(script):
    script.connection.setAutoCommit(False)
    script.add(3)
    [[own]] = script.query(script.either("SELECT CONNECTION_ID()", "SELECT pg_backend_pid()"))
    script.server.run(script.either(f"KILL {own}", f"SELECT pg_terminate_backend({own}, 9000)"))

    thrown(script.connection.commit)

    assert (script.connection.isClosed(), script.ids()) == (True, [1, 2])


def test_ctrl_c_stops_a_statement_and_keeps_the_connection(script, tmp_path):
    server = script.server
    body = f"""{CONNECT}
try:
    connection.createStatement().execute({slow_delete(server)!r})
except KeyboardInterrupt:
    connection.createStatement().execute("INSERT INTO items VALUES (3, 'after')")
"""
    with started(job(tmp_path, body), server.url(), server.user, server.password) as process:
        wait_until(lambda: is_running(server))
        process.send_signal(signal.SIGINT)

        assert process.wait(60) == 0, process.stderr.read()
    assert (is_running(server), script.ids()) == (False, [1, 2, 3])


def test_a_signals_handler_does_not_wait_for_the_call_that_it_interrupts(on_postgres, tmp_path):
    server = on_postgres.server
    body = f"""{CONNECT}
import signal
signal.signal(signal.SIGUSR1, lambda *_: connection.close())
connection.createStatement().execute({slow_delete(server)!r})
"""
    with started(job(tmp_path, body), server.url(), server.user, server.password) as process:
        wait_until(lambda: is_running(server))
        process.send_signal(signal.SIGUSR1)

        assert "this signal interrupted" in process.communicate(timeout=60)[1]
    assert not is_running(server)


def test_another_thread_cancels_a_statement(script):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(thrown, script.statement.execute, slow_delete(script.server))
        wait_until(lambda: is_running(script.server))
        script.statement.cancel()

        assert "cancel" in running.result(60).getMessage()
    assert script.add(3) == 1


def test_threads_that_share_a_connection_get_their_own_rows(script):
    def echo(number):
        statement = script.prepare("SELECT ?")
        statement.setInt(1, number)
        return rows(statement.executeQuery())

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(echo, range(100))) == [[[str(each)]] for each in range(100)]


def test_a_forked_child_leaves_the_connection_alone(script, tmp_path):
    body = f"""{CONNECT}
import os
connection.setAutoCommit(False)
connection.createStatement().execute("DELETE FROM items WHERE id = 1")
if not (child := os.fork()):
    is_closed = connection.isClosed()
    connection.close()
    del connection
    os._exit(0 if is_closed else 1)
assert os.waitpid(child, 0)[1] == 0
connection.commit()
"""
    server = script.server
    submit(job(tmp_path, body), server.url(), server.user, server.password, timeout=100)

    assert script.ids() == [2]


def test_a_large_batch_takes_few_round_trips(script):
    turns, count = [], 5000
    with proxy(
        script.server.port, lambda _: turns.append("?"), lambda _: turns.append("!")
    ) as port:
        script.reconnect(port=port, **plain(script.server))
        script.connection.setAutoCommit(False)
        batch = script.batch(script.upsert("(?, ?)"), *((key, "n") for key in range(1, count + 1)))

        assert batch.executeBatch() == [script.either(2, 1)] * 2 + [1] * (count - 2)
        script.connection.commit()

    assert "".join(turns).count("!?") < count / 20
    assert script.ids() == list(range(1, count + 1))


def test_the_counts_of_a_long_batch_say_what_was_kept(script):
    keys = [*range(3, 700), 1, *range(700, 1300), 2]

    *_, counts = batch_outcome(script.batch(INSERT, *((key, "n") for key in keys)))

    kept = [key for key, count in zip(keys, counts, strict=True) if count == 1]
    assert kept == script.either(list(range(3, 1300)), [])
    assert script.ids() == [1, 2, *kept]


def test_a_batch_with_large_values_both_ways_does_not_block(on_postgres):
    on_postgres.server.create("wide", "s text")
    statement = on_postgres.prepare("INSERT INTO wide VALUES (repeat(?, 20))", 1)
    for _ in range(300):
        statement.setString(1, "x" * 5000)
        statement.addBatch()

    assert statement.executeBatch() == [1] * 300
    assert rows(statement.getGeneratedKeys()) == [["x" * 100_000]] * 300


def test_a_batch_of_texts_does_not_close_each_others_quotes(on_postgres):
    for sql in ["UPDATE items SET name = 'x", "DELETE FROM items WHERE name = '"]:
        on_postgres.statement.addBatch(sql)

    assert batch_outcome(on_postgres.statement)[1:] == ["42601", 0, [-3, -3]]


def test_a_batch_that_cannot_be_prepared_fails_every_row(script):
    batch = script.batch("INSERT INTO absent VALUES (?)", (1,), (2,), (3,))

    assert batch_outcome(batch)[-1] == [-3] * 3
    assert script.add(3) == 1


def test_a_deadlock_leaves_nothing_of_a_batch(on_mysql):
    server, waiting = on_mysql.server, "SELECT 1 FROM information_schema.processlist WHERE info"
    on_mysql.connection.setAutoCommit(False)
    batch = on_mysql.batch(on_mysql.upsert("(?, ?)"), (1, "x"), (2, "x"), (3, "x"), (4, "x"))

    with server.connect() as rival, rival.cursor() as cursor, ThreadPoolExecutor() as threads:
        # The server undoes the smaller transaction.
        cursor.execute("BEGIN")
        cursor.executemany("INSERT INTO items VALUES (%s, %s)", [(n, "r") for n in range(10, 99)])
        cursor.execute("UPDATE items SET name = 'r' WHERE id = 2")
        on_mysql.statement.execute("UPDATE items SET name = 'first' WHERE id = 1")
        running = threads.submit(batch_outcome, batch)
        wait_until(lambda: server.run(f"{waiting} LIKE 'INSERT INTO items (id%'"))
        cursor.execute("UPDATE items SET name = 'r' WHERE id = 1")

        assert running.result(60)[1:] == ["40001", 1213, [-3] * 4]
        cursor.execute("ROLLBACK")
    on_mysql.connection.commit()
    assert server.run("SELECT * FROM items") == [(1, "a"), (2, "b")]


def test_a_timeout_ends_a_batch_where_it_stands(script):
    batch = script.batch("DELETE FROM items WHERE id = ?", (2,), (1,))
    batch.setQueryTimeout(1)

    with script.server.connect() as rival, rival.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("UPDATE items SET name = 'r' WHERE id = 2")
        assert set(batch_outcome(batch)[-1]) == {-3}
        cursor.execute("ROLLBACK")

    assert script.ids() == [1, 2]


def test_values_are_never_part_of_the_sql(script):
    name, requests = "'), (9, '", []
    with proxy(script.server.port, requests.append) as port:
        script.reconnect(port=port, rewriteBatchedStatements="true", **plain(script.server))
        script.batch(INSERT, (3, name), (4, name)).executeBatch()

    assert script.server.run("SELECT name FROM items WHERE id > 2") == [(name,)] * 2
    assert not any(b"VALUES (3" in request for request in requests)


def test_a_routines_body_is_one_statement_but_nothing_may_follow_it(on_mysql):
    create = "CREATE PROCEDURE two() BEGIN DO 1; DO 2; END"
    on_mysql.statement.execute("DROP PROCEDURE IF EXISTS two")

    assert outcome(on_mysql.statement.execute, f"{create}; DELETE FROM items") == "error 42000"
    assert outcome(on_mysql.statement.execute, f"{create}; -- done") is False
    assert on_mysql.ids() == [1, 2]


def test_mysqls_catalog_and_listings(on_mysql):
    on_mysql.server.run("CREATE DATABASE IF NOT EXISTS other")
    on_mysql.server.create("other.items", "id int unsigned PRIMARY KEY, t datetime(3)")
    on_mysql.reconnect(nullDatabaseMeansCurrent="true")
    on_mysql.connection.setCatalog("other")
    about = on_mysql.connection.getMetaData()

    assert on_mysql.query("SELECT count(*) FROM items") == [["0"]]
    assert rows(about.getTables(None, None, "items", ["TABLE"]), 1) == [["other"]]
    assert rows(about.getPrimaryKeys(None, None, "items"), "COLUMN_NAME") == [["id"]]
    columns = rows(about.getColumns(None, None, "items", None), "TYPE_NAME", "COLUMN_SIZE")
    assert columns == [["INT UNSIGNED", "10"], ["DATETIME", "23"]]
    assert ["other"] in rows(about.getCatalogs())


def test_mariadbs_driver_may_start_without_auto_commit(spark, mariadb):
    script = Script(spark, mariadb)
    script.reconnect(autocommit="false")
    script.add(3)

    assert (script.connection.getAutoCommit(), script.ids()) == (False, [1, 2])
    script.connection.close()


@pytest.mark.parametrize(
    ("column", "value"), [("date", "soon"), ("int", "1x"), ("int", 2**40), ("decimal(3,1)", 1e3)]
)
def test_a_bound_value_that_does_not_fit_its_column_is_an_error(script, column, value):
    script.server.create("strict_one", f"a {column}")

    assert batch_outcome(script.batch("INSERT INTO strict_one VALUES (?)", [value]))[-1] == [-3]


def test_generated_keys_follow_the_increment(on_mysql):
    on_mysql.server.create("keyed", "id int AUTO_INCREMENT PRIMARY KEY")
    on_mysql.statement.execute("SET auto_increment_increment = 5")

    on_mysql.statement.executeUpdate("INSERT INTO keyed VALUES (), (), ()", 1)

    assert rows(on_mysql.statement.getGeneratedKeys()) == on_mysql.query("SELECT id FROM keyed")


def test_a_result_of_many_batches_is_read_in_order(on_postgres):
    found = on_postgres.query("SELECT n, repeat('x', n % 300) FROM generate_series(1, 20000) n")

    assert found == [[str(n), "x" * (n % 300)] for n in range(1, 20001)]


def test_postgres_takes_objects_and_arrays_of_any_type(on_postgres):
    document = on_postgres.jvm.org.postgresql.util.PGobject()
    document.setType("jsonb")
    document.setValue(json.dumps({"a": 1}))
    moment = datetime.datetime(2024, 2, 29, 1, 2, 3, tzinfo=datetime.timezone.utc)
    statement = on_postgres.prepare("SELECT ? ->> 'a', ?, ?")
    statement.setObject(1, document)
    statement.setArray(2, on_postgres.connection.createArrayOf("timestamptz", [moment, None]))
    statement.setArray(3, on_postgres.connection.createArrayOf("bytea", [[b"\\"], [b"\xff"]]))
    on_postgres.statement.execute("SET bytea_output = escape")

    result = statement.executeQuery()

    assert result.next()
    assert result.getInt(1) == 1
    assert result.getArray(2).getArray()[0].getTime() == moment.timestamp() * 1000
    assert result.getArray(3).getArray() == [[b"\\"], [b"\xff"]]


def test_times_are_in_the_zone_of_the_process(script, tmp_path):
    server = script.server
    server.create("zoned", f"a {script.either('datetime', 'timestamp')}, b date, c time")
    body = f"""{CONNECT}
sql = spark._jvm.java.sql
statement = connection.prepareStatement("INSERT INTO zoned VALUES (?, ?, ?)")
statement.setTimestamp(1, sql.Timestamp(0))
statement.setDate(2, sql.Date.valueOf("0001-01-01"))
statement.setTime(3, sql.Time.valueOf("23:00:00"))
statement.execute()
result = connection.createStatement().executeQuery("SELECT * FROM zoned")
result.next()
print(result.getTimestamp(1).getTime(), result.getString(1), result.getDate(2), result.getTime(3))
print(sql.Timestamp.valueOf("2024-11-03 01:30:00").getTime())
"""
    login, zone = (server.url(), server.user, server.password), {"TZ": "America/New_York"}

    printed = submit(job(tmp_path, body), *login, env=zone).stdout

    assert printed == "0 1969-12-31 19:00:00 0001-01-01 23:00:00\n1730615400000\n"


def test_the_ways_to_load_a_driver_all_connect(spark, postgres):
    jvm, name = spark.sparkContext._jvm, "org.postgresql.Driver"
    properties = jvm.java.util.Properties()
    properties.putAll({"user": postgres.user, "password": postgres.password})
    loaded = [
        jvm.Class.forName(name).newInstance(),
        jvm.java.lang.Class.forName(name).getDeclaredConstructor().newInstance(),
        jvm.org.postgresql.Driver(),
    ]

    for driver in loaded:
        jvm.java.sql.DriverManager.registerDriver(driver)
        assert driver.connect(postgres.url(), properties).isValid(5)


def test_no_password_is_shown(spark, script):
    server, jvm, secret = script.server, spark._jvm, "wrong-secret"
    properties = jvm.java.util.Properties()
    properties.putAll({"user": server.user, "password": secret, "url": server.url(password=secret)})
    connect, shown = jvm.java.sql.DriverManager.getConnection, [repr(properties)]
    for arguments in [
        (server.url(), properties),
        (server.url(user=server.user, password=secret),),
        (server.url(port=free_port(), password=secret), server.user, secret),
    ]:
        with pytest.raises(Py4JJavaError) as raised:
            connect(*arguments)
        shown += [str(raised.value), repr(raised.value)]

    assert raised.value.java_exception.getSQLState() in ("08001", "08S01")
    assert secret not in " ".join(shown)
    assert server.password not in repr([vars(script.connection), vars(script.statement)])


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("jvm.Class.forName('oracle.jdbc.OracleDriver')", "oracle.jdbc.OracleDriver"),
        ("jvm.java.sql.DriverManager.getConnection('jdbc:sqlserver://a')", "jdbc:sqlserver"),
        ("connection.createBlob()", "java.sql.Connection.createBlob"),
        ("connection.createStatement(1004, 1008)", "CONCUR_UPDATABLE"),
        ("statement.execute('SELECT {fn now()}')", "escape {fn ...}"),
        ("connection.setCatalog('other')", "setCatalog"),
        ("connection.getMetaData().getIndexInfo()", "DatabaseMetaData.getIndexInfo"),
        ("prepare('SELECT ?').setTimestamp(1, None, 'calendar')", "setTimestamp with a third"),
        ("statement.executeQuery('SELECT 1').updateRow()", "ResultSet.updateRow"),
    ],
)
def test_what_is_missing_is_refused_by_name(on_postgres, call, name):
    with pytest.raises(PySparkNotImplementedError, match=name):
        eval(call, dict(vars(on_postgres)))


@pytest.mark.parametrize(
    ("setter", "value"),
    [("setInt", 2**31), ("setInt", "1"), ("setLong", 1.5), ("setString", 1), ("setObject", {})],
)
def test_a_setter_does_not_change_a_value_to_fit(on_postgres, setter, value):
    with pytest.raises(Py4JError, match=type(value).__name__):
        getattr(on_postgres.prepare("SELECT ?"), setter)(1, value)


@pytest.mark.parametrize("text", ["2024-02-30 00:00:00", "2024-02-29", "2024-02-29T01:02:03", ""])
def test_a_timestamp_needs_a_date_and_a_time(spark, text):
    with pytest.raises(IllegalArgumentException, match=r"java\.sql\.Timestamp"):
        spark._jvm.java.sql.Timestamp.valueOf(text)
