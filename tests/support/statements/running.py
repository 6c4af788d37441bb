"""Statements, batches and transactions. Each function gives what a connection did."""

from py4j.java_gateway import java_import

from tests.support.statements import attempt, batch_outcome, outcome, rows, thrown


def ways_to_connect(script):
    server, jvm = script.server, script.spark.sparkContext._gateway.jvm
    java_import(jvm, "java.sql.DriverManager")
    java_import(jvm, "java.util.*")
    properties = jvm.Properties()
    properties.setProperty("user", server.user)
    properties.put("password", server.password)
    properties.putAll({"driver": server.options()["driver"]})
    login = {"user": server.user, "password": server.password}
    seen = [properties.getProperty("user"), properties.getProperty("none", "x"), len(properties)]
    for arguments in [(server.url(**login),), (server.url(), properties)]:
        connection = jvm.DriverManager.getConnection(*arguments)
        seen.append([connection.getCatalog(), connection.getSchema(), connection.getAutoCommit()])
        seen.append([connection.isValid(5), connection.isClosed(), connection.close()])
        seen.append([connection.isValid(5), connection.isClosed(), connection.close()])
        seen.append(outcome(connection.createStatement))
    refused = thrown(jvm.DriverManager.getConnection, server.url(), server.user, "wrong")
    return seen, refused.getSQLState(), refused.getErrorCode()


def update_counts(script):
    run = script.statement
    return [
        run.executeUpdate("CREATE TEMPORARY TABLE counted (a int)"),
        run.executeUpdate("INSERT INTO counted VALUES (1), (2), (3);"),
        run.executeLargeUpdate("UPDATE counted SET a = 1 WHERE a < 3"),
        run.executeUpdate(script.upsert("(1, 'a')")),
        run.executeUpdate(script.upsert("(1, 'z'), (3, 'c')")),
        run.executeUpdate("CREATE TEMPORARY TABLE copied AS SELECT * FROM counted"),
        run.executeUpdate("DELETE FROM counted WHERE a = 9"),
        run.executeUpdate("TRUNCATE TABLE counted"),
        script.query("SELECT * FROM items ORDER BY id"),
    ]


def results(run, is_query):
    seen = []
    while is_query or run.getUpdateCount() != -1:
        seen.append([rows(run.getResultSet()) if is_query else None, run.getUpdateCount()])
        is_query = run.getMoreResults()
    return [*seen, run.getResultSet()]


def several_results(script):
    run, sql = script.statement, "DELETE FROM items WHERE id = 1; SELECT id FROM items; SELECT 7"
    seen = [outcome(run.execute, sql + " WHERE false; SELECT 1"), script.ids()]
    script.reconnect(**script.either({"allowMultiQueries": "true"}, {}))
    run = script.statement
    seen.append(results(run, run.execute(sql)))
    prepared = script.prepare(
        "INSERT INTO items VALUES (?, ';'); SELECT name FROM items WHERE id = ?"
    )
    prepared.setInt(1, 5)
    prepared.setInt(2, 5)
    seen.append(results(prepared, prepared.execute()))
    prepared = script.prepare(
        "INSERT INTO items VALUES (?, 'x'); INSERT INTO items VALUES (?, 'y')"
    )
    prepared.setInt(1, 6)
    prepared.setInt(2, 5)
    return seen, outcome(prepared.execute), script.ids()


def wrong_kind_of_statement(script):
    run = script.statement
    return [
        outcome(run.executeUpdate, "SELECT 1"),
        outcome(run.executeQuery, "DELETE FROM items WHERE id = 1"),
        script.ids(),
    ]


def errors(script):
    seen = []
    for sql in [
        "INSERT INTO items VALUES (1, 'again')",
        "INSERT INTO items VALUES (NULL, 'null')",
        "INSERT INTO items VALUES (7, 'far too long')",
        "SELECT * FROM absent",
        "SELECT absent FROM items",
    ]:
        failure = thrown(script.statement.execute, sql)
        codes = [failure.getSQLState(), failure.getErrorCode()]
        seen.append([failure.getClass().getName(), *codes, failure.getMessage()])
    return seen, script.query("SELECT count(*) FROM items")


def misuse(script):
    prepared = script.prepare("SELECT name FROM items WHERE id = ?")
    seen = [outcome(prepared.executeQuery)]
    seen += [outcome(prepared.setInt, index, 1) for index in (0, 2, 1)]
    result = prepared.executeQuery()
    seen += [outcome(result.getString, 1), result.next()]
    seen += [outcome(result.getString, column) for column in (0, 2, "absent", "NAME")]
    seen += [result.next(), outcome(result.getString, 1), result.next()]
    prepared.executeQuery()
    seen += [result.isClosed(), outcome(result.next)]
    prepared.clearParameters()
    seen += [outcome(prepared.executeQuery), prepared.close(), prepared.isClosed()]
    connection = script.connection
    seen += [
        outcome(prepared.executeQuery),
        attempt(connection.commit),
        attempt(connection.rollback),
    ]
    return seen


