"""`Statement`, `PreparedStatement` and `CallableStatement`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from firesteel import _missing, _native
from firesteel._jvm.objects import JavaObject
from firesteel._jvm.sql.results import Cursor, Getters, ResultSet
from firesteel._jvm.sql.types import Types
from firesteel._jvm.sql.values import to_engine
from firesteel._py4j.protocol import Py4JError

if TYPE_CHECKING:
    from firesteel._jvm.sql.connection import Connection

Keys = int | Sequence[str] | None

_WHOLE = (Types.INTEGER, Types.BIGINT)
_NUMBERS = (*_WHOLE, Types.DOUBLE)
_TEXTS = (Types.CHAR, Types.VARCHAR, Types.LONGVARCHAR)


def key_names(keys: Keys) -> list[str] | None:
    """The generated columns that are wanted. An empty list is all of them."""
    if keys is None or isinstance(keys, int):
        return [] if keys == Statement.RETURN_GENERATED_KEYS else None
    if not all(isinstance(name, str) for name in keys):
        _missing.refuse("generated keys that are chosen by their positions")
    return list(keys) or None


class Statement(JavaObject):
    _java_name = "java.sql.Statement"

    RETURN_GENERATED_KEYS, NO_GENERATED_KEYS = 1, 2
    SUCCESS_NO_INFO, EXECUTE_FAILED = -2, -3

    def __init__(
        self, connection: "Connection", scrolls: bool, sql: str | None = None, keys: Keys = None
    ) -> None:
        self._connection, self._link, self._scrolls = connection, connection._link, scrolls
        self._statement = self._link.statement(sql, key_names(keys))
        self._results: list[Cursor | int] = []
        self._keys: Cursor | None = None
        self._outputs: _native.JdbcRows | None = None
        self._timeout = self._max_rows = self._fetch_size = 0
        self._is_closed = False

    def _has_been_closed(self) -> bool:
        return self._is_closed or self._connection._is_closed

    def _open(self) -> _native.JdbcStatement:
        if self._is_closed:
            raise self._link.misuse("StatementClosed", "The statement is closed.")
        return self._statement

    def _drop_results(self, count: int | None = None) -> None:
        for result in self._results[:count]:
            if isinstance(result, Cursor):
                result.is_closed = True
        del self._results[:count]

    def _reset(self) -> None:
        self._drop_results()
        self._keys = self._outputs = None

    def _run(self, sql: str | None, keys: Keys, expected: str) -> None:
        self._reset()
        results, generated, self._outputs = self._open().execute(
            sql, key_names(keys), expected, self._timeout, self._max_rows
        )
        self._results = [each if isinstance(each, int) else Cursor(each) for each in results]
        self._keys = Cursor(generated) if generated else None

    def _present(self) -> Cursor | int:
        self._open()
        return self._results[0] if self._results else -1

    def execute(self, sql: str | None = None, keys: Keys = None) -> bool:
        self._run(sql, keys, "Anything")
        return isinstance(self._present(), Cursor)

    def executeQuery(self, sql: str | None = None) -> ResultSet | None:
        self._run(sql, None, "Rows")
        return self.getResultSet()

    def executeUpdate(self, sql: str | None = None, keys: Keys = None) -> int:
        self._run(sql, keys, "Count")
        return self.getUpdateCount() if self._results else 0

    executeLargeUpdate = executeUpdate

    def getResultSet(self) -> ResultSet | None:
        result = self._present()
        return ResultSet(self, result, self._scrolls) if isinstance(result, Cursor) else None

    def getUpdateCount(self) -> int:
        result = self._present()
        return result if isinstance(result, int) else -1

    getLargeUpdateCount = getUpdateCount

    def getMoreResults(self) -> bool:
        self._drop_results(1)
        return isinstance(self._present(), Cursor)

    def getGeneratedKeys(self) -> ResultSet:
        self._open()
        if self._keys is None:
            message = "No generated keys were asked for. Pass Statement.RETURN_GENERATED_KEYS."
            raise self._link.misuse("BadArgument", message)
        return ResultSet(self, Cursor(self._keys.rows))

    def addBatch(self, sql: str | None = None) -> None:
        self._open().add_batch(sql)

    def clearBatch(self) -> None:
        self._open().clear_batch()

    def executeBatch(self) -> list[int]:
        self._reset()
        counts, generated, _ = self._open().execute_batch(self._timeout)
        self._keys = Cursor(generated) if generated else None
        return counts

    executeLargeBatch = executeBatch

    def _limit(self, value: int) -> int:
        self._open()
        if not 0 <= value < 2**31:
            raise self._link.misuse("BadArgument", f"A limit must be 0 or more, not {value}.")
        return value

    def setQueryTimeout(self, seconds: int) -> None:
        self._timeout = self._limit(seconds)

    def getQueryTimeout(self) -> int:
        return self._timeout

    def setMaxRows(self, rows: int) -> None:
        self._max_rows = self._limit(rows)

    def getMaxRows(self) -> int:
        return self._max_rows

    def setFetchSize(self, rows: int) -> None:
        self._fetch_size = rows

    def getFetchSize(self) -> int:
        return self._fetch_size

    def getConnection(self) -> "Connection":
        return self._connection

    def cancel(self) -> None:
        self._open().cancel()

    def isClosed(self) -> bool:
        return self._is_closed or self._link.is_closed()

    def close(self) -> None:
        self._reset()
        self._statement.clear_batch()
        self._is_closed = True


def _setter(name: str, sql_type: int, *taken: int) -> Callable[..., None]:
    """It takes the values for which `setObject` would choose one of these types."""

    def set_value(self: "PreparedStatement", index: int, value: Any, *more: Any) -> None:
        if more:
            _missing.refuse(f"the JVM call {self._java_name}.set{name} with a third argument")
        own_type, bound = to_engine(value, self._connection._type_id)
        if own_type not in taken:
            raise Py4JError(f"set{name} does not take this {type(value).__name__}. Use setObject.")
        self._open().set(index, sql_type, bound)

    return set_value


class PreparedStatement(Statement):
    _java_name = "java.sql.PreparedStatement"

    setBoolean = _setter("Boolean", Types.BOOLEAN, Types.BOOLEAN)
    setByte = _setter("Byte", Types.TINYINT, Types.INTEGER)
    setShort = _setter("Short", Types.SMALLINT, Types.INTEGER)
    setInt = _setter("Int", Types.INTEGER, Types.INTEGER)
    setLong = _setter("Long", Types.BIGINT, *_WHOLE)
    setFloat = _setter("Float", Types.REAL, *_NUMBERS)
    setDouble = _setter("Double", Types.DOUBLE, *_NUMBERS)
    setBigDecimal = _setter("BigDecimal", Types.DECIMAL, Types.NULL, Types.DECIMAL, *_WHOLE)
    setString = setNString = _setter("String", Types.VARCHAR, Types.NULL, Types.VARCHAR)
    setBytes = _setter("Bytes", Types.VARBINARY, Types.NULL, Types.VARBINARY)
    setDate = _setter("Date", Types.DATE, Types.NULL, Types.DATE)
    setTime = _setter("Time", Types.TIME, Types.NULL, Types.TIME)
    setTimestamp = _setter("Timestamp", Types.TIMESTAMP, Types.NULL, Types.TIMESTAMP)
    setArray = _setter("Array", Types.ARRAY, Types.NULL, Types.ARRAY)

    def setNull(self, index: int, sql_type: int, type_name: str | None = None) -> None:
        self._open().set(index, sql_type, None)

    def setObject(self, index: int, value: Any, sql_type: int | None = None, *scale: int) -> None:
        if scale:
            _missing.refuse(f"the JVM call {self._java_name}.setObject with a scale")
        own_type, bound = to_engine(value, self._connection._type_id)
        self._open().set(index, own_type if sql_type is None else sql_type, bound)

    def clearParameters(self) -> None:
        self._open().clear_parameters()


class CallableStatement(PreparedStatement, Getters):
    _java_name = "java.sql.CallableStatement"

    def __init__(self, connection: "Connection", scrolls: bool, sql: str) -> None:
        super().__init__(connection, scrolls, sql)
        self._registered: dict[int | str, int] = {}

    def registerOutParameter(self, index: int, sql_type: int, scale: int | None = None) -> None:
        if isinstance(index, str):
            _missing.refuse("the parameters of a CallableStatement by name")
        self._open().register_output(index)
        self._registered[index] = sql_type

    def _cell(self, column: int | str, getter: str) -> Any:
        self._open()
        if self._outputs is None or column not in self._registered:
            message = f"Parameter {column} has no value. Register it, and then call execute."
            raise self._link.misuse("BadArgument", message)
        if getter == "Object" and self._registered[column] in _TEXTS:
            # MySQL describes an OUT parameter of text as bytes.
            getter = "String"
        return self._outputs.get(1, sorted(self._registered).index(column) + 1, getter)
