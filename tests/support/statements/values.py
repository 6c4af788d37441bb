"""Parameters, results and metadata. Each function gives what a connection did."""

import datetime
import decimal

from tests.support import column_types
from tests.support.statements import attempt, outcome, rows, shown

GETTERS = "String Object Boolean Int Long Double BigDecimal Date Time Timestamp Bytes".split()
# pgjdbc parses these. firesteel gives the server's text in a `PGobject`.
CLASSES_OF_THEIR_OWN = ("money", "interval", "point", "box")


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
    setters,
    moving_in_a_result,
    every_type,
    conversions,
    columns_of_a_result,
    about_the_database,
    time_zones,
]
