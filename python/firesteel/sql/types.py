"""Spark's data types. They reach the engine as Spark's schema JSON."""

import datetime
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from firesteel import _missing, _native
from firesteel.errors import (
    PySparkKeyError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)
from firesteel.sql._row import Row, _named_row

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
    "TimestampNTZType",
    "TimestampType",
    "VarcharType",
    "YearMonthIntervalType",
]

__getattr__ = _missing.names(
    "pyspark.sql.types",
    "Geography GeographyType Geometry GeometryType TimeType UserDefinedType VariantType VariantVal",
)

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_SQL_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}


class DataType:
    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    @classmethod
    def fromDDL(cls, ddl: str) -> "DataType":
        """The type of DDL text: `array<int>`, or a list of fields such as `a int, b string`."""
        return _from_json_value(json.loads(_native.parse_schema(ddl)))

    def simpleString(self) -> str:
        return _SQL_NAMES.get(self.typeName(), self.typeName())

    def jsonValue(self) -> Any:
        return self.typeName() if self.typeName() in _SQL_NAMES else self.simpleString()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def needConversion(self) -> bool:
        """Whether `toInternal` and `fromInternal` change a value of this type."""
        return any(inner.needConversion() for _, inner, _ in self._branches())

    def toInternal(self, obj: Any) -> Any:
        """A Python value as Spark stores it: a date as days, and a time as microseconds."""
        return None if obj is None else self._store(obj)

    def fromInternal(self, obj: Any) -> Any:
        return None if obj is None else self._load(obj)

    def _store(self, value: Any) -> Any:
        return value

    def _load(self, stored: Any) -> Any:
        return stored

    def _nullable(self) -> "DataType":
        return self

    def _ddl(self) -> str:
        return self.simpleString().upper()

    def _branches(self) -> list[tuple[str, "DataType", str]]:
        """What a schema's tree shows under this type: each name, its type and a remark."""
        return []

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.simpleString())

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType):
    pass


class NumericType(AtomicType):
    pass


class IntegralType(NumericType):
    pass


class FractionalType(NumericType):
    pass


class StringType(AtomicType):
    def __init__(self, collation: str = "UTF8_BINARY") -> None:
        if collation != "UTF8_BINARY":
            _missing.refuse(f"the collation {collation}")
        self.collation = collation


class BinaryType(AtomicType):
    pass


class BooleanType(AtomicType):
    pass


class DatetimeType(AtomicType):
    def needConversion(self) -> bool:
        return True


class DateType(DatetimeType):
    def _store(self, value: datetime.date) -> int:
        return value.toordinal() - _EPOCH.toordinal()

    def _load(self, stored: int) -> datetime.date:
        return datetime.date.fromordinal(stored + _EPOCH.toordinal())


