"""JDBC through `_jvm`, as scripts use it, on Spark and on firesteel alike."""

import contextlib
import decimal

from py4j.protocol import Py4JJavaError
from pyspark.errors import ArrayIndexOutOfBoundsException, NumberFormatException

PLAIN = (type(None), bool, int, float, str, bytes, bytearray, decimal.Decimal)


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


def run(spark, server, steps):
    script = Script(spark, server)
    with contextlib.ExitStack() as closing:
        closing.callback(lambda: script.connection.close())
        return steps(script)
