"""The methods that group a DataFrame, or turn its columns into rows."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from firesteel._native import Expr
from firesteel.errors import AnalysisException
from firesteel.sql import functions as F
from firesteel.sql.column import Column, ColumnOrName, _exact, _reference, _references, _spread
from firesteel.sql.group import GroupedData

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


def groupBy(self: "DataFrame", *cols: Any) -> GroupedData:
    return GroupedData(self, _group_keys(self, cols))


def rollup(self: "DataFrame", *cols: Any) -> GroupedData:
    keys = _group_keys(self, cols)
    return GroupedData(self, keys, [range(size) for size in range(len(keys), -1, -1)])


def cube(self: "DataFrame", *cols: Any) -> GroupedData:
    keys = _group_keys(self, cols)
    choices = itertools.product([True, False], repeat=len(keys))
    return GroupedData(self, keys, [list(itertools.compress(range(len(keys)), c)) for c in choices])


def groupingSets(
    self: "DataFrame", groupingSets: Sequence[Sequence[ColumnOrName]], *cols: Any
) -> GroupedData:
    keys = _group_keys(self, cols)
    names = [str(key) for key in keys]

    def position(col: ColumnOrName) -> int:
        name = str(_reference(col))
        if name not in names:
            raise AnalysisException(
                f"The grouping set's `{name}` is not among the columns {names}."
            )
        return names.index(name)

    return GroupedData(self, keys, [[position(col) for col in one] for one in groupingSets])


def _group_keys(self: "DataFrame", cols: Iterable[Any]) -> list[Expr]:
    return [_reference(self._at(c) if isinstance(c, int) else c) for c in _spread(cols)]


def agg(self: "DataFrame", *exprs: Column | dict[str, str]) -> "DataFrame":
    return self.groupBy().agg(*exprs)


def unpivot(
    self: "DataFrame", ids: Any, values: Any, variableColumnName: str, valueColumnName: str
) -> "DataFrame":
    """A row for each of the `values` columns, or for each column that is not among the `ids`."""
    columns = None if values is None else _references([values])
    return self._with(
        self._frame.unpivot(_references([ids]), columns, variableColumnName, valueColumnName)
    )


def transpose(self: "DataFrame", indexColumn: Column | str | None = None) -> "DataFrame":
    """A column for each value of the index, by default the first column, and a row for each other."""
    index = self[0] if indexColumn is None else Column(_reference(indexColumn))
    values = self.drop(index).columns
    cells = self.where(index.isNotNull()).unpivot(
        index.alias("index"), [_exact(v) for v in values], "key", "value"
    )
    position = F.array_position(F.lit(values), F.col("key"))
    return cells.groupBy("key").pivot("index").agg(F.first("value")).sort(position)
