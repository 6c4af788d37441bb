"""Avro values inside columns. Each is the bare bytes of one value, with no header."""

from collections.abc import Mapping

from firesteel.sql.column import Column, ColumnOrName, _call, _reference
from firesteel.sql.functions._json import _with_options


def from_avro(
    data: ColumnOrName, jsonFormatSchema: str, options: Mapping[str, str] | None = None
) -> Column:
    """A value that does not fit the schema is an error, unless the option `mode` is `PERMISSIVE`."""
    return _with_options("from_avro", options, Column(_reference(data)), jsonFormatSchema)


def to_avro(data: ColumnOrName, jsonFormatSchema: str = "") -> Column:
    """With no schema, the one that follows from the column's type is used."""
    return _call("to_avro", Column(_reference(data)), jsonFormatSchema)
