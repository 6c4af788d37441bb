"""Reading and writing DataFrames. The engine interprets the options."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _missing, _native
from firesteel.conf import _as_text
from firesteel.sql.types import StructType, _as_type

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

_Self = TypeVar("_Self", bound="_Options")
_Path = str | os.PathLike[str]


class _Options:
    def __init__(self) -> None:
        self._format: str | None = None
        self._options: dict[str, str] = {}

    def format(self: _Self, source: str) -> _Self:
        self._format = source
        return self

    def option(self: _Self, key: str, value: Any) -> _Self:
        """Keys ignore case. `None` leaves an option as it is."""
        if value is not None:
            is_path = isinstance(value, os.PathLike)
            self._options[key.lower()] = os.fspath(value) if is_path else _as_text(value)
        return self

    def options(self: _Self, **options: Any) -> _Self:
        for key, value in options.items():
            self.option(key, value)
        return self


class DataFrameReader(_Options):
    """What `spark.read` returns."""

    def __init__(self, session: "SparkSession") -> None:
        super().__init__()
        self._session = session
        self._schema: str | None = None

    def schema(self, schema: StructType | str) -> "DataFrameReader":
        self._schema = _as_type(schema).json()
        return self

    def load(
        self,
        path: _Path | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: Any,
    ) -> "DataFrame":
        """Connect and find the schema. Rows are read when an action needs them."""
        if schema is not None:
            self.schema(schema)
        self.options(path=path, **options)
        pairs = list(self._options.items())
        frame = _native.read(self._session._engine, format or self._format, self._schema, pairs)
        return self._session._data_frame(frame)


class DataFrameWriter(_Options):
    """What `df.write` returns.

    >>> spark.range(3).write.mode("overwrite").csv(folder, header=True)
    """

    def __init__(self, frame: _native.Frame) -> None:
        super().__init__()
        self._frame = frame
        self._mode = "error"

    def mode(self, saveMode: str | None) -> "DataFrameWriter":
        """What to do if the path exists: `error`, `ignore`, `append` or `overwrite`."""
        if saveMode is not None:
            _native.check_save_mode(saveMode)
            self._mode = saveMode
        return self

    def save(
        self,
        path: _Path | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        if partitionBy:
            _missing.refuse("DataFrameWriter.partitionBy")
        self.mode(mode).options(path=path, **options)
        _native.write(self._frame, format or self._format, self._mode, list(self._options.items()))

    def parquet(
        self,
        path: _Path,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        compression: str | None = None,
    ) -> None:
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def csv(
        self,
        path: _Path,
        mode: str | None = None,
        compression: str | None = None,
        sep: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        header: bool | str | None = None,
        nullValue: str | None = None,
        escapeQuotes: bool | str | None = None,
        quoteAll: bool | str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        ignoreLeadingWhiteSpace: bool | str | None = None,
        ignoreTrailingWhiteSpace: bool | str | None = None,
        charToEscapeQuoteEscaping: str | None = None,
        encoding: str | None = None,
        emptyValue: str | None = None,
        lineSep: str | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name != "self"}
        self.save(format="csv", **arguments)


_missing.members(DataFrameReader, "csv jdbc json orc parquet table text xml")
_missing.members(
    DataFrameWriter,
    "bucketBy clusterBy insertInto jdbc json orc partitionBy saveAsTable sortBy text xml",
)
