"""Hands the data of `createDataFrame` to the engine. pandas and pyarrow load only if it is theirs."""

import sys
from collections.abc import Sequence
from typing import Any

from firesteel import _native
from firesteel._contracts import BaseDataFrame
from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql.types import ArrayType, AtomicType, DataType, StructType, _as_type


def frame(
    engine: _native.Session, data: Any, schema: DataType | str | Sequence[str] | None
) -> _native.Frame:
    if isinstance(data, BaseDataFrame):
        raise PySparkTypeError("The data is already a DataFrame.", "INVALID_TYPE")
    given = _as_type(schema) if isinstance(schema, DataType | str) else None
    names = [] if given is not None or schema is None else list(schema)  # type: ignore[arg-type]
    struct = (
        given
        if given is None or isinstance(given, StructType)
        else StructType().add("value", given)
    )
    json = None if struct is None else struct.json()

    if _is_instance(data, "numpy", "ndarray"):
        data = _numpy_to_arrow(data)
    elif _is_instance(data, "pandas", "DataFrame"):
        names += [] if struct else [str(name) for name in data.columns[len(names) :]]
        data = _from_pandas(data, struct)
    elif given is not struct and not _is_instance(data, "pyarrow", "Table"):
        data = [(value,) for value in data]

    if _is_instance(data, "pyarrow", "Table"):
        return engine.local_arrow(
            data.rename_columns(names + data.column_names[len(names) :]), json
        )
    return engine.local_rows(list(data), json, names)


def is_stream(data: object) -> bool:
    """Whether it is a table, and not one column, that only Arrow's C stream can read."""
    others = [("pandas", "DataFrame"), ("pyarrow", "Table"), ("pyarrow", "ChunkedArray")]
    return (
        hasattr(type(data), "__arrow_c_stream__")
        and not hasattr(type(data), "dtype")
        and not isinstance(data, BaseDataFrame)
        and not any(_is_instance(data, *other) for other in others)
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    """For another library's class. A value can only be one if its library is loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _numpy_to_arrow(array: Any) -> Any:
    import pyarrow

    if array.ndim not in (1, 2):
        message = f"An array of 1 or 2 dimensions can become a DataFrame, not one of {array.ndim}."
        raise PySparkValueError(message, "INVALID_NDARRAY_DIMENSION")
    if array.ndim == 1 or array.shape[1] == 1:
        return pyarrow.table({"value": array.ravel()})
    return pyarrow.table({f"_{index}": column for index, column in enumerate(array.T, 1)})


def _is_plain(data_type: DataType) -> bool:
    """Whether the type holds no map or struct, which a dict or a tuple could both stand for."""
    if isinstance(data_type, ArrayType):
        return _is_plain(data_type.elementType)
    return isinstance(data_type, AtomicType)


def _from_pandas(pdf: Any, schema: StructType | None) -> Any:
    """An Arrow table, or rows where Arrow's inference cannot stand for Spark's types."""
    import pyarrow

    columns = [pdf.iloc[:, index] for index in range(pdf.shape[1])]
    if schema is None or all(_is_plain(field.dataType) for field in schema):
        try:
            arrays = [pyarrow.Array.from_pandas(column) for column in columns]
            return pyarrow.table(arrays, names=[str(name) for name in pdf.columns])
        except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):
            pass
    values = (column.astype(object).where(column.notna(), None) for column in columns)
    return [
        tuple(value.tolist() if hasattr(value, "tolist") else value for value in row)
        for row in zip(*values, strict=True)
    ]
