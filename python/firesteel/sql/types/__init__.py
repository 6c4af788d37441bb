"""Spark's data types. They reach the engine as Spark's schema JSON."""

from firesteel import _missing
from firesteel._variant import VariantVal
from firesteel.sql._row import Row
from firesteel.sql.types._base import DataType
from firesteel.sql.types._base import _as_type as _as_type
from firesteel.sql.types._base import _parse_json as _parse_json
from firesteel.sql.types._nested import ArrayType, MapType, StructField, StructType
from firesteel.sql.types._scalars import AnsiIntervalType as AnsiIntervalType
from firesteel.sql.types._scalars import AtomicType as AtomicType
from firesteel.sql.types._scalars import (
    BinaryType,
    BooleanType,
    ByteType,
    CalendarIntervalType,
    CharType,
    DateType,
    DayTimeIntervalType,
    DecimalType,
    DoubleType,
    FloatType,
    IntegerType,
    LongType,
    NullType,
    ShortType,
    StringType,
    TimestampNTZType,
    TimestampType,
    TimeType,
    VarcharType,
    VariantType,
    YearMonthIntervalType,
)
from firesteel.sql.types._scalars import DatetimeType as DatetimeType
from firesteel.sql.types._scalars import FractionalType as FractionalType
from firesteel.sql.types._scalars import IntegralType as IntegralType
from firesteel.sql.types._scalars import NumericType as NumericType

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "CalendarIntervalType",
    "CharType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimeType",
    "TimestampNTZType",
    "TimestampType",
    "VarcharType",
    "VariantType",
    "VariantVal",
    "YearMonthIntervalType",
]

__getattr__ = _missing.names(
    "pyspark.sql.types",
    "Geography GeographyType Geometry GeometryType UserDefinedType",
)

# Private in PySpark, but scripts import them.
_parse_datatype_json_string = _parse_json
_parse_datatype_string = DataType.fromDDL
