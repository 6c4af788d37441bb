"""Formats that a script defines in Python."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from firesteel import _missing
from firesteel.errors import PySparkNotImplementedError
from firesteel.sql.types import Row, StructType


def _lacks(owner: object, method: str) -> NoReturn:
    raise PySparkNotImplementedError(f"{type(owner).__name__} has no {method}.", "NOT_IMPLEMENTED")


class CaseInsensitiveDict(dict[str, Any]):
    """The options of a read or a write, under keys in lower case."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__({key.lower(): value for key, value in dict(*args, **kwargs).items()})

    def __getitem__(self, key: str) -> Any:
        return super().__getitem__(key.lower())

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key.lower(), value)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and super().__contains__(key.lower())

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key.lower(), default)

    def pop(self, key: str, *default: Any) -> Any:
        return super().pop(key.lower(), *default)


class DataSource:
    """Give a subclass to `spark.dataSource.register`, and then its name to `format`."""

    def __init__(self, options: dict[str, str]) -> None:
        self.options = options

    @classmethod
    def name(cls) -> str:
        return cls.__name__

    def schema(self) -> StructType | str:
        """Asked only if the reader is given none."""
        _lacks(self, "schema")

    def reader(self, schema: StructType) -> "DataSourceReader":
        _lacks(self, "reader")

    def writer(self, schema: StructType, overwrite: bool) -> "DataSourceWriter":
        _lacks(self, "writer")


class InputPartition:
    """What one task reads. It is pickled."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        members = ", ".join(f"{key}={value!r}" for key, value in vars(self).items())
        return f"{type(self).__name__}({members})"


ColumnPath = tuple[str, ...]


@dataclass(frozen=True)
class Filter:
    """A condition that every row of the result meets."""


@dataclass(frozen=True)
class Not(Filter):
    child: Filter


@dataclass(frozen=True)
class _OnColumn(Filter):
    attribute: ColumnPath


@dataclass(frozen=True)
class _WithValue(_OnColumn):
    value: Any


class EqualNullSafe(_WithValue):
    pass


class EqualTo(_WithValue):
    pass


class GreaterThan(_WithValue):
    pass


class GreaterThanOrEqual(_WithValue):
    pass


class In(_WithValue):
    pass


class IsNotNull(_OnColumn):
    pass


class IsNull(_OnColumn):
    pass


class LessThan(_WithValue):
    pass


class LessThanOrEqual(_WithValue):
    pass


class StringContains(_WithValue):
    pass


class StringEndsWith(_WithValue):
    pass


class StringStartsWith(_WithValue):
    pass


class DataSourceReader(ABC):
    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        """Take note of the filters. Every row is still tested against all of them."""
        return filters

    def partitions(self) -> Sequence[InputPartition]:
        return [InputPartition(None)]

    @abstractmethod
    def read(self, partition: InputPartition) -> Iterator[Any]:
        """Runs in a worker, and gives tuples or pyarrow's batches."""


class WriterCommitMessage:
    """What a task tells `commit`. It is pickled."""


class DataSourceWriter(ABC):
    @abstractmethod
    def write(self, iterator: Iterator[Row]) -> WriterCommitMessage:
        """Runs in a worker, for each partition."""

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:  # noqa: B027
        """Runs on the driver, once every partition is written."""

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:  # noqa: B027
        """Runs on the driver if one fails, with `None` for each partition that has no message."""


class DataSourceArrowWriter(DataSourceWriter):
    """Its `write` takes pyarrow's batches."""


__getattr__ = _missing.names(
    "pyspark.sql.datasource",
    "DataSourceStreamArrowWriter DataSourceStreamReader DataSourceStreamWriter"
    " SimpleDataSourceStreamReader",
)
