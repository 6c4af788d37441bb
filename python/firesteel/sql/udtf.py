"""Python classes that give rows for their arguments."""

import functools
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel import _contracts, _native
from firesteel._native import Expr
from firesteel._worker import table_functions, udfs
from firesteel._worker.table_functions import SkipRestOfInputTableException
from firesteel.errors import PySparkAttributeError, PySparkTypeError
from firesteel.sql.column import ColumnOrName, _reference
from firesteel.sql.table_arg import TableArg
from firesteel.sql.types import DataType, StructType, _as_type, _parse_json
from firesteel.sql.udf import _running_context

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

__all__ = [
    "AnalyzeArgument",
    "AnalyzeResult",
    "OrderingColumn",
    "PartitioningColumn",
    "SelectedColumn",
    "SkipRestOfInputTableException",
    "UDTFRegistration",
    "UserDefinedTableFunction",
]


@dataclass(frozen=True)
class AnalyzeArgument:
    """What `analyze` is told of an argument. Its value is `None` unless it is a constant."""

    dataType: DataType
    value: Any
    isTable: bool
    isConstantExpression: bool


@dataclass(frozen=True)
class PartitioningColumn:
    """A SQL expression over the table's columns."""

    name: str


@dataclass(frozen=True)
class OrderingColumn:
    name: str
    ascending: bool = True
    overrideNullsFirst: bool | None = None

    def _key(self) -> Expr:
        nulls_first = self.ascending if self.overrideNullsFirst is None else self.overrideNullsFirst
        return Expr.sql(self.name).sorted(not self.ascending, nulls_first)


@dataclass(frozen=True)
class SelectedColumn:
    name: str
    alias: str = ""

    def _column(self) -> Expr:
        return Expr.sql(self.name).alias(self.alias, None) if self.alias else Expr.sql(self.name)


@dataclass
class AnalyzeResult:
    """The schema of a call, and how it wants its table. A constructor with a parameter gets it."""

    schema: StructType
    withSinglePartition: bool = False
    partitionBy: Sequence[PartitioningColumn] = field(default_factory=tuple)
    orderBy: Sequence[OrderingColumn] = field(default_factory=tuple)
    select: Sequence[SelectedColumn] = field(default_factory=tuple)


class _Analysis(NamedTuple):
    """What `src/python/table_functions.rs` reads."""

    function: _native.Function
    schema: str
    partition: list[Expr] | None
    order: list[Expr]
    selection: list[Expr]


# Its keyword, its type's JSON, a list of its value if that is constant, and whether it is a table.
_Argument = tuple[str | None, str, list[Any], bool]


class UserDefinedTableFunction:
    """Made by `udtf` and `arrow_udtf`."""

    def __init__(
        self,
        func: type,
        returnType: StructType | str | None,
        name: str | None = None,
        takes_batches: bool = False,
    ) -> None:
        if not isinstance(func, type):
            raise PySparkTypeError("A table function is a class.", "INVALID_UDTF_HANDLER_TYPE")
        if not hasattr(func, "eval"):
            raise PySparkAttributeError(f"{func.__name__} has no eval.", "INVALID_UDTF_NO_EVAL")
        analyzes = isinstance(inspect.getattr_static(func, "analyze", None), staticmethod)
        if analyzes == (returnType is not None):
            both = "BOTH_RETURN_TYPE_AND_ANALYZE" if analyzes else "RETURN_TYPE"
            message = f"{func.__name__} needs either a returnType or a static method analyze."
            raise PySparkAttributeError(message, f"INVALID_UDTF_{both}")
        self.func, self._return_type = func, returnType
        self._name, self._takes_batches = name or func.__name__, takes_batches

    @property
    def returnType(self) -> StructType | None:
        struct = None if self._return_type is None else _as_type(self._return_type)
        if not isinstance(struct, StructType | None):
            message = f"The returnType of {self._name} must be a struct."
            raise PySparkTypeError(message, "UDTF_RETURN_TYPE_MISMATCH")
        return struct

    def asDeterministic(self) -> "UserDefinedTableFunction":
        """It changes nothing: the function always runs for each call."""
        return self

    def __call__(self, *args: "ColumnOrName | TableArg", **kwargs: Any) -> "DataFrame":
        def argument(value: Any) -> Expr:
            table = value.asTable() if hasattr(type(value), "asTable") else value
            return table._argument() if isinstance(table, TableArg) else _reference(value)

        given = [*((None, value) for value in args), *kwargs.items()]
        arguments = [(keyword, argument(value)) for keyword, value in given]
        one_row = _contracts.session_of(_running_context()).range(1, numPartitions=1).select()
        rows: DataFrame = one_row._with(self._for_engine().call(one_row._frame, arguments))
        return rows

    def _for_engine(self) -> _native.TableFunction:
        analyze = functools.partial(self._analyze, self.returnType)
        return _native.TableFunction(self._name, self._takes_batches, analyze)

    def _analyze(
        self, schema: StructType | None, arguments: list[_Argument], is_lateral: bool
    ) -> _Analysis:
        keywords = [keyword for keyword, *_ in arguments if keyword]
        make: Any = self.func
        if schema is None:
            described = [
                AnalyzeArgument(_parse_json(kind), (value or [None])[0], is_table, bool(value))
                for _, kind, value, is_table in arguments
            ]
            plan = udfs.Call(make.analyze, keywords, "").by_position()(*described)
            if not isinstance(plan, AnalyzeResult) or not isinstance(plan.schema, StructType):
                raise PySparkTypeError("analyze must return an AnalyzeResult of a StructType.")
            make = functools.partial(make, plan) if inspect.signature(make).parameters else make
        else:
            plan = AnalyzeResult(schema)
        output, tables = plan.schema._nullable().json(), [is_table for *_, is_table in arguments]
        call = table_functions.TableCall(make, keywords, output, tables, self._takes_batches)
        runner = udfs.run if is_lateral else table_functions.over_partition
        keys = [Expr.sql(column.name) for column in plan.partitionBy]
        return _Analysis(
            _running_context()._workers.ship(self._name, runner, call),
            output,
            keys if keys or plan.withSinglePartition else None,
            [column._key() for column in plan.orderBy],
            [column._column() for column in plan.select],
        )


class UDTFRegistration:
    """`spark.udtf`."""

    def __init__(self, sparkSession: "SparkSession") -> None:
        self.sparkSession = sparkSession

    def register(self, name: str, f: UserDefinedTableFunction) -> UserDefinedTableFunction:
        """Make a table function callable in FROM."""
        if not isinstance(f, UserDefinedTableFunction):
            raise PySparkTypeError("Make the class a udtf first.", "CANNOT_REGISTER_UDTF")
        named = UserDefinedTableFunction(f.func, f._return_type, name, f._takes_batches)
        named._for_engine().register(self.sparkSession._engine)
        return named
