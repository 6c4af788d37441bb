"""DataFrames."""

from typing import Any

from firesteel import _missing
from firesteel.sql._python import PandasCogroupedOps
from firesteel.sql.catalog import Catalog
from firesteel.sql.column import Column
from firesteel.sql.context import HiveContext, SQLContext
from firesteel.sql.dataframe import DataFrame, DataFrameNaFunctions, DataFrameStatFunctions
from firesteel.sql.group import GroupedData
from firesteel.sql.observation import Observation
from firesteel.sql.readwriter import DataFrameReader, DataFrameWriter, DataFrameWriterV2
from firesteel.sql.session import SparkSession
from firesteel.sql.types import Row, VariantVal
from firesteel.sql.udf import UDFRegistration
from firesteel.sql.window import Window, WindowSpec

__all__ = [
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameStatFunctions",
    "DataFrameWriter",
    "DataFrameWriterV2",
    "GroupedData",
    "HiveContext",
    "Observation",
    "PandasCogroupedOps",
    "Row",
    "SQLContext",
    "SparkSession",
    "UDFRegistration",
    "VariantVal",
    "Window",
    "WindowSpec",
    "is_remote",
]


def is_remote() -> bool:
    """Whether this is Spark Connect."""
    return False


_missing_names = _missing.names("pyspark.sql", "Geography Geometry MergeIntoWriter")


def __getattr__(name: str) -> Any:
    if name != "UDTFRegistration":
        return _missing_names(name)
    # Few scripts need it, and it would slow the start of all.
    from firesteel.sql.udtf import UDTFRegistration

    return UDTFRegistration
