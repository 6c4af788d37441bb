"""The builder of a new table."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from firesteel import _missing, _native
from firesteel.errors import AnalysisException
from firesteel.sql._table_writer import NewTable
from firesteel.sql.column import _spread
from firesteel.sql.session import SparkSession
from firesteel.sql.types import DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel._delta.tables import DeltaTable


class DeltaTableBuilder:
    """What `DeltaTable.create` and its kin return. The table needs a name, a location or both."""

    def __init__(
        self, spark: SparkSession, verb: str, find: Callable[[list[str]], "DeltaTable"]
    ) -> None:
        self._spark, self._verb, self._find = spark, verb, find
        self._name: str | None = None
        self._location: str | None = None
        self._comment: str | None = None
        self._fields: list[StructField] = []
        self._partition_by: list[str] = []
        self._properties: dict[str, str] = {}

    def tableName(self, identifier: str) -> "DeltaTableBuilder":
        self._name = identifier
        return self

    def location(self, location: str) -> "DeltaTableBuilder":
        self._location = location
        return self

    def comment(self, comment: str) -> "DeltaTableBuilder":
        self._comment = comment
        return self

    def addColumn(
        self,
        colName: str,
        dataType: str | DataType,
        nullable: bool = True,
        generatedAlwaysAs: str | None = None,
        generatedByDefaultAs: None = None,
        comment: str | None = None,
    ) -> "DeltaTableBuilder":
        """`generatedAlwaysAs` is SQL over the other columns."""
        if generatedByDefaultAs is not None or not isinstance(generatedAlwaysAs, str | None):
            _missing.refuse("the Delta table feature identityColumns")
        notes = {"comment": comment, "delta.generationExpression": generatedAlwaysAs}
        metadata = {key: text for key, text in notes.items() if text is not None}
        if isinstance(dataType, str):
            dataType = DataType.fromDDL(dataType)
        return self.addColumns([StructField(colName, dataType, nullable, metadata)])

    def addColumns(self, cols: StructType | Sequence[StructField]) -> "DeltaTableBuilder":
        self._fields += cols
        return self

    def partitionedBy(self, *cols: str | Sequence[str]) -> "DeltaTableBuilder":
        self._partition_by = _spread(cols)
        return self

    def property(self, key: str, value: str) -> "DeltaTableBuilder":
        self._properties[key] = value
        return self

    def execute(self) -> "DeltaTable":
        options = []
        if self._name is not None:
            name = _native.table_name(self._name)
            options = [] if self._location is None else [("path", self._location)]
        elif self._location is not None:
            name = _native.delta_name_of_path(self._location)
        else:
            raise AnalysisException(
                "Give a tableName or a location.",
                "DELTA_CREATE_TABLE_MISSING_TABLE_NAME_OR_LOCATION",
            )
        table = NewTable("delta", options, self._partition_by, None, list(self._properties.items()))
        schema = StructType(self._fields).json()
        _native.create_delta_table(
            self._spark._engine, name, self._verb, schema, table, self._comment
        )
        return self._find(name)


_missing.members(DeltaTableBuilder, "clusterBy")
