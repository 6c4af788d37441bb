"""The DataFrame's methods for missing values. NaN counts as missing."""

import functools
import itertools
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql import functions as F
from firesteel.sql.column import Column, _call, _wrong_type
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
        return df._by_position()
    names = [subset] if isinstance(subset, str) else list(subset)
    return list(zip(map(F.col, names), df.select(names).schema, strict=True))


def _positions(df: "DataFrame", names: list[str]) -> Iterator[list[int]]:
    """Where the columns are that each name stands for. A field of a struct has no position."""
    df.select(names)
    columns = df.columns
    counts, places = Counter(columns), {name: at for at, name in enumerate(columns)}
    for name in names:
        if counts[name] == 1 and not {".", "`"} & set(name):
            yield [places[name]]
            continue
        # Only the engine can tell. Each column gets a mark after it, and then the name is dropped.
        marks = {f"#{at}": at for at in range(-1, len(columns))}
        pairs = ((c, F.lit(0).alias(f"#{at}")) for at, (c, _) in enumerate(df._by_position()))
        left = df.select(*itertools.chain(*pairs)).drop(F.col(name)).columns
        yield [marks[b] for a, b in itertools.pairwise(["#-1", *left]) if a in marks and b in marks]


def _changing(
    df: "DataFrame",
    subset: str | Iterable[str] | None,
    change: Callable[[Column, StructField, str], Column | None],
) -> "DataFrame":
    """`change` also gets the subset's name for a column, and gives None to leave it."""
    columns = df._by_position()
    if subset is None:
        chosen = {at: field.name for at, (_, field) in enumerate(columns)}
    else:
        names = [subset] if isinstance(subset, str) else list(subset)
        found = zip(names, _positions(df, names), strict=True)
        chosen = {at: name for name, positions in found for at in positions}

    def output(at: int, column: Column, field: StructField) -> Column:
        changed = change(column, field, chosen[at]) if at in chosen else None
        return column if changed is None else changed.alias(field.name)

    return df.select([output(at, *pair) for at, pair in enumerate(columns)])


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
    kinds: list[type[DataType]]
    if isinstance(value, Mapping):
        subset, kinds = value, [DataType for one in value.values() if _kind(one)]
    else:
        kinds = [_kind(value)]

    def filled(column: Column, field: StructField, name: str) -> Column | None:
        if not isinstance(field.dataType, tuple(kinds)):
            return None
        if isinstance(field.dataType, FloatType | DoubleType):
            column = F.when(~column.isNaN(), column)
        filler = value[name] if isinstance(value, Mapping) else value
        return F.coalesce(column, F.lit(filler).cast(field.dataType))

    return _changing(self, subset, filled)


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

    def replaced(column: Column, field: StructField, _: str) -> Column | None:
        if not isinstance(field.dataType, tuple(kinds)):
            return None
        branches = [(column == old, F.lit(new).cast(field.dataType)) for old, new in pairs]
        return _call("when", *itertools.chain(*branches), column)

    return _changing(self, subset, replaced)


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
