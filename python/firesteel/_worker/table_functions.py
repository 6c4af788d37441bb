"""Runs the classes that `udtf` and `arrow_udtf` take."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from firesteel import _native
from firesteel._worker import coercion, produced
from firesteel._worker.channel import Channel, Message
from firesteel._worker.udfs import Call
from firesteel._worker.vectorized import Library


class SkipRestOfInputTableException(Exception):
    """Raised by `eval`, it ends the rows that this instance is given."""


@dataclass
class TableCall(Call):
    """`function` makes an instance, and `schema` is that of its rows."""

    # For each argument, whether it is a table.
    tables: Sequence[bool]
    takes_batches: bool

    @contextlib.contextmanager
    def instance(self) -> Iterator[tuple[Callable[..., Any], Callable[[], Any]]]:
        """Its `eval`, which takes the arguments by position, and its `terminate`."""
        made = self.function()
        try:
            evaluate = Call(made.eval, self.keywords, self.schema).by_position()
            yield evaluate, getattr(made, "terminate", tuple)
        finally:
            getattr(made, "cleanup", tuple)()

    def results(self, arguments: Iterator[Sequence[Any]]) -> Iterator[Any]:
        with self.instance() as (evaluate, terminate):
            with contextlib.suppress(SkipRestOfInputTableException):
                for each in arguments:
                    yield from evaluate(*each) or ()
            yield from terminate() or ()

    def evaluate(self, batches: Iterator[Message]) -> Iterator[bytes]:
        """In a join: a list of rows for each row. Those of `terminate` join the last row's."""
        row_type = json.loads(self.schema)
        kind = {"type": "array", "elementType": row_type, "containsNull": False}
        schema = json.dumps({"type": "struct", "fields": [{"name": "rows", "type": kind}]})

        def listed(rows: Any) -> list[Any]:
            return [produced.checked(row, len(row_type["fields"])) for row in rows or ()]

        def encoded(lists: list[Any]) -> list[bytes]:
            with coercion.naming("the function"):
                return _native.encode_column(coercion.converted(lists, kind), schema)

        with self.instance() as (evaluate, terminate):
            last: list[Any] = []
            for batch in batches:
                columns = _native.decode_columns(batch.payload)
                rows = zip(*columns, strict=True) if columns else [()] * batch.rows
                lists = last + [listed(evaluate(*row)) for row in rows]
                last = lists[-1:]
                yield from encoded(lists[:-1]) if len(lists) > 1 else ()
            yield from encoded([last[0] + listed(terminate())]) if last else ()


def over_partition(channel: Channel, call: TableCall) -> None:
    """The input's first column is 1 where a new instance must begin. The arguments follow."""
    groups = 0

    def group_of(numbered: Sequence[Any]) -> int:
        nonlocal groups
        groups += bool(numbered[0] == 1)
        return groups

    inputs = _batches(channel, call) if call.takes_batches else _rows(channel)
    for _, group in itertools.groupby(inputs, group_of):
        produced.send(channel, call.results(each[1:] for each in group), call.schema)


def _rows(channel: Channel) -> Iterator[Sequence[Any]]:
    for batch in channel.data():
        yield from zip(*_native.decode_columns(batch.payload), strict=True)


def _batches(channel: Channel, call: TableCall) -> Iterator[Sequence[Any]]:
    from firesteel._worker.tables import groups, members

    library = Library(is_pandas=False).load(call.schema)
    for batch in channel.data():
        for part in groups([library.decode(batch.payload)]):
            arguments = [
                library.batch(members(column)) if is_table else library.column(column)
                for column, is_table in zip(part.columns[1:], call.tables, strict=True)
            ]
            yield [part.column(0)[0].as_py(), *arguments]
