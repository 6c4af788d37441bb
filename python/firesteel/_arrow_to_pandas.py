"""Arrow's tables and columns as pandas', for the driver and for workers."""

from collections.abc import Callable
from typing import Any

import pandas
import pyarrow
import pyarrow.compute

from firesteel._variant import VariantVal

_LARGEST_EXACT_DOUBLE = 2**53


def to_pandas(
    table: pyarrow.Table, series: Callable[[pyarrow.ChunkedArray], Any] | None = None
) -> pandas.DataFrame:
    columns = dict(enumerate(map(series or to_series, table.columns)))
    frame = pandas.DataFrame(columns, index=pandas.RangeIndex(table.num_rows))
    frame.columns = pandas.Index(table.column_names)
    return frame


def to_series(column: pyarrow.ChunkedArray) -> Any:
    if is_variant(column.type):
        values = [parts and VariantVal(**parts) for parts in column.to_pylist()]
        return pandas.Series(values, dtype=object)
    return column.to_pandas(
        maps_as_pydicts="strict", integer_object_nulls=_floats_would_round(column)
    )


def is_variant(kind: pyarrow.DataType) -> bool:
    return pyarrow.types.is_struct(kind) and any(b"variant" in (it.metadata or ()) for it in kind)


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
