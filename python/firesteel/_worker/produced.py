"""The rows and batches that a table function or a data source gives."""

import itertools
import json
from collections.abc import Iterable
from typing import Any

from firesteel import _native
from firesteel._worker import coercion
from firesteel._worker.channel import DATA, Channel
from firesteel._worker.vectorized import Library
from firesteel.errors import PySparkException, PySparkRuntimeError

_BATCH_ROWS = 4096


def checked(row: Any, width: int) -> Any:
    if row is None:
        return (None,) * width
    if not isinstance(row, tuple | list):
        if width == 1:
            return (row,)
        message = f"A row must be a tuple, a list or a Row, not {type(row).__name__}."
        raise PySparkRuntimeError(message, "UDTF_INVALID_OUTPUT_ROW_TYPE")
    if len(row) != width:
        message = f"A row has {len(row)} values, but the schema has {width} columns."
        raise PySparkRuntimeError(message, "UDTF_RETURN_SCHEMA_MISMATCH")
    # Values go by their position, whatever a Row calls them.
    return tuple(row)


def send(channel: Channel, results: Iterable[Any], schema: str) -> None:
    """Each result is a row, or a table or a batch of pyarrow's."""
    row_type, library = json.loads(schema), None
    for is_arrow, run in itertools.groupby(results, lambda result: hasattr(result, "num_rows")):
        while some := list(itertools.islice(run, 1 if is_arrow else _BATCH_ROWS)):
            if is_arrow:
                library = library or Library(is_pandas=False).load(schema)
                streams = library.encode_table(some[0], by_name=True)
            else:
                streams = _encode(some, row_type, schema)
            for stream in streams:
                channel.send(DATA, stream)


def _encode(rows: list[Any], row_type: Any, schema: str) -> list[bytes]:
    rows = [checked(row, len(row_type["fields"])) for row in rows]
    with coercion.naming("the function"):
        try:
            return _native.encode_rows(rows, schema)
        except PySparkException:
            return _native.encode_rows(coercion.converted(rows, row_type), schema)
