"""The entry points of Spark 1, which many scripts still use."""

from collections.abc import Callable
from typing import Any

from firesteel.context import SparkContext
from firesteel.sql.catalog import _identifier
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.session import SparkSession
from firesteel.sql.types import DataType
from firesteel.sql.udf import UserDefinedFunction

__all__ = ["HiveContext", "SQLContext"]


def _forward(owner: str, name: str) -> Any:
    """A member of the session, or of one of its parts."""

    def get(self: "SQLContext") -> Any:
        return getattr(getattr(self.sparkSession, owner) if owner else self.sparkSession, name)

    return property(get)


class SQLContext:
    """Other names for a `SparkSession`'s methods."""

    def __init__(
        self,
        sparkContext: SparkContext,
        sparkSession: SparkSession | None = None,
        jsqlContext: None = None,
    ) -> None:
        self.sparkSession = sparkSession or SparkSession._of(sparkContext)
        self._sc = self.sparkSession.sparkContext
        self._jsc = self._sc._jsc

    @classmethod
    def getOrCreate(cls, sc: SparkContext | None = None) -> "SQLContext":
        return cls(sc or SparkContext.getOrCreate())

    createDataFrame, range = _forward("", "createDataFrame"), _forward("", "range")
    read, sql, table = _forward("", "read"), _forward("", "sql"), _forward("", "table")
    udf, udtf, newSession = _forward("", "udf"), _forward("", "udtf"), _forward("", "newSession")
    readStream, streams = _forward("", "readStream"), _forward("", "streams")
    _jvm = _forward("", "_jvm")
    getConf, setConf = _forward("conf", "get"), _forward("conf", "set")
    cacheTable, uncacheTable = (
        _forward("catalog", "cacheTable"),
        _forward("catalog", "uncacheTable"),
    )
    clearCache = _forward("catalog", "clearCache")
    createExternalTable = _forward("catalog", "createTable")
    registerJavaFunction = _forward("udf", "registerJavaFunction")

    def registerFunction(
        self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None
    ) -> UserDefinedFunction:
        return self.sparkSession.udf.register(name, f, returnType)

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def dropTempTable(self, tableName: str) -> None:
        self.sparkSession.catalog.dropTempView(tableName)

    def tables(self, dbName: str | None = None) -> DataFrame:
        return self.sparkSession.sql(
            f"SHOW TABLES IN {_identifier(dbName)}" if dbName else "SHOW TABLES"
        )

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [row.tableName for row in self.tables(dbName).collect()]


class HiveContext(SQLContext):
    refreshTable = _forward("catalog", "refreshTable")
