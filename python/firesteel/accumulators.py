"""Variables that tasks add to, and that the driver reads."""

import copy
import itertools
import pickle
import threading
import weakref
from typing import Any, Generic, TypeVar

from firesteel.errors import PySparkRuntimeError

__all__ = ["Accumulator", "AccumulatorParam"]

T = TypeVar("T")

_ids = itertools.count()
_merging = threading.Lock()
_on_driver: "weakref.WeakValueDictionary[int, Accumulator[Any]]" = weakref.WeakValueDictionary()
_in_task: "dict[int, Accumulator[Any]]" = {}


class AccumulatorParam(Generic[T]):
    """How to add values of some type."""

    def zero(self, value: T) -> T:
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[T]):
    def __init__(self, zero_value: T) -> None:
        self.zero_value = zero_value

    def zero(self, value: T) -> T:
        return copy.copy(self.zero_value)

    def addInPlace(self, value1: T, value2: T) -> T:
        value1 += value2  # type: ignore[operator]
        return value1


class Accumulator(Generic[T]):
    """Made by `SparkContext.accumulator`. A partition that has to run again counts once."""

    def __init__(self, aid: int, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid, self._value, self.accum_param = aid, value, accum_param

    def __reduce__(self) -> tuple[Any, ...]:
        return _for_task, (self.aid, self.accum_param.zero(self._value), self.accum_param)

    def _check_is_on_driver(self) -> None:
        if _in_task.get(self.aid) is self:
            message = "A task can only add to an accumulator. Its value is the driver's."
            raise PySparkRuntimeError(message, "VALUE_NOT_ACCESSIBLE")

    @property
    def value(self) -> T:
        self._check_is_on_driver()
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._check_is_on_driver()
        self._value = value

    def add(self, term: T) -> None:
        self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> "Accumulator[T]":
        self.add(term)
        return self

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"


def _create(value: T, param: AccumulatorParam[T] | None) -> Accumulator[T]:
    if param is None:
        kinds: tuple[Any, ...] = (int, float, complex)
        kind = next((kind for kind in kinds if isinstance(value, kind)), None)
        if kind is None:
            raise TypeError(f"An accumulator of {type(value).__name__} needs an AccumulatorParam.")
        param = AddingAccumulatorParam(kind())
    accumulator = Accumulator(next(_ids), value, param)
    _on_driver[accumulator.aid] = accumulator
    return accumulator


def _for_task(aid: int, zero: T, param: AccumulatorParam[T]) -> Accumulator[T]:
    return _on_driver.get(aid) or _in_task.setdefault(aid, Accumulator(aid, zero, param))


def _begin_task() -> None:
    _in_task.clear()


def _updates() -> bytes:
    if not _in_task:
        return b""
    from firesteel._worker.chunks import dump

    return dump([(aid, accumulator._value) for aid, accumulator in _in_task.items()])


def _merge(updates: bytes) -> None:
    """The engine calls this on the driver, with what a completed task added."""
    with _merging:
        for aid, value in pickle.loads(updates):
            if accumulator := _on_driver.get(aid):
                accumulator.add(value)
