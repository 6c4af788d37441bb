"""Reading and writing DataFrames. The engine interprets the options."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _missing, _native
from firesteel._contracts import BaseDataFrame
from firesteel.conf import _as_text
from firesteel.errors import AnalysisException
from firesteel.sql._lengths import refuse_lengths
from firesteel.sql._table_writer import Buckets, NewTable
from firesteel.sql._table_writer import DataFrameWriterV2 as DataFrameWriterV2
from firesteel.sql._variables import substitute
from firesteel.sql.column import _spread
from firesteel.sql.types import StructType, _as_type

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

_Self = TypeVar("_Self", bound="_Options")
_Path = str | os.PathLike[str]
_Paths = _Path | Sequence[_Path]


def _path_list(paths: _Paths | None) -> list[str]:
    if paths is None:
        return []
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    if not isinstance(paths, list | tuple):
        _missing.refuse(f"reading from a {type(paths).__name__} in place of a path")
    return [os.fspath(path) for path in paths]


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """A method's `locals()` as keywords."""
    return {name: value for name, value in arguments.items() if name != "self"}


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

    def _refuse_second_path(self, paths: list[str], condition: str) -> None:
        if paths and self._options.get("path", paths[0]) not in paths:
            message = "The option path and the argument name different paths. Give one."
            raise AnalysisException(message, condition)


