"""py4j's exception classes."""

from types import SimpleNamespace
from typing import Any

__all__ = ["Py4JError", "Py4JJavaError", "Py4JNetworkError"]


class Throwable:
    """The Java exception that Spark would have thrown."""

    def __init__(self, class_name: str, message: str) -> None:
        self._class_name, self._message = class_name, message

    def getClass(self) -> Any:
        return SimpleNamespace(
            getName=lambda: self._class_name,
            getSimpleName=lambda: self._class_name.rpartition(".")[2],
        )

    def getMessage(self) -> str:
        return self._message

    getLocalizedMessage = getMessage

    def getCause(self) -> "Throwable | None":
        return None

    def getStackTrace(self) -> list[Any]:
        return []

    def toString(self) -> str:
        return f"{self._class_name}: {self._message}"

    __str__ = toString


class Py4JError(Exception):
    pass


class Py4JNetworkError(Py4JError):
    """Never raised, since there is no gateway to lose."""


class Py4JJavaError(Py4JError):
    """Made from a message and a Java exception."""

    @property
    def errmsg(self) -> str:
        return str(self.args[0])

    @property
    def java_exception(self) -> Any:
        return self.args[1]

    def __str__(self) -> str:
        return ": ".join(map(str, self.args))
