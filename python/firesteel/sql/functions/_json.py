"""JSON and CSV text inside columns."""

from collections.abc import Mapping
from typing import Any

from firesteel.conf import _as_text
from firesteel.sql.column import Column, ColumnOrName, _call, _of_columns, _reference, _wrong_type
from firesteel.sql.types import ArrayType, DataType, MapType, StructType


def _with_options(name: str, options: Mapping[str, Any] | None, *args: Any) -> Column:
    given = [(key, value) for key, value in (options or {}).items() if value is not None]
    texts = [text for key, value in given for text in (key, _as_text(value))]
    return _call(name, *args, _call("map", *texts)) if given else _call(name, *args)


def _text(argument: str, value: Column | str) -> Column | str:
    if not isinstance(value, Column | str):
        _wrong_type(argument, "a Column or a str", value)
    return value


def from_json(
    col: ColumnOrName,
    schema: ArrayType | StructType | MapType | Column | str,
    options: Mapping[str, str] | None = None,
) -> Column:
    """What cannot be read becomes null, unless the option `mode` is `FAILFAST`."""
    text = schema.json() if isinstance(schema, DataType) else schema
    return _with_options("from_json", options, Column(_reference(col)), text)


def to_json(col: ColumnOrName, options: Mapping[str, str] | None = None) -> Column:
    return _with_options("to_json", options, Column(_reference(col)))


def schema_of_json(json: Column | str, options: Mapping[str, str] | None = None) -> Column:
    """The type of one example, as DDL."""
    return _with_options("schema_of_json", options, _text("json", json))


def get_json_object(col: ColumnOrName, path: str) -> Column:
    """The text at a path such as `$.items[0].name`."""
    return _call("get_json_object", Column(_reference(col)), path)


def json_array_length(col: ColumnOrName) -> Column:
    return _of_columns("json_array_length", col)


def json_object_keys(col: ColumnOrName) -> Column:
    return _of_columns("json_object_keys", col)


def from_csv(
    col: ColumnOrName, schema: Column | str, options: Mapping[str, str] | None = None
) -> Column:
    """What cannot be read becomes null, unless the option `mode` is `FAILFAST`."""
    return _with_options("from_csv", options, Column(_reference(col)), _text("schema", schema))


def to_csv(col: ColumnOrName, options: Mapping[str, str] | None = None) -> Column:
    return _with_options("to_csv", options, Column(_reference(col)))


def schema_of_csv(csv: Column | str, options: Mapping[str, str] | None = None) -> Column:
    """The type of one example, as DDL."""
    return _with_options("schema_of_csv", options, _text("csv", csv))
