"""An Arrow table as the pandas DataFrame that Spark would give."""

from typing import Any

import pandas
import pyarrow

from firesteel._arrow_to_pandas import is_variant, to_pandas, to_series
from firesteel.sql._row import Row

_STRUCTS = "spark.sql.execution.pandas.structHandlingMode"
_USES_ARROW = "spark.sql.execution.arrow.pyspark.enabled"
_USES_ARROW_OLD_NAME = "spark.sql.execution.arrow.enabled"


def with_settings(table: pyarrow.Table, settings: dict[str, str]) -> pandas.DataFrame:
    """With Arrow turned off, Spark gives lists for arrays, and by default rows for structs."""
    uses_arrow = settings.get(_USES_ARROW, settings.get(_USES_ARROW_OLD_NAME, "true"))
    if uses_arrow.lower() != "false":
        return to_pandas(table)
    as_rows = settings.get(_STRUCTS, "legacy").lower() != "dict"

    def series(column: pyarrow.ChunkedArray) -> Any:
        if is_variant(column.type) or not pyarrow.types.is_nested(column.type):
            return to_series(column)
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
