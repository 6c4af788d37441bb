"""The values of one key."""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class ResultIterable(Iterable[T]):
    def __init__(self, data: Collection[T]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)
