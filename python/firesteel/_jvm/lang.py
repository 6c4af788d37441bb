"""The classes of `java.lang`, `java.math` and `java.util` that a call of JDBC takes."""

import decimal
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar

from firesteel import _missing, _native
from firesteel._jvm.objects import JavaObject, JavaValue
from firesteel.conf import _as_text


class _Converted(JavaObject):
    """py4j turns such an object into one of Python's as soon as it is made."""

    _convert: ClassVar[Callable[[Any], Any]]

    def __new__(cls, value: Any) -> Any:
        return cls._convert(value)

    @classmethod
    def valueOf(cls, value: Any) -> Any:
        return cls._convert(value)


def _converted(java_name: str, convert: Callable[[Any], Any]) -> type[_Converted]:
    members = {"_java_name": java_name, "_convert": staticmethod(convert)}
    return type(java_name.rpartition(".")[2], (_Converted,), members)


CONVERTED = [
    _converted("java.lang.Object", lambda value: value),
    _converted("java.lang.String", _as_text),
    _converted("java.lang.Boolean", lambda value: str(value).lower() == "true"),
    _converted("java.lang.Integer", int),
    _converted("java.lang.Long", int),
    _converted("java.lang.Double", float),
    _converted("java.math.BigDecimal", lambda value: decimal.Decimal(str(value))),
]


class JavaArray(list[Any]):
    def __init__(self, element_class: str, elements: Iterable[Any]) -> None:
        super().__init__(elements)
        self.element_class = element_class


def new_array(element_class: Any, length: int) -> JavaArray:
    if element_class not in CONVERTED:
        _missing.refuse("the JVM call _gateway.new_array, but for strings and boxed numbers")
    return JavaArray(element_class.__name__, [None] * length)


class BigInteger(JavaValue):
    _java_name = "java.math.BigInteger"

    def __init__(self, text: str) -> None:
        self._value = int(text)

    def longValue(self) -> int:
        """The low 64 bits."""
        return (self._value + 2**63) % 2**64 - 2**63

    def toString(self) -> str:
        return str(self._value)


class UUID(JavaValue):
    _java_name = "java.util.UUID"

    def __init__(self, text: str) -> None:
        self._text = str(uuid.UUID(text))

    @staticmethod
    def fromString(text: str) -> "UUID":
        return UUID(text)

    @staticmethod
    def randomUUID() -> "UUID":
        return UUID(str(uuid.uuid4()))

    def toString(self) -> str:
        return self._text


class Properties(JavaObject):
    """Also a mapping, as py4j makes it."""

    _java_name = "java.util.Properties"

    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def put(self, key: str, value: Any) -> str | None:
        before, self._values[key] = self._values.get(key), _as_text(value)
        return before

    setProperty = __setitem__ = put

    def putAll(self, values: "Mapping[str, Any] | Properties") -> None:
        for key, value in values.items():
            self.put(key, value)

    update = putAll

    def get(self, key: str, default: str | None = None) -> str | None:
        return self._values.get(key, default)

    getProperty = getOrDefault = get

    def remove(self, key: str) -> str | None:
        return self._values.pop(key, None)

    def containsKey(self, key: str) -> bool:
        return key in self._values

    def size(self) -> int:
        return len(self._values)

    __len__ = size

    def keys(self) -> list[str]:
        return list(self._values)

    stringPropertyNames = keySet = keys

    def items(self) -> list[tuple[str, str]]:
        return list(self._values.items())

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def toString(self) -> str:
        shown = _native.hide_secrets(self._values)
        return "{" + ", ".join(f"{key}={value}" for key, value in shown.items()) + "}"
