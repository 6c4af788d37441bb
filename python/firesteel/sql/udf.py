"""Python functions as column expressions."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from firesteel import _missing, _native
from firesteel.context import SparkContext
from firesteel.errors import PySparkRuntimeError, PySparkTypeError
from firesteel.sql.column import Column, ColumnOrName, _reference, _wrong_type
from firesteel.sql.types import DataType, StringType, StructType, _as_type

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession

__all__ = ["UDFRegistration", "UserDefinedFunction"]


class PythonEvalType:
    """Spark's numbers for the ways of calling a function."""

    SQL_BATCHED_UDF = 100
    SQL_ARROW_BATCHED_UDF = 101
    SQL_SCALAR_PANDAS_UDF = 200
    SQL_GROUPED_MAP_PANDAS_UDF = 201
    SQL_GROUPED_AGG_PANDAS_UDF = 202
    SQL_SCALAR_PANDAS_ITER_UDF = 204
    SQL_SCALAR_ARROW_UDF = 250
    SQL_SCALAR_ARROW_ITER_UDF = 251
    SQL_GROUPED_AGG_ARROW_UDF = 252


# Each vectorized way: the engine's kind of UDF, and whether it takes pandas and not pyarrow.
_VECTORIZED = {
    PythonEvalType.SQL_SCALAR_PANDAS_UDF: ("scalar", True),
    PythonEvalType.SQL_SCALAR_PANDAS_ITER_UDF: ("iterator", True),
    PythonEvalType.SQL_GROUPED_AGG_PANDAS_UDF: ("aggregate", True),
    PythonEvalType.SQL_SCALAR_ARROW_UDF: ("scalar", False),
    PythonEvalType.SQL_SCALAR_ARROW_ITER_UDF: ("iterator", False),
    PythonEvalType.SQL_GROUPED_AGG_ARROW_UDF: ("aggregate", False),
}


def _hints(function: Callable[..., Any]) -> tuple[list[str], str]:
    """The parameters' and the result's annotations as text, which is all that they may be."""
    import inspect

    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return [], ""
    hints = [*(p.annotation for p in signature.parameters.values()), signature.return_annotation]
    texts = ["" if hint is signature.empty else str(hint) for hint in hints]
    return texts[:-1], texts[-1]


def _iterates(hint: str) -> bool:
    return any(word in hint for word in ("Iterator[", "Iterable[", "Generator["))


def _is_column(hint: str, is_pandas: bool) -> bool:
    words = ("Series", "DataFrame") if is_pandas else ("pa.Array", "pyarrow.Array", "lib.Array")
    return any(word in hint for word in words)


def _hinted_type(function: Callable[..., Any], is_pandas: bool) -> int | None:
    """The vectorized way that the function's annotations describe, if they do."""
    parameters, result = _hints(function)
    if not (parameters and result and all(_is_column(hint, is_pandas) for hint in parameters)):
        return None
    if not _is_column(result, is_pandas):
        if _iterates(parameters[0]):
            _missing.refuse("an aggregate UDF that takes an iterator")
        kind = "aggregate"
    else:
        kind = "iterator" if _iterates(result) else "scalar"
    return next(number for number, way in _VECTORIZED.items() if way == (kind, is_pandas))


def _running_context() -> SparkContext:
    if SparkContext._active_spark_context is None:
        raise PySparkRuntimeError("No session is running.", "SESSION_OR_CONTEXT_NOT_EXISTS")
    return SparkContext._active_spark_context


class UserDefinedFunction:
    """Made by `udf`, `pandas_udf` and `arrow_udf`. It is pickled when it is first called."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: DataType | str | None = None,
        name: str | None = None,
        evalType: int = PythonEvalType.SQL_BATCHED_UDF,
        deterministic: bool = True,
    ) -> None:
        if not callable(func):
            _wrong_type("func", "a callable", func)
        if not isinstance(returnType, DataType | str | None):
            _wrong_type("returnType", "a DataType or a str", returnType)
        functools.update_wrapper(self, func, updated=())
        self.func, self.evalType, self.deterministic = func, evalType, deterministic
        self._return_type = StringType() if returnType is None else returnType
        self._name = name or getattr(func, "__name__", type(func).__name__)
        self._shipped: dict[Any, _native.Udf] = {}

    @property
    def returnType(self) -> DataType:
        return _as_type(self._return_type)

    def asNondeterministic(self) -> "UserDefinedFunction":
        """Two calls with the same arguments are then not taken for one."""
        self.deterministic = False
        return self

    def __call__(self, *args: ColumnOrName, **kwargs: ColumnOrName) -> Column:
        context = _running_context()
        columns = [_reference(column) for column in (*args, *kwargs.values())]
        return Column(self._for_engine(context, tuple(kwargs)).call(columns))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_shipped": {}}

    def _for_engine(self, context: SparkContext, keywords: tuple[str, ...] = ()) -> _native.Udf:
        from firesteel._worker import udfs, vectorized

        if self.evalType == PythonEvalType.SQL_GROUPED_MAP_PANDAS_UDF:
            raise PySparkTypeError("A GROUPED_MAP UDF can only be given to groupBy().apply().")
        kind, is_pandas = _VECTORIZED.get(self.evalType, ("scalar", False))
        key = (context.applicationId, keywords, self.deterministic)
        if key not in self._shipped:
            common = self.func, keywords, StructType().add(self._name, self.returnType).json()
            call: udfs.Call
            if self.evalType in _VECTORIZED:
                call = vectorized.CALLS[kind](*common, vectorized.Library(is_pandas))
            else:
                call = udfs.RowCall(*common, self.evalType == PythonEvalType.SQL_ARROW_BATCHED_UDF)
            function = context._workers.ship(self._name, udfs.run, call)
            output = self.returnType._nullable().json()
            self._shipped[key] = _native.Udf(function, kind, output, keywords, self.deterministic)
        return self._shipped[key]


class UDFRegistration:
    """`spark.udf`."""

    def __init__(self, sparkSession: "SparkSession") -> None:
        self.sparkSession = sparkSession

    def register(
        self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None
    ) -> UserDefinedFunction:
        """Make a function, or a UDF, callable from SQL text."""
        if not isinstance(f, UserDefinedFunction):
            udf = UserDefinedFunction(f, returnType, name)
        elif returnType is None:
            udf = UserDefinedFunction(f.func, f.returnType, name, f.evalType, f.deterministic)
        else:
            message = "A UDF has its return type already."
            raise PySparkTypeError(message, "CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF")
        udf._for_engine(self.sparkSession.sparkContext).register(self.sparkSession._engine, name)
        return udf


_missing.members(UDFRegistration, "registerJavaFunction registerJavaUDAF")
