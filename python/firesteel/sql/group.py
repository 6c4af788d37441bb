"""A DataFrame's groups, waiting for their aggregates."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from firesteel import _missing
from firesteel._native import Expr
from firesteel.errors import AnalysisException, PySparkValueError, UnsupportedOperationException
from firesteel.sql import _python
from firesteel.sql.column import Column, _exact, _of_columns, _operand, _wrong_type
from firesteel.sql.types import NumericType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

_MAX_PIVOT_VALUES = "spark.sql.pivotMaxValues"
_SYNONYMS = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}


def _of_numbers(function: str) -> Callable[..., "DataFrame"]:
    def aggregate(self: "GroupedData", *cols: str) -> "DataFrame":
        """Without names, of every numeric column."""
        fields = (self._df.select(*cols) if cols else self._df).schema
        numeric = [field.name for field in fields if isinstance(field.dataType, NumericType)]
        if cols and len(numeric) < len(cols):
            raise AnalysisException(
                f"`{function}` takes only numeric columns.", "_LEGACY_ERROR_TEMP_1323"
            )
        return self._aggregate([_of_columns(function, col) for col in cols or map(_exact, numeric)])

    return aggregate


class GroupedData:
    """Made by `groupBy`, `rollup`, `cube` and `groupingSets`."""

    def __init__(
        self,
        df: "DataFrame",
        keys: Sequence[Expr],
        sets: Sequence[Sequence[int]] | None = None,
        pivot: tuple[Expr, Sequence[Expr]] | None = None,
    ) -> None:
        self._df, self._keys, self._sets, self._pivot = df, keys, sets, pivot

    def agg(self, *exprs: Column | dict[str, str]) -> "DataFrame":
        """The keys and these aggregates. A dict gives a function's name for each column.

        >>> spark.range(4).groupBy((col("id") % 2).alias("odd")).agg({"id": "sum"}).sort("odd").collect()
        [Row(odd=0, sum(id)=2), Row(odd=1, sum(id)=4)]
        """
        if not exprs:
            raise PySparkValueError("agg() needs an aggregate.", "CANNOT_BE_EMPTY")
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            calls = [(_SYNONYMS.get(name.lower(), name), col) for col, name in exprs[0].items()]
            return self._aggregate([_of_columns(*call) for call in calls])
        return self._aggregate(
            [e if isinstance(e, Column) else _wrong_type("exprs", "a Column", e) for e in exprs]
        )

    def __repr__(self) -> str:
        keys, columns = ", ".join(map(str, self._keys)), repr(self._df).removeprefix("DataFrame")
        kind = "Pivot" if self._pivot else "GroupBy" if self._sets is None else "GroupingSets"
        return f"GroupedData[grouping expressions: [{keys}], value: {columns}, type: {kind}]"

    def _aggregate(self, columns: Sequence[Column]) -> "DataFrame":
        outputs = [column._expr for column in columns]
        return self._df._with(
            self._df._frame.aggregate(self._keys, self._sets, self._pivot, outputs)
        )

    def count(self) -> "DataFrame":
        return self.agg(_of_columns("count", "*").alias("count"))

    avg = mean = _of_numbers("avg")
    max, min, sum = _of_numbers("max"), _of_numbers("min"), _of_numbers("sum")

    apply, applyInPandas = _python.apply, _python.apply_in_pandas
    applyInArrow = _python.apply_in_arrow

    def cogroup(self, other: "GroupedData") -> _python.PandasCogroupedOps:
        return _python.PandasCogroupedOps(self, other)

    def pivot(self, pivot_col: str, values: Sequence[Any] | None = None) -> "GroupedData":
        """A column for each value. Without `values`, a job finds them now."""
        if self._pivot or self._sets is not None:
            condition = (
                "REPEATED_CLAUSE" if self._pivot else "UNSUPPORTED_FEATURE.PIVOT_AFTER_GROUP_BY"
            )
            raise UnsupportedOperationException("pivot() can only follow groupBy().", condition)
        column = Column(Expr.column(pivot_col)) if isinstance(pivot_col, str) else pivot_col
        if values is None:
            most = int(self._df.sparkSession.conf.get(_MAX_PIVOT_VALUES, None) or 10_000)
            found = self._df.select(column.alias("value")).distinct().sort("value").take(most + 1)
            if len(found) > most:
                message = f"`{pivot_col}` has more than {most} values. {_MAX_PIVOT_VALUES} sets the limit."
                raise AnalysisException(message, "_LEGACY_ERROR_TEMP_1324")
            values = [row[0] for row in found]
        pivot = (column._expr, [_operand(value) for value in values])
        return GroupedData(self._df, self._keys, self._sets, pivot)


_missing.members(
    GroupedData, "applyInPandasWithState transformWithState transformWithStateInPandas"
)
