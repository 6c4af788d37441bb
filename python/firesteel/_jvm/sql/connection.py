"""`Connection`, with its savepoints and `DatabaseMetaData`."""

import functools
import itertools
import re
from collections.abc import Sequence
from typing import Any

from firesteel import _missing, _native
from firesteel._jvm.objects import JavaObject
from firesteel._jvm.sql.results import Cursor, ResultSet
from firesteel._jvm.sql.statements import CallableStatement, PreparedStatement, Statement
from firesteel._jvm.sql.values import Array, array_of


def _scrolls(
    kind: int = ResultSet.TYPE_FORWARD_ONLY,
    concurrency: int = ResultSet.CONCUR_READ_ONLY,
    holdability: int = ResultSet.HOLD_CURSORS_OVER_COMMIT,
) -> bool:
    if concurrency != ResultSet.CONCUR_READ_ONLY:
        _missing.refuse("result sets that are CONCUR_UPDATABLE")
    return kind != ResultSet.TYPE_FORWARD_ONLY


class Savepoint(JavaObject):
    _java_name = "java.sql.Savepoint"

    def __init__(self, name: str) -> None:
        self._name = name

    def getSavepointName(self) -> str:
        return self._name


class DatabaseMetaData(JavaObject):
    _java_name = "java.sql.DatabaseMetaData"

    def __init__(self, connection: "Connection") -> None:
        self._connection, self._link = connection, connection._link

    def _list(self, of: str, *filters: str | None) -> ResultSet:
        rows = self._link.listing(of, [*filters, *[None] * (4 - len(filters))])
        return ResultSet(self._connection, Cursor(rows))

    def _version(self, part: int) -> int:
        return int([*re.findall(r"\d+", self.getDatabaseProductVersion() or ""), 0, 0][part])

    def getDatabaseProductName(self) -> str | None:
        return self._link.fact("Product")

    def getDatabaseProductVersion(self) -> str | None:
        return self._link.fact("Version")

    def getDatabaseMajorVersion(self) -> int:
        return self._version(0)

    def getDatabaseMinorVersion(self) -> int:
        return self._version(1)

    def getDriverName(self) -> str:
        return "firesteel"

    def getDriverVersion(self) -> str:
        return _native.VERSION

    def getUserName(self) -> str | None:
        return self._link.fact("User")

    def getIdentifierQuoteString(self) -> str:
        return self._link.quoted("")[0]

    def supportsTransactions(self) -> bool:
        return True

    supportsBatchUpdates = supportsSavepoints = supportsGetGeneratedKeys = supportsTransactions

    def getCatalogs(self) -> ResultSet:
        return self._list("Catalogs")

    def getSchemas(self, catalog: str | None = None, schema: str | None = None) -> ResultSet:
        return self._list("Schemas", catalog, schema)

    def getTables(
        self,
        catalog: str | None,
        schema: str | None,
        table: str | None,
        types: Sequence[str] | None,
    ) -> ResultSet:
        return self._list("Tables", catalog, schema, table, ",".join(types) if types else None)

    def getColumns(
        self, catalog: str | None, schema: str | None, table: str | None, column: str | None
    ) -> ResultSet:
        return self._list("Columns", catalog, schema, table, column)

    def getPrimaryKeys(self, catalog: str | None, schema: str | None, table: str) -> ResultSet:
        return self._list("PrimaryKeys", catalog, schema, table)


class Connection(JavaObject):
    _java_name = "java.sql.Connection"

    TRANSACTION_NONE, TRANSACTION_READ_UNCOMMITTED, TRANSACTION_READ_COMMITTED = 0, 1, 2
    TRANSACTION_REPEATABLE_READ, TRANSACTION_SERIALIZABLE = 4, 8

    def __init__(self, link: _native.JdbcConnection) -> None:
        self._link, self._is_closed = link, False
        self._type_id = functools.cache(link.type_id)
        self._savepoints = itertools.count()

    def _has_been_closed(self) -> bool:
        return self._is_closed

    def createStatement(self, *result_kind: int) -> Statement:
        return Statement(self, _scrolls(*result_kind))

    def prepareStatement(self, sql: str, *more: Any) -> PreparedStatement:
        """One more argument asks for generated keys. Two or three say the kind of result."""
        if len(more) == 1:
            return PreparedStatement(self, False, sql, more[0])
        return PreparedStatement(self, _scrolls(*more), sql)

    def prepareCall(self, sql: str, *result_kind: int) -> CallableStatement:
        return CallableStatement(self, _scrolls(*result_kind), sql)

    def createArrayOf(self, type_name: str, elements: Sequence[Any]) -> Array:
        return array_of(type_name, elements, self._type_id)

    def getAutoCommit(self) -> bool:
        return self._link.auto_commit()

    def setAutoCommit(self, is_on: bool) -> None:
        self._link.set_auto_commit(is_on)

    def commit(self) -> None:
        self._link.end_transaction(True)

    def rollback(self, savepoint: Savepoint | None = None) -> None:
        if savepoint is None:
            self._link.end_transaction(False)
        else:
            self._link.savepoint("RollBack", savepoint._name)

    def setSavepoint(self, name: str | None = None) -> Savepoint:
        savepoint = Savepoint(name or f"JDBC_SAVEPOINT_{next(self._savepoints)}")
        self._link.savepoint("Set", savepoint._name)
        return savepoint

    def releaseSavepoint(self, savepoint: Savepoint) -> None:
        self._link.savepoint("Release", savepoint._name)

    def getTransactionIsolation(self) -> int:
        return self._link.isolation()

    def setTransactionIsolation(self, level: int) -> None:
        self._link.set_isolation(level)

    def isReadOnly(self) -> bool:
        return self._link.read_only()

    def setReadOnly(self, is_on: bool) -> None:
        self._link.set_read_only(is_on)

    def getCatalog(self) -> str | None:
        return self._link.fact("Catalog")

    def setCatalog(self, name: str) -> None:
        if name != self.getCatalog():
            self._link.set_catalog(name)

    def getSchema(self) -> str | None:
        return self._link.fact("Schema")

    def setSchema(self, name: str) -> None:
        self._link.set_schema(name)

    def getMetaData(self) -> DatabaseMetaData:
        return DatabaseMetaData(self)

    def isValid(self, seconds: int) -> bool:
        if seconds < 0:
            raise self._link.misuse("BadArgument", f"A limit must be 0 or more, not {seconds}.")
        return self._link.is_valid(seconds)

    def isClosed(self) -> bool:
        return self._link.is_closed()

    def close(self) -> None:
        self._link.close()
        self._is_closed = True
