"""Writing to a table of the catalog by its name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from firesteel import _missing, _native
from firesteel.conf import _as_text
from firesteel.sql._variables import substitute
from firesteel.sql.column import Column, _reference, _references

# The number of buckets, their columns, and those that their rows are sorted by.
Buckets = tuple[int, list[str], list[str]]


class NewTable(NamedTuple):
    format: str | None
    options: Sequence[tuple[str, str]]
    partition_by: Sequence[str]
    buckets: Buckets | None
    properties: Sequence[tuple[str, str]] = ()


class DataFrameWriterV2:
    """What `df.writeTo(table)` returns. Columns match the table's by name.

    >>> spark.range(3).writeTo("numbers").using("parquet").createOrReplace()
    >>> spark.range(2).writeTo("numbers").append()
    >>> spark.table("numbers").count()
    5
    >>> spark.catalog.dropTable("numbers")
    """

    def __init__(self, frame: _native.Frame, engine: _native.Session, table: str) -> None:
        self._frame, self._engine, self._name = frame, engine, substitute(table)
        self._table = NewTable(None, [], [], None)

    def using(self, provider: str) -> "DataFrameWriterV2":
        self._table = self._table._replace(format=provider)
        return self

    def option(self, key: str, value: Any) -> "DataFrameWriterV2":
        if value is not None:
            options = [*self._table.options, (key, _as_text(value))]
            self._table = self._table._replace(options=options)
        return self

    def options(self, **options: Any) -> "DataFrameWriterV2":
        for key, value in options.items():
            self.option(key, value)
        return self

    def tableProperty(self, property: str, value: str) -> "DataFrameWriterV2":
        if property == "location":
            return self.option("path", value)
        self._table = self._table._replace(properties=[*self._table.properties, (property, value)])
        return self

    def partitionedBy(self, col: Column | str, *cols: Column | str) -> "DataFrameWriterV2":
        """Takes columns, and one `partitioning.bucket`."""
        partition_by, buckets = _native.table_layout(_references((col, *cols)))
        self._table = self._table._replace(partition_by=partition_by, buckets=buckets)
        return self

    def create(self) -> None:
        _native.save_as_table(self._frame, self._name, "error", self._table, False)

    def createOrReplace(self) -> None:
        # Whatever the session's mode, no partition of the old table stays.
        table = self._table
        if table.partition_by and any(key.lower() == "path" for key, _ in table.options):
            table = table._replace(options=[*table.options, ("partitionOverwriteMode", "static")])
        _native.save_as_table(self._frame, self._name, "overwrite", table, True)

    def replace(self) -> None:
        """Like `createOrReplace`, but the table must exist."""
        _native.table_details(self._engine, _native.table_name(self._name))
        self.createOrReplace()

    def append(self) -> None:
        _native.insert_into(self._frame, self._name, False, True, self._table.options, None)

    def overwrite(self, condition: Column | str) -> None:
        """Replace the rows of a Delta table that meet the condition."""
        options, replaced = self._table.options, _reference(condition)
        _native.insert_into(self._frame, self._name, True, True, options, replaced)

    def overwritePartitions(self) -> None:
        """Replace the partitions that get rows, or all of a table that has no partitions."""
        options = [*self._table.options, ("partitionOverwriteMode", "dynamic")]
        _native.insert_into(self._frame, self._name, True, True, options, None)


_missing.members(DataFrameWriterV2, "clusterBy")
