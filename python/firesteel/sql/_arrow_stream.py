"""DataFrames to and from other libraries, through Arrow's C stream."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow

from firesteel import _native
from firesteel.sql import _local_data
from firesteel.sql.types import DataType, StructType, _parse_json

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession

_PIECE_BYTES = 32 << 20


def export(frame: _native.Frame, requested_schema: object) -> object:
    """The job starts with the first batch, since some readers open a stream just for its schema."""

    def batches() -> Iterator[Any]:
        # Python notices Ctrl-C at each turn of a loop, and never within one `yield from`.
        for exported in frame.iterate(as_arrow=True):
            yield from exported

    reader = pyarrow.RecordBatchReader.from_batches(frame.arrow_schema(), batches())
    return reader.__arrow_c_stream__(requested_schema)


def frame(
    session: "SparkSession", data: Any, schema: DataType | str | Sequence[str] | None
) -> _native.Frame:
    """A stream can be read only once, so its rows are kept: on disk, if there are many."""
    reader = pyarrow.RecordBatchReader.from_stream(data)
    # Executors could not read this machine's disk, and some data is in memory already.
    is_in_memory = _local_data._is_instance(data, "polars", "DataFrame")
    if is_in_memory or session.sparkContext._link.driver:
        return _local_data.frame(session._engine, reader.read_all(), schema)
    pieces = (_local_data.frame(session._engine, piece, schema) for piece in _pieces(reader))
    kept = [next(pieces)]
    for piece in pieces:
        kept[-1] = _on_disk(session, kept[-1])
        kept.append(piece)
    # In pairs, so that the plan stays shallow.
    while len(kept) > 1:
        pairs = itertools.zip_longest(kept[::2], kept[1::2])
        kept = [first if second is None else first.union(second) for first, second in pairs]
    return kept[0]


def _pieces(reader: Any) -> Iterator[Any]:
    """At least one table."""
    batches: list[Any] = []
    size = 0
    for batch in reader:
        if size >= _PIECE_BYTES:
            yield pyarrow.Table.from_batches(batches)
            batches, size = [], 0
        batches.append(batch)
        size += batch.nbytes
    yield pyarrow.Table.from_batches(batches, reader.schema)


def _on_disk(session: "SparkSession", piece: _native.Frame) -> _native.Frame:
    """The same rows from a Parquet file, unless Parquet would change one of the types."""
    schema: StructType = _parse_json(piece.known_schema())
    if not schema.fields or not all(_is_storable(field.dataType.jsonValue()) for field in schema):
        return piece
    folder = "file://" + tempfile.mkdtemp(dir=session.sparkContext._scratch.path)
    numbered = piece.rename_all([f"c{index}" for index in range(len(schema))])
    _native.write(numbered.coalesce(1), "parquet", "append", [], [("path", folder)])
    stored = _native.read(session._engine, "parquet", [folder], numbered.known_schema(), [])
    return stored.rename_all(schema.names)


def _is_storable(described: Any) -> bool:
    if not isinstance(described, dict):
        return described not in ("void", "interval")
    inner = [described[key] for key in ("elementType", "keyType", "valueType") if key in described]
    inner += [field["type"] for field in described.get("fields", [])]
    return bool(inner) and all(map(_is_storable, inner))
