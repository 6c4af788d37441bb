"""An Arrow table as the pandas DataFrame that Spark would give."""

from collections.abc import Callable
from typing import Any

import pandas
import pyarrow
import pyarrow.compute

from firesteel.sql._row import Row

_LARGEST_EXACT_DOUBLE = 2**53
_STRUCTS = "spark.sql.execution.pandas.structHandlingMode"
_USES_ARROW = "spark.sql.execution.arrow.pyspark.enabled"
_USES_ARROW_OLD_NAME = "spark.sql.execution.arrow.enabled"


def to_pandas(
    table: pyarrow.Table, series: Callable[[pyarrow.ChunkedArray], Any] | None = None
) -> pandas.DataFrame:
    columns = dict(enumerate(map(series or _series, table.columns)))
    frame = pandas.DataFrame(columns, index=pandas.RangeIndex(table.num_rows))
    frame.columns = pandas.Index(table.column_names)
    return frame


def with_settings(table: pyarrow.Table, settings: dict[str, str]) -> pandas.DataFrame:
    """With Arrow turned off, Spark gives lists for arrays, and by default rows for structs."""
    uses_arrow = settings.get(_USES_ARROW, settings.get(_USES_ARROW_OLD_NAME, "true"))
    if uses_arrow.lower() != "false":
        return to_pandas(table)
    as_rows = settings.get(_STRUCTS, "legacy").lower() != "dict"

    def series(column: pyarrow.ChunkedArray) -> Any:
        if not pyarrow.types.is_nested(column.type):
            return _series(column)
        return pandas.Series([_plain(value, as_rows) for value in column], dtype=object)

    return to_pandas(table, series)


def _plain(value: pyarrow.Scalar, as_rows: bool) -> Any:
    if not (value.is_valid and pyarrow.types.is_nested(value.type)):
        return value.as_py()
    if pyarrow.types.is_struct(value.type):
        members = {name: _plain(member, as_rows) for name, member in value.items()}
        return Row(**members) if as_rows else members
    if pyarrow.types.is_map(value.type):
        return {_plain(pair[0], True): _plain(pair[1], as_rows) for pair in value.values}
    return [_plain(item, as_rows) for item in value]


def _series(column: pyarrow.ChunkedArray) -> Any:
    return column.to_pandas(
        maps_as_pydicts="strict", integer_object_nulls=_floats_would_round(column)
    )


def _floats_would_round(column: pyarrow.ChunkedArray) -> bool:
    """pandas holds integers with nulls as floats, which would change a large id."""
    if pyarrow.types.is_struct(column.type):
        return any(map(_floats_would_round, column.flatten()))
    if pyarrow.types.is_list(column.type):
        return _floats_would_round(pyarrow.compute.list_flatten(column))
    if not pyarrow.types.is_int64(column.type):
        return bool(pyarrow.types.is_map(column.type))
    extremes = pyarrow.compute.min_max(column).as_py().values()
    return any(abs(value or 0) > _LARGEST_EXACT_DOUBLE for value in extremes)
