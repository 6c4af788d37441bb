"""Functions that take a Python function of Columns. It runs once, to build an expression."""

import itertools
from collections.abc import Callable

from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column, ColumnOrName, _exact, _of_columns

_numbers = itertools.count()


def _lambda(function: Callable[..., Column]) -> Column:
    import inspect

    parameters = inspect.signature(function).parameters.values()
    if any(p.kind not in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters):
        message = "The function must take only positional parameters."
        raise PySparkValueError(message, "UNSUPPORTED_PARAM_TYPE_FOR_HIGHER_ORDER_FUNCTION")
    # Names that no column and no enclosing lambda has.
    names = [f"{parameter.name}#{next(_numbers)}" for parameter in parameters]
    body = function(*map(_exact, names))
    if not isinstance(body, Column):
        message = f"The function must return a Column, not {type(body).__name__}."
        raise PySparkValueError(message, "HIGHER_ORDER_FUNCTION_SHOULD_RETURN_COLUMN")
    return Column(body._expr.as_lambda(names))


def transform(col: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("transform", col, _lambda(f))


def filter(col: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("filter", col, _lambda(f))


def exists(col: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("exists", col, _lambda(f))


def forall(col: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("forall", col, _lambda(f))


def transform_keys(col: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("transform_keys", col, _lambda(f))


def transform_values(col: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("transform_values", col, _lambda(f))


def map_filter(col: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("map_filter", col, _lambda(f))


def zip_with(left: ColumnOrName, right: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("zip_with", left, right, _lambda(f))


def map_zip_with(col1: ColumnOrName, col2: ColumnOrName, f: Callable[..., Column]) -> Column:
    return _of_columns("map_zip_with", col1, col2, _lambda(f))


def aggregate(
    col: ColumnOrName,
    initialValue: ColumnOrName,
    merge: Callable[[Column, Column], Column],
    finish: Callable[[Column], Column] | None = None,
) -> Column:
    return _of_columns("aggregate", col, initialValue, *(_lambda(f) for f in (merge, finish) if f))


def reduce(
    col: ColumnOrName,
    initialValue: ColumnOrName,
    merge: Callable[[Column, Column], Column],
    finish: Callable[[Column], Column] | None = None,
) -> Column:
    return _of_columns("reduce", col, initialValue, *(_lambda(f) for f in (merge, finish) if f))


def array_sort(
    col: ColumnOrName, comparator: Callable[[Column, Column], Column] | None = None
) -> Column:
    """Ascending with nulls last, or by a comparator that gives a negative, zero or positive int."""
    return _of_columns("array_sort", col, *([_lambda(comparator)] if comparator else []))
