"""The functions that take columns or tables, from pandas or pyarrow."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from firesteel._worker.channel import DATA, Channel, Message
from firesteel._worker.udfs import Call
from firesteel.errors import PySparkRuntimeError
from firesteel.taskcontext import TaskContext

if TYPE_CHECKING:
    from firesteel._worker.tables import Arrow


@dataclass
class Library:
    """The driver need not import what only the workers use."""

    is_pandas: bool

    def load(self, schema: str) -> "Arrow":
        from firesteel._worker.tables import Arrow, Pandas

        task = TaskContext.get()
        return (Pandas if self.is_pandas else Arrow)(schema, task._zone if task else "UTC")


def _check_length(given: int, taken: int) -> None:
    if given != taken:
        message = f"The UDF returned {given} values for {taken} rows."
        raise PySparkRuntimeError(message, "RESULT_ROWS_MISMATCH")


@dataclass
class ColumnCall(Call):
    library: Library

    def evaluate(self, batches: Iterator[Message]) -> Iterator[bytes]:
        library, function = self.library.load(self.schema), self.by_position()
        for batch in batches:
            result = function(*map(library.column, library.decode(batch.payload).columns))
            streams = library.encode_column(result)
            _check_length(len(result), batch.rows)
            yield from streams


class IteratorCall(ColumnCall):
    def evaluate(self, batches: Iterator[Message]) -> Iterator[bytes]:
        library, taken, given = self.library.load(self.schema), 0, 0

        def arguments() -> Iterator[Any]:
            nonlocal taken
            for batch in batches:
                taken += batch.rows
                columns = tuple(map(library.column, library.decode(batch.payload).columns))
                yield columns[0] if len(columns) == 1 else columns

        for result in self.function(arguments()):
            streams = library.encode_column(result)
            given += len(result)
            _check_length(given, min(given, taken))
            yield from streams
        _check_length(given, taken + sum(batch.rows for batch in batches))


class AggregateCall(ColumnCall):
    """Takes a list of rows for each group. Over a window it takes what `UdfKind::Window` lists."""

    def evaluate(self, batches: Iterator[Message]) -> Iterator[bytes]:
        from firesteel._worker import tables

        library, function = self.library.load(self.schema), self.by_position()

        def of_rows(rows: Any) -> Any:
            return function(*map(library.column, tables.members(rows).columns))

        def of_groups(table: Any) -> list[Any]:
            return [of_rows(group.values) for group in table.column(0)]

        def of_frames(table: Any) -> list[Any]:
            frames = zip(table.column(1).to_pylist(), table.column(2).to_pylist(), strict=True)
            rows, results = table.column(3), []
            for (first, last), same in itertools.groupby(frames):
                result = of_rows(rows.slice(first - 1, last - first + 1) if first else rows[:0])
                results += [result for _ in same]
            return results

        decoded = (library.decode(batch.payload) for batch in batches)
        for first in decoded:
            whole = itertools.chain([first], decoded)
            is_window = first.num_columns > 1
            for table in tables.groups(whole) if is_window else whole:
                yield from library.encode_values(
                    of_frames(table) if is_window else of_groups(table)
                )


CALLS = {"scalar": ColumnCall, "iterator": IteratorCall, "aggregate": AggregateCall}


@dataclass
class TableFunction:
    function: Callable[..., Any]
    schema: str
    library: Library


def map_batches(channel: Channel, task: TableFunction) -> None:
    """The input's one column holds the rows."""
    from firesteel._worker.tables import members

    library = task.library.load(task.schema)
    tables = (members(library.decode(each.payload).column(0)) for each in channel.data())
    for result in task.function(library.batch(table) for table in tables):
        for stream in library.encode_table(result, by_name=task.library.is_pandas):
            channel.send(DATA, stream)


@dataclass
class GroupFunction(TableFunction):
    keys: int
    takes_key: bool
    # Whether it takes an iterator of batches in place of a table, and gives one.
    iterates: bool


def map_groups(channel: Channel, task: GroupFunction) -> None:
    """The input has each row's number in its group, the keys, and a struct for each DataFrame."""
    from firesteel._worker.tables import groups, members

    library = task.library.load(task.schema)
    for group in groups(library.decode(each.payload) for each in channel.data()):
        sides = [members(column.drop_null()) for column in group.columns[1 + task.keys :]]
        arguments = [
            iter([library.batch(side)]) if task.iterates else library.table(side) for side in sides
        ]
        if task.takes_key:
            arguments.insert(0, library.key(group.slice(0, 1).select(range(1, 1 + task.keys))))
        results = task.function(*arguments)
        for result in results if task.iterates else [results]:
            for stream in library.encode_table(result, by_name=True):
                channel.send(DATA, stream)
