"""The DataFrame's methods for missing values. NaN counts as missing."""

import functools
import operator
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql import functions as F
from firesteel.sql.column import Column, _call, _exact, _wrong_type
from firesteel.sql.types import (
    BooleanType,
    DataType,
    DoubleType,
    FloatType,
    NumericType,
    StringType,
    StructField,
)

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

_NOT_GIVEN: Any = object()


def _fields(
    df: "DataFrame", subset: str | Iterable[str] | None
) -> list[tuple[Column, StructField]]:
    if subset is None:
        return [(_exact(field.name), field) for field in df.schema]
    names = [subset] if isinstance(subset, str) else list(subset)
    return list(zip(map(F.col, names), df.select(names).schema, strict=True))


def _is_present(column: Column, field: StructField) -> Column:
    is_float = isinstance(field.dataType, FloatType | DoubleType)
    return column.isNotNull() & ~column.isNaN() if is_float else column.isNotNull()


def _kind(value: Any) -> type[DataType]:
    """The columns that a Python value applies to."""
    if not isinstance(value, bool | int | float | str):
        _wrong_type("value", "a bool, a number or a str", value)
    return (
        BooleanType
        if isinstance(value, bool)
        else StringType
        if isinstance(value, str)
        else NumericType
    )


def drop(
    self: "DataFrame",
    how: str = "any",
    thresh: int | None = None,
    subset: str | Iterable[str] | None = None,
) -> "DataFrame":
    """The rows with no value missing, with any value present, or with `thresh` values present."""
    if how not in ("any", "all"):
        raise PySparkValueError("`how` must be 'any' or 'all'.", "VALUE_NOT_ALLOWED")
    tests = [_is_present(*pair) for pair in _fields(self, subset)]
    if thresh is None and how == "any":
        return functools.reduce(lambda df, test: df.where(test), tests, self)
    present = functools.reduce(operator.add, (test.cast("int") for test in tests), F.lit(0))
    return self.where(present >= (1 if thresh is None else thresh))


def fill(
    self: "DataFrame",
    value: bool | float | str | Mapping[str, Any],
    subset: str | Iterable[str] | None = None,
) -> "DataFrame":
    """Fill the columns of the value's kind. A dict gives a value for each column, of any kind."""
    if isinstance(value, Mapping):
        chosen = list(zip(_fields(self, value), value.values(), strict=True))
        for one in value.values():
            _kind(one)
    else:
        kind = _kind(value)
        chosen = [
            (pair, value) for pair in _fields(self, subset) if isinstance(pair[1].dataType, kind)
        ]
    filled = {}
    for (column, field), filler in chosen:
        if isinstance(field.dataType, FloatType | DoubleType):
            column = F.when(~column.isNaN(), column)
        filled[field.name] = F.coalesce(column, F.lit(filler).cast(field.dataType))
    return self.withColumns(filled)


def replace(
    self: "DataFrame",
    to_replace: Any,
    value: Any = _NOT_GIVEN,
    subset: str | Iterable[str] | None = None,
) -> "DataFrame":
    """Replace values in the columns of their kind: one by one, lists by position, or by a dict."""
    pairs = _replacements(to_replace, value)
    kinds = {_kind(one) for pair in pairs for one in pair if one is not None}
    if len(kinds) > 1:
        raise PySparkValueError("The values must all be of one kind.", "MIXED_TYPE_REPLACEMENT")
    replaced = {}
    for column, field in _fields(self, subset):
        if isinstance(field.dataType, tuple(kinds)):
            branches = [(column == old, F.lit(new).cast(field.dataType)) for old, new in pairs]
            replaced[field.name] = _call(
                "when", *(part for branch in branches for part in branch), column
            )
    return self.withColumns(replaced)


def _replacements(old: Any, new: Any) -> list[tuple[Any, Any]]:
    if isinstance(old, Mapping):
        return list(old.items())
    if new is _NOT_GIVEN:
        raise PySparkTypeError(
            "`value` is needed unless `to_replace` is a dict.", "ARGUMENT_REQUIRED"
        )
    olds = old if isinstance(old, list | tuple) else [old]
    news = new if isinstance(new, list | tuple) else [new] * len(olds)
    if len(olds) != len(news):
        raise PySparkValueError(
            "`to_replace` and `value` differ in length.", "LENGTH_SHOULD_BE_THE_SAME"
        )
    return list(zip(olds, news, strict=True))
