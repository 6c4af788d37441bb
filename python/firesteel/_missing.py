"""The parts of PySpark that firesteel lacks. Importing one succeeds; using it raises by name."""

from collections.abc import Callable
from typing import Any, NoReturn

from firesteel.errors import PySparkNotImplementedError


def refuse(what: str) -> NoReturn:
    raise PySparkNotImplementedError(f"firesteel does not support {what}.")


class _Missing(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(cls.__name__)

    def __getattr__(cls, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(cls.__name__)


def names(module: str, known: str | None = None) -> Callable[[str], Any]:
    """A module's `__getattr__`, for the names listed in `known`, or else for every public one."""

    def look_up(name: str) -> Any:
        if name.startswith("_") or (known is not None and name not in known.split()):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return _Missing(f"{module}.{name}", (), {})

    return look_up


class _Member:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return _Missing(self._name, (), {})
        refuse(self._name)


def members(cls: type, known: str) -> None:
    """Give a class these methods and properties, each of which raises."""
    for name in known.split():
        setattr(cls, name, _Member(f"{cls.__name__}.{name}"))
