"""DataFrames."""

from firesteel import _missing
from firesteel.sql.column import Column
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.readwriter import DataFrameReader, DataFrameWriter
from firesteel.sql.session import SparkSession
from firesteel.sql.types import Row

__all__ = ["Column", "DataFrame", "DataFrameReader", "DataFrameWriter", "Row", "SparkSession"]

__getattr__ = _missing.names(
    "pyspark.sql",
    "Catalog DataFrameNaFunctions DataFrameStatFunctions DataFrameWriterV2 GroupedData HiveContext"
    " Observation SQLContext UDFRegistration Window WindowSpec",
)
