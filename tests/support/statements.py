"""JDBC through `_jvm`, as scripts use it. Each function gives what a connection did."""

import contextlib
import datetime
import decimal

from py4j.java_gateway import java_import
from py4j.protocol import Py4JJavaError
from pyspark.errors import ArrayIndexOutOfBoundsException, NumberFormatException

from tests.support import column_types

PLAIN = (type(None), bool, int, float, str, bytes, bytearray, decimal.Decimal)
GETTERS = "String Object Boolean Int Long Double BigDecimal Date Time Timestamp Bytes".split()
# pgjdbc parses these. firesteel gives the server's text in a `PGobject`.
CLASSES_OF_THEIR_OWN = ("money", "interval", "point", "box")


def connect(spark, server, **parameters):
    jvm = spark._jvm
    # A driver from `--packages` is known only once Spark has registered it.
    registry = jvm.org.apache.spark.sql.execution.datasources.jdbc.DriverRegistry
    registry.register(server.options()["driver"])
    manager = jvm.java.sql.DriverManager
    return manager.getConnection(server.url(**parameters), server.user, server.password)


def shown(value):
    if isinstance(value, float):
        return repr(value)
    return value if isinstance(value, PLAIN) else f"object {value.toString()}"


def thrown(call, *arguments):
    """The Java exception of a call that must fail."""
    try:
        call(*arguments)
    except Py4JJavaError as error:
        return error.java_exception
    raise AssertionError("The call succeeded.")


def outcome(call, *arguments):
    """The result, or else the SQLSTATE."""
    try:
        return shown(call(*arguments))
    except Py4JJavaError as error:
        return f"error {error.java_exception.getSQLState()}"


def attempt(call, *arguments):
    try:
        return shown(call(*arguments))
    except (Py4JJavaError, ArrayIndexOutOfBoundsException, NumberFormatException):
        return "error"


def rows(result, *labels):
    labels = labels or range(1, result.getMetaData().getColumnCount() + 1)
    found = []
    while result.next():
        found.append([result.getString(label) for label in labels])
    return found


class Script:
    """One connection, and a table `items` with the keys 1 and 2."""

    def __init__(self, spark, server):
        self.spark, self.server, self.jvm = spark, server, spark._jvm
        server.create("items", "id int PRIMARY KEY, name varchar(9)", "1, 'a'", "2, 'b'")
        self.connection = connect(spark, server)
        self.statement = self.connection.createStatement()
        self.prepare = self.connection.prepareStatement

    def reconnect(self, **parameters):
        self.connection.close()
        self.connection = connect(self.spark, self.server, **parameters)
        self.statement = self.connection.createStatement()
        self.prepare = self.connection.prepareStatement

    def either(self, mysql, postgres):
        return postgres if self.server.is_postgres else mysql

    def query(self, sql):
        return rows(self.statement.executeQuery(sql))

    def ids(self):
        """As another connection sees them."""
        return [key for (key,) in self.server.run("SELECT id FROM items ORDER BY id")]

    def add(self, key):
        return self.statement.executeUpdate(f"INSERT INTO items VALUES ({key}, 'new')")

    def batch(self, sql, *parameter_rows):
        statement = self.prepare(sql)
        for row in parameter_rows:
            for index, value in enumerate(row, 1):
                statement.setObject(index, value)
            statement.addBatch()
        return statement

    def upsert(self, values):
        clause = self.either(
            "ON DUPLICATE KEY UPDATE name = VALUES(name)",
            "ON CONFLICT (id) DO UPDATE SET name = EXCLUDED.name",
        )
        return f"INSERT INTO items (id, name) VALUES {values} {clause}"


def batch_outcome(statement):
    try:
        return list(statement.executeBatch())
    except Py4JJavaError as error:
        failure = error.java_exception
        name = failure.getClass().getName()
        return [name, failure.getSQLState(), failure.getErrorCode(), [*failure.getUpdateCounts()]]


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


