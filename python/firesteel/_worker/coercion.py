"""What Spark makes of a UDF's results that are not quite of its type, which comes as JSON."""

import array
import datetime
import decimal
from collections.abc import Callable
from typing import Any

_INTEGERS = ("byte", "short", "integer", "long")
_FLOATS = ("float", "double")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_CLASSES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_INTEGERS, (int,)),
    **dict.fromkeys(_FLOATS, (float,)),
    "boolean": (bool,),
    "string": (str,),
    "binary": (bytes, bytearray),
    "decimal": (decimal.Decimal,),
    "date": (datetime.date,),
    "timestamp": (datetime.datetime,),
    "timestamp_ntz": (datetime.datetime,),
    "interval": (datetime.timedelta,),
    "array": (list, tuple, array.array),
    "map": (dict,),
}


def _name(kind: Any) -> str:
    name: str = kind if isinstance(kind, str) else kind["type"]
    return name.partition("(")[0].partition(" ")[0]


def _inside(value: Any, kind: Any, convert: Callable[[Any, Any], Any]) -> Any:
    """The value with its parts converted. The engine refuses one that has the wrong shape."""
    name = _name(kind)
    if name == "array" and isinstance(value, _CLASSES[name]):
        return [convert(item, kind["elementType"]) for item in value]  # type: ignore[attr-defined]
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
    """The rules of a UDF that uses Arrow: convert what can be, and fail on the rest."""
    return [_converted(value, kind) for value in values]


def _converted(value: Any, kind: Any) -> Any:
    name = _name(kind)
    if value is None or name == "string":
        return value
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if name in _INTEGERS and isinstance(value, float | str | decimal.Decimal):
        return int(value)
    if name in _FLOATS and isinstance(value, int | str | decimal.Decimal):
        return float(value)
    if name == "boolean" and isinstance(value, int | float | str):
        return _BOOLEANS.get(value.lower(), value) if isinstance(value, str) else bool(value)
    if name == "decimal" and isinstance(value, decimal.Decimal):
        unit = decimal.Decimal(1).scaleb(-int(kind.rstrip(")").partition(",")[2]))
        return None if value.is_nan() else value.quantize(unit, context=decimal.Context(prec=80))
    return _inside(value, kind, _converted)


def or_null(values: list[Any], kind: Any) -> list[Any]:
    """The rules of a UDF that does not use Arrow: a value of another type is null."""
    is_exact = {*_CLASSES.get(_name(kind), ()), type(None)}.issuperset
    if isinstance(kind, str) and is_exact(map(type, values)):
        return values
    return [_or_null(value, kind) for value in values]


def _or_null(value: Any, kind: Any) -> Any:
    name = _name(kind)
    if value is None or type(value).__module__ == "numpy":
        return _converted(value, kind)
    if name == "string":
        return java_text(value)
    if name == "binary" and isinstance(value, str):
        return value.encode()
    is_other = not isinstance(value, _CLASSES.get(name, object))
    if is_other or (name in _INTEGERS and isinstance(value, bool)):
        return None
    return _inside(value, kind, _or_null)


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
