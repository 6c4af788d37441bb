"""An RDD's task reads elements, passes them through its steps, and writes what is left."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, repeat
from typing import Any, NamedTuple

from firesteel._worker import chunks
from firesteel._worker.channel import Channel

Reader = Callable[[Channel], Iterator[Any]]
Step = Callable[[int, Iterator[Any]], Iterable[Any]]
Writer = Callable[[Channel, Iterator[Any]], None]

_NUMBERS_PER_REPORT = 1 << 17


class Task(NamedTuple):
    read: Reader
    steps: Sequence[Step]
    write: Writer


def run(channel: Channel, task: Task) -> None:
    elements = task.read(channel)
    for step in task.steps:
        elements = iter(step(channel.partition, elements))
    task.write(channel, elements)


def read_range(numbers: range, partitions: int, channel: Channel) -> Iterator[int]:
    index, size = channel.partition, len(numbers)
    own = numbers[index * size // partitions : (index + 1) * size // partitions]

    def pieces() -> Iterator[range]:
        channel.advance(0, expected=0 if index else size)
        for start in range(0, len(own), _NUMBERS_PER_REPORT):
            yield (piece := own[start : start + _NUMBERS_PER_REPORT])
            channel.advance(len(piece))

    return chain.from_iterable(pieces())


class Numbered:
    """Reads elements with their indexes. `starts` has each partition's first, and the total."""

    def __init__(self, starts: Sequence[int]) -> None:
        self.starts = starts

    def __call__(self, channel: Channel) -> Iterator[tuple[Any, int]]:
        return zip(chunks.read(channel), count(self.starts[channel.partition]))

    def where(self, keep: Callable[[Any], Any], channel: Channel) -> Iterator[tuple[Any, int]]:
        """For a filter that looks only at the index. It unpickles no chunk that is left out."""
        start = end = self.starts[channel.partition]
        messages = channel.data()
        elements: list[Any] = []
        for pair in zip(repeat(None), range(start, self.starts[channel.partition + 1])):
            if keep(pair):
                index = pair[1]
                while index >= end:
                    message = next(messages)
                    start, end = end, end + message.rows
                    elements = pickle.loads(message.payload) if index < end else []
                yield elements[index - start], index
