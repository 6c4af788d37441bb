"""Null tests, and functions that choose among values."""

from typing import Any

from firesteel.sql.column import (
    Column,
    ColumnOrName,
    _of_columns,
    _when,
)


def when(condition: Column, value: Any) -> Column:
    """The value of the first condition that holds, or else null.

    >>> size = when(col("id") > 0, "some").otherwise("none")
    >>> [row[0] for row in spark.range(2).select(size).collect()]
    ['none', 'some']
    """
    return _when(condition, value)


def coalesce(*cols: ColumnOrName) -> Column:
    return _of_columns("coalesce", *cols)


def isnull(col: ColumnOrName) -> Column:
    return _of_columns("isnull", col)


def isnan(col: ColumnOrName) -> Column:
    return _of_columns("isnan", col)
