"""Python functions over columns."""

import functools
from collections.abc import Callable
from typing import Any

from firesteel.context import SparkContext
from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column, ColumnOrName, _of_columns
from firesteel.sql.types import DataType, StructType
from firesteel.sql.udf import PythonEvalType, UserDefinedFunction, _hinted_type

__all__ = [
    "ArrowUDFType",
    "PandasUDFType",
    "UserDefinedFunction",
    "arrow_udf",
    "arrow_udtf",
    "call_udf",
    "pandas_udf",
    "udf",
    "udtf",
]

_ARROW_SETTING = "spark.sql.execution.pythonUDF.arrow.enabled"


class PandasUDFType:
    SCALAR = PythonEvalType.SQL_SCALAR_PANDAS_UDF
    SCALAR_ITER = PythonEvalType.SQL_SCALAR_PANDAS_ITER_UDF
    GROUPED_MAP = PythonEvalType.SQL_GROUPED_MAP_PANDAS_UDF
    GROUPED_AGG = PythonEvalType.SQL_GROUPED_AGG_PANDAS_UDF


class ArrowUDFType:
    SCALAR = PythonEvalType.SQL_SCALAR_ARROW_UDF
    SCALAR_ITER = PythonEvalType.SQL_SCALAR_ARROW_ITER_UDF
    GROUPED_AGG = PythonEvalType.SQL_GROUPED_AGG_ARROW_UDF


def udf(
    f: Callable[..., Any] | DataType | str | None = None,
    returnType: DataType | str | None = None,
    *,
    useArrow: bool | None = None,
) -> Any:
    """A function of one row's values, or a decorator that makes one. It gives strings by default.

    >>> spark.range(2).select(udf(lambda n: n + 1, "long")("id").alias("next")).collect()
    [Row(next=1), Row(next=2)]
    """
    if f is None or isinstance(f, DataType | str):
        return functools.partial(udf, returnType=returnType if f is None else f, useArrow=useArrow)
    way = None
    if useArrow is None:
        way = _hinted_type(f, is_pandas=True) or _hinted_type(f, is_pandas=False)
        context = SparkContext._active_spark_context
        settings = context._settings.conf if context else {}
        # As in Spark, a UDF that is made before the session does not use Arrow.
        useArrow = context is not None and settings.get(_ARROW_SETTING, "true").lower() == "true"
    plain = PythonEvalType.SQL_ARROW_BATCHED_UDF if useArrow else PythonEvalType.SQL_BATCHED_UDF
    return UserDefinedFunction(f, returnType, evalType=way or plain)


def pandas_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """A function of `pandas.Series`. Its annotations say whether it maps, iterates or aggregates."""
    return _vectorized(PandasUDFType, f, returnType, functionType)


def arrow_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """Like `pandas_udf`, for `pyarrow.Array`."""
    return _vectorized(ArrowUDFType, f, returnType, functionType)


def _vectorized(ways: Any, f: Any, output: Any, way: int | None) -> Any:
    is_decorator = f is None or isinstance(f, DataType | str)
    if is_decorator and f is not None:
        output, way = f, output if way is None else way
    if output is None:
        raise PySparkValueError("A vectorized UDF needs a returnType.", "CANNOT_BE_NONE")
    if way is not None and way not in vars(ways).values():
        raise PySparkValueError(f"{way!r} is no {ways.__name__}.", "INVALID_PANDAS_UDF_TYPE")

    def wrap(f: Callable[..., Any]) -> UserDefinedFunction:
        found = way or _hinted_type(f, ways is PandasUDFType) or ways.SCALAR
        return UserDefinedFunction(f, output, evalType=found)

    return wrap if is_decorator else wrap(f)


def udtf(
    cls: type | None = None,
    *,
    returnType: StructType | str | None = None,
    useArrow: bool | None = None,
) -> Any:
    """A table function, from a class whose `eval` yields rows, or a decorator that makes one.

    >>> class Upto:
    ...     def eval(self, n):
    ...         yield from ((i,) for i in range(n))
    >>> _ = spark.udtf.register("upto", udtf(Upto, returnType="i int"))
    >>> spark.sql("SELECT * FROM upto(2)").collect()
    [Row(i=0), Row(i=1)]
    """
    return _table_function(cls, returnType, takes_batches=False)


def arrow_udtf(cls: type | None = None, *, returnType: StructType | str | None = None) -> Any:
    """Like `udtf`, with an `eval` that takes pyarrow's arrays or batches and yields its tables."""
    return _table_function(cls, returnType, takes_batches=True)


def _table_function(cls: type | None, output: StructType | str | None, takes_batches: bool) -> Any:
    from firesteel.sql.udtf import UserDefinedTableFunction

    make = functools.partial(
        UserDefinedTableFunction, returnType=output, takes_batches=takes_batches
    )
    return make if cls is None else make(cls)


def call_udf(udfName: str, *cols: ColumnOrName) -> Column:
    return _of_columns(udfName, *cols)
