"""Between the engine's Arrow streams and the tables and columns of pyarrow or pandas."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow
import pyarrow.compute

from firesteel import _native
from firesteel._worker import coercion
from firesteel.errors import PySparkRuntimeError, PySparkTypeError


def members(column: Any) -> Any:
    """A struct column as a table."""
    names = [field.name for field in column.type]
    return pyarrow.table(column.flatten(), names=names)


def groups(tables: Iterable[Any]) -> Iterator[Any]:
    """Cuts tables where their first column, which numbers the rows of a group, is 1."""
    parts: list[Any] = []
    for table in tables:
        start, is_first = 0, pyarrow.compute.equal(table.column(0), 1)
        for end in pyarrow.compute.indices_nonzero(is_first).to_pylist():
            if parts or end > 0:
                yield pyarrow.concat_tables([*parts, table.slice(start, end - start)])
            parts, start = [], end
        parts.append(table.slice(start))
    if parts:
        yield pyarrow.concat_tables(parts)


def _in_order(labels: list[Any], names: list[str]) -> list[int]:
    """Where a result has each of the schema's columns: by name if it has names."""
    if labels == names or not any(isinstance(label, str) for label in labels):
        if len(labels) == len(names):
            return list(range(len(names)))
    elif sorted(map(str, labels)) == sorted(names):
        return [labels.index(name) for name in names]
    message = f"The function returned the columns {labels}, but its schema has {names}."
    raise PySparkRuntimeError(message, "RESULT_COLUMN_NAMES_MISMATCH")


def _expect(result: Any, kinds: Any, what: str) -> None:
    if not isinstance(result, kinds):
        message = f"The function must return {what}, not {type(result).__name__}."
        raise PySparkTypeError(message, "UDF_RETURN_TYPE")


class Arrow:
    """Arguments and results as pyarrow's objects."""

    def __init__(self, schema: str, zone: str) -> None:
        self._schema, self._zone = schema, zone
        self._names = [field["name"] for field in json.loads(schema)["fields"]]
        self._types = _native.naive_arrow_schema(schema).types

    def decode(self, stream: bytes) -> Any:
        return _native.decode_table(stream, None)

    def column(self, column: Any) -> Any:
        return column.combine_chunks()

    def table(self, table: Any) -> Any:
        return table

    def batch(self, table: Any) -> Any:
        return pyarrow.record_batch(list(map(self.column, table.columns)), names=table.column_names)

    def key(self, table: Any) -> tuple[Any, ...]:
        return tuple(column[0] for column in table.columns)

    def encode_column(self, result: Any) -> list[bytes]:
        _expect(result, pyarrow.Array | pyarrow.ChunkedArray, "a pyarrow.Array")
        return self._encode([result])

    def encode_values(self, values: list[Any]) -> list[bytes]:
        plain = [value.as_py() if isinstance(value, pyarrow.Scalar) else value for value in values]
        is_nested = pyarrow.types.is_nested(self._types[0])
        return self._encode([pyarrow.array(plain, self._types[0] if is_nested else None)])

    def encode_table(self, result: Any, by_name: bool) -> list[bytes]:
        _expect(result, pyarrow.Table | pyarrow.RecordBatch, "a pyarrow.Table or RecordBatch")
        if result.num_rows == 0:
            return []
        labels = result.column_names if by_name else list(range(result.num_columns))
        return self._encode([result.column(at) for at in _in_order(labels, self._names)])

    def _encode(self, columns: list[Any]) -> list[bytes]:
        table = pyarrow.table(columns, names=self._names)
        with coercion.naming(", ".join(self._names)):
            return _native.encode_table(table, self._schema, self._zone)


class Pandas(Arrow):
    """Timestamps are naive times in the session's zone."""

    def __init__(self, schema: str, zone: str) -> None:
        import pandas

        from firesteel import _arrow_to_pandas

        super().__init__(schema, zone)
        self._pandas, self._to_pandas = pandas, _arrow_to_pandas

    def decode(self, stream: bytes) -> Any:
        return _native.decode_table(stream, self._zone)

    def column(self, column: Any) -> Any:
        if pyarrow.types.is_struct(column.type):
            return self.table(members(column))
        return self._to_pandas.to_series(column).rename(None)

    def table(self, table: Any) -> Any:
        return self._to_pandas.to_pandas(table)

    def batch(self, table: Any) -> Any:
        return self.table(table)

    def key(self, table: Any) -> tuple[Any, ...]:
        return tuple(self._to_pandas.to_series(column).iloc[0] for column in table.columns)

    def encode_column(self, result: Any) -> list[bytes]:
        (kind,) = self._types
        if pyarrow.types.is_struct(kind) and isinstance(result, self._pandas.DataFrame):
            names = [field.name for field in kind]
            columns = self._columns(result, names, [field.type for field in kind])
            return self._encode([pyarrow.StructArray.from_arrays(columns, names)])
        _expect(result, self._pandas.Series, "a pandas.Series")
        return self._encode([_array(result, kind)])

    def encode_values(self, values: list[Any]) -> list[bytes]:
        return self.encode_column(self._pandas.Series(values, dtype=object))

    def encode_table(self, result: Any, by_name: bool) -> list[bytes]:
        _expect(result, self._pandas.DataFrame, "a pandas.DataFrame")
        return self._encode(self._columns(result, self._names, self._types)) if len(result) else []

    def _columns(self, frame: Any, names: list[str], types: list[Any]) -> list[Any]:
        places = _in_order(list(frame.columns), names)
        return [_array(frame.iloc[:, at], kind) for at, kind in zip(places, types, strict=True)]


def _array(series: Any, kind: Any) -> Any:
    """Only the type tells a map from a struct. Any other value is left for the engine to convert."""
    is_nested = pyarrow.types.is_nested(kind)
    array = _nested_array(series, kind) if is_nested else pyarrow.Array.from_pandas(series)
    array = array.combine_chunks() if isinstance(array, pyarrow.ChunkedArray) else array
    return pyarrow.nulls(len(array), kind) if array.null_count == len(array) else array


def _nested_array(series: Any, kind: Any) -> Any:
    """pyarrow would cut a fraction off, so integers travel as doubles wherever those hold them."""
    try:
        return pyarrow.Array.from_pandas(series, type=_with_doubles(kind))
    except pyarrow.ArrowException:
        return pyarrow.Array.from_pandas(series, type=kind)


def _with_doubles(kind: Any) -> Any:
    if pyarrow.types.is_map(kind):
        return pyarrow.map_(kind.key_type, _with_doubles(kind.item_type))
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(_with_doubles(kind.value_type))
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_with_doubles(field.type)) for field in kind])
    return pyarrow.float64() if pyarrow.types.is_integer(kind) else kind
