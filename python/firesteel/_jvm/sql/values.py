"""Python's and Java's values, to and from the forms that the engine takes and gives."""

import datetime
import decimal
from collections.abc import Callable
from typing import Any

from firesteel._jvm.lang import UUID, BigInteger, JavaArray
from firesteel._jvm.objects import JavaObject, JavaValue
from firesteel._jvm.sql.times import Date, LocalDate, LocalDateTime, Moment, Time, Timestamp
from firesteel._jvm.sql.types import Types
from firesteel._py4j.protocol import Py4JError

_ELEMENT_TYPES = {
    "String": "varchar",
    "Boolean": "bool",
    "Integer": "int4",
    "Long": "int8",
    "Double": "float8",
    "BigDecimal": "numeric",
}


class PGobject(JavaValue):
    _java_name = "org.postgresql.util.PGobject"

    def __init__(self, type_name: str = "unknown", text: str | None = None) -> None:
        self._type_name, self._text = type_name, text

    def getType(self) -> str:
        return self._type_name

    def setType(self, type_name: str) -> None:
        self._type_name = type_name

    def getValue(self) -> str | None:
        return self._text

    def setValue(self, text: str | None) -> None:
        self._text = text

    def toString(self) -> str:
        return "null" if self._text is None else self._text


class Array(JavaObject):
    _java_name = "java.sql.Array"

    def __init__(self, element_type: str, elements: list[Any], bound: tuple[int, Any]) -> None:
        self._element_type, self._elements, self._bound = element_type, elements, bound

    def getArray(self) -> list[Any]:
        return list(self._elements)

    def getBaseTypeName(self) -> str:
        return self._element_type

    def free(self) -> None:
        """It holds nothing on the server."""

    def toString(self) -> str:
        text = self._bound[1]
        return text if isinstance(text, str) else str(self._elements)


_MAKERS: dict[str, Callable[..., Any]] = {
    "BigDecimal": decimal.Decimal,
    "BigInteger": BigInteger,
    "Date": Date._at,
    "Time": Time._at,
    "Timestamp": Timestamp._at,
    "LocalDateTime": LocalDateTime,
    "UUID": UUID,
    "PGobject": PGobject,
    "List": lambda elements: [from_engine(each) for each in elements],
    "Array": lambda name, elements, bound: Array(name, from_engine(("List", elements)), bound),
}


def from_engine(value: Any) -> Any:
    return _MAKERS[value[0]](*value[1:]) if isinstance(value, tuple) else value


def array_of(element_type: str, elements: Any, type_id: Callable[[str], int]) -> Array:
    def bound(element: Any) -> Any:
        if isinstance(element, list | tuple):
            return 0, [bound(inner) for inner in element]
        return to_engine(element, type_id)[1]

    array_type = type_id(f"{element_type}[]")
    return Array(element_type, list(elements), (array_type, [bound(each) for each in elements]))


def to_engine(value: Any, type_id: Callable[[str], int]) -> tuple[int, Any]:
    """The SQL type that `setObject` would choose, and the value. `type_id` asks the server."""
    match value:
        case None:
            return Types.NULL, None
        case str():
            return Types.VARCHAR, value
        case bool():
            return Types.BOOLEAN, value
        case int() if -(2**63) <= value < 2**63:
            return Types.INTEGER if -(2**31) <= value < 2**31 else Types.BIGINT, value
        case float():
            return Types.DOUBLE, value
        case decimal.Decimal() | int() | BigInteger():
            return Types.DECIMAL, str(value)
        case bytes() | bytearray():
            return Types.VARBINARY, bytes(value)
        case Moment():
            return value._sql_type, (value._micros(),)
        case datetime.datetime():
            return to_engine(Timestamp._of(value), type_id)
        case datetime.date() | LocalDate():
            return Types.DATE, str(value)
        case datetime.time():
            return Types.TIME, str(value)
        case LocalDateTime():
            return Types.TIMESTAMP, value._text
        case UUID():
            return Types.OTHER, str(value)
        case PGobject():
            text = value.getValue()
            return Types.OTHER, None if text is None else (type_id(value.getType()), text)
        case Array():
            return Types.ARRAY, value._bound
        case JavaArray() if value.element_class in _ELEMENT_TYPES:
            return to_engine(array_of(_ELEMENT_TYPES[value.element_class], value, type_id), type_id)
    raise Py4JError(f"JDBC has no SQL type for a {type(value).__name__}.")
