"""One row of a DataFrame."""

from collections.abc import Sequence
from typing import Any

from firesteel.errors import (
    PySparkAttributeError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)


class Row(tuple[Any, ...]):
    """A tuple whose values can also be read by name.

    >>> row = Row(name="a", size=2)
    >>> row.size, row["name"], row[0]
    (2, 'a', 'a')
    >>> Row("name", "size")("b", 3)
    Row(name='b', size=3)
    """

    __fields__: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> "Row":
        if args and kwargs:
            message = "A Row takes either values or named values, not both."
            raise PySparkValueError(message, "CANNOT_SET_TOGETHER")
        return (
            _named_row(list(kwargs), list(kwargs.values()))
            if kwargs
            else super().__new__(cls, args)
        )

    @property
    def _names(self) -> list[str] | None:
        return self.__dict__.get("__fields__")

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        if self._names is None:
            raise PySparkTypeError("This Row has no field names.", "CANNOT_CONVERT_TYPE")
        return dict(zip(self._names, map(_plain, self) if recursive else self, strict=False))

    def __call__(self, *args: Any) -> "Row":
        if len(args) > len(self):
            message = f"{len(args)} values are too many for the fields {tuple(self)}."
            raise PySparkValueError(message, "TOO_MANY_VALUES")
        return _named_row(list(self), args)

    def __contains__(self, item: object) -> bool:
        return super().__contains__(item) if self._names is None else item in self._names

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return tuple.__getitem__(self, item)
        try:
            return tuple.__getitem__(self, self.__fields__.index(item))
        except (AttributeError, ValueError):
            raise PySparkValueError(f"The Row has no field `{item}`.") from None

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__"):
            try:
                return tuple.__getitem__(self, self.__fields__.index(name))
            except (AttributeError, ValueError):
                pass
        raise PySparkAttributeError(f"The Row has no field `{name}`.", "ATTRIBUTE_NOT_SUPPORTED")

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise PySparkRuntimeError("A Row cannot be changed.", "READ_ONLY")
        # Collected rows share one `__dict__`.
        super().__setattr__("__dict__", {name: value})

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            (Row, tuple(self)) if self._names is None else (_named_row, (self._names, tuple(self)))
        )

    def __repr__(self) -> str:
        if self._names is None:
            return f"<Row({', '.join(map(repr, self))})>"
        pairs = zip(self._names, self, strict=False)
        return f"Row({', '.join(f'{name}={value!r}' for name, value in pairs)})"


def _named_row(names: list[str], values: Sequence[Any]) -> Row:
    row = tuple.__new__(Row, values)
    row.__fields__ = names
    return row


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value