class TimestampType(DatetimeType):
    def _store(self, value: datetime.datetime) -> int:
        return int(value.replace(microsecond=0).timestamp()) * 10**6 + value.microsecond

    def _load(self, stored: int) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(stored // 10**6).replace(microsecond=stored % 10**6)


class TimestampNTZType(DatetimeType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"

    def _store(self, value: datetime.datetime) -> int:
        return (value.replace(tzinfo=None) - _EPOCH) // _MICROSECOND

    def _load(self, stored: int) -> datetime.datetime:
        return _EPOCH + stored * _MICROSECOND


class ByteType(IntegralType):
    pass


class ShortType(IntegralType):
    pass


class IntegerType(IntegralType):
    pass


class LongType(IntegralType):
    pass


class FloatType(FractionalType):
    pass


class DoubleType(FractionalType):
    pass


class DecimalType(FractionalType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision, self.scale = precision, scale

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class _BoundedText(AtomicType):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.length})"


class CharType(_BoundedText):
    pass


class VarcharType(_BoundedText):
    pass


class AnsiIntervalType(AtomicType):
    _units: tuple[str, ...]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        if startField is None and endField is None:
            startField, endField = 0, len(self._units) - 1
        endField = startField if endField is None else endField
        if (
            startField is None
            or endField is None
            or not 0 <= startField <= endField < len(self._units)
        ):
            message = f"No interval runs from field {startField} to field {endField}."
            raise PySparkRuntimeError(message, "INVALID_INTERVAL_CASTING")
        self.startField, self.endField = startField, endField

    def simpleString(self) -> str:
        start, end = self._units[self.startField], self._units[self.endField]
        return f"interval {start}" if start == end else f"interval {start} to {end}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.startField}, {self.endField})"


class DayTimeIntervalType(AnsiIntervalType):
    DAY, HOUR, MINUTE, SECOND = range(4)
    _units = ("day", "hour", "minute", "second")

    def needConversion(self) -> bool:
        return True

    def _store(self, value: datetime.timedelta) -> int:
        return value // _MICROSECOND

    def _load(self, stored: int) -> datetime.timedelta:
        return stored * _MICROSECOND


class YearMonthIntervalType(AnsiIntervalType):
    YEAR, MONTH = range(2)
    _units = ("year", "month")


class CalendarIntervalType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "interval"


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType, self.containsNull = _checked(elementType), containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "type": "array",
            "elementType": self.elementType.jsonValue(),
            "containsNull": self.containsNull,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "ArrayType":
        return cls(_from_json_value(json["elementType"]), json["containsNull"])

    def toNullable(self) -> "ArrayType":
        return ArrayType(self.elementType._nullable())

    _nullable = toNullable

    def _store(self, value: Any) -> Any:
        return [self.elementType.toInternal(item) for item in value]

    def _load(self, stored: Any) -> Any:
        return [self.elementType.fromInternal(item) for item in stored]

    def _ddl(self) -> str:
        return f"ARRAY<{self.elementType._ddl()}>"

    def _branches(self) -> list[tuple[str, DataType, str]]:
        return [("element", self.elementType, _remark("containsNull", self.containsNull))]

    def __repr__(self) -> str:
        return f"ArrayType({self.elementType!r}, {self.containsNull})"


class MapType(DataType):
    def __init__(
        self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True
    ) -> None:
        self.keyType, self.valueType = _checked(keyType), _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "type": "map",
            "keyType": self.keyType.jsonValue(),
            "valueType": self.valueType.jsonValue(),
            "valueContainsNull": self.valueContainsNull,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "MapType":
        key, value = _from_json_value(json["keyType"]), _from_json_value(json["valueType"])
        return cls(key, value, json["valueContainsNull"])

    def toNullable(self) -> "MapType":
        return MapType(self.keyType._nullable(), self.valueType._nullable())

    _nullable = toNullable

    def _store(self, value: Any) -> Any:
        return {self.keyType.toInternal(k): self.valueType.toInternal(v) for k, v in value.items()}

    def _load(self, stored: Any) -> Any:
        key, value = self.keyType.fromInternal, self.valueType.fromInternal
        return {key(k): value(v) for k, v in stored.items()}

    def _ddl(self) -> str:
        return f"MAP<{self.keyType._ddl()}, {self.valueType._ddl()}>"

    def _branches(self) -> list[tuple[str, DataType, str]]:
        remark = _remark("valueContainsNull", self.valueContainsNull)
        return [("key", self.keyType, ""), ("value", self.valueType, remark)]

    def __repr__(self) -> str:
        return f"MapType({self.keyType!r}, {self.valueType!r}, {self.valueContainsNull})"


class StructField(DataType):
    def __init__(
        self,
        name: str,
        dataType: DataType,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.name, self.dataType = name, _checked(dataType)
        self.nullable, self.metadata = nullable, metadata or {}

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "type": self.dataType.jsonValue(),
            "nullable": self.nullable,
            "metadata": self.metadata,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "StructField":
        data_type = _from_json_value(json["type"])
        return cls(json["name"], data_type, json.get("nullable", True), json.get("metadata"))

    def needConversion(self) -> bool:
        return self.dataType.needConversion()

    def _store(self, value: Any) -> Any:
        return self.dataType.toInternal(value)

    def _load(self, stored: Any) -> Any:
        return self.dataType.fromInternal(stored)

    def _ddl(self, separator: str = " ") -> str:
        is_plain = re.fullmatch(r"[A-Za-z_]\w*", self.name, re.ASCII)
        name = self.name if is_plain else "`" + self.name.replace("`", "``") + "`"
        text = name + separator + self.dataType._ddl() + ("" if self.nullable else " NOT NULL")
        if "comment" in self.metadata:
            text += " COMMENT '" + self.metadata["comment"].replace("'", "\\'") + "'"
        return text

    def __repr__(self) -> str:
        return f"StructField({self.name!r}, {self.dataType!r}, {self.nullable})"


class StructType(DataType):
    """A list of fields.

    >>> StructType().add("id", "long").add("tags", ArrayType(StringType())).simpleString()
    'struct<id:bigint,tags:array<string>>'
    """

    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or [])

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> "StructType":
        if not isinstance(field, StructField):
            if data_type is None:
                raise PySparkValueError("A field's name needs a data_type.", "ARGUMENT_REQUIRED")
            field = StructField(field, _as_type(data_type), nullable, metadata)
        self.fields.append(field)
        return self

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def treeString(self, maxDepth: int = sys.maxsize) -> str:
        return "root\n" + "".join(_tree(self, " |", maxDepth if maxDepth > 0 else sys.maxsize))

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "StructType":
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def toNullable(self) -> "StructType":
        return StructType(
            [StructField(f.name, f.dataType._nullable(), True, f.metadata) for f in self]
        )

    _nullable = toNullable

    def toDDL(self) -> str:
        return ",".join(field._ddl() for field in self)

    def needConversion(self) -> bool:
        return True

    def _store(self, value: Any) -> Any:
        if not isinstance(value, tuple | list):
            value = map((value if isinstance(value, dict) else vars(value)).get, self.names)
        return tuple(field.toInternal(item) for field, item in zip(self, value, strict=False))

    def _load(self, stored: Any) -> Row:
        if isinstance(stored, Row):
            return stored
        values = [field.fromInternal(item) for field, item in zip(self, stored, strict=False)]
        return _named_row(self.names, values)

    def _ddl(self) -> str:
        return f"STRUCT<{', '.join(field._ddl(': ') for field in self)}>"

    def _branches(self) -> list[tuple[str, DataType, str]]:
        return [(field.name, field.dataType, _remark("nullable", field.nullable)) for field in self]

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return StructType(self.fields[key])
        if isinstance(key, str) and key not in self.names:
            raise PySparkKeyError(f"The struct has no field `{key}`.", "KEY_NOT_EXISTS")
        return self.fields[self.names.index(key) if isinstance(key, str) else key]

    def __repr__(self) -> str:
        return f"StructType({self.fields!r})"


_SIMPLE_TYPES = {
    cls.typeName(): cls
    for cls in (
        *(NullType, StringType, BinaryType, BooleanType, DateType, TimestampType, TimestampNTZType),
        *(ByteType, ShortType, IntegerType, LongType, FloatType, DoubleType, CalendarIntervalType),
    )
}


def _checked(data_type: DataType) -> DataType:
    if not isinstance(data_type, DataType):
        message = f"Expected an instance of DataType, such as StringType(), not {data_type!r}."
        raise PySparkTypeError(message, "NOT_EXPECTED_TYPE")
    return data_type


def _as_type(data_type: DataType | str) -> DataType:
    return DataType.fromDDL(data_type) if isinstance(data_type, str) else _checked(data_type)


def _remark(name: str, flag: bool) -> str:
    return f" ({name} = {str(flag).lower()})"


def _tree(data_type: DataType, indent: str, depth: int) -> Iterator[str]:
    for name, inner, remark in data_type._branches() if depth > 0 else []:
        label = (
            inner.typeName()
            if isinstance(inner, ArrayType | MapType | StructType)
            else inner.jsonValue()
        )
        yield f"{indent}-- {name}: {label}{remark}\n"
        yield from _tree(inner, indent + "    |", depth - 1)


def _parse_json(text: str) -> Any:
    return _from_json_value(json.loads(text))


_parse_datatype_json_string = _parse_json
_parse_datatype_string = DataType.fromDDL


def _from_json_value(value: Any) -> DataType:
    match value:
        case {"type": "array"}:
            return ArrayType.fromJson(value)
        case {"type": "map"}:
            return MapType.fromJson(value)
        case {"type": "struct"}:
            return StructType.fromJson(value)
        case str() if value in _SIMPLE_TYPES:
            return _SIMPLE_TYPES[value]()
        case str() if sized := re.fullmatch(r"(decimal|char|varchar)\(([\d, ]+)\)", value):
            kind: Any = {"decimal": DecimalType, "char": CharType, "varchar": VarcharType}[sized[1]]
            return _checked(kind(*map(int, sized[2].split(","))))
        case str() if value.startswith("interval "):
            units = value.split()[1::2]
            kind = (
                DayTimeIntervalType
                if units[0] in DayTimeIntervalType._units
                else YearMonthIntervalType
            )
            return _checked(kind(*map(kind._units.index, units)))
    _missing.refuse(f"the data type {value}")
