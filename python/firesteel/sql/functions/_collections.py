"""Functions of arrays, maps and structs."""

from typing import Any

from firesteel.sql.column import Column, ColumnOrName, _of_columns
from firesteel.sql.functions._arguments import _column_or_int, _of_given, _optional_value, _seed
from firesteel.sql.functions._basic import lit


def array(*cols: Any) -> Column:
    return _of_columns("array", *cols)


def struct(*cols: Any) -> Column:
    return _of_columns("struct", *cols)


def named_struct(*cols: ColumnOrName) -> Column:
    """A struct of alternating names and values."""
    return _of_columns("named_struct", *cols)


def size(col: ColumnOrName) -> Column:
    return _of_columns("size", col)


def cardinality(col: ColumnOrName) -> Column:
    return _of_columns("cardinality", col)


def array_size(col: ColumnOrName) -> Column:
    return _of_columns("array_size", col)


def get(col: ColumnOrName, index: Column | str | int) -> Column:
    """The element at an index from 0, or null."""
    return _of_columns("get", col, _column_or_int(index))


def element_at(col: ColumnOrName, extraction: Any) -> Column:
    """The element at a position from 1, or the value of a key."""
    return _of_columns("element_at", col, lit(extraction))


def try_element_at(col: ColumnOrName, extraction: ColumnOrName) -> Column:
    return _of_columns("try_element_at", col, extraction)


def array_contains(col: ColumnOrName, value: Any) -> Column:
    return _of_columns("array_contains", col, lit(value))


def array_position(col: ColumnOrName, value: Any) -> Column:
    return _of_columns("array_position", col, lit(value))


def array_append(col: ColumnOrName, value: Any) -> Column:
    return _of_columns("array_append", col, lit(value))


def array_prepend(col: ColumnOrName, value: Any) -> Column:
    return _of_columns("array_prepend", col, lit(value))


def array_insert(arr: ColumnOrName, pos: Column | str | int, value: Any) -> Column:
    return _of_columns("array_insert", arr, _column_or_int(pos), lit(value))


def array_remove(col: ColumnOrName, element: Any) -> Column:
    return _of_columns("array_remove", col, lit(element))


def array_compact(col: ColumnOrName) -> Column:
    """The array without its nulls."""
    return _of_columns("array_compact", col)


def array_distinct(col: ColumnOrName) -> Column:
    return _of_columns("array_distinct", col)


def array_min(col: ColumnOrName) -> Column:
    return _of_columns("array_min", col)


def array_max(col: ColumnOrName) -> Column:
    return _of_columns("array_max", col)


def reverse(col: ColumnOrName) -> Column:
    return _of_columns("reverse", col)


def flatten(col: ColumnOrName) -> Column:
    return _of_columns("flatten", col)


def array_union(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("array_union", col1, col2)


def array_intersect(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("array_intersect", col1, col2)


def array_except(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("array_except", col1, col2)


def arrays_overlap(a1: ColumnOrName, a2: ColumnOrName) -> Column:
    return _of_columns("arrays_overlap", a1, a2)


def arrays_zip(*cols: ColumnOrName) -> Column:
    return _of_columns("arrays_zip", *cols)


def array_repeat(col: ColumnOrName, count: Column | str | int) -> Column:
    return _of_columns("array_repeat", col, _column_or_int(count))


def array_join(col: ColumnOrName, delimiter: str, null_replacement: str | None = None) -> Column:
    return _of_given("array_join", col, lit(delimiter), _optional_value(null_replacement))


def slice(x: ColumnOrName, start: Column | str | int, length: Column | str | int) -> Column:
    return _of_columns("slice", x, _column_or_int(start), _column_or_int(length))


def sort_array(col: ColumnOrName, asc: bool = True) -> Column:
    """Sorts with nulls as the smallest elements."""
    return _of_columns("sort_array", col, lit(asc))


def shuffle(col: ColumnOrName, seed: Column | int | None = None) -> Column:
    return _of_columns("shuffle", col, _seed(seed))


def sequence(start: ColumnOrName, stop: ColumnOrName, step: Column | str | None = None) -> Column:
    """The values from `start` to `stop`, both included."""
    return _of_given("sequence", start, stop, step)


def create_map(*cols: Any) -> Column:
    """A map of alternating keys and values."""
    return _of_columns("map", *cols)


def map_from_arrays(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("map_from_arrays", col1, col2)


def map_from_entries(col: ColumnOrName) -> Column:
    return _of_columns("map_from_entries", col)


def map_entries(col: ColumnOrName) -> Column:
    return _of_columns("map_entries", col)


def map_keys(col: ColumnOrName) -> Column:
    return _of_columns("map_keys", col)


def map_values(col: ColumnOrName) -> Column:
    return _of_columns("map_values", col)


def map_concat(*cols: Any) -> Column:
    return _of_columns("map_concat", *cols)


def map_contains_key(col: ColumnOrName, value: Any) -> Column:
    return _of_columns("map_contains_key", col, lit(value))


def str_to_map(
    text: ColumnOrName,
    pairDelim: Column | str | None = None,
    keyValueDelim: Column | str | None = None,
) -> Column:
    return _of_given(
        "str_to_map", text, lit(",") if pairDelim is None else pairDelim, keyValueDelim
    )


def vector_cosine_similarity(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("vector_cosine_similarity", left, right)


def vector_inner_product(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("vector_inner_product", left, right)


def vector_l2_distance(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("vector_l2_distance", left, right)


def vector_norm(vector: ColumnOrName, degree: Column | str | None = None) -> Column:
    return _of_given("vector_norm", vector, degree)


def vector_normalize(vector: ColumnOrName, degree: Column | str | None = None) -> Column:
    return _of_given("vector_normalize", vector, degree)