def markers(script):
    prepared = script.prepare(
        "SELECT '?', 'it''s ?', /* ? */ ? AS first, -- ?\n ? AS "
        + script.either("`?`, 'a\\'?' # ?", "\"?\", E'a\\'?', $x$?$x$, '{\"a\":1}'::jsonb ?? 'a'")
    )
    prepared.setString(1, "'; DROP TABLE items; -- \\")
    prepared.setString(2, "한😀?")
    limited = script.prepare("SELECT id FROM items ORDER BY id LIMIT ?")
    limited.setInt(1, 1)
    return rows(prepared.executeQuery()), rows(limited.executeQuery())


def batches(script):
    insert = "INSERT INTO items VALUES (?, ?)"
    prepared = script.batch(script.upsert("(?, ?)"), (1, "a"), (2, None), (3, "c"), (3, 4))
    seen = [batch_outcome(prepared), batch_outcome(prepared), script.ids()]
    seen += [batch_outcome(script.batch(insert, (4, "d"), (1, "again"), (5, "e"))), script.ids()]
    script.connection.setAutoCommit(False)
    seen.append(batch_outcome(script.batch(insert, (6, "d"), (1, "again"), (7, "e"))))
    script.connection.rollback()
    prepared = script.batch("DELETE FROM items WHERE id <= ?", (99,))
    prepared.clearBatch()
    for limit in (0, 2):
        prepared.setInt(1, limit)
        prepared.addBatch()
    seen += [list(prepared.executeLargeBatch()), script.ids()]
    script.connection.commit()
    return seen, script.ids()


def batches_of_statements(script):
    run, seen = script.statement, []
    for batch in [
        ["INSERT INTO items VALUES (3, 'c')", "UPDATE items SET name = 'x'"],
        ["DELETE FROM items WHERE id = 1", "DELETE FROM absent", "DELETE FROM items WHERE id = 2"],
    ]:
        for sql in batch:
            run.addBatch(sql)
        seen += [batch_outcome(run), script.ids()]
    return seen


def generated_keys(script):
    key = script.either("int AUTO_INCREMENT", "serial")
    script.server.create("keyed", f"id {key} PRIMARY KEY, name varchar(9)")
    wanted, run = script.jvm.java.sql.Statement.RETURN_GENERATED_KEYS, script.statement
    seen = [run.executeUpdate("INSERT INTO keyed (name) VALUES ('a'), ('b');", wanted)]
    seen.append(rows(run.getGeneratedKeys()))
    names = script.spark.sparkContext._gateway.new_array(script.jvm.java.lang.String, 1)
    names[0] = "id"
    for keys in (wanted, names):
        prepared = script.prepare("INSERT INTO keyed (name) VALUES (?) -- new", keys)
        prepared.setString(1, "c")
        seen += [prepared.execute(), prepared.getUpdateCount()]
    prepared = script.prepare("INSERT INTO keyed (name) VALUES (?)", names)
    prepared.setString(1, "c")
    seen += [prepared.executeUpdate(), rows(prepared.getGeneratedKeys())]
    for name in "de":
        prepared.setString(1, name)
        prepared.addBatch()
    seen += [list(prepared.executeBatch()), rows(prepared.getGeneratedKeys())]
    run.executeUpdate("DELETE FROM keyed WHERE id = 1", wanted)
    seen.append(rows(run.getGeneratedKeys()))
    run.executeUpdate("DELETE FROM keyed WHERE id = 2")
    return seen, outcome(lambda: run.getGeneratedKeys().next())


def transactions(script):
    connection = script.connection
    connection.setAutoCommit(False)
    seen = [connection.getAutoCommit(), script.add(3), script.ids(), connection.rollback()]
    seen += [script.add(4), connection.commit(), script.ids(), connection.commit()]
    script.add(5)
    named, unnamed = connection.setSavepoint('before `six"'), connection.setSavepoint()
    seen += [named.getSavepointName(), script.add(6), outcome(script.add, 6)]
    seen += [connection.rollback(unnamed), connection.releaseSavepoint(named), script.add(7)]
    seen += [connection.setAutoCommit(True), script.ids(), connection.setAutoCommit(False)]
    seen += [script.add(8), connection.close(), script.ids()]
    return seen


