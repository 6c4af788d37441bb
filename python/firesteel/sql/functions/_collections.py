"""Functions of arrays, maps and structs."""

from typing import Any

from firesteel.sql.column import (
    Column,
    _of_columns,
)


def array(*cols: Any) -> Column:
    return _of_columns("array", *cols)


def struct(*cols: Any) -> Column:
    return _of_columns("struct", *cols)