def setters(script):
    sql, moment = script.jvm.java.sql, script.either("datetime(6)", "timestamp")
    binary, exact = script.either("blob", "bytea"), script.jvm.java.math.BigDecimal
    cases = [
        ("boolean", "setBoolean", True),
        ("bigint", "setLong", -(2**63)),
        ("int", "setInt", 7),
        ("int", "setLong", 7),
        ("double precision", "setDouble", 0.1),
        ("double precision", "setFloat", 0.5),
        ("decimal(30,10)", "setBigDecimal", decimal.Decimal("12345678901234567890.0123456789")),
        ("decimal(9,2)", "setBigDecimal", exact("1.005")),
        ("decimal(9,2)", "setBigDecimal", decimal.Decimal("1E+3")),
        ("decimal(9,2)", "setBigDecimal", None),
        ("text", "setString", "a'\\\n"),
        ("text", "setString", None),
        ("int", "setString", "12"),
        (binary, "setBytes", b"\x00\xff'\\"),
        (binary, "setBytes", bytearray()),
        ("date", "setDate", sql.Date.valueOf("2024-2-9")),
        ("date", "setDate", datetime.date(9999, 12, 31)),
        ("time", "setTime", sql.Time.valueOf("01:02:03")),
        (moment, "setTimestamp", sql.Timestamp.valueOf("2024-02-29 01:02:03.000456")),
        (moment, "setTimestamp", sql.Timestamp.valueOf("2024-02-29 01:02:03.9999996")),
        (moment, "setTimestamp", sql.Timestamp.valueOf("9999-12-31 23:59:59")),
        (moment, "setTimestamp", sql.Timestamp(-1500)),
        (moment, "setTimestamp", datetime.datetime(2024, 2, 29, 1, 2, 3, 4)),
        (moment, "setTimestamp", None),
        ("date", "setTimestamp", sql.Timestamp.valueOf("2024-02-29 00:00:00")),
        (moment, "setObject", datetime.datetime(2024, 2, 29, 1, 2, 3, 4)),
        ("date", "setObject", datetime.date(2024, 2, 29)),
        ("boolean", "setObject", False),
        ("bigint", "setObject", 2**40),
        ("text", "setObject", 5),
        ("double precision", "setObject", 1e300),
        ("decimal(9,2)", "setObject", decimal.Decimal("-0.25")),
        (binary, "setObject", b"ab"),
        ("int", "setObject", None),
        ("int", "setObject", "12", sql.Types.INTEGER),
        ("text", "setObject", 12, sql.Types.VARCHAR),
        ("date", "setObject", "2024-02-29", sql.Types.DATE),
        (moment, "setObject", "2024-02-29 01:02:03", sql.Types.TIMESTAMP),
        ("json", "setObject", '{"a": 1}', script.either(sql.Types.VARCHAR, sql.Types.OTHER)),
        ("int", "setNull", sql.Types.INTEGER),
        ("int", "setNull", sql.Types.VARCHAR),
        ("int", "setNull", sql.Types.NULL),
        (moment, "setNull", sql.Types.TIMESTAMP),
    ]
    seen = []
    for column, setter, *arguments in cases:
        script.statement.execute("DROP TABLE IF EXISTS bound")
        script.statement.execute(f"CREATE TEMPORARY TABLE bound (a {column})")
        prepared = script.prepare("INSERT INTO bound VALUES (?)")
        getattr(prepared, setter)(1, *arguments)
        count = outcome(prepared.executeUpdate)
        result = script.statement.executeQuery("SELECT a FROM bound")
        getter = result.getBytes if column == binary else result.getString
        seen.append([column, setter, count, result.next() and getter(1)])
    return seen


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


def moving_in_a_result(script):
    kinds = script.jvm.java.sql.ResultSet
    run = script.connection.createStatement(kinds.TYPE_SCROLL_INSENSITIVE, kinds.CONCUR_READ_ONLY)
    result, seen = run.executeQuery("SELECT id, NULL AS absent FROM items ORDER BY id"), []
    moves = "getRow next next next previous first previous last beforeFirst afterLast".split()
    for move in moves:
        place = [getattr(result, move)(), result.getRow(), result.isBeforeFirst(), result.isFirst()]
        seen.append([move, *place, result.isLast(), result.isAfterLast()])
    seen += [result.absolute(-2), result.getInt("id"), result.wasNull(), result.relative(1)]
    seen += [result.getInt("absent"), result.wasNull(), result.findColumn("ABSENT")]
    script.statement.setMaxRows(1)
    script.statement.setFetchSize(1)
    forward = script.statement.executeQuery("SELECT id FROM items ORDER BY id")
    return seen, outcome(forward.last), rows(forward)


