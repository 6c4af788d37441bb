"""`SQLException`, as py4j hands it to a script."""

from firesteel._py4j.protocol import Py4JJavaError, Throwable


class SQLException(Throwable):
    def __init__(self, class_name: str, message: str, state: str | None, code: int) -> None:
        super().__init__(class_name, message)
        self._state, self._code = state, code

    def getSQLState(self) -> str | None:
        return self._state

    def getErrorCode(self) -> int:
        return self._code

    def getNextException(self) -> "SQLException | None":
        return None


class BatchUpdateException(SQLException):
    def __init__(self, cause: SQLException, counts: list[int]) -> None:
        name = "java.sql.BatchUpdateException"
        super().__init__(name, cause.getMessage(), cause.getSQLState(), cause.getErrorCode())
        self._cause, self._counts = cause, counts

    def getUpdateCounts(self) -> list[int]:
        return list(self._counts)

    getLargeUpdateCounts = getUpdateCounts

    def getCause(self) -> SQLException:
        return self._cause

    getNextException = getCause


def sql_error(
    class_name: str, message: str, state: str | None, code: int, counts: list[int] | None
) -> Py4JJavaError:
    """The engine calls this. `counts` are those of a batch that failed."""
    thrown = SQLException(class_name, message, state, code)
    if counts is not None:
        thrown = BatchUpdateException(thrown, counts)
    return Py4JJavaError("A call of JDBC failed", thrown)
