"""Compares DataFrames and schemas, and shows where they differ."""

import itertools
import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from firesteel.errors import PySparkAssertionError, PySparkTypeError
from firesteel.sql import DataFrame, SparkSession
from firesteel.sql import functions as F
from firesteel.sql._local_data import _is_instance
from firesteel.sql.types import ArrayType, DataType, DecimalType, MapType, StructField, StructType

_Pair = tuple[Any, Any]


def assertSchemaEqual(
    actual: StructType,
    expected: StructType,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
) -> None:
    __tracebackhide__ = True

    def fields(schema: StructType) -> list[StructField]:
        if not isinstance(schema, StructType):
            message = f"A schema must be a StructType, not {type(schema).__name__}."
            raise PySparkTypeError(message, "NOT_EXPECTED_TYPE")
        listed = sorted(schema, key=lambda f: f.name) if ignoreColumnOrder else list(schema)
        if ignoreColumnName:
            return [StructField(str(n), f.dataType, f.nullable) for n, f in enumerate(listed)]
        return listed

    def is_same(left: Any, right: Any) -> bool:
        if left is None or right is None or not ignoreNullable:
            return bool(left == right)
        return (left.name, _shape(left.dataType)) == (right.name, _shape(right.dataType))

    pairs = itertools.zip_longest(fields(actual), fields(expected))
    compared = [(pair, is_same(*pair)) for pair in pairs]
    if not all(same for _, same in compared):
        raise _failure("The schemas differ.", "DIFFERENT_SCHEMA", compared)


def assertDataFrameEqual(
    actual: Any,
    expected: Any,
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
    ignoreColumnType: bool = False,
    maxErrors: int | None = None,
    showOnlyDiff: bool = False,
    includeDiffRows: bool = False,
) -> None:
    """Each side is a DataFrame, a pandas DataFrame or a list of rows.

    >>> assertDataFrameEqual(spark.range(2), [(1,), (0,)])
    """
    __tracebackhide__ = True
    if actual is None and expected is None:
        return
    sides = [
        _comparable(side, ignoreColumnOrder, ignoreColumnName, ignoreColumnType)
        for side in (actual, expected)
    ]
    if all(isinstance(side, DataFrame) for side in sides):
        assertSchemaEqual(sides[0].schema, sides[1].schema, ignoreNullable)
    left, right = (side if isinstance(side, list) else side.collect() for side in sides)

    def is_same(one: Any, other: Any) -> bool:
        return _is_close(one, other, rtol, atol)

    pairs = itertools.zip_longest(left, right) if checkRowOrder else _align(left, right, is_same)
    compared = [(pair, is_same(*pair)) for pair in pairs]
    wrong = [index for index, (_, same) in enumerate(compared) if not same]
    if not wrong:
        return
    summary = f"{len(wrong)} of {len(compared)} rows differ."
    if maxErrors is not None:
        compared = compared[: wrong[: max(maxErrors, 1)][-1] + 1]
    differing: list[tuple[_Pair, bool]] = [(pair, same) for pair, same in compared if not same]
    error = _failure(summary, "DIFFERENT_ROWS", differing if showOnlyDiff else compared)
    error.data = [pair for pair, _ in differing] if includeDiffRows else None
    raise error


def _shape(data_type: DataType) -> object:
    """A type without its nullability and metadata."""
    if isinstance(data_type, StructType):
        return [(field.name, _shape(field.dataType)) for field in data_type]
    if isinstance(data_type, ArrayType):
        return "array", _shape(data_type.elementType)
    if isinstance(data_type, MapType):
        return "map", _shape(data_type.keyType), _shape(data_type.valueType)
    return data_type if isinstance(data_type, DecimalType) else type(data_type)


def _comparable(side: Any, sorts_columns: bool, drops_names: bool, drops_types: bool) -> Any:
    if isinstance(side, list):
        return side
    if _is_instance(side, "pandas", "DataFrame"):
        side = SparkSession.builder.getOrCreate().createDataFrame(side)
    if not isinstance(side, DataFrame):
        message = f"A DataFrame or a list of rows can be compared, not a {type(side).__name__}."
        raise PySparkAssertionError(message, "INVALID_TYPE_DF_EQUALITY_ARG")
    if not (sorts_columns or drops_names or drops_types):
        return side
    columns = side._by_position()
    if sorts_columns:
        columns.sort(key=lambda pair: pair[1].name)
    outputs = []
    for index, (column, field) in enumerate(columns):
        if drops_types:
            # So that 1, 1.0 and "1" are the same.
            column = F.regexp_replace(column.cast("string"), r"^(-?\d+)\.0+$", "$1")
        outputs.append(column.alias(str(index) if drops_names else field.name))
    return side.select(outputs)


def _order(value: Any) -> Any:
    """A key for sorting that leaves out the names of columns and the order of a map's keys."""
    if isinstance(value, list | tuple):
        return "(" + ", ".join(map(_order, value)) + ")"
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(map(_order, value.items()))) + "}"
    return repr(value)


def _align(left: list[Any], right: list[Any], is_same: Callable[..., bool]) -> Iterator[_Pair]:
    """Pairs of sorted rows. Where one side is longer, its extra rows stand beside `None`."""
    left, right = (sorted(rows, key=_order, reverse=True) for rows in (left, right))
    is_paired = len(left) == len(right)
    while left and right:
        if is_paired or is_same(left[-1], right[-1]):
            yield left.pop(), right.pop()
        elif _order(left[-1]) < _order(right[-1]):
            yield left.pop(), None
        else:
            yield None, right.pop()
    yield from itertools.zip_longest(reversed(left), reversed(right))


def _is_close(left: Any, right: Any, rtol: float, atol: float) -> bool:
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(_is_close(*pair, rtol, atol) for pair in pairs)
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            _is_close(value, right[key], rtol, atol) for key, value in left.items()
        )
    if isinstance(left, float) and isinstance(right, float):
        if not (math.isfinite(left) and math.isfinite(right)):
            return repr(left) == repr(right)
        return abs(left - right) <= atol + rtol * abs(right)
    if isinstance(left, Decimal) and isinstance(right, Decimal):
        return abs(left - right) <= Decimal(atol) + Decimal(rtol) * abs(right)
    return bool(left == right)


def _failure(
    summary: str, condition: str, compared: list[tuple[_Pair, bool]]
) -> PySparkAssertionError:
    lines = [f"{summary} (- actual, + expected)"]
    for pair, same in compared:
        marked = [(" ", pair[0])] if same else zip("-+", pair, strict=True)
        lines += [f"{mark} {item!r}" for mark, item in marked if item is not None]
    message = "\n".join(lines)
    return PySparkAssertionError(message, condition, {"error_msg": message})