def isolation_and_read_only(script):
    connection, levels = script.connection, script.jvm.java.sql.Connection
    ask = script.either("SELECT @@transaction_isolation", "SHOW transaction_isolation")
    seen = [connection.getTransactionIsolation(), connection.isReadOnly()]
    connection.setTransactionIsolation(levels.TRANSACTION_SERIALIZABLE)
    seen += [connection.getTransactionIsolation(), script.query(ask)]
    seen += [outcome(connection.setTransactionIsolation, levels.TRANSACTION_NONE)]
    connection.setReadOnly(True)
    seen += [connection.isReadOnly(), attempt(script.add, 3), connection.setAutoCommit(False)]
    seen += [script.query(ask), attempt(script.add, 4), outcome(connection.setReadOnly, False)]
    seen += [connection.rollback(), connection.setReadOnly(False), script.add(5)]
    seen += [outcome(connection.setTransactionIsolation, levels.TRANSACTION_READ_COMMITTED)]
    return seen, connection.commit(), script.ids()


def query_timeout(script):
    run = script.statement
    run.setQueryTimeout(1)
    sleep = script.either("SLEEP(60) = 0", "pg_sleep(60) IS NULL")
    failure = thrown(run.execute, f"DELETE FROM items WHERE {sleep}")
    seen = [failure.getClass().getName(), failure.getSQLState(), failure.getMessage()]
    return seen, run.getQueryTimeout(), script.query("SELECT count(*) FROM items")


def procedures(script):
    types, connection = script.jvm.java.sql.Types, script.connection
    for kind, name in [("PROCEDURE", "put"), ("PROCEDURE", "tally"), ("FUNCTION", "twice")]:
        script.statement.execute(f"DROP {kind} IF EXISTS {name}")
    mysql = [
        "CREATE PROCEDURE put(k int) BEGIN INSERT INTO items VALUES (k, 'p'); SELECT k; END",
        "CREATE PROCEDURE tally(k int, OUT n int, INOUT t text) SET n = k + 1, t = CONCAT(t, '!')",
        "CREATE FUNCTION twice(k int) RETURNS int DETERMINISTIC RETURN 2 * k",
    ]
    postgres = [
        "CREATE PROCEDURE put(k int) AS $$ INSERT INTO items VALUES (k, 'p'); $$ LANGUAGE sql",
        "CREATE PROCEDURE tally(k int, OUT n int, INOUT t text)"
        " AS $$ SELECT k + 1, t || '!' $$ LANGUAGE sql",
        "CREATE FUNCTION twice(k int) RETURNS int RETURN 2 * k",
    ]
    for sql in script.either(mysql, postgres):
        script.statement.execute(sql)
    seen = []
    for key, sql in enumerate(["{call put(?)}", "CALL put(?)"], 3):
        call = connection.prepareCall(sql)
        call.setInt(1, key)
        seen += [outcome(call.execute), script.ids()]
    call = connection.prepareCall(script.either("{ CALL tally(?, ?, ?) }", "CALL tally(?, ?, ?)"))
    call.setInt(1, 4)
    call.registerOutParameter(2, types.INTEGER)
    call.setString(3, "t")
    call.registerOutParameter(3, types.VARCHAR)
    seen += [call.execute(), call.getInt(2), call.getString(3), call.getObject(3), call.wasNull()]
    call = connection.prepareCall("{? = call twice(?)}")
    call.registerOutParameter(1, types.INTEGER)
    call.setInt(2, 21)
    seen += [call.execute(), call.getObject(1)]
    return seen, outcome(script.statement.executeUpdate, "CALL put(9)"), script.ids()


def mysql_batch_properties(script):
    seen, insert = [], "INSERT INTO items VALUES (?, ?)"
    script.reconnect(continueBatchOnError="false")
    seen += [batch_outcome(script.batch(insert, (3, "c"), (1, "again"), (4, "d"))), script.ids()]
    script.reconnect(rewriteBatchedStatements="true")
    seen += [batch_outcome(script.batch(insert, (5, "c"), (1, "again"), (6, "d"))), script.ids()]
    seen.append(batch_outcome(script.batch(script.upsert("(?, ?)"), (1, "x"), (7, "y"), (7, "z"))))
    return seen, script.query("SELECT * FROM items ORDER BY id")


EVERYWHERE = [
    ways_to_connect,
    update_counts,
    several_results,
    wrong_kind_of_statement,
    errors,
    misuse,
    markers,
    batches,
    batches_of_statements,
    generated_keys,
    transactions,
    isolation_and_read_only,
    query_timeout,
    procedures,
]
