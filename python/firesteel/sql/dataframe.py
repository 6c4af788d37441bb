"""A table of rows, described by a plan that runs when an action asks for a result."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from firesteel import _missing, _native, _workers
from firesteel._contracts import BaseDataFrame
from firesteel._jvm.objects import Unknown
from firesteel._native import Expr
from firesteel.errors import (
    AnalysisException,
    PySparkAttributeError,
    PySparkIndexError,
    PySparkValueError,
)
from firesteel.sql import _combine, _display, _na, _python, _reshape, _stat, observation
from firesteel.sql import functions as F
from firesteel.sql._variables import substitute
from firesteel.sql.column import (
    Column,
    ColumnOrName,
    _exact,
    _reference,
    _references,
    _spread,
    _wrong_type,
)
from firesteel.sql.merge import MergeIntoWriter
from firesteel.sql.readwriter import DataFrameWriter, DataFrameWriterV2
from firesteel.sql.table_arg import TableArg
from firesteel.sql.types import Row, StructField, StructType, _parse_json
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from firesteel.sql.session import SparkSession


_ARROW_BATCH_ROWS = 10_000


class DataFrame(BaseDataFrame):
    """Each step checks its names and types at once, and returns a new DataFrame."""

    isStreaming = False
    _jdf = Unknown("_jdf")
    _shows_html = False
    # As in Spark, it tells only what was last asked of this very object.
    is_cached = False

    def __init__(self, frame: _native.Frame, session: "SparkSession") -> None:
        self._frame = frame
        self.sparkSession = session

    def _with(self, frame: _native.Frame) -> "DataFrame":
        return DataFrame(frame, self.sparkSession)

    observe = observation.observe

    def asTable(self) -> TableArg:
        """These rows as the argument of a table function."""
        return TableArg(self._frame.scalar())

    # The schema

    @property
    def schema(self) -> StructType:
        """Where a source's schema came from a sample, this infers it exactly first."""
        schema: StructType = _parse_json(self._frame.schema())
        return schema

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self.schema]

    def printSchema(self, level: int | None = None) -> None:
        print(self.schema.treeString(level or 0))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Print the plan: `simple`, `extended`, `codegen`, `cost` or `formatted`."""
        print(self._frame.explain(_display.explain_mode(extended, mode)), end="")

    __repr__, _repr_html_ = _display.text, _display.html

    # Views

    def createTempView(self, name: str) -> None:
        _native.create_view(self._frame, name, is_global=False, replaces=False)

    def createOrReplaceTempView(self, name: str) -> None:
        _native.create_view(self._frame, name, is_global=False, replaces=True)

    def createGlobalTempView(self, name: str) -> None:
        _native.create_view(self._frame, name, is_global=True, replaces=False)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        _native.create_view(self._frame, name, is_global=True, replaces=True)

    registerTempTable = createOrReplaceTempView

    # Columns

    @overload
    def __getitem__(self, item: str | int) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> "DataFrame": ...
    def __getitem__(self, item: Any) -> "Column | DataFrame":
        if isinstance(item, str):
            return Column(self._frame.bind(Expr.column(item)))
        if isinstance(item, int):
            return Column(self._frame.bind(Expr.exact_column(self.columns[item])))
        return self.filter(item) if isinstance(item, Column) else self.select(item)

    def __getattr__(self, name: str) -> Column:
        # Tools probe for such names, and looking one up could scan a whole collection.
        if not name.startswith(("__", "_repr_", "_ipython_", "_frame")):
            try:
                return Column(self._frame.bind(Expr.exact_column(name)))
            except AnalysisException as error:
                raise PySparkAttributeError(error.args[0], "ATTRIBUTE_NOT_SUPPORTED") from None
        raise AttributeError(name)

    def _by_position(self) -> list[tuple[Column, StructField]]:
        """Every column, even if several share a name."""
        return [(Column(Expr.ordinal(at)), field) for at, field in enumerate(self.schema, 1)]

    def colRegex(self, colName: str) -> Column:
        """The columns whose names match a regular expression in backticks."""
        is_quoted = len(colName) > 2 and colName[0] == colName[-1] == "`"
        return Column(Expr.matching(colName[1:-1])) if is_quoted else self[colName]

    def alias(self, alias: str) -> "DataFrame":
        """The same rows, whose columns can also be named as `alias.column`."""
        return self._with(self._frame.alias(alias))

    def withMetadata(self, columnName: str, metadata: dict[str, Any]) -> "DataFrame":
        return self.withColumn(columnName, self[columnName].alias(columnName, metadata=metadata))

    def to(self, schema: StructType) -> "DataFrame":
        """The schema's columns, found by name and cast. A nullable one that is absent is null."""
        present = {name.lower() for name in self.columns}

        def conform(field: StructField) -> Column:
            is_absent = field.nullable and field.name.lower() not in present
            value = F.lit(None) if is_absent else _exact(field.name)
            return value.cast(field.dataType).alias(field.name, metadata=field.metadata or None)

        return self.select([conform(field) for field in schema])

    def zipWithIndex(self, indexColName: str = "index") -> "DataFrame":
        """Append each row's number, from 0. The rows pass through one partition."""
        return self.offset(0).select("*", F.monotonically_increasing_id().alias(indexColName))

    def select(self, *cols: Any) -> "DataFrame":
        """These columns and expressions.

        >>> spark.range(1).select("id", (col("id") + 1).alias("next")).collect()
        [Row(id=0, next=1)]
        """
        return self._with(self._frame.select(_references(cols)))

    def selectExpr(self, *expr: str | list[str]) -> "DataFrame":
        return self._with(
            self._frame.select([Expr.sql(substitute(text)) for text in _spread(expr)])
        )

    def withColumn(self, colName: str, col: Column) -> "DataFrame":
        """Replace the column of that name, or add one at the end."""
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: Mapping[str, Column]) -> "DataFrame":
        for column in colsMap.values():
            if not isinstance(column, Column):
                _wrong_type("col", "a Column", column)
        return self._with(self._frame.with_columns([(n, c._expr) for n, c in colsMap.items()]))

    def withColumnRenamed(self, existing: str, new: str) -> "DataFrame":
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> "DataFrame":
        return self._with(self._frame.rename(list(colsMap.items())))

    def toDF(self, *cols: str) -> "DataFrame":
        return self._with(self._frame.rename_all(cols))

    def drop(self, *cols: ColumnOrName) -> "DataFrame":
        """A name that matches no column is ignored."""
        columns = [_reference(col) for col in cols if not isinstance(col, str)]
        return self._with(
            self._frame.drop(columns).drop_named([c for c in cols if isinstance(c, str)])
        )

    # Rows and partitions

    def filter(self, condition: Column | str) -> "DataFrame":
        """The rows for which a Column, or SQL text, is true.

        >>> spark.range(5).filter("id >= 3").count()
        2
        """
        if not isinstance(condition, Column | str):
            _wrong_type("condition", "a Column or a str", condition)
        expr = Expr.sql(substitute(condition)) if isinstance(condition, str) else condition._expr
        return self._with(self._frame.filter(expr))

    where = filter

    def limit(self, num: int) -> "DataFrame":
        return self._with(self._frame.limit(num))

    def offset(self, num: int) -> "DataFrame":
        return self._with(self._frame.offset(num))

    def sort(self, *cols: Any, ascending: bool | Sequence[bool] = True) -> "DataFrame":
        """Rows with equal keys keep their order.

        >>> [row.id for row in spark.range(4).sort(col("id") % 2, col("id").desc()).collect()]
        [2, 0, 3, 1]
        """
        return self._with(self._frame.sort(self._sort_keys(cols, ascending), False))

    orderBy = sort

    def sortWithinPartitions(
        self, *cols: Any, ascending: bool | Sequence[bool] = True
    ) -> "DataFrame":
        return self._with(self._frame.sort(self._sort_keys(cols, ascending), True))

    def _sort_keys(self, cols: Iterable[Any], ascending: bool | Sequence[bool]) -> list[Expr]:
        def key(col: Any) -> Column:
            if not isinstance(col, int):
                return Column(_reference(col))
            return self._at(col) if col >= 0 else self._at(-col).desc()

        keys = [key(col) for col in _spread(cols)]
        if not keys:
            raise PySparkValueError("A sort needs a column.", "CANNOT_BE_EMPTY")
        if not isinstance(ascending, int | list | tuple):
            _wrong_type("ascending", "a bool or a list", ascending)
        flags = [ascending] * len(keys) if isinstance(ascending, int) else ascending
        return [(k if flag else k.desc())._expr for k, flag in zip(keys, flags, strict=False)]

    def _at(self, position: int) -> Column:
        if position < 1:
            raise PySparkIndexError("Positions of columns start at 1.", "INDEX_NOT_POSITIVE")
        return self[position - 1]

    def distinct(self) -> "DataFrame":
        return self.dropDuplicates()

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> "DataFrame":
        """The first row for each value of these columns, or of all of them."""
        if subset is not None and (isinstance(subset, str) or not isinstance(subset, Sequence)):
            _wrong_type("subset", "a list or a tuple", subset)
        return self._with(self._frame.distinct(subset))

    drop_duplicates = dropDuplicates

    def coalesce(self, numPartitions: int) -> "DataFrame":
        """Join neighbouring partitions, keeping the order of the rows."""
        return self._with(self._frame.coalesce(numPartitions))

    def repartition(self, numPartitions: int | str | Column, *cols: ColumnOrName) -> "DataFrame":
        """Deal the rows out evenly, or by the hash of some columns."""
        if isinstance(numPartitions, int):
            return self._with(self._frame.repartition(numPartitions, _references(cols)))
        return self._with(self._frame.repartition(None, _references([numPartitions, *cols])))

    def repartitionByRange(
        self, numPartitions: int | str | Column, *cols: ColumnOrName
    ) -> "DataFrame":
        count = numPartitions if isinstance(numPartitions, int) else None
        keys = self._sort_keys([numPartitions, *cols] if count is None else cols, True)
        return self._with(self._frame.repartition_by_range(count, keys))

    def repartitionById(self, numPartitions: int, partitionIdCol: ColumnOrName) -> "DataFrame":
        return self._with(self._frame.repartition_by_id(numPartitions, _reference(partitionIdCol)))

    def hint(self, name: str, *parameters: Any) -> "DataFrame":
        """Hints about partitions are followed. A join chooses its own strategy."""
        name = name.lower()
        if name == "coalesce":
            return self.coalesce(*parameters)
        if name == "repartition" or (name == "rebalance" and parameters):
            return self.repartition(
                *parameters
                or [int(self.sparkSession.conf.get("spark.sql.shuffle.partitions") or 1)]
            )
        return self.repartitionByRange(*parameters) if name == "repartition_by_range" else self

    def persist(
        self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER
    ) -> "DataFrame":
        """Keep the rows at their first use, for every query of the session that has the same plan.

        At any level, they stay in memory while the budget allows, and then go to disk.
        """
        self._frame.persist(storageLevel._as_tuple())
        self.is_cached = True
        return self

    def cache(self) -> "DataFrame":
        return self.persist()

    def unpersist(self, blocking: bool = False) -> "DataFrame":
        self._frame.unpersist()
        self.is_cached = False
        return self

    @property
    def storageLevel(self) -> StorageLevel:
        return StorageLevel(*self._frame.storage_level())

    def localCheckpoint(
        self, eager: bool = True, storageLevel: StorageLevel | None = None
    ) -> "DataFrame":
        """The rows as they are now, or else at their first use. No later write refreshes them."""
        return self._with(self._frame.checkpoint(eager))

    def checkpoint(self, eager: bool = True) -> "DataFrame":
        return self.localCheckpoint(eager)

    def isLocal(self) -> bool:
        """Whether it is the result of a SQL command, which needs no job."""
        return self._frame.is_local()

    def inputFiles(self) -> list[str]:
        """The files of its sources, whether a filter would skip them or not."""
        return self._frame.input_files()

    # Two DataFrames

    join = _combine.join
    crossJoin = _combine.crossJoin
    lateralJoin = _combine.lateralJoin
    scalar, exists = _combine.scalar, _combine.exists
    union = unionAll = _combine.union
    unionByName = _combine.unionByName
    intersect = _combine.intersect
    intersectAll = _combine.intersectAll
    subtract = _combine.subtract
    exceptAll = _combine.exceptAll

    # Groups

    groupBy = groupby = _reshape.groupBy
    rollup = _reshape.rollup
    cube = _reshape.cube
    groupingSets = _reshape.groupingSets
    agg = _reshape.agg
    unpivot = melt = _reshape.unpivot
    transpose = _reshape.transpose

    # Missing values, samples and statistics

    @property
    def na(self) -> "DataFrameNaFunctions":
        return DataFrameNaFunctions(self)

    @property
    def stat(self) -> "DataFrameStatFunctions":
        return DataFrameStatFunctions(self)

    dropna, fillna, replace = _na.drop, _na.fill, _na.replace
    sample, sampleBy, randomSplit = _stat.sample, _stat.sample_by, _stat.random_split
    describe, summary = _stat.describe, _stat.summary
    approxQuantile, corr, cov = _stat.approx_quantile, _stat.corr, _stat.cov
    crosstab, freqItems = _stat.crosstab, _stat.frequent_items

    def transform(self, func: Callable[..., "DataFrame"], *args: Any, **kwargs: Any) -> "DataFrame":
        return func(self, *args, **kwargs)

    # Python functions

    rdd = functools.cached_property(_python.rdd)
    foreach, foreachPartition, toJSON = _python.foreach, _python.foreach_partition, _python.to_json
    mapInPandas, mapInArrow = _python.map_in_pandas, _python.map_in_arrow

    def __reduce__(self) -> Any:
        return _workers.refuse_pickling(self)

    # Actions

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self._frame)

    def writeTo(self, table: str) -> DataFrameWriterV2:
        return DataFrameWriterV2(self._frame, self.sparkSession._engine, table)

    def mergeInto(self, table: str, condition: Column) -> MergeIntoWriter:
        return MergeIntoWriter(self._frame, table, condition)

    def metadataColumn(self, colName: str) -> Column:
        """A column that `*` leaves out. Rows from files have `_metadata`."""
        self.select(colName)
        return Column(_reference(colName))

    def count(self) -> int:
        return self._frame.count()

    def isEmpty(self) -> bool:
        return self.select().limit(1).count() == 0

    def collect(self) -> list[Row]:
        return self._frame.collect()

    def take(self, num: int) -> list[Row]:
        return self.limit(num).collect()

    def tail(self, num: int) -> list[Row]:
        return self._frame.tail(num).collect()

    @overload
    def head(self) -> Row | None: ...
    @overload
    def head(self, n: int) -> list[Row]: ...
    def head(self, n: int | None = None) -> Row | list[Row] | None:
        return self.first() if n is None else self.take(n)

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """The rows in order, in bounded memory. Dropping the iterator stops the work."""
        return itertools.chain.from_iterable(self._frame.iterate())

    def toArrow(self) -> "pyarrow.Table":
        table = self._frame.to_arrow(local_times=False)
        return table.combine_chunks() if table.num_rows <= _ARROW_BATCH_ROWS else table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        from firesteel.sql import _arrow_stream

        return _arrow_stream.export(self._frame, requested_schema)

    def toPandas(self) -> "pandas.DataFrame":
        """Timestamps come as naive times in the session's zone."""
        from firesteel.sql._to_pandas import with_settings

        return with_settings(self._frame.to_arrow(local_times=True), self.sparkSession.conf.getAll)

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Print the first rows.

        >>> spark.range(2).show()
        +---+
        | id|
        +---+
        |  0|
        |  1|
        +---+
        """
        width = 20 if truncate is True else max(int(truncate), 0)
        print(self._frame.show(max(n, 0), width, vertical))


class DataFrameNaFunctions:
    """`df.na`: other names for `dropna`, `fillna` and `replace`."""

    def __init__(self, df: DataFrame) -> None:
        self.df = df
        self.drop, self.fill, self.replace = df.dropna, df.fillna, df.replace


class DataFrameStatFunctions:
    """`df.stat`: other names for the DataFrame's statistics."""

    def __init__(self, df: DataFrame) -> None:
        self.df = df
        self.approxQuantile, self.corr, self.cov = df.approxQuantile, df.corr, df.cov
        self.crosstab, self.freqItems, self.sampleBy = df.crosstab, df.freqItems, df.sampleBy


_missing.members(
    DataFrame,
    "dropDuplicatesWithinWatermark"
    " pandas_api sameSemantics semanticHash withWatermark writeStream"
    " executionInfo nearestByJoin plot zip",
)
