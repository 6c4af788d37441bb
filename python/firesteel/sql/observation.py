"""Aggregates that an action computes on the side."""

from typing import TYPE_CHECKING, Any

from firesteel.errors import (
    PySparkAssertionError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)
from firesteel.sql.column import Column, _reference

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

__all__ = ["Observation"]


class Observation:
    """Holds what `df.observe` has aggregated, once the first action over that DataFrame has ended.

    >>> from firesteel.sql import functions as F
    >>> seen = Observation()
    >>> spark.range(5).observe(seen, F.max("id").alias("top")).where("id < 2").count()
    2
    >>> seen.get
    {'top': 4}
    """

    def __init__(self, name: str | None = None) -> None:
        if not isinstance(name, str | None):
            raise PySparkTypeError("An observation's name is a str.", "NOT_EXPECTED_TYPE")
        if name == "":
            raise PySparkValueError(
                "An observation's name is not empty.", "VALUE_NOT_NON_EMPTY_STR"
            )
        self._observed: DataFrame | None = None

    @property
    def get(self) -> dict[str, Any]:
        """Where Spark would wait for an action, perhaps for ever, this raises."""
        if self._observed is None:
            raise PySparkAssertionError("Give it to df.observe first.", "NO_OBSERVE_BEFORE_GET")
        if (metrics := self._observed._frame.metrics()) is None:
            raise PySparkRuntimeError("No action on the observed DataFrame has ended yet.")
        return self._observed._with(metrics).collect()[0].asDict()


def observe(self: "DataFrame", observation: Observation | str, *exprs: Column) -> "DataFrame":
    """The same rows. The first action leaves these aggregates of them with the observation."""
    if not exprs:
        raise PySparkValueError("observe needs an aggregate.", "CANNOT_BE_EMPTY")
    if not all(isinstance(expr, Column) for expr in exprs):
        raise PySparkTypeError("Each aggregate must be a Column.", "NOT_EXPECTED_TYPE")
    if not isinstance(observation, Observation | str):
        raise PySparkTypeError("observe takes an Observation or a name.", "NOT_EXPECTED_TYPE")
    observed = self._with(self._frame.observe([_reference(expr) for expr in exprs]))
    if isinstance(observation, str):
        # Only a listener in Spark's JVM could read those.
        return self._with(self._frame)
    if observation._observed is not None:
        raise PySparkAssertionError("An observation is used only once.", "REUSE_OBSERVATION")
    observation._observed = observed
    return observed
