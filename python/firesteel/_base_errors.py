"""The two classes of `errors` that `_missing` needs, since `errors` has missing names itself."""

from typing import Any

# What tracebacks and pickles name.
_PUBLIC_MODULE = "firesteel.errors"


class PySparkException(Exception):
    """An error, with the name of Spark's condition for it if there is one."""

    __module__ = _PUBLIC_MODULE

    def __init__(
        self,
        message: str | None = None,
        errorClass: str | None = None,
        messageParameters: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message, errorClass, messageParameters)

    def getCondition(self) -> str | None:
        condition: str | None = self.args[1]
        return condition

    getErrorClass = getCondition

    def getMessageParameters(self) -> dict[str, str] | None:
        parameters: dict[str, str] | None = self.args[2]
        return parameters

    def getSqlState(self) -> str | None:
        return None

    def getQueryContext(self) -> list[Any]:
        return []

    def getMessage(self) -> str:
        message, condition = self.args[0] or "", self.getCondition()
        return f"[{condition}] {message}" if condition else message

    def __str__(self) -> str:
        return self.getMessage()


class PySparkNotImplementedError(PySparkException, NotImplementedError):
    """Spark has the feature, and firesteel does not."""

    __module__ = _PUBLIC_MODULE
