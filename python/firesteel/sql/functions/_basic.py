"""Columns, literals and SQL text."""

from typing import Any

from firesteel._native import Expr
from firesteel.sql.column import (
    Column,
    _operand,
)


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
