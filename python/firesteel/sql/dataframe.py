"""A table of rows, described by a plan that runs when an action asks for a result."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, overload

from firesteel import _missing, _native
from firesteel._native import Expr
from firesteel.errors import AnalysisException, PySparkAttributeError
from firesteel.sql.column import Column, ColumnOrName, _references, _spread, _wrong_type
from firesteel.sql.readwriter import DataFrameWriter
from firesteel.sql.types import Row, StructType, _parse_json

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from firesteel.sql.session import SparkSession


class DataFrame:
    """Each step checks its names and types at once, and returns a new DataFrame."""

    def __init__(self, frame: _native.Frame, session: "SparkSession") -> None:
        self._frame = frame
        self.sparkSession = session

    def _with(self, frame: _native.Frame) -> "DataFrame":
        return DataFrame(frame, self.sparkSession)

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
        print(f"== Physical Plan ==\n{self._frame.explain()}")

    def __repr__(self) -> str:
        fields = _parse_json(self._frame.known_schema())
        return f"DataFrame[{', '.join(f'{f.name}: {f.dataType.simpleString()}' for f in fields)}]"

    # Columns

    @overload
    def __getitem__(self, item: str | int) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> "DataFrame": ...
    def __getitem__(self, item: Any) -> "Column | DataFrame":
        if isinstance(item, str):
            return self._column(Expr.column(item, self._frame.id))
        if isinstance(item, int):
            return self._column(Expr.exact_column(self.columns[item], self._frame.id))
        return self.filter(item) if isinstance(item, Column) else self.select(item)

    def __getattr__(self, name: str) -> Column:
        # Tools probe for such names, and looking one up could scan a whole collection.
        if not name.startswith(("__", "_repr_", "_ipython_", "_frame")):
            try:
                return self._column(Expr.exact_column(name, self._frame.id))
            except AnalysisException as error:
                raise PySparkAttributeError(error.args[0], "ATTRIBUTE_NOT_SUPPORTED") from None
        raise AttributeError(name)

    def _column(self, expr: Expr) -> Column:
        self._frame.select([expr])  # Raises if there is no such column.
        return Column(expr)

    def select(self, *cols: Any) -> "DataFrame":
        """These columns and expressions.

        >>> spark.range(1).select("id", (col("id") + 1).alias("next")).collect()
        [Row(id=0, next=1)]
        """
        return self._with(self._frame.select(_references(cols)))

    def selectExpr(self, *expr: str | list[str]) -> "DataFrame":
        return self._with(self._frame.select([Expr.sql(text) for text in _spread(expr)]))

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
        exact = (Column(Expr.exact_column(col)) if isinstance(col, str) else col for col in cols)
        return self._with(self._frame.drop(_references(exact)))

    # Rows and partitions

    def filter(self, condition: Column | str) -> "DataFrame":
        """The rows for which a Column, or SQL text, is true.

        >>> spark.range(5).filter("id >= 3").count()
        2
        """
        if not isinstance(condition, Column | str):
            _wrong_type("condition", "a Column or a str", condition)
        expr = Expr.sql(condition) if isinstance(condition, str) else condition._expr
        return self._with(self._frame.filter(expr))

    where = filter

    def limit(self, num: int) -> "DataFrame":
        return self._with(self._frame.limit(num))

    def coalesce(self, numPartitions: int) -> "DataFrame":
        """Join neighbouring partitions, keeping the order of the rows."""
        return self._with(self._frame.coalesce(numPartitions))

    def repartition(self, numPartitions: int | str | Column, *cols: ColumnOrName) -> "DataFrame":
        """Deal the rows out evenly, or by the hash of some columns."""
        if isinstance(numPartitions, int):
            return self._with(self._frame.repartition(numPartitions, _references(cols)))
        return self._with(self._frame.repartition(None, _references([numPartitions, *cols])))

    def transform(self, func: Callable[..., "DataFrame"], *args: Any, **kwargs: Any) -> "DataFrame":
        return func(self, *args, **kwargs)

    # Actions

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self._frame)

    def count(self) -> int:
        return self._frame.count()

    def isEmpty(self) -> bool:
        return self.select().limit(1).count() == 0

    def collect(self) -> list[Row]:
        return self._frame.collect()

    def take(self, num: int) -> list[Row]:
        return self.limit(num).collect()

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
        return self._frame.to_arrow(local_times=False)

    def toPandas(self) -> "pandas.DataFrame":
        """Timestamps come as naive times in the session's zone."""
        from firesteel.sql._to_pandas import to_pandas

        return to_pandas(self._frame.to_arrow(local_times=True))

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


_missing.members(
    DataFrame,
    "agg alias approxQuantile cache checkpoint colRegex corr cov createGlobalTempView"
    " createOrReplaceGlobalTempView createOrReplaceTempView createTempView crossJoin crosstab cube"
    " describe distinct dropDuplicates drop_duplicates dropna exceptAll fillna foreach"
    " foreachPartition freqItems groupBy groupby groupingSets hint inputFiles intersect"
    " intersectAll join localCheckpoint mapInArrow mapInPandas melt na observe offset orderBy"
    " pandas_api persist randomSplit rdd registerTempTable repartitionByRange replace rollup sample"
    " sampleBy sort sortWithinPartitions stat storageLevel subtract summary tail toJSON transpose"
    " union unionAll unionByName unpersist unpivot withMetadata withWatermark writeStream writeTo",
)
