"""Functions of text and bytes."""

from firesteel._native import Expr
from firesteel.sql.column import Column, ColumnOrName, _call, _of_columns, _reference


def concat(*cols: ColumnOrName) -> Column:
    return _of_columns("concat", *cols)


def concat_ws(sep: str, *cols: ColumnOrName) -> Column:
    return _of_columns("concat_ws", Column(Expr.literal(sep)), *cols)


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
