"""What a fuzzing target is, and what it works with."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from firesteel.errors import PySparkException, UnknownException
from firesteel.sql import SparkSession


@dataclass
class Bench:
    """`address` is what the target's server yielded."""

    folder: Path
    address: Any

    @property
    def builder(self) -> SparkSession.Builder:
        settings = {
            "spark.master": "local[2]",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": "UTC",
        }
        return SparkSession.builder.config(map=settings)

    @property
    def spark(self) -> SparkSession:
        return SparkSession.getActiveSession() or self.builder.getOrCreate()


@dataclass(frozen=True)
class Target:
    """`check` may raise a clear error. Any other exception is a fault."""

    make: Callable[[Random], Any]
    check: Callable[[Bench, Any], None]
    server: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext


def is_clear(error: BaseException) -> bool:
    is_ours = isinstance(error, PySparkException) and not isinstance(error, UnknownException)
    return is_ours and bool(error.getMessage().strip())


def outcome(action):
    """The action's result, or `None` after a clear error."""
    try:
        return action()
    except PySparkException as error:
        if not is_clear(error):
            raise
        return None


@contextlib.contextmanager
def valid():
    """For input that is known to be valid, even a clear error is a fault."""
    try:
        yield
    except PySparkException as error:
        raise AssertionError("Valid input was refused") from error


def printed(df) -> list[str]:
    """Every row as JSON, which holds even the values that Python's types cannot."""
    return [row[0] for row in df.selectExpr("to_json(struct(*))").collect()]
