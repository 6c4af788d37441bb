"""An expression over a DataFrame's columns."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from firesteel._contracts import BaseDataFrame
from firesteel._native import Expr
from firesteel.errors import (
    IllegalArgumentException,
    PySparkAttributeError,
    PySparkTypeError,
    PySparkValueError,
)
from firesteel.sql.types import DataType

if TYPE_CHECKING:
    from firesteel.sql.window import WindowSpec

ColumnOrName: TypeAlias = "Column | str"


def _wrong_type(argument: str, expected: str, value: object) -> NoReturn:
    message = f"The argument `{argument}` must be {expected}, not {type(value).__name__}."
    raise PySparkTypeError(message, "NOT_EXPECTED_TYPE")


def _reference(column: ColumnOrName) -> Expr:
    """A string here names a column."""
    if isinstance(column, str):
        return Expr.column(column)
    if not isinstance(column, Column):
        _wrong_type("col", "a Column or a str", column)
    return column._expr


def _references(columns: Iterable[Any]) -> list[Expr]:
    """Columns given one by one, or as one list."""
    return [_reference(column) for column in _spread(columns)]


def _spread(arguments: Iterable[Any]) -> list[Any]:
    arguments = list(arguments)
    is_one_list = len(arguments) == 1 and isinstance(arguments[0], list | tuple | set)
    return list(arguments[0]) if is_one_list else arguments


def _operand(value: Any) -> Expr:
    """A string here is a value."""
    if isinstance(value, Column):
        return value._expr
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if isinstance(value, list):
        return Expr.call("array", [_operand(item) for item in value])
    return Expr.literal(value)


def _call(name: str, *args: Any) -> "Column":
    return Column(Expr.call(name, [_operand(arg) for arg in args]))


def _of_columns(name: str, *columns: Any) -> "Column":
    return Column(Expr.call(name, _references(columns)))


def _unary(name: str) -> Callable[["Column"], "Column"]:
    return lambda self: _call(name, self)


def _binary(name: str) -> Callable[["Column", Any], "Column"]:
    return lambda self, other: _call(name, self, other)


def _reversed(name: str) -> Callable[["Column", Any], "Column"]:
    return lambda self, other: _call(name, other, self)


def _sorted(descending: bool, nulls_first: bool) -> Callable[["Column"], "Column"]:
    return lambda self: Column(self._expr.sorted(descending, nulls_first))


def _exact(name: str) -> "Column":
    """The column of just that name, dots and all."""
    return Column(Expr.exact_column(name))


class _WindowDefinition:
    """What `Column.over` needs of a `WindowSpec`."""

    def __init__(
        self,
        partition: Sequence[Expr] = (),
        order: Sequence[Expr] = (),
        frame: tuple[bool, int | None, int | None] | None = None,
    ) -> None:
        self._partition, self._order, self._frame = partition, order, frame


class Column:
    """Made by `col`, `lit` and `df["name"]`, and combined with Python's operators.

    >>> df = spark.range(3)
    >>> df.where((df.id > 0) & (df.id * 2 != 4)).collect()
    [Row(id=1)]
    """

    def __init__(self, expr: Expr, branches: tuple[Any, ...] = ()) -> None:
        self._expr = expr
        # The conditions and values of a `when` that can still be continued.
        self._branches = branches

    __neg__ = _unary("negative")
    __add__ = __radd__ = _binary("+")
    __sub__, __rsub__ = _binary("-"), _reversed("-")
    __mul__ = __rmul__ = _binary("*")
    __truediv__, __rtruediv__ = _binary("/"), _reversed("/")
    __mod__, __rmod__ = _binary("%"), _reversed("%")
    __pow__, __rpow__ = _binary("power"), _reversed("power")
    bitwiseAND, bitwiseOR, bitwiseXOR = _binary("&"), _binary("|"), _binary("^")

    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    eqNullSafe = _binary("<=>")

    __invert__ = _unary("not")
    __and__ = __rand__ = _binary("and")
    __or__ = __ror__ = _binary("or")

    isNull, isNotNull, isNaN = _unary("isnull"), _unary("isnotnull"), _unary("isnan")
    contains = _binary("contains")
    startswith, endswith = _binary("startswith"), _binary("endswith")
    like, ilike, rlike = _binary("like"), _binary("ilike"), _binary("rlike")

    asc = asc_nulls_first = _sorted(descending=False, nulls_first=True)
    asc_nulls_last = _sorted(descending=False, nulls_first=False)
    desc = desc_nulls_last = _sorted(descending=True, nulls_first=False)
    desc_nulls_first = _sorted(descending=True, nulls_first=True)

    def __eq__(self, other: Any) -> "Column":  # type: ignore[override]
        return _call("=", self, other)

    def __ne__(self, other: Any) -> "Column":  # type: ignore[override]
        return _call("!=", self, other)

    def between(self, lowerBound: Any, upperBound: Any) -> "Column":
        """Both bounds count as inside."""
        return _call("and", self >= lowerBound, self <= upperBound)

    def isin(self, *cols: Any) -> "Column":
        """Whether the value is among these, or among the rows of one DataFrame."""
        if len(cols) == 1 and isinstance(cols[0], BaseDataFrame):
            return Column(cols[0]._frame.has_row(self._expr))
        return _call("in", self, *_spread(cols))

    def outer(self) -> "Column":
        """In a subquery, lets this name columns of the DataFrame that the subquery is used in."""
        return _call("$outer", self)

    def substr(self, startPos: "int | Column", length: "int | Column") -> "Column":
        return _call("substr", self, startPos, length)

    def when(self, condition: "Column", value: Any) -> "Column":
        return _when(*self._open_branches("when"), condition, value)

    def otherwise(self, value: Any) -> "Column":
        return _call("when", *self._open_branches("otherwise"), value)

    def _open_branches(self, method: str) -> tuple[Any, ...]:
        if not self._branches:
            raise IllegalArgumentException(f"{method}() can only follow when().")
        return self._branches

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> "Column":
        if len(alias) != 1:
            if metadata:
                raise PySparkValueError(
                    "Metadata takes a single name.", "ONLY_ALLOWED_FOR_SINGLE_COLUMN"
                )
            return Column(self._expr.aliases(alias))
        return Column(
            self._expr.alias(alias[0], None if metadata is None else json.dumps(metadata))
        )

    name = alias

    def cast(self, dataType: DataType | str) -> "Column":
        """Under ANSI mode, a value that does not convert is an error."""
        return Column(self._expr.cast(_type_text(dataType), null_on_error=False))

    astype = cast

    def try_cast(self, dataType: DataType | str) -> "Column":
        """A value that does not convert gives null."""
        return Column(self._expr.cast(_type_text(dataType), null_on_error=True))

    def getItem(self, key: Any) -> "Column":
        """An array's element, a map's value or a struct's field."""
        return Column(self._expr.extract(_operand(key)))

    def getField(self, name: str) -> "Column":
        return self.getItem(name)

    def withField(self, fieldName: str, col: "Column") -> "Column":
        """The struct with a field added or replaced. Dots in the name lead into inner structs."""
        if not isinstance(col, Column):
            _wrong_type("col", "a Column", col)
        return _call("$with_field", self, fieldName, col)

    def dropFields(self, *fieldNames: str) -> "Column":
        return functools.reduce(
            lambda rest, name: _call("$drop_field", rest, name), fieldNames, self
        )

    def over(self, window: "WindowSpec") -> "Column":
        if not isinstance(window, _WindowDefinition):
            _wrong_type("window", "a WindowSpec", window)
        return Column(self._expr.over(window._partition, window._order, window._frame))

    def transform(self, f: Callable[["Column"], "Column"]) -> "Column":
        return f(self)

    def __getitem__(self, key: Any) -> "Column":
        return self.substr(key.start, key.stop) if isinstance(key, slice) else self.getItem(key)

    def __getattr__(self, name: str) -> "Column":
        if name.startswith("__"):
            raise PySparkAttributeError(f"A Column has no {name}.", "CANNOT_ACCESS_TO_DUNDER")
        return self.getItem(name)

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError("A Column is not iterable.", "NOT_ITERABLE")

    def __contains__(self, item: object) -> NoReturn:
        message = "`in` does not work on a Column. Use contains() or isin()."
        raise PySparkValueError(message, "CANNOT_APPLY_IN_FOR_COLUMN")

    def __bool__(self) -> NoReturn:
        message = "A Column has no truth value. Write & for `and`, | for `or` and ~ for `not`."
        raise PySparkValueError(message, "CANNOT_CONVERT_COLUMN_INTO_BOOL")

    def __repr__(self) -> str:
        return f"Column<'{self._expr}'>"


def _when(*branches: Any) -> Column:
    if not isinstance(branches[-2], Column):
        _wrong_type("condition", "a Column", branches[-2])
    return Column(_call("when", *branches)._expr, branches)


def _type_text(data_type: DataType | str) -> str:
    if not isinstance(data_type, DataType | str):
        _wrong_type("dataType", "a DataType or a str", data_type)
    return data_type if isinstance(data_type, str) else data_type.json()
