"""Databases, tables and views."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel import _native
from firesteel.conf import _as_text
from firesteel.errors import AnalysisException
from firesteel.sql._variables import substitute
from firesteel.sql.types import StructType
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

_CATALOG = "spark_catalog"


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None


class Database(NamedTuple):
    name: str
    catalog: str | None
    description: str | None
    locationUri: str


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str]
    description: str | None
    tableType: str | None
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
    isBucket: bool
    isCluster: bool


class TablePartition(NamedTuple):
    partition: str


class Function(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    className: str
    isTemporary: bool


def _identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _text(value: Any) -> str:
    return "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


def _pairs(pairs: Mapping[str, Any]) -> str:
    given = [(key, value) for key, value in pairs.items() if value is not None]
    return ", ".join(f"{_text(key)} = {_text(_as_text(value))}" for key, value in given)


def _if(is_wanted: bool, words: str) -> str:
    return words if is_wanted else ""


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

    def setCurrentCatalog(self, catalogName: str) -> None:
        if catalogName.lower() != _CATALOG:
            message = f"There is no catalog `{catalogName}`. The only one is {_CATALOG}."
            raise AnalysisException(message, "CATALOG_NOT_FOUND")

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(name, None) for (name,) in self._rows("SHOW CATALOGS", pattern)]

    def currentDatabase(self) -> str:
        return _native.current_database(self._session._engine)

    def setCurrentDatabase(self, dbName: str) -> None:
        self._rows(f"USE {self._name(dbName)}")

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        names = self._rows("SHOW DATABASES", pattern)
        return [self.getDatabase(_identifier(name)) for (name,) in names]

    def getDatabase(self, dbName: str) -> Database:
        facts = dict(self._rows(f"DESCRIBE DATABASE {self._name(dbName)}"))
        return Database(facts["Namespace Name"], _CATALOG, facts["Comment"], facts["Location"])

    def databaseExists(self, dbName: str) -> bool:
        return (dbName.lower().removeprefix(f"{_CATALOG}."),) in self._rows("SHOW DATABASES")

    def createDatabase(
        self, dbName: str, ifNotExists: bool = False, properties: Mapping[str, str] | None = None
    ) -> None:
        others = dict(properties or {})
        location = others.pop("location", None)
        clauses = [
            f"CREATE DATABASE {_if(ifNotExists, 'IF NOT EXISTS')} {self._name(dbName)}",
            _if(location is not None, f"LOCATION {_text(location)}"),
            _if(bool(others), f"WITH DBPROPERTIES ({_pairs(others)})"),
        ]
        self._rows(" ".join(clauses))

    def dropDatabase(self, dbName: str, ifExists: bool = False, cascade: bool = False) -> None:
        name = self._name(dbName)
        self._rows(f"DROP DATABASE {_if(ifExists, 'IF EXISTS')} {name} {_if(cascade, 'CASCADE')}")

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return self._listed("SHOW TABLES", dbName, pattern)

    def listViews(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return self._listed("SHOW VIEWS", dbName, pattern)

    def _listed(self, statement: str, database: str | None, pattern: str | None) -> list[Table]:
        rows = self._rows(statement + (f" IN {self._name(database)}" if database else ""), pattern)
        return [
            self._table([namespace, name] if namespace else [name]) for namespace, name, _ in rows
        ]

    def _table(self, parts: list[str]) -> Table:
        (*namespace, name), kind, comment = _native.table_details(self._session._engine, parts)
        is_temporary = kind == "TEMPORARY"
        return Table(
            name, None if is_temporary else _CATALOG, namespace, comment, kind, is_temporary
        )

    def getTable(self, tableName: str) -> Table:
        return self._table(_parts(tableName, None))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return _native.table_exists(self._session._engine, _parts(tableName, dbName))

    def getTableProperties(self, tableName: str) -> dict[str, str]:
        return dict(self._rows(f"SHOW TBLPROPERTIES {self._name(tableName)}"))

    def getCreateTableString(self, tableName: str, asSerde: bool = False) -> str:
        [(text,)] = self._rows(
            f"SHOW CREATE TABLE {self._name(tableName)} {_if(asSerde, 'AS SERDE')}"
        )
        return str(text)

    def listPartitions(self, tableName: str) -> list[TablePartition]:
        rows = self._rows(f"SHOW PARTITIONS {self._name(tableName)}")
        return [TablePartition(name) for (name,) in rows]

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        parts = _parts(tableName, dbName)
        schema = self._session.table(self._name(tableName, dbName)).schema
        partition_by, bucket_by = _native.table_keys(self._session._engine, parts)
        return [
            Column(
                field.name,
                field.metadata.get("comment"),
                field.dataType.simpleString(),
                field.nullable,
                isPartition=field.name in partition_by,
                isBucket=field.name in bucket_by,
                isCluster=False,
            )
            for field in schema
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
        pairs = _pairs(options if path is None else options | {"path": os.fspath(path)})
        source = source or self._session._engine.setting("spark.sql.sources.default")
        clauses = [
            f"({schema.toDDL()})" if schema else "",
            f"USING {_identifier(source)}" if source else "",
            f"OPTIONS ({pairs})" if pairs else "",
            f"COMMENT {_text(description)}" if description else "",
        ]
        self._rows(f"CREATE TABLE {self._name(tableName)} {' '.join(clauses)}")
        return self._session.table(tableName)

    createExternalTable = createTable

    def dropTable(self, tableName: str, ifExists: bool = False, purge: bool = False) -> None:
        """A managed table's files go for good, with or without `purge`."""
        self._rows(f"DROP TABLE {_if(ifExists, 'IF EXISTS')} {self._name(tableName)}")

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        self._rows(f"DROP VIEW {_if(ifExists, 'IF EXISTS')} {self._name(viewName)}")

    def truncateTable(self, tableName: str) -> None:
        self._rows(f"TRUNCATE TABLE {self._name(tableName)}")

    def analyzeTable(self, tableName: str, noScan: bool = False) -> None:
        name = self._name(tableName)
        self._rows(f"ANALYZE TABLE {name} COMPUTE STATISTICS {_if(noScan, 'NOSCAN')}")

    def recoverPartitions(self, tableName: str) -> None:
        """Add the table's partition folders to the catalog's list."""
        self._rows(f"MSCK REPAIR TABLE {self._name(tableName)}")

    def listFunctions(
        self, dbName: str | None = None, pattern: str | None = None
    ) -> list[Function]:
        """The built-in functions and the session's own, which are the same in every database."""
        self.getDatabase(dbName or self.currentDatabase())
        names = self._rows("SHOW FUNCTIONS", pattern)
        return [Function(name, None, None, None, "", True) for (name,) in names]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return dbName is None and functionName.lower() in {f.name for f in self.listFunctions()}

    def getFunction(self, functionName: str) -> Function:
        if not self.functionExists(functionName):
            raise AnalysisException(f"There is no function `{functionName}`.", "UNRESOLVED_ROUTINE")
        return Function(functionName.lower(), None, None, None, "", True)

    def registerFunction(self, name: str, f: Any, returnType: Any = None) -> Any:
        return self._session.udf.register(name, f, returnType)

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
