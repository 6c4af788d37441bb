"""Runs the formats that a script defines. `src/python/data_sources.rs` has the other side."""

import datetime
import io
import json
import pickle
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from firesteel import _native, _pickling
from firesteel._worker import produced
from firesteel._worker.channel import Channel
from firesteel.errors import PySparkAssertionError, PySparkTypeError, PythonException
from firesteel.sql import datasource
from firesteel.sql.datasource import CaseInsensitiveDict, DataSource, DataSourceReader
from firesteel.sql.types import StructType, _as_type, _parse_json
from firesteel.taskcontext import TaskContext

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession

_PUSHES_FILTERS = "spark.sql.python.filterPushdown.enabled"
_COMPARISONS = {
    "<": datasource.LessThan,
    "<=": datasource.LessThanOrEqual,
    ">": datasource.GreaterThan,
    ">=": datasource.GreaterThanOrEqual,
    "starts with": datasource.StringStartsWith,
}
# A field's path, an operator, its values, and whether those are instants.
_Test = tuple[list[str], str, list[Any], bool]


class DataSourceRegistration:
    """`spark.dataSource`."""

    def __init__(self, sparkSession: "SparkSession") -> None:
        self.sparkSession = sparkSession

    def register(self, dataSource: type[DataSource]) -> None:
        if not (isinstance(dataSource, type) and issubclass(dataSource, DataSource)):
            raise PySparkTypeError("Give a subclass of DataSource.", "DATA_SOURCE_TYPE_MISMATCH")
        format = Format(dataSource, self.sparkSession)
        _native.register_data_source(self.sparkSession._engine, dataSource.name(), format)


def _pickled(value: Any) -> bytes:
    _pickling.dump(value, file := io.BytesIO())
    return file.getvalue()


class Format:
    def __init__(self, kind: type[DataSource], session: "SparkSession") -> None:
        self._kind, self._session = kind, session

    def open(self, paths: list[str], schema: str | None, pairs: list[tuple[str, str]]) -> "_Read":
        options = CaseInsensitiveDict(pairs)
        if paths:
            many = json.dumps(paths, separators=(",", ":"))
            options.update({"path": paths[0]} if len(paths) == 1 else {"paths": many})
        source = self._kind(options)
        struct = _parse_json(schema) if schema else _as_type(source.schema())
        if not isinstance(struct, StructType):
            raise PySparkTypeError("A data source's schema must be a struct.")
        return _Read(source, struct, self._session)

    def write(self, frame: _native.Frame, pairs: list[tuple[str, str]], overwrites: bool) -> None:
        df = self._session._data_frame(frame)
        writer = self._kind(CaseInsensitiveDict(pairs)).writer(df.schema, overwrites)

        # A failure is a result too, so that `abort` hears of the partitions that were written.
        def write(rows: Iterable[Any]) -> tuple[int, Any, str | None]:
            from firesteel._worker.tracebacks import describe

            task = TaskContext.get()
            partition = task.partitionId() if task else 0
            try:
                return partition, writer.write(iter(rows)), None
            except Exception as error:
                return partition, None, describe(error)

        def write_batches(batches: Iterable[Any]) -> Iterator[Any]:
            import pyarrow

            yield pyarrow.record_batch({"outcome": [_pickled(write(batches))]})

        outcomes: list[tuple[int, Any, str | None]] = []
        try:
            if isinstance(writer, datasource.DataSourceArrowWriter):
                results = df.mapInArrow(write_batches, "outcome binary").collect()
                outcomes = [pickle.loads(pickled) for (pickled,) in results]
            else:
                outcomes = df.rdd.mapPartitions(lambda rows: [write(rows)]).collect()
            for partition, _, failure in outcomes:
                if failure is not None:
                    message = f"{type(writer).__name__} failed on partition {partition}.\n{failure}"
                    raise PythonException(message)
            writer.commit([message for _, message, _ in outcomes])
        except BaseException:
            writer.abort([message for _, message, _ in outcomes] or [None] * frame.partitions())
            raise


class _Read:
    def __init__(self, source: DataSource, struct: StructType, session: "SparkSession") -> None:
        self._source, self._struct, self._session = source, struct, session
        self.schema = struct._nullable().json()

    def plan(self, tests: list[_Test]) -> tuple[_native.Function, list[bytes]]:
        reader = self._source.reader(self._struct)
        if type(reader).pushFilters is not DataSourceReader.pushFilters:
            if (self._session.conf.get(_PUSHES_FILTERS, "") or "").lower() != "true":
                message = f"A reader with pushFilters needs {_PUSHES_FILTERS} set to true."
                raise PySparkAssertionError(message, "DATA_SOURCE_PUSHDOWN_DISABLED")
            list(reader.pushFilters([_filter(*test) for test in tests]))
        partitions = list(reader.partitions()) or [datasource.InputPartition(None)]
        workers = self._session.sparkContext._workers
        function = workers.ship(self._source.name(), _read, (reader, self.schema))
        return function, [_pickled(partition) for partition in partitions]


def _filter(names: list[str], operator: str, values: list[Any], is_instant: bool) -> Any:
    path = tuple(names)
    values = [value.astimezone(datetime.timezone.utc) if is_instant else value for value in values]
    match operator:
        case "is null":
            return datasource.IsNull(path)
        case "is not null":
            return datasource.IsNotNull(path)
        case "in" if len(values) > 1:
            return datasource.In(path, tuple(values))
        case "in":
            return datasource.EqualTo(path, values[0])
        case "!=":
            return datasource.Not(datasource.EqualTo(path, values[0]))
    return _COMPARISONS[operator](path, values[0])


def _read(channel: Channel, task: tuple[DataSourceReader, str]) -> None:
    reader, schema = task
    names = [field["name"] for field in json.loads(schema)["fields"]]

    def by_name(row: Any) -> Any:
        if not isinstance(row, tuple | list) and not hasattr(row, "num_rows"):
            raise TypeError(f"A reader must yield tuples or batches, not {type(row).__name__}.")
        return tuple(row[name] for name in names) if hasattr(row, "__fields__") else row

    for message in channel.data():
        produced.send(channel, map(by_name, reader.read(pickle.loads(message.payload))), schema)
