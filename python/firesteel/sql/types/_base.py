"""What every data type has."""

import json
from collections.abc import Callable
from typing import Any

from firesteel import _native
from firesteel.errors import PySparkTypeError

_SQL_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}
# What makes a type from its JSON. The modules that define types fill this in: a nested type's
# reader is under its "type", and that of all the others under `None`.
_JSON_READERS: "dict[str | None, Callable[[Any], DataType]]" = {}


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


def _checked(data_type: DataType) -> DataType:
    if not isinstance(data_type, DataType):
        message = f"Expected an instance of DataType, such as StringType(), not {data_type!r}."
        raise PySparkTypeError(message, "NOT_EXPECTED_TYPE")
    return data_type


def _as_type(data_type: DataType | str) -> DataType:
    return DataType.fromDDL(data_type) if isinstance(data_type, str) else _checked(data_type)


def _parse_json(text: str) -> Any:
    return _from_json_value(json.loads(text))


def _from_json_value(value: Any) -> DataType:
    match value:
        case {"type": str(kind)} if kind in _JSON_READERS:
            return _JSON_READERS[kind](value)
    return _JSON_READERS[None](value)