class DataFrameReader(_Options):
    """What `spark.read` returns."""

    def __init__(self, session: "SparkSession") -> None:
        super().__init__()
        self._session = session
        self._schema: str | None = None

    def table(self, tableName: str) -> "DataFrame":
        """The reader's options join those of the table."""
        if self._schema is not None:
            message = "A table has its own schema, so the reader cannot be given one."
            raise AnalysisException(message, "_LEGACY_ERROR_TEMP_1189")
        frame = _native.table(
            self._session._engine, substitute(tableName), list(self._options.items())
        )
        return self._session._data_frame(frame)

    def schema(self, schema: StructType | str) -> "DataFrameReader":
        given = _as_type(schema)
        refuse_lengths(self._session._engine, given)
        self._schema = given.json()
        return self

    def load(
        self,
        path: _Paths | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: Any,
    ) -> "DataFrame":
        """Connect and find the schema. Rows are read when an action needs them."""
        if schema is not None:
            self.schema(schema)
        if format is not None:
            self.format(format)
        paths, pairs = _path_list(path), list(self.options(**options)._options.items())
        self._refuse_second_path(paths, "_LEGACY_ERROR_TEMP_1306")
        frame = _native.read(self._session._engine, self._format, paths, self._schema, pairs)
        return self._session._data_frame(frame)

    def _records(self, format: str, path: "_Paths | DataFrame", **options: Any) -> "DataFrame":
        """A DataFrame or an RDD of records is put in a file, which lasts as long as the process."""
        if hasattr(type(path), "_as_records"):
            path = path._as_records()  # type: ignore[union-attr, operator]
        if not isinstance(path, BaseDataFrame):
            return self.load(path, format, **options)
        from firesteel import _temporary

        folder = _temporary.lasting_folder()
        # This code point is set aside for a program's own use, so a record may hold line breaks.
        layout: dict[str, Any] = {"lineSep": "\uffff", "encoding": "UTF-8", "multiLine": False}
        path.coalesce(1).write.save(f"file:{folder}", "text", "append", None, **layout)
        reader = copy.copy(self)
        reader._options = dict(self._options)
        return reader.load(f"file:{folder}", format, **options | layout)

    def jdbc(
        self,
        url: str,
        table: str,
        column: str | None = None,
        lowerBound: int | str | None = None,
        upperBound: int | str | None = None,
        numPartitions: int | None = None,
        predicates: Sequence[str] | None = None,
        properties: Mapping[str, Any] | None = None,
    ) -> "DataFrame":
        """Read MySQL, MariaDB or PostgreSQL. A large table is split without being told how."""
        reader = copy.copy(self)
        reader._options = dict(self._options)
        reader.options(**properties or {})
        if column is not None:
            reader.options(partitionColumn=column, numPartitions=numPartitions)
            reader.options(lowerBound=lowerBound, upperBound=upperBound)
        elif predicates is not None:
            listed = predicates if isinstance(predicates, str) else list(predicates)
            reader.option("firesteel.predicates", json.dumps(listed))
        return reader.load(format="jdbc", url=url, dbtable=table)

    def parquet(self, *paths: _Path, **options: Any) -> "DataFrame":
        return self.load(paths, "parquet", **options)

    def text(
        self,
        paths: _Paths,
        wholetext: bool | None = None,
        lineSep: str | None = None,
        pathGlobFilter: str | None = None,
        recursiveFileLookup: bool | str | None = None,
        modifiedBefore: str | None = None,
        modifiedAfter: str | None = None,
    ) -> "DataFrame":
        """A row for each line, or with `wholetext` for each file."""
        options = _given(locals())
        return self.load(options.pop("paths"), "text", **options)

    def csv(
        self,
        path: "_Paths | DataFrame",
        schema: StructType | str | None = None,
        sep: str | None = None,
        encoding: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        comment: str | None = None,
        header: bool | str | None = None,
        inferSchema: bool | str | None = None,
        ignoreLeadingWhiteSpace: bool | str | None = None,
        ignoreTrailingWhiteSpace: bool | str | None = None,
        nullValue: str | None = None,
        nanValue: str | None = None,
        positiveInf: str | None = None,
        negativeInf: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        maxColumns: int | str | None = None,
        maxCharsPerColumn: int | str | None = None,
        maxMalformedLogPerPartition: int | str | None = None,
        mode: str | None = None,
        columnNameOfCorruptRecord: str | None = None,
        multiLine: bool | str | None = None,
        charToEscapeQuoteEscaping: str | None = None,
        samplingRatio: float | str | None = None,
        enforceSchema: bool | str | None = None,
        emptyValue: str | None = None,
        locale: str | None = None,
        lineSep: str | None = None,
        pathGlobFilter: str | None = None,
        recursiveFileLookup: bool | str | None = None,
        modifiedBefore: str | None = None,
        modifiedAfter: str | None = None,
        unescapedQuoteHandling: str | None = None,
    ) -> "DataFrame":
        """With no `mode`, a value that cannot be read is an error."""
        return self._records("csv", **_given(locals()))

    def json(
        self,
        path: "_Paths | DataFrame",
        schema: StructType | str | None = None,
        primitivesAsString: bool | str | None = None,
        prefersDecimal: bool | str | None = None,
        allowComments: bool | str | None = None,
        allowUnquotedFieldNames: bool | str | None = None,
        allowSingleQuotes: bool | str | None = None,
        allowNumericLeadingZero: bool | str | None = None,
        allowBackslashEscapingAnyCharacter: bool | str | None = None,
        mode: str | None = None,
        columnNameOfCorruptRecord: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        multiLine: bool | str | None = None,
        allowUnquotedControlChars: bool | str | None = None,
        lineSep: str | None = None,
        samplingRatio: float | str | None = None,
        dropFieldIfAllNull: bool | str | None = None,
        encoding: str | None = None,
        locale: str | None = None,
        pathGlobFilter: str | None = None,
        recursiveFileLookup: bool | str | None = None,
        modifiedBefore: str | None = None,
        modifiedAfter: str | None = None,
        allowNonNumericNumbers: bool | str | None = None,
        useUnsafeRow: bool | str | None = None,
    ) -> "DataFrame":
        """With no `mode`, a record that cannot be read is an error."""
        options = _given(locals())
        options["allowNumericLeadingZeros"] = options.pop("allowNumericLeadingZero")
        return self._records("json", **options)

    def orc(
        self,
        path: _Paths,
        mergeSchema: bool | str | None = None,
        pathGlobFilter: str | None = None,
        recursiveFileLookup: bool | str | None = None,
        modifiedBefore: str | None = None,
        modifiedAfter: str | None = None,
    ) -> "DataFrame":
        return self.load(format="orc", **_given(locals()))

    def xml(
        self,
        path: "_Paths | DataFrame",
        rowTag: str | None = None,
        schema: StructType | str | None = None,
        excludeAttribute: bool | str | None = None,
        attributePrefix: str | None = None,
        valueTag: str | None = None,
        ignoreSurroundingSpaces: bool | str | None = None,
        rowValidationXSDPath: str | None = None,
        ignoreNamespace: bool | str | None = None,
        wildcardColName: str | None = None,
        encoding: str | None = None,
        inferSchema: bool | str | None = None,
        nullValue: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        mode: str | None = None,
        columnNameOfCorruptRecord: str | None = None,
        multiLine: bool | str | None = None,
        samplingRatio: float | str | None = None,
        locale: str | None = None,
    ) -> "DataFrame":
        """Each element named `rowTag` is a row. With no `mode`, a malformed one is an error."""
        return self._records("xml", **_given(locals()))


