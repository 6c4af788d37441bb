"""Converts those of a UDF's results that are not quite of its type, which comes as JSON.

What cannot be converted without a loss is left as it is, for the engine to refuse.
"""

import array
import contextlib
import datetime
import decimal
from collections.abc import Callable, Iterator
from typing import Any

from firesteel.errors import PySparkException, PySparkTypeError

_INTEGERS = ("byte", "short", "integer", "long")
_FLOATS = ("float", "double")
_BOOLEANS = {"true": True, "1": True, 1: True, "false": False, "0": False, 0: False}
_SEQUENCES = (list, tuple, array.array)
# The classes that need no look at each value.
_SCALARS = {type(None), bool, int, float, decimal.Decimal, datetime.date, datetime.datetime}
_UNCONVERTED = {"string": {type(None), str}, "binary": {type(None), bytes, bytearray}}


@contextlib.contextmanager
def naming(result: str) -> Iterator[None]:
    """Says whose value the engine has refused."""
    try:
        yield
    except PySparkException as error:
        message = f"The result of {result} is not of its type. {error.args[0]}"
        raise PySparkTypeError(message, "UDF_RETURN_TYPE") from None


def _name(kind: Any) -> str:
    name: str = kind if isinstance(kind, str) else kind["type"]
    return name.partition("(")[0].partition(" ")[0]


def _inside(value: Any, kind: Any, convert: Callable[[Any, Any], Any]) -> Any:
    """The value with its parts converted. The engine refuses one that has the wrong shape."""
    name = _name(kind)
    if name == "array" and isinstance(value, _SEQUENCES):
        return [convert(item, kind["elementType"]) for item in value]
    if name == "map" and isinstance(value, dict):
        keys, values = kind["keyType"], kind["valueType"]
        return {convert(key, keys): convert(item, values) for key, item in value.items()}
    if name == "struct":
        fields = kind["fields"]
        if isinstance(value, tuple | list) and len(value) == len(fields):
            return [convert(item, f["type"]) for item, f in zip(value, fields, strict=True)]
        members = value if isinstance(value, dict) else getattr(value, "__dict__", None)
        if members is not None and not isinstance(value, tuple):
            return [convert(members.get(field["name"]), field["type"]) for field in fields]
    return value


def converted(values: list[Any], kind: Any) -> list[Any]:
    """The rules of a UDF that uses Arrow: numbers, booleans and text stand for each other."""
    return [_converted(value, kind) for value in values]


def _converted(value: Any, kind: Any) -> Any:
    name = _name(kind)
    if value is None or name == "string":
        return value
    if type(value).__module__ == "numpy":
        value = value.tolist()
    with contextlib.suppress(ArithmeticError, ValueError):
        if name in _INTEGERS and isinstance(value, float | str | decimal.Decimal):
            whole = int(value)
            return whole if isinstance(value, str) or whole == value else value
        if name in _FLOATS and isinstance(value, int | str | decimal.Decimal):
            return float(value)
        if name == "boolean" and isinstance(value, int | float | str):
            return _BOOLEANS.get(value.lower() if isinstance(value, str) else value, value)
        if name == "decimal" and isinstance(value, decimal.Decimal):
            unit = decimal.Decimal(1).scaleb(-int(kind.rstrip(")").partition(",")[2]))
            return value.quantize(unit, context=decimal.Context(prec=80))
    return _inside(value, kind, _converted)


def as_pickled(values: list[Any], kind: Any) -> list[Any]:
    """The rules of a UDF that does not use Arrow: anything stands for text, and text for bytes."""
    if isinstance(kind, str) and _UNCONVERTED.get(kind, _SCALARS).issuperset(map(type, values)):
        return values
    return [_as_pickled(value, kind) for value in values]


def _as_pickled(value: Any, kind: Any) -> Any:
    name = _name(kind)
    if value is None or type(value).__module__ == "numpy":
        return _converted(value, kind)
    if name == "string":
        return java_text(value)
    if name == "binary" and isinstance(value, str):
        return value.encode()
    return _inside(value, kind, _as_pickled)


def java_text(value: Any) -> str:
    """Where Java's text for a value is only its class and address, this is Python's."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list):
        return f"[{', '.join(map(java_text, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{java_text(k)}={java_text(v)}' for k, v in value.items())}}}"
    if isinstance(value, float) and value and not 1e-3 <= abs(value) < 1e7:
        _, digits, exponent = (exact := decimal.Decimal(repr(value)).normalize()).as_tuple()
        if isinstance(exponent, str):
            return str(exact)
        fraction = "".join(map(str, digits[1:])) or "0"
        return f"{'-' * (value < 0)}{digits[0]}.{fraction}E{exact.adjusted()}"
    return str(value)
