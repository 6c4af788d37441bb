"""XML text in a column."""

from collections.abc import Mapping

from firesteel.sql.column import Column, ColumnOrName, _of_columns, _reference
from firesteel.sql.functions._json import _text, _with_options
from firesteel.sql.types import DataType, StructType


def from_xml(
    col: ColumnOrName,
    schema: StructType | Column | str,
    options: Mapping[str, str] | None = None,
) -> Column:
    """What cannot be read becomes a row of nulls, unless the option `mode` is `FAILFAST`."""
    text = schema.json() if isinstance(schema, DataType) else schema
    return _with_options("from_xml", options, Column(_reference(col)), text)


def to_xml(col: ColumnOrName, options: Mapping[str, str] | None = None) -> Column:
    """A struct as one element, which the option `rowTag` names."""
    return _with_options("to_xml", options, Column(_reference(col)))


def schema_of_xml(xml: Column | str, options: Mapping[str, str] | None = None) -> Column:
    """The type of one example, as DDL."""
    return _with_options("schema_of_xml", options, _text("xml", xml))


def xpath(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """The values of the texts or attributes that a constant path selects."""
    return _of_columns("xpath", xml, path)


def xpath_boolean(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """Whether the path selects anything, or its condition holds."""
    return _of_columns("xpath_boolean", xml, path)


def xpath_double(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """What the path gives, as a double."""
    return _of_columns("xpath_double", xml, path)


def xpath_float(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """What the path gives, as a float."""
    return _of_columns("xpath_float", xml, path)


def xpath_int(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """What the path gives, as an int."""
    return _of_columns("xpath_int", xml, path)


def xpath_long(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """What the path gives, as a long."""
    return _of_columns("xpath_long", xml, path)


def xpath_number(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """What the path gives, as a double."""
    return _of_columns("xpath_number", xml, path)


def xpath_short(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """What the path gives, as a short."""
    return _of_columns("xpath_short", xml, path)


def xpath_string(xml: ColumnOrName, path: ColumnOrName) -> Column:
    """What the path gives, as text."""
    return _of_columns("xpath_string", xml, path)