class DataFrameWriter(_Options):
    """What `df.write` returns.

    >>> spark.range(3).write.mode("overwrite").csv(folder, header=True)
    """

    def __init__(self, frame: _native.Frame) -> None:
        super().__init__()
        self._frame = frame
        self._mode = "error"
        self._partition_by: list[str] = []
        self._bucket_by: tuple[int, list[str]] | None = None
        self._sort_by: list[str] = []

    def partitionBy(self, *cols: str | Sequence[str]) -> "DataFrameWriter":
        """Put the rows in a folder `column=value` for each of these columns' values."""
        self._partition_by = _spread(cols)
        return self

    def bucketBy(self, numBuckets: int, col: str | Sequence[str], *cols: str) -> "DataFrameWriter":
        """Have `saveAsTable` deal the rows out to so many buckets, by their hash of these columns."""
        self._bucket_by = numBuckets, [*_spread((col,)), *cols]
        return self

    def sortBy(self, col: str | Sequence[str], *cols: str) -> "DataFrameWriter":
        """Sort the rows of each bucket's files."""
        self._sort_by = [*_spread((col,)), *cols]
        return self

    def _buckets(self) -> Buckets | None:
        if self._sort_by and not self._bucket_by:
            raise AnalysisException("sortBy needs bucketBy.", "SORT_BY_WITHOUT_BUCKETING")
        return self._bucket_by and (*self._bucket_by, self._sort_by)

    def _refuse_buckets(self) -> None:
        if self._buckets():
            raise AnalysisException("Only saveAsTable takes bucketBy.", "_LEGACY_ERROR_TEMP_1312")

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
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        self._refuse_buckets()
        paths = [] if path is None else [os.fspath(path)]
        self.mode(mode).options(**options)._refuse_second_path(paths, "_LEGACY_ERROR_TEMP_1307")
        # The writer may be used again, for another path or for a table.
        pairs = [*self._options.items(), *(("path", each) for each in paths)]
        request = self._frame, format or self._format, self._mode, self._partition_by
        if own := _native.data_source_to_write(*request):
            own.write(self._frame, pairs, self._mode.lower() == "overwrite")
        else:
            _native.write(*request, pairs)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        """Write a table of the catalog. An append matches columns by name."""
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        pairs = list(self.mode(mode).options(**options)._options.items())
        table = NewTable(format or self._format, pairs, self._partition_by, self._buckets())
        _native.save_as_table(self._frame, substitute(name), self._mode, table, False)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Write into an existing table, matching columns by position."""
        if self._partition_by:
            message = "insertInto follows the table's own partition columns. Remove partitionBy."
            raise AnalysisException(message, "PARTITION_BY_NOT_ALLOWED_WITH_INSERT_INTO")
        self._refuse_buckets()
        if overwrite is None:
            overwrite = self._mode.lower() == "overwrite"
        _native.insert_into(
            self._frame, substitute(tableName), overwrite, False, list(self._options.items()), None
        )

    def jdbc(
        self,
        url: str,
        table: str,
        mode: str | None = None,
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a table of MySQL, MariaDB or PostgreSQL. A failure leaves it as it was."""
        self.options(**properties or {}).save(format="jdbc", mode=mode, url=url, dbtable=table)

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
        self.save(format="csv", **_given(locals()))

    def json(
        self,
        path: _Path,
        mode: str | None = None,
        compression: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        lineSep: str | None = None,
        encoding: str | None = None,
        ignoreNullFields: bool | str | None = None,
    ) -> None:
        self.save(format="json", **_given(locals()))

    def orc(
        self,
        path: _Path,
        mode: str | None = None,
        partitionBy: str | list[str] | None = None,
        compression: str | None = None,
    ) -> None:
        self.save(format="orc", **_given(locals()))

    def xml(
        self,
        path: _Path,
        rowTag: str | None = None,
        mode: str | None = None,
        attributePrefix: str | None = None,
        valueTag: str | None = None,
        rootTag: str | None = None,
        declaration: str | None = None,
        arrayElementName: str | None = None,
        nullValue: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        compression: str | None = None,
        encoding: str | None = None,
        validateName: bool | str | None = None,
    ) -> None:
        self.save(format="xml", **_given(locals()))

    def text(self, path: _Path, compression: str | None = None, lineSep: str | None = None) -> None:
        """Write one string column, a line for each row."""
        self.save(path, "text", compression=compression, lineSep=lineSep)


_missing.members(DataFrameReader, "changes")
_missing.members(DataFrameWriter, "clusterBy")
