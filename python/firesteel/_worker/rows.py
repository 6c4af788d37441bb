"""Between a DataFrame's Arrow batches and an RDD's elements."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from firesteel import _native
from firesteel._worker import chunks
from firesteel._worker.channel import DATA, Channel
from firesteel.errors import DataLossError

_BATCH_BYTES = 8 << 20
BYTES_SCHEMA = (
    '{"type":"struct","fields":[{"name":"bytes","type":"binary","nullable":true,"metadata":{}}]}'
)


def read_column(channel: Channel) -> Iterator[Any]:
    return chain.from_iterable(_native.decode_columns(each.payload)[0] for each in channel.data())


def batches(elements: Iterator[Any]) -> Iterator[list[Any]]:
    size = 16
    while batch := list(islice(elements, size)):
        yield batch
        size = min(chunks.MOST_ELEMENTS, 8 * size, size * _BATCH_BYTES // chunks.weigh(batch) + 1)


def write_rows(schema: str, channel: Channel, rows: Iterator[Any]) -> None:
    for batch in batches(rows):
        for stream in _native.encode_rows(batch, schema):
            channel.send(DATA, stream)


def write_bytes(channel: Channel, pieces: Iterator[bytes]) -> None:
    write_rows(BYTES_SCHEMA, channel, ((b"".join(batch),) for batch in batches(pieces)))


def with_known_keys(names: frozenset[str], _: int, rows: Iterable[Any]) -> Iterator[Any]:
    """Spark drops the keys of a dict that the first rows lacked."""
    for row in rows:
        if isinstance(row, dict) and not names.issuperset(row):
            raise DataLossError(
                f"A row has the key {min(map(repr, row.keys() - names))}, which the inferred schema"
                " lacks. Give a schema, or infer it from every row with samplingRatio=1.0."
            )
        yield row


def infer_schema(_: int, rows: Iterator[Any]) -> list[str]:
    schema: list[str] = []
    for batch in batches(rows):
        schema = [_native.infer_schema(batch, schema)]
    return schema
