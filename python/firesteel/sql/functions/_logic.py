"""Null tests, and functions that choose among values."""

from typing import Any

from firesteel.errors import PySparkValueError
from firesteel.sql.column import (
    Column,
    ColumnOrName,
    _of_columns,
    _when,
)
from firesteel.sql.functions._arguments import _of_given, _optional_value
from firesteel.sql.functions._basic import lit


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


def isnotnull(col: ColumnOrName) -> Column:
    return _of_columns("isnotnull", col)


def nullifzero(col: ColumnOrName) -> Column:
    return _of_columns("nullifzero", col)


def zeroifnull(col: ColumnOrName) -> Column:
    return _of_columns("zeroifnull", col)


def typeof(col: ColumnOrName) -> Column:
    return _of_columns("typeof", col)


def ifnull(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("ifnull", col1, col2)


def nvl(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("nvl", col1, col2)


def nullif(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("nullif", col1, col2)


def nvl2(col1: ColumnOrName, col2: ColumnOrName, col3: ColumnOrName) -> Column:
    """The second column where the first is not null, and otherwise the third."""
    return _of_columns("nvl2", col1, col2, col3)


def nanvl(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The first column, or the second where the first is NaN."""
    return _of_columns("nanvl", col1, col2)


def equal_null(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Equality under which null equals null."""
    return _of_columns("equal_null", col1, col2)


def greatest(*cols: ColumnOrName) -> Column:
    return _of_several("greatest", cols)


def least(*cols: ColumnOrName) -> Column:
    return _of_several("least", cols)


def assert_true(col: ColumnOrName, errMsg: Column | str | None = None) -> Column:
    """Null where the condition holds. Any other row fails the job."""
    return _of_given("assert_true", col, _optional_value(errMsg))


def raise_error(errMsg: Column | str) -> Column:
    return _of_columns("raise_error", lit(errMsg))


def _of_several(name: str, columns: tuple[ColumnOrName, ...]) -> Column:
    if len(columns) < 2:
        raise PySparkValueError(f"`{name}` takes at least two columns.", "WRONG_NUM_COLUMNS")
    return _of_columns(name, *columns)


def current_catalog() -> Column:
    return _of_columns("current_catalog")


def current_database() -> Column:
    return _of_columns("current_database")


def current_schema() -> Column:
    return _of_columns("current_schema")