def every_type(script):
    every = script.either(column_types.MYSQL, column_types.POSTGRES)
    types = {name: values for name, values in every.items() if name not in CLASSES_OF_THEIR_OWN}
    table = column_types.create(script.server, "statement_types", types)
    result = script.statement.executeQuery(f"SELECT * FROM {table} ORDER BY id")
    about, values = result.getMetaData(), [[] for _ in range(len(types) + 1)]
    while result.next():
        for column, found in enumerate(values, 1):
            is_binary = about.getColumnClassName(column) == "[B"
            found.append((result.getBytes if is_binary else result.getString)(column))
            if (value := attempt(result.getObject, column)) != found[-1]:
                found[-1] = [found[-1], value]
    asked = "ColumnLabel ColumnType ColumnTypeName Precision Scale".split()
    return [
        [*(getattr(about, f"get{name}")(column) for name in asked), found]
        for column, found in enumerate(values, 1)
    ]


def conversions(script):
    moment = script.either("datetime(6)", "timestamp")
    values = ["7", "-1.9", "3000000000", "1e2", "'12'", "'1'", "'true'", "'x'", "''", "NULL"]
    values += ["DATE '2024-02-29'", f"CAST('2024-02-29 01:02:03.5' AS {moment})", "TIME '01:02:03'"]
    values += ["'2024-02-29 01:02:03'", "1 = 1"]
    seen = []
    for value in values:
        result = script.statement.executeQuery(f"SELECT {value}")
        result.next()
        # The drivers disagree on whether a time of day has a date.
        getters = [name for name in GETTERS if (name, value[:4]) != ("Date", "TIME")]
        seen.append([value, *(attempt(getattr(result, f"get{name}"), 1) for name in getters)])
    return seen


def columns_of_a_result(script):
    key = script.either("int AUTO_INCREMENT", "serial")
    script.server.create("keyed", f"id {key} PRIMARY KEY, name varchar(9)")
    about = script.statement.executeQuery("SELECT id AS k, name, 1 AS one FROM keyed").getMetaData()
    asked = "getColumnName getColumnLabel getTableName isNullable isAutoIncrement getColumnTypeName"
    return [[getattr(about, name)(column) for name in asked.split()] for column in (1, 2, 3)]


def about_the_database(script):
    server, about = script.server, script.connection.getMetaData()
    columns = "b int, a varchar(9) DEFAULT 'x', c decimal(9,2) NOT NULL, d date, e text, f bigint"
    columns += ", g boolean, h double precision, i timestamp NULL, j json, PRIMARY KEY (b, a)"
    server.run("DROP VIEW IF EXISTS listed_view")
    server.create("listed", columns)
    server.run("CREATE VIEW listed_view AS SELECT b FROM listed")
    kinds = script.spark.sparkContext._gateway.new_array(script.jvm.java.lang.String, 1)
    kinds[0] = "VIEW"
    table = ["TABLE_CAT", "TABLE_SCHEM", "TABLE_NAME"]
    column = "COLUMN_NAME DATA_TYPE TYPE_NAME COLUMN_SIZE DECIMAL_DIGITS NULLABLE COLUMN_DEF"
    column += " ORDINAL_POSITION IS_NULLABLE IS_AUTOINCREMENT"
    return [
        [about.getDatabaseProductName(), about.getIdentifierQuoteString()],
        about.getDatabaseProductVersion().startswith(f"{about.getDatabaseMajorVersion()}."),
        rows(about.getTables(None, None, "listed%", None), *table, "TABLE_TYPE"),
        rows(about.getTables("shop", "public", "listed%", kinds), 3),
        rows(about.getTables(None, None, "absent'", None)),
        rows(about.getColumns(None, None, "listed", None), *table, *column.split()),
        rows(about.getColumns("shop", "public", "listed", "a%"), 4),
        rows(about.getPrimaryKeys(None, None, "listed"), *table, "COLUMN_NAME", "KEY_SEQ", 6),
    ]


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


def time_zones(script):
    """The process is in UTC."""
    script.reconnect(**script.either({"connectionTimeZone": "America/New_York"}, {}))
    script.statement.execute(script.either("DO 1", "SET TIME ZONE 'America/New_York'"))
    columns = script.either("a datetime, b date", "a timestamp, b date, c timestamptz")
    script.statement.execute(f"CREATE TEMPORARY TABLE zoned ({columns})")
    count = columns.count(",") + 1
    prepared = script.prepare(f"INSERT INTO zoned VALUES ({', '.join('?' * count)})")
    for text in ["2024-11-03 05:30:00", "2024-11-03 06:30:00", "2024-07-01 01:00:00"]:
        for index in range(1, count + 1):
            prepared.setTimestamp(index, script.jvm.java.sql.Timestamp.valueOf(text))
        prepared.setDate(2, script.jvm.java.sql.Date.valueOf(text[:10]))
        prepared.executeUpdate()
    result, seen = script.statement.executeQuery("SELECT * FROM zoned"), []
    while result.next():
        for index in range(1, count + 1):
            getters = (result.getString, result.getTimestamp, result.getDate)
            seen.append([outcome(getter, index) for getter in getters])
    return seen


