"""The parts of PySpark that firesteel lacks. Importing one succeeds; using it raises by name."""

from collections.abc import Callable
from typing import Any, NoReturn

from firesteel._base_errors import PySparkNotImplementedError

# What to write instead, by the start of what is refused. The first match counts.
_INSTEAD = {
    "DataFrame.pandas_api": "Use toPandas or mapInPandas.",
    "DataFrame.plot": "Use toPandas().plot.",
    "DataFrame.writeStream": "Run a batch job with write, on a schedule.",
    "SparkSession.readStream": "Run a batch job with read, on a schedule.",
    "pyspark.ml": "Use a Python library, on toPandas() or in mapInPandas.",
    "pyspark.pandas": "Use toPandas or mapInPandas.",
    "pyspark.streaming": "Run a batch job on a schedule.",
    "the JVM call java.sql.": "Use the database's Python driver.",
    "the JVM class": "The only classes to load are the drivers of MySQL, MariaDB and PostgreSQL.",
    "the JVM call": "Use a Python library.",
}


def refusal(what: str) -> str:
    instead = next((text for start, text in _INSTEAD.items() if what.startswith(start)), "")
    return f"firesteel does not support {what}. {instead}".rstrip()


def refuse(what: str) -> NoReturn:
    raise PySparkNotImplementedError(refusal(what))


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
