"""Arrays, maps and structs."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from firesteel.errors import PySparkKeyError, PySparkValueError
from firesteel.sql._row import Row, _named_row
from firesteel.sql.types._base import _JSON_READERS, DataType, _as_type, _checked, _from_json_value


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

    >>> StructType().add("id", "long").add("tags", "array<string>").simpleString()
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


_JSON_READERS.update(array=ArrayType.fromJson, map=MapType.fromJson, struct=StructType.fromJson)
