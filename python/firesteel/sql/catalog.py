"""Databases, tables and views."""

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel import _missing, _native
from firesteel.conf import _as_text
from firesteel.sql._variables import substitute
from firesteel.sql.types import StructType
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

_CATALOG = "spark_catalog"


class Database(NamedTuple):
    name: str
    catalog: str | None


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str]
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool


def _identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _text(value: Any) -> str:
    return "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


def _parts(table: str, database: str | None) -> list[str]:
    return [database, table] if database else _native.table_name(substitute(table))


class Catalog:
    """What `spark.catalog` returns.

    >>> spark.range(3).createOrReplaceTempView("numbers")
    >>> [table.name for table in spark.catalog.listTables()]
    ['numbers']
    """

    def __init__(self, session: "SparkSession") -> None:
        self._session = session

    def _rows(self, statement: str, pattern: str | None = None) -> list[Any]:
        # Not through `spark.sql`, which would substitute for a `${name}` in a path or a comment.
        text = statement + (f" LIKE {_text(pattern)}" if pattern else "")
        return self._session._data_frame(_native.sql(self._session._engine, text, {})).collect()

    def _name(self, table: str, database: str | None = None) -> str:
        return ".".join(map(_identifier, _parts(table, database)))

    def currentCatalog(self) -> str:
        return _CATALOG

    def currentDatabase(self) -> str:
        return _native.current_database(self._session._engine)

    def setCurrentDatabase(self, dbName: str) -> None:
        self._rows(f"USE {self._name(dbName)}")

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        return [Database(name, _CATALOG) for (name,) in self._rows("SHOW DATABASES", pattern)]

    def databaseExists(self, dbName: str) -> bool:
        name = dbName.lower().removeprefix(f"{_CATALOG}.")
        return any(database.name == name for database in self.listDatabases())

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        rows = self._rows("SHOW TABLES" + (f" IN {self._name(dbName)}" if dbName else ""), pattern)
        return [self._table(*row) for row in rows]

    def _table(self, database: str, name: str, is_temporary: bool) -> Table:
        if is_temporary:
            return Table(name, None, [database] if database else [], None, "TEMPORARY", True)
        kind, comment = _native.table_details(self._session._engine, [database, name])
        return Table(name, _CATALOG, [database], comment, kind, False)

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return _native.table_exists(self._session._engine, _parts(tableName, dbName))

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        name = self._name(tableName, dbName)
        schema = self._session.table(name).schema
        keys = {row[0] for row in self._rows(f"DESCRIBE {name}")[len(schema) :]}
        return [
            Column(
                f.name,
                f.metadata.get("comment"),
                f.dataType.simpleString(),
                f.nullable,
                f.name in keys,
            )
            for f in schema
        ]

    def createTable(
        self,
        tableName: str,
        path: str | os.PathLike[str] | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        description: str | None = None,
        **options: Any,
    ) -> "DataFrame":
        """A table over the files at `path`, or an empty one with `schema`."""
        given = options if path is None else options | {"path": os.fspath(path)}
        pairs = [f"{_text(k)} = {_text(_as_text(v))}" for k, v in given.items() if v is not None]
        source = source or self._session._engine.setting("spark.sql.sources.default")
        clauses = [
            f"({schema.toDDL()})" if schema else "",
            f"USING {_identifier(source)}" if source else "",
            f"OPTIONS ({', '.join(pairs)})" if pairs else "",
            f"COMMENT {_text(description)}" if description else "",
        ]
        self._rows(f"CREATE TABLE {self._name(tableName)} {' '.join(clauses)}")
        return self._session.table(tableName)

    createExternalTable = createTable

    def dropTempView(self, viewName: str) -> bool:
        return _native.drop_view(self._session._engine, viewName, False)

    def dropGlobalTempView(self, viewName: str) -> bool:
        return _native.drop_view(self._session._engine, viewName, True)

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        self._session.table(tableName).persist(storageLevel or StorageLevel.MEMORY_AND_DISK_DESER)

    def isCached(self, tableName: str) -> bool:
        return self._session.table(tableName).storageLevel != StorageLevel.NONE

    def uncacheTable(self, tableName: str) -> None:
        _native.uncache_table(self._session._engine, tableName)

    def clearCache(self) -> None:
        _native.clear_cache(self._session._engine)

    def refreshTable(self, tableName: str) -> None:
        """Have the caches that read it computed again, and list a view's files again."""
        self._rows(f"REFRESH TABLE {self._name(tableName)}")

    def refreshByPath(self, path: str) -> None:
        """Have the caches that read this path, or one inside it, computed again."""
        self._rows(f"REFRESH {_text(os.fspath(path))}")

    recoverPartitions = refreshTable


_missing.members(
    Catalog,
    "functionExists getDatabase getFunction getTable listCatalogs listFunctions"
    " setCurrentCatalog analyzeTable createDatabase dropDatabase dropTable dropView"
    " getCreateTableString getTableProperties listPartitions listViews registerFunction"
    " truncateTable",
)
