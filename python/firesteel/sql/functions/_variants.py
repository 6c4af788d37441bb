"""Variants. A path is `$` and then steps such as `.name`, `['name']` and `[0]`."""

from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column, ColumnOrName, _call, _of_columns, _reference


def _put(
    name: str, v: ColumnOrName, path: Column | str, value: ColumnOrName, *flags: bool
) -> Column:
    return _call(name, Column(_reference(v)), path, Column(_reference(value)), *flags)


def parse_json(col: ColumnOrName) -> Column:
    """JSON text as a variant. Other text is an error."""
    return _of_columns("parse_json", col)


def try_parse_json(col: ColumnOrName) -> Column:
    """JSON text as a variant. Other text gives null."""
    return _of_columns("try_parse_json", col)


def to_variant_object(col: ColumnOrName) -> Column:
    """A struct, a map with string keys or an array as a variant."""
    return _of_columns("to_variant_object", col)


def is_variant_null(v: ColumnOrName) -> Column:
    """Whether it holds JSON's null. That is false for a null column."""
    return _of_columns("is_variant_null", v)


def is_valid_variant(v: ColumnOrName) -> Column:
    """True for every variant, since malformed bytes are refused where they come in."""
    return _of_columns("is_valid_variant", v)


def variant_get(v: ColumnOrName, path: Column | str, targetType: str) -> Column:
    """The value at a path, cast to a type. It is null if nothing is there."""
    return _call("variant_get", Column(_reference(v)), path, targetType)


def try_variant_get(v: ColumnOrName, path: Column | str, targetType: str) -> Column:
    """Like `variant_get`, with null where the cast fails."""
    return _call("try_variant_get", Column(_reference(v)), path, targetType)


def schema_of_variant(v: ColumnOrName) -> Column:
    """The type of each value, such as `OBJECT<id: BIGINT>`."""
    return _of_columns("schema_of_variant", v)


def schema_of_variant_agg(v: ColumnOrName) -> Column:
    """The one type that holds all of a group's values."""
    return _of_columns("schema_of_variant_agg", v)


def variant_delete(v: ColumnOrName, *paths: Column | str) -> Column:
    """Without what lies at these paths, which are taken in turn."""
    if not paths:
        raise PySparkValueError("variant_delete needs a path.", errorClass="CANNOT_BE_EMPTY")
    return _call("variant_delete", Column(_reference(v)), *paths)


def variant_insert(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """With a new member or item. A key that is there already is an error."""
    return _put("variant_insert", v, path, value)


def try_variant_insert(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """Like `variant_insert`, with null where the path does not suit the value."""
    return _put("try_variant_insert", v, path, value)


def variant_set(
    v: ColumnOrName, path: Column | str, value: ColumnOrName, create_if_missing: bool = True
) -> Column:
    """With another value at a path."""
    return _put("variant_set", v, path, value, create_if_missing)


def try_variant_set(
    v: ColumnOrName, path: Column | str, value: ColumnOrName, create_if_missing: bool = True
) -> Column:
    """Like `variant_set`, with null where the path does not suit the value."""
    return _put("try_variant_set", v, path, value, create_if_missing)


def variant_array_append(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """With one more item in the array at a path, if anything is there."""
    return _put("variant_array_append", v, path, value)


def try_variant_array_append(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """Like `variant_array_append`, with null where the path leads to no array."""
    return _put("try_variant_array_append", v, path, value)


def variant_strip_nulls(v: ColumnOrName, include_arrays: bool = True) -> Column:
    """Without null members at any depth, and by default without null items."""
    return _call("variant_strip_nulls", Column(_reference(v)), include_arrays)
