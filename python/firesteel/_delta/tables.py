"""Delta tables: changing their rows, and looking after them."""

from collections.abc import Callable, Mapping, Sequence

from firesteel import _missing, _native
from firesteel._delta._builder import DeltaTableBuilder
from firesteel._delta._merge import Condition, DeltaMergeBuilder, Values
from firesteel.errors import AnalysisException

# Scripts also get these from `from delta.tables import *`.
from firesteel.sql import Column, DataFrame, SparkSession
from firesteel.sql import functions as functions
from firesteel.sql.column import _spread, _wrong_type
from firesteel.sql.merge import _assignments, _Clause, _condition, _expression, _Target
from firesteel.sql.types import DataType as DataType
from firesteel.sql.types import StructField as StructField
from firesteel.sql.types import StructType


def _quoted(name: Sequence[str]) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in name)


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


class DeltaTable:
    """A Delta table, as it is at each call. Wherever a string stands for a condition or a value, it is SQL.

    >>> spark.range(5).write.format("delta").saveAsTable("numbers")
    >>> table = DeltaTable.forName(spark, "numbers")
    >>> table.delete("id > 2")
    >>> table.toDF().count()
    3
    >>> spark.catalog.dropTable("numbers")
    """

    def __init__(self, target: _Target, rows: DataFrame) -> None:
        self._target, self._rows = target, rows

    @classmethod
    def _find(cls, spark: SparkSession, target: _Target) -> "DeltaTable":
        location = _native.delta_location(spark._engine, target)
        if location is None:
            # A path may hold keys.
            shown = target.name[-1].rpartition("@")[2]
            raise AnalysisException(f"`{shown}` is not a Delta table.", "DELTA_MISSING_DELTA_TABLE")
        if target.name == _native.delta_name_of_path(target.name[-1]):
            # The table stays where it is when the working folder changes.
            target = target._replace(name=_native.delta_name_of_path(location))
        rows = _native.table(spark._engine, _quoted(target.name), list(target.options))
        return cls(target, DataFrame(rows, spark))

    @classmethod
    def forPath(
        cls, sparkSession: SparkSession, path: str, hadoopConf: Mapping[str, str] | None = None
    ) -> "DeltaTable":
        """`hadoopConf` has settings for this table's file system alone."""
        options = list((hadoopConf or {}).items())
        return cls._find(sparkSession, _Target(_native.delta_name_of_path(path), None, options))

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> "DeltaTable":
        return cls._find(sparkSession, _Target(_native.table_name(tableOrViewName)))

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        """Whether this path is the folder of one."""
        target = _Target(_native.delta_name_of_path(identifier))
        return _native.delta_location(sparkSession._engine, target) is not None

    @classmethod
    def convertToDelta(
        cls,
        sparkSession: SparkSession,
        identifier: str,
        partitionSchema: str | StructType | None = None,
    ) -> "DeltaTable":
        """Give the folder in ``parquet.`path` `` a log. Its partition columns must be declared."""
        if isinstance(partitionSchema, StructType):
            partitionSchema = partitionSchema.toDDL()
        name = _native.table_name(identifier)
        clause = f" PARTITIONED BY ({partitionSchema})" if partitionSchema else ""
        _native.delta_statement(sparkSession._engine, _Target(name), f"CONVERT TO DELTA t{clause}")
        return cls.forPath(sparkSession, name[-1])

    @classmethod
    def _builder(cls, session: SparkSession | None, verb: str) -> DeltaTableBuilder:
        spark = session or SparkSession.active()
        return DeltaTableBuilder(spark, verb, lambda name: cls._find(spark, _Target(name)))

    @classmethod
    def create(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return cls._builder(sparkSession, "create")

    @classmethod
    def createIfNotExists(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return cls._builder(sparkSession, "createIfNotExists")

    @classmethod
    def replace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return cls._builder(sparkSession, "replace")

    @classmethod
    def createOrReplace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return cls._builder(sparkSession, "createOrReplace")

    def toDF(self) -> DataFrame:
        return self._rows

    def alias(self, aliasName: str) -> "DeltaTable":
        return DeltaTable(self._target._replace(alias=aliasName), self._rows.alias(aliasName))

    def delete(self, condition: Condition = None) -> None:
        clause = _Clause("matched", _condition(condition), deletes=True)
        _native.change_rows(self._target, self._rows._frame, clause)

    def update(self, condition: Condition = None, set: Values = None) -> None:
        clause = _Clause("matched", _condition(condition), False, _assignments(set, "set"))
        _native.change_rows(self._target, self._rows._frame, clause)

    def merge(self, source: DataFrame, condition: Column | str) -> DeltaMergeBuilder:
        if not isinstance(source, DataFrame):
            _wrong_type("source", "a DataFrame", source)
        return DeltaMergeBuilder(
            self._target, self._rows, source, _expression(condition, "condition")
        )

    def _run(self, statement: str) -> DataFrame:
        """The statement calls this table `t`."""
        engine = self._rows.sparkSession._engine
        return self._rows._with(_native.delta_statement(engine, self._target, statement))

    def history(self, limit: int | None = None) -> DataFrame:
        """The commits, the latest first."""
        return self._run("DESCRIBE HISTORY t" + ("" if limit is None else f" LIMIT {int(limit)}"))

    def detail(self) -> DataFrame:
        return self._run("DESCRIBE DETAIL t")

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        """Remove the files that no version within the retention needs."""
        clause = "" if retentionHours is None else f" RETAIN '{float(retentionHours)}' HOURS"
        return self._run(f"VACUUM t{clause}").select().limit(0)

    def optimize(self) -> "DeltaOptimizeBuilder":
        return DeltaOptimizeBuilder(self._run)

    def restoreToVersion(self, version: int) -> DataFrame:
        if not isinstance(version, int):
            _wrong_type("version", "an int", version)
        return self._run(f"RESTORE t TO VERSION AS OF {version}")

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        if not isinstance(timestamp, str):
            _wrong_type("timestamp", "a str", timestamp)
        return self._run(f"RESTORE t TO TIMESTAMP AS OF {_string(timestamp)}")

    def upgradeTableProtocol(self, readerVersion: int, writerVersion: int) -> None:
        reader = f"delta.minReaderVersion = {int(readerVersion)}"
        writer = f"delta.minWriterVersion = {int(writerVersion)}"
        self._run(f"ALTER TABLE t SET TBLPROPERTIES ({reader}, {writer})")

    def addFeatureSupport(self, featureName: str) -> None:
        key = _string(f"delta.feature.{featureName}")
        self._run(f"ALTER TABLE t SET TBLPROPERTIES ({key} = 'supported')")


class DeltaOptimizeBuilder:
    """What `DeltaTable.optimize` returns."""

    def __init__(self, run: Callable[[str], DataFrame]) -> None:
        self._run = run
        self._conditions: list[str] = []

    def where(self, partitionFilter: str) -> "DeltaOptimizeBuilder":
        """Keep to the partitions that meet a condition."""
        # On its own it must be one expression.
        _expression(partitionFilter, "partitionFilter")
        self._conditions.append(f"({partitionFilter}\n)")
        return self

    def _statement(self) -> str:
        return "OPTIMIZE t" + (
            f" WHERE {' AND '.join(self._conditions)}" if self._conditions else ""
        )

    def executeCompaction(self) -> DataFrame:
        """Join small files."""
        return self._run(self._statement())

    def executeZOrderBy(self, *cols: str | Sequence[str]) -> DataFrame:
        """Write each partition again, with rows that are close in these columns together."""
        names = ", ".join(_quoted(_native.table_name(name)) for name in _spread(cols))
        return self._run(f"{self._statement()} ZORDER BY ({names})")


_missing.members(DeltaTable, "clone cloneAtTimestamp cloneAtVersion dropFeatureSupport generate")
__getattr__ = _missing.names("delta.tables", "IdentityGenerator")
