"""A session, under the names that PySpark's shell gives it. Importing one of them starts it."""

from typing import TYPE_CHECKING, Any

from firesteel.conf import SparkConf
from firesteel.context import SparkContext
from firesteel.sql import SparkSession, SQLContext
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    spark: SparkSession
    sc: SparkContext
    sqlContext: SQLContext
    sqlCtx: SQLContext
    sql = SparkSession.active().sql

_STARTED = ["sc", "spark", "sql", "sqlContext", "sqlCtx"]
__all__ = ["SQLContext", "SparkConf", "SparkContext", "SparkSession", "StorageLevel", *_STARTED]


def __getattr__(name: str) -> Any:
    if name not in _STARTED:
        raise AttributeError(f"module 'pyspark.shell' has no attribute {name!r}")
    session = SparkSession.builder.getOrCreate()
    names = {"spark": session, "sc": session.sparkContext, "sql": session.sql}
    return names.get(name) or SQLContext(session.sparkContext, session)
