"""`ResultSet` and its metadata. The engine holds the rows."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Protocol

from firesteel import _missing, _native
from firesteel._jvm.objects import JavaObject
from firesteel._jvm.sql.values import from_engine


@dataclasses.dataclass
class Cursor:
    """What a statement keeps of a result. Its `ResultSet` would make a cycle, and so keep a
    forgotten connection open, with its locks."""

    rows: _native.JdbcRows
    position: int = 0
    is_closed: bool = False


class Owner(Protocol):
    """The statement or the connection whose end closes a result."""

    _link: _native.JdbcConnection

    def _has_been_closed(self) -> bool: ...


def _getter(name: str, of_null: Any = None) -> Callable[..., Any]:
    def get(self: "Getters", column: int | str, *more: Any) -> Any:
        if more:
            _missing.refuse(f"the JVM call {self._java_name}.get{name} with a second argument")
        value = self._cell(column, name)
        self._was_null = value is None
        return of_null if value is None else from_engine(value)

    return get


class Getters(JavaObject):
    """What a result set shares with a statement that has `OUT` parameters."""

    _was_null = False

    def _cell(self, column: int | str, getter: str) -> Any:
        raise NotImplementedError

    getObject = _getter("Object")
    getString = getNString = _getter("String")
    getBoolean = _getter("Boolean", False)
    getByte = _getter("Byte", 0)
    getShort = _getter("Short", 0)
    getInt = _getter("Int", 0)
    getLong = _getter("Long", 0)
    getFloat = _getter("Float", 0.0)
    getDouble = _getter("Double", 0.0)
    getBigDecimal = _getter("BigDecimal")
    getBytes = _getter("Bytes")
    getDate = _getter("Date")
    getTime = _getter("Time")
    getTimestamp = _getter("Timestamp")
    getArray = _getter("Array")

    def wasNull(self) -> bool:
        return self._was_null


def _fact(name: str, needs_origin: bool = False) -> Callable[["ResultSetMetaData", int], Any]:
    return lambda self, index: self._column(index, needs_origin)[name]


class ResultSetMetaData(JavaObject):
    _java_name = "java.sql.ResultSetMetaData"

    columnNoNulls, columnNullable, columnNullableUnknown = 0, 1, 2

    def __init__(self, link: _native.JdbcConnection, rows: _native.JdbcRows) -> None:
        self._link, self._rows, self._columns = link, rows, rows.columns()

    @functools.cached_property
    def _with_origins(self) -> list[dict[str, Any]]:
        return self._link.describe(self._rows)

    def _column(self, index: int, needs_origin: bool) -> dict[str, Any]:
        if not 1 <= index <= len(self._columns):
            raise self._link.misuse("BadArgument", f"There is no column {index}.")
        return (self._with_origins if needs_origin else self._columns)[index - 1]

    def getColumnCount(self) -> int:
        return len(self._columns)

    getColumnLabel = _fact("label")
    getColumnName = _fact("name")
    getColumnType = _fact("sql_type")
    getColumnClassName = _fact("java_class")
    getPrecision = _fact("precision")
    getScale = _fact("scale")
    getColumnTypeName = _fact("type_name", True)
    getTableName = _fact("table", True)
    isAutoIncrement = _fact("is_auto_increment", True)

    def isNullable(self, index: int) -> int:
        is_nullable = self._column(index, True)["is_nullable"]
        return self.columnNullableUnknown if is_nullable is None else int(is_nullable)


class ResultSet(Getters):
    _java_name = "java.sql.ResultSet"

    TYPE_FORWARD_ONLY, TYPE_SCROLL_INSENSITIVE, TYPE_SCROLL_SENSITIVE = 1003, 1004, 1005
    CONCUR_READ_ONLY, CONCUR_UPDATABLE = 1007, 1008
    HOLD_CURSORS_OVER_COMMIT, CLOSE_CURSORS_AT_COMMIT = 1, 2

    def __init__(self, owner: Owner, cursor: Cursor, scrolls: bool = True) -> None:
        self._owner, self._cursor, self._scrolls = owner, cursor, scrolls
        self._count = cursor.rows.count()

    def _open(self) -> Cursor:
        if self.isClosed():
            raise self._owner._link.misuse("ResultClosed", "The result set is closed.")
        return self._cursor

    def _cell(self, column: int | str, getter: str) -> Any:
        cursor = self._open()
        index = cursor.rows.find(column) if isinstance(column, str) else column
        return cursor.rows.get(cursor.position, index, getter)

    def _move(self, position: int) -> bool:
        self._open().position = max(0, min(position, self._count + 1))
        return 1 <= position <= self._count

    def _scroll(self, position: int) -> bool:
        if not self._scrolls:
            message = "The result set goes only forward. Ask for TYPE_SCROLL_INSENSITIVE."
            raise self._owner._link.misuse("ForwardOnly", message)
        return self._move(position)

    def _is_at(self, position: int) -> bool:
        return self._open().position == position and self._count > 0

    def next(self) -> bool:
        return self._move(self._cursor.position + 1)

    def absolute(self, row: int) -> bool:
        return self._scroll(row if row >= 0 else self._count + 1 + row)

    def relative(self, rows: int) -> bool:
        return self._scroll(self._cursor.position + rows)

    def previous(self) -> bool:
        return self.relative(-1)

    def first(self) -> bool:
        return self.absolute(1)

    def last(self) -> bool:
        return self.absolute(-1)

    def beforeFirst(self) -> None:
        self._scroll(0)

    def afterLast(self) -> None:
        self._scroll(self._count + 1)

    def getRow(self) -> int:
        return self._open().position % (self._count + 1)

    def isBeforeFirst(self) -> bool:
        return self._is_at(0)

    def isFirst(self) -> bool:
        return self._is_at(1)

    def isLast(self) -> bool:
        return self._is_at(self._count)

    def isAfterLast(self) -> bool:
        return self._is_at(self._count + 1)

    def findColumn(self, label: str) -> int:
        return self._open().rows.find(label)

    @functools.cached_property
    def _metadata(self) -> ResultSetMetaData:
        return ResultSetMetaData(self._owner._link, self._cursor.rows)

    def getMetaData(self) -> ResultSetMetaData:
        self._open()
        return self._metadata

    def setFetchSize(self, rows: int) -> None:
        """Every row has been fetched."""

    def isClosed(self) -> bool:
        return self._cursor.is_closed or self._owner._has_been_closed()

    def close(self) -> None:
        self._cursor.is_closed = True
