"""DataFrames."""

from firesteel import _missing
from firesteel.sql._python import PandasCogroupedOps
from firesteel.sql.catalog import Catalog
from firesteel.sql.column import Column
from firesteel.sql.context import HiveContext, SQLContext
from firesteel.sql.dataframe import DataFrame, DataFrameNaFunctions, DataFrameStatFunctions
from firesteel.sql.group import GroupedData
from firesteel.sql.readwriter import DataFrameReader, DataFrameWriter, DataFrameWriterV2
from firesteel.sql.session import SparkSession
from firesteel.sql.types import Row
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
    "PandasCogroupedOps",
    "Row",
    "SQLContext",
    "SparkSession",
    "UDFRegistration",
    "Window",
    "WindowSpec",
    "is_remote",
]


def is_remote() -> bool:
    """Whether this is Spark Connect."""
    return False


__getattr__ = _missing.names(
    "pyspark.sql",
    "Geography Geometry MergeIntoWriter Observation UDTFRegistration VariantVal",
)
