"""Large values that are pickled once, and that each worker loads once."""

import contextlib
import contextvars
import itertools
import os
import pickle
from collections.abc import Callable
from typing import Any, BinaryIO, Generic, TypeVar

from firesteel.errors import PySparkRuntimeError

__all__ = ["Broadcast"]

T = TypeVar("T")

_KEPT_UNUSED = 4
_UNLOADED: Any = object()

_ids = itertools.count()
# Collects the id and the path of each broadcast in a function, while that is pickled.
_used: contextvars.ContextVar[dict[int, str]] = contextvars.ContextVar("used")
# A worker's broadcasts, the least recently used first.
_in_worker: "dict[int, Broadcast[Any]]" = {}


class Broadcast(Generic[T]):
    """Made by `SparkContext.broadcast`."""

    def __init__(self, id: int, path: str, value: T = _UNLOADED) -> None:
        self._id, self._path, self._value = id, path, value
        self._is_on_driver, self._is_destroyed = value is not _UNLOADED, False
        # The broadcasts inside the value.
        self._inner: dict[int, str] = {}

    @property
    def value(self) -> T:
        if self._value is _UNLOADED:
            self._check_exists()
            with open(self._path, "rb") as file:
                self._value = pickle.load(file)
        return self._value

    def unpersist(self, blocking: bool = False) -> None:
        """Accepted for Spark's sake: a worker drops the values that it no longer uses."""
        self._check_is_on_driver("unpersist")

    def destroy(self, blocking: bool = False) -> None:
        self._check_is_on_driver("destroy")
        self._is_destroyed = True
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path)

    def _check_is_on_driver(self, method: str) -> None:
        if not self._is_on_driver:
            message = f"Only the driver can {method} a broadcast."
            raise PySparkRuntimeError(message, "INVALID_BROADCAST_OPERATION")

    def _check_exists(self) -> None:
        if self._is_destroyed or not os.path.exists(self._path):
            raise PySparkRuntimeError("The broadcast was destroyed, or its context was stopped.")

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_exists()
        _used.get({}).update({self._id: self._path, **self._inner})
        return _for_task, (self._id, self._path)


def _create_broadcast(
    value: T, folder: str, dump: Callable[[T, BinaryIO], dict[int, str]]
) -> Broadcast[T]:
    """`dump` pickles the value, and returns the id and the path of each broadcast in it."""
    number = next(_ids)
    broadcast = Broadcast(number, os.path.join(folder, f"broadcast-{number}"), value)
    with open(broadcast._path, "wb") as file:
        broadcast._inner = dump(value, file)
    return broadcast


def _for_task(id: int, path: str) -> Broadcast[Any]:
    return _in_worker.get(id) or Broadcast(id, path)


def _begin_task(paths: dict[int, str]) -> None:
    """The task's paths are this machine's, while those in its pickles are the driver's."""
    for id, path in paths.items():
        _in_worker[id] = _in_worker.pop(id) if id in _in_worker else Broadcast(id, path)
    for id in list(_in_worker)[: -len(paths) - _KEPT_UNUSED]:
        del _in_worker[id]
