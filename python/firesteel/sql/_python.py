"""The methods of DataFrames and their groups that run Python functions."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from firesteel._missing import refuse
from firesteel._native import Expr
from firesteel.errors import IllegalArgumentException, PySparkValueError
from firesteel.sql.column import _wrong_type
from firesteel.sql.types import Row, StructType, _as_type
from firesteel.sql.udf import PythonEvalType, UserDefinedFunction, _hints, _iterates

if TYPE_CHECKING:
    from firesteel.rdd import RDD
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.group import GroupedData

_Function = Callable[..., Any]
_Schema = StructType | str

_WHOLE_ROW = Expr.call("struct", [Expr.column("*")])


def _values(df: "DataFrame", column: Expr) -> "RDD[Any]":
    from firesteel.rdd import _sources

    # A sampled schema is settled now, since widening it would run the user's functions again.
    df._frame.schema()
    return _sources.of_column(df.sparkSession.sparkContext, df._frame, column)


def rdd(self: "DataFrame") -> "RDD[Row]":
    return _values(self, _WHOLE_ROW)


def to_json(self: "DataFrame", use_unicode: bool = True) -> "RDD[str]":
    text = Expr.call("to_json", [_WHOLE_ROW])
    return _values(self, text if use_unicode else text.cast("binary", False))


def foreach(self: "DataFrame", f: Callable[[Row], Any]) -> None:
    self.rdd.foreach(f)


def foreach_partition(self: "DataFrame", f: Callable[[Iterator[Row]], Any]) -> None:
    self.rdd.foreachPartition(f)


def _schema_json(schema: _Schema) -> str:
    struct = _as_type(schema)
    return (
        struct.json()
        if isinstance(struct, StructType)
        else _wrong_type("schema", "a struct", struct)
    )


def _map_batches(is_pandas: bool) -> Callable[..., "DataFrame"]:
    def map_batches(
        self: "DataFrame",
        func: _Function,
        schema: _Schema,
        barrier: bool = False,
        profile: Any = None,
    ) -> "DataFrame":
        """`func` takes an iterator over a partition's batches, and gives any number of others."""
        from firesteel._worker import vectorized

        context, output = self.sparkSession.sparkContext, _schema_json(schema)
        if profile is not None:
            refuse("resource profiles")
        task = vectorized.TableFunction(func, output, vectorized.Library(is_pandas))
        function = context._workers.ship(_name(func), vectorized.map_batches, task)
        frame = self._frame.select([_WHOLE_ROW]).map_python(function, False, output)
        if barrier:
            context._check_barrier(frame.partitions())
            frame.keep_rows()
        return self._with(frame)

    return map_batches


map_in_pandas, map_in_arrow = _map_batches(is_pandas=True), _map_batches(is_pandas=False)


def _name(func: _Function) -> str:
    if not callable(func):
        _wrong_type("func", "a callable", func)
    return getattr(func, "__name__", type(func).__name__)


def _map_groups(
    sides: Sequence["GroupedData"], func: _Function, schema: _Schema, is_pandas: bool
) -> "DataFrame":
    """A window brings each group's rows together, and its row numbers show where a group starts."""
    from firesteel._worker import vectorized

    if any(side._pivot or side._sets is not None for side in sides):
        raise PySparkValueError("A function can only be applied to the groups of groupBy().")
    count, context = len(sides[0]._keys), sides[0]._df.sparkSession.sparkContext
    if any(len(side._keys) != count for side in sides):
        raise IllegalArgumentException("Both sides of a cogroup need the same number of keys.")
    import inspect

    name, parameters = _name(func), inspect.getfullargspec(func).args[inspect.ismethod(func) :]
    if len(parameters) - len(sides) not in (0, 1):
        message = f"`{name}` must take each DataFrame's group, and may take the key before them."
        raise PySparkValueError(message, "INVALID_PANDAS_UDF")

    def with_keys(side: "GroupedData", position: int) -> Any:
        rows = [_WHOLE_ROW if at == position else Expr.literal(None) for at in range(len(sides))]
        columns = enumerate([*side._keys, *rows])
        return side._df._frame.select([column.alias(f"_{at}", None) for at, column in columns])

    frame = with_keys(sides[0], 0)
    for position, side in enumerate(sides[1:], 1):
        frame = frame.union(with_keys(side, position))
    keys = [Expr.column(f"_{at}") for at in range(count)]
    number = Expr.call("row_number", []).over(keys, [Expr.literal(0)], None)
    output, takes_key = _schema_json(schema), len(parameters) > len(sides)
    library, iterates = vectorized.Library(is_pandas), _iterates(_hints(func)[1])
    task = vectorized.GroupFunction(func, output, library, count, takes_key, iterates)
    function = context._workers.ship(name, vectorized.map_groups, task)
    numbered = frame.select([number, Expr.column("*")])
    return sides[0]._df._with(numbered.map_python(function, False, output))


def apply_in_pandas(self: "GroupedData", func: _Function, schema: _Schema) -> "DataFrame":
    """`func` takes each group as a `pandas.DataFrame`, perhaps after its key, and gives another."""
    return _map_groups([self], func, schema, is_pandas=True)


def apply_in_arrow(self: "GroupedData", func: _Function, schema: _Schema) -> "DataFrame":
    return _map_groups([self], func, schema, is_pandas=False)


def apply(self: "GroupedData", udf: UserDefinedFunction) -> "DataFrame":
    if getattr(udf, "evalType", None) != PythonEvalType.SQL_GROUPED_MAP_PANDAS_UDF:
        raise PySparkValueError("apply() takes a GROUPED_MAP pandas_udf.", "INVALID_UDF_EVAL_TYPE")
    return self.applyInPandas(udf.func, udf._return_type)  # type: ignore[arg-type]


class PandasCogroupedOps:
    """Two DataFrames' groups, paired by key. A function gets an empty table where one side lacks it."""

    def __init__(self, gd1: "GroupedData", gd2: "GroupedData") -> None:
        self._sides = [gd1, gd2]

    def applyInPandas(self, func: _Function, schema: _Schema) -> "DataFrame":
        return _map_groups(self._sides, func, schema, is_pandas=True)

    def applyInArrow(self, func: _Function, schema: _Schema) -> "DataFrame":
        return _map_groups(self._sides, func, schema, is_pandas=False)