def java_values(script):
    sql = script.jvm.java.sql
    moment, day = sql.Timestamp.valueOf("2024-02-29 01:02:03.12"), sql.Date.valueOf("2024-02-29")
    return [
        [str(moment), moment.getTime(), moment.getNanos(), str(sql.Timestamp(-1)), str(day)],
        [day.getTime(), str(sql.Date(86_400_000)), str(sql.Time.valueOf("1:2:3"))],
        [str(moment.toLocalDateTime()), str(day.toLocalDate()), moment.after(sql.Timestamp(0))],
        [sql.Types.VARCHAR, sql.Types.TIMESTAMP_WITH_TIMEZONE, sql.Statement.EXECUTE_FAILED],
    ]


def mysql_batch_properties(script):
    seen, insert = [], "INSERT INTO items VALUES (?, ?)"
    script.reconnect(continueBatchOnError="false")
    seen += [batch_outcome(script.batch(insert, (3, "c"), (1, "again"), (4, "d"))), script.ids()]
    script.reconnect(rewriteBatchedStatements="true")
    seen += [batch_outcome(script.batch(insert, (5, "c"), (1, "again"), (6, "d"))), script.ids()]
    seen.append(batch_outcome(script.batch(script.upsert("(?, ?)"), (1, "x"), (7, "y"), (7, "z"))))
    return seen, script.query("SELECT * FROM items ORDER BY id")


def postgres_values(script):
    jvm, connection = script.jvm, script.connection
    names = script.spark.sparkContext._gateway.new_array(jvm.java.lang.String, 3)
    names[0], names[1] = 'a,"b\\', "NULL"
    numbers = script.spark.sparkContext._gateway.new_array(jvm.java.lang.Integer, 2)
    numbers[0], numbers[1] = 1, 9
    prepared = script.prepare(
        "SELECT ?, (SELECT count(*) FROM items WHERE id = ANY(?)), ?::uuid, ?"
    )
    prepared.setArray(1, connection.createArrayOf("text", names))
    prepared.setArray(2, connection.createArrayOf("integer", numbers))
    prepared.setObject(3, jvm.java.util.UUID.fromString("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"))
    prepared.setObject(4, numbers)
    result = prepared.executeQuery()
    result.next()
    seen = [list(result.getArray(1).getArray()), result.getArray(1).getBaseTypeName()]
    seen += [result.getInt(2), shown(result.getObject(3)), list(result.getArray(4).getArray())]
    result = script.statement.executeQuery("SELECT '{{1.5,2},{NULL,4}}'::numeric[], '[1]'::jsonb")
    result.next()
    seen += [[list(inner) for inner in result.getArray(1).getArray()]]
    seen += [result.getObject(2).getType(), result.getObject(2).getValue()]
    script.reconnect(stringtype="unspecified", escapeSyntaxCallMode="callIfNoReturn")
    script.statement.execute(
        "CREATE OR REPLACE PROCEDURE drop_item(k int)"
        " AS $$ BEGIN DELETE FROM items WHERE id = k; COMMIT; END $$ LANGUAGE plpgsql"
    )
    call = script.connection.prepareCall("{call drop_item(?)}")
    call.setString(1, "1")
    return seen, call.execute(), script.ids()


EVERYWHERE = [
    ways_to_connect,
    update_counts,
    several_results,
    wrong_kind_of_statement,
    errors,
    misuse,
    markers,
    setters,
    batches,
    batches_of_statements,
    generated_keys,
    transactions,
    isolation_and_read_only,
    query_timeout,
    moving_in_a_result,
    every_type,
    conversions,
    columns_of_a_result,
    about_the_database,
    procedures,
    time_zones,
]


def run(spark, server, steps):
    script = Script(spark, server)
    with contextlib.ExitStack() as closing:
        closing.callback(lambda: script.connection.close())
        return steps(script)
