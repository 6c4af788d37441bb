"""Functions over columns. Where one takes a column, a string names it."""

from typing import Any

from firesteel import _missing
from firesteel._native import Expr
from firesteel.sql.column import (
    Column,
    ColumnOrName,
    _call,
    _operand,
    _reference,
    _references,
    _when,
)

__getattr__ = _missing.names("pyspark.sql.functions")


def _of_columns(name: str, *columns: Any) -> Column:
    return Column(Expr.call(name, _references(columns)))


def col(col: str) -> Column:
    return Column(Expr.column(col))


column = col


def lit(col: Any) -> Column:
    return Column(_operand(col))


def expr(str: str) -> Column:
    """A SQL expression.

    >>> spark.range(1).select(expr("id + 1 AS next")).collect()
    [Row(next=1)]
    """
    return Column(Expr.sql(str))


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


def array(*cols: Any) -> Column:
    return _of_columns("array", *cols)


def struct(*cols: Any) -> Column:
    return _of_columns("struct", *cols)


def hash(*cols: ColumnOrName) -> Column:
    return _of_columns("hash", *cols)


def concat(*cols: ColumnOrName) -> Column:
    return _of_columns("concat", *cols)


def concat_ws(sep: str, *cols: ColumnOrName) -> Column:
    return _of_columns("concat_ws", lit(sep), *cols)


def length(col: ColumnOrName) -> Column:
    return _of_columns("length", col)


def lower(col: ColumnOrName) -> Column:
    return _of_columns("lower", col)


def upper(col: ColumnOrName) -> Column:
    return _of_columns("upper", col)


def trim(col: ColumnOrName) -> Column:
    return _of_columns("trim", col)


def ltrim(col: ColumnOrName) -> Column:
    return _of_columns("ltrim", col)


def rtrim(col: ColumnOrName) -> Column:
    return _of_columns("rtrim", col)


def substring(str: ColumnOrName, pos: Column | int, len: Column | int) -> Column:
    return _call("substring", Column(_reference(str)), pos, len)
