"""Columns, literals, SQL text, sort orders, generators and random numbers."""

import random as _random
from typing import TYPE_CHECKING, Any

from firesteel._native import Expr
from firesteel.sql._variables import substitute
from firesteel.sql.column import (
    Column,
    ColumnOrName,
    _call,
    _of_columns,
    _operand,
    _reference,
)

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


def col(col: str) -> Column:
    return Column(Expr.column(col))


column = col


_NUMPY_NUMBERS = {
    "int8": "tinyint",
    "int16": "smallint",
    "int32": "int",
    "int64": "bigint",
    "float32": "float",
    "float64": "double",
}


def lit(col: Any) -> Column:
    """NumPy's numbers, and arrays of them, keep their width."""
    if isinstance(col, list):
        return _call("array", *map(lit, col))
    value = Column(_operand(col))
    if type(col).__module__ != "numpy" or col.dtype.name not in _NUMPY_NUMBERS:
        return value
    value = value.cast("array<" * col.ndim + _NUMPY_NUMBERS[col.dtype.name] + ">" * col.ndim)
    return value if col.ndim else value.alias(str(col))


def expr(str: str) -> Column:
    """A SQL expression.

    >>> spark.range(1).select(expr("id + 1 AS next")).collect()
    [Row(next=1)]
    """
    return Column(Expr.sql(substitute(str)))


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    return _of_columns(funcName, *cols)


def broadcast(df: "DataFrame") -> "DataFrame":
    """The same DataFrame. A join measures its right side, and shares it if it is small."""
    return df


def asc(col: ColumnOrName) -> Column:
    return Column(_reference(col)).asc()


def asc_nulls_first(col: ColumnOrName) -> Column:
    return Column(_reference(col)).asc_nulls_first()


def asc_nulls_last(col: ColumnOrName) -> Column:
    return Column(_reference(col)).asc_nulls_last()


def desc(col: ColumnOrName) -> Column:
    return Column(_reference(col)).desc()


def desc_nulls_first(col: ColumnOrName) -> Column:
    return Column(_reference(col)).desc_nulls_first()


def desc_nulls_last(col: ColumnOrName) -> Column:
    return Column(_reference(col)).desc_nulls_last()


def explode(col: ColumnOrName) -> Column:
    return _of_columns("explode", col)


def explode_outer(col: ColumnOrName) -> Column:
    return _of_columns("explode_outer", col)


def posexplode(col: ColumnOrName) -> Column:
    return _of_columns("posexplode", col)


def posexplode_outer(col: ColumnOrName) -> Column:
    return _of_columns("posexplode_outer", col)


def inline(col: ColumnOrName) -> Column:
    return _of_columns("inline", col)


def inline_outer(col: ColumnOrName) -> Column:
    return _of_columns("inline_outer", col)


def stack(*cols: ColumnOrName) -> Column:
    return _of_columns("stack", *cols)


def json_tuple(col: ColumnOrName, *fields: str) -> Column:
    return _call("json_tuple", Column(_reference(col)), *fields)


def monotonically_increasing_id() -> Column:
    return _call("monotonically_increasing_id")


def input_file_name() -> Column:
    """The URI of the row's file, or "" if it has none or was shuffled since."""
    return _call("input_file_name")


def spark_partition_id() -> Column:
    return _call("spark_partition_id")


def rand(seed: Column | int | None = None) -> Column:
    return _call("rand", _random.getrandbits(63) if seed is None else seed)


def randn(seed: Column | int | None = None) -> Column:
    return _call("randn", _random.getrandbits(63) if seed is None else seed)


def uniform(min: Column | float, max: Column | float, seed: Column | int | None = None) -> Column:
    """A random number between two constants, and a whole one if both are."""
    return _call("uniform", min, max, _random.getrandbits(63) if seed is None else seed)


def uuid(seed: Column | int | None = None) -> Column:
    return _call("uuid", _random.getrandbits(63) if seed is None else seed)


random = rand
