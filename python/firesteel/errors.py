"""PySpark's exception classes, and one of firesteel's own."""

from typing import Any

from firesteel import _missing
from firesteel._base_errors import PySparkException as PySparkException
from firesteel._base_errors import PySparkNotImplementedError as PySparkNotImplementedError
from firesteel._py4j.protocol import Py4JJavaError, Throwable


class _JobFailure(PySparkException, Py4JJavaError):
    """PySpark leaves many of these as py4j's error, so that is what scripts catch."""

    @property
    def java_exception(self) -> Throwable:
        return Throwable("org.apache.spark.SparkException", self.getMessage())


class AnalysisException(PySparkException):
    """A name, a type or a path makes the plan invalid."""


class ParseException(AnalysisException):
    """SQL or DDL text is malformed."""


class TempTableAlreadyExistsException(AnalysisException):
    """A temporary view has that name already."""


class IllegalArgumentException(PySparkException):
    """An option, a setting or an argument is invalid."""


class NumberFormatException(IllegalArgumentException):
    """Text is not a number."""


class ArithmeticException(PySparkException):
    """An overflow, or a division by zero."""


class ArrayIndexOutOfBoundsException(PySparkException):
    """An index lies outside its array."""


class DateTimeException(PySparkException):
    """Text or a number is not a date or a time."""


class SparkRuntimeException(_JobFailure):
    """A job failed: on a value, or because a server, the network or the disk did."""


class DataLossError(SparkRuntimeException):
    """The job stopped where carrying on would have dropped or changed a value."""


class SparkNoSuchElementException(PySparkException):
    """A setting has no value."""


class SparkUpgradeException(PySparkException):
    """Versions of Spark disagree on the result."""


class UnsupportedOperationException(PySparkException):
    """Spark itself does not allow the operation."""


class QueryExecutionException(PySparkException):
    """A query could not run."""


class StreamingQueryException(PySparkException):
    """A streaming query stopped."""


class PythonException(_JobFailure):
    """A user's function raised."""


class StreamingPythonRunnerInitializationException(PySparkException):
    """A streaming query's function could not start."""


class SessionNotSameException(PySparkException):
    """Two DataFrames belong to different sessions of Spark Connect."""


class PickleException(PySparkException):
    """The JVM could not unpickle a value."""


class UnknownException(PySparkException):
    """A fault in firesteel."""


class PySparkTypeError(PySparkException, TypeError):
    pass


class PySparkValueError(PySparkException, ValueError):
    pass


class PySparkIndexError(PySparkException, IndexError):
    pass


class PySparkKeyError(PySparkException, KeyError):
    pass


class PySparkAttributeError(PySparkException, AttributeError):
    pass


class PySparkImportError(PySparkException, ImportError):
    pass


class PySparkRuntimeError(PySparkException, RuntimeError):
    pass


class PySparkAssertionError(PySparkException, AssertionError):
    data: list[Any] | None = None


class PySparkPicklingError(PySparkException):
    pass


__getattr__ = _missing.names("pyspark.errors", "QueryContext QueryContextType")
