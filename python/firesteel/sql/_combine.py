"""The methods that combine two DataFrames."""

import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel._contracts import BaseDataFrame
from firesteel.sql.column import Column, _reference, _spread, _wrong_type

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


def _frame_of(other: "DataFrame") -> _native.Frame:
    if not isinstance(other, BaseDataFrame):
        _wrong_type("other", "a DataFrame", other)
    return other._frame


def join(
    self: "DataFrame",
    other: "DataFrame",
    on: str | Column | Sequence[str] | Sequence[Column] | None = None,
    how: str | None = None,
) -> "DataFrame":
    """Join on conditions, or on the names of columns that both sides have.

    >>> spark.range(3).join(spark.range(2), "id", "anti").collect()
    [Row(id=2)]
    """
    terms: list[Any] = [] if on is None else _spread([on])
    if all(isinstance(term, str) for term in terms):
        return self._with(self._frame.join(_frame_of(other), how or "inner", terms, None))
    condition = functools.reduce(operator.and_, [Column(_reference(term)) for term in terms])
    return self._with(self._frame.join(_frame_of(other), how or "inner", [], condition._expr))


def crossJoin(self: "DataFrame", other: "DataFrame") -> "DataFrame":
    return self.join(other)


def lateralJoin(
    self: "DataFrame", other: "DataFrame", on: Column | None = None, how: str | None = None
) -> "DataFrame":
    """Join each row with the rows that `other` gives for it, by way of `Column.outer`.

    >>> from firesteel.sql import functions as F
    >>> doubled = spark.range(1).select((F.col("n").outer() * 2).alias("twice"))
    >>> spark.range(2).toDF("n").lateralJoin(doubled).collect()
    [Row(n=0, twice=0), Row(n=1, twice=2)]
    """
    if not isinstance(on, Column | None):
        _wrong_type("on", "a Column", on)
    condition = None if on is None else on._expr
    return self._with(self._frame.lateral_join(_frame_of(other), how or "inner", condition))


def scalar(self: "DataFrame") -> Column:
    """The value of the one column in the one row, for use in another DataFrame. Null if no row.

    >>> from firesteel.sql import functions as F
    >>> last = spark.range(3).agg(F.max("id")).scalar()
    >>> spark.range(5).where(F.col("id") > last).collect()
    [Row(id=3), Row(id=4)]
    """
    return Column(self._frame.scalar())


def exists(self: "DataFrame") -> Column:
    """Whether there is any row, for use in another DataFrame.

    >>> from firesteel.sql import functions as F
    >>> smaller = spark.range(3).where(F.col("id") < F.col("n").outer())
    >>> spark.range(2).toDF("n").where(smaller.exists()).collect()
    [Row(n=1)]
    """
    return Column(self._frame.exists())


def union(self: "DataFrame", other: "DataFrame") -> "DataFrame":
    """All rows of both. Columns match by position."""
    return self._with(self._frame.union(_frame_of(other)))


def unionByName(
    self: "DataFrame", other: "DataFrame", allowMissingColumns: bool = False
) -> "DataFrame":
    return self._with(self._frame.union_by_name(_frame_of(other), allowMissingColumns))


def intersect(self: "DataFrame", other: "DataFrame") -> "DataFrame":
    return self._with(self._frame.intersect(_frame_of(other), all=False))


def intersectAll(self: "DataFrame", other: "DataFrame") -> "DataFrame":
    return self._with(self._frame.intersect(_frame_of(other), all=True))


def subtract(self: "DataFrame", other: "DataFrame") -> "DataFrame":
    return self._with(self._frame.subtract(_frame_of(other), all=False))


def exceptAll(self: "DataFrame", other: "DataFrame") -> "DataFrame":
    return self._with(self._frame.subtract(_frame_of(other), all=True))
