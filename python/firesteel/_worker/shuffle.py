"""Both sides of a shuffle, in bounded memory. What does not fit goes to the engine's spool."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from firesteel._worker import chunks
from firesteel._worker.channel import Channel

Pairs = Iterable[tuple[Any, Any]]
Table = defaultdict[Any, Any]
Absorb = Callable[[Table, Pairs], None]

_SAMPLES = 64
_MOST_UNWEIGHED = 50_000
_BUCKETS = 32
# Keys that are still together after this many divisions are one key, or have one hash.
_MOST_DIVISIONS = 3
_MOST_MERGED = 64


def portable_hash(x: Hashable) -> int:
    """Spark's hash of a key. Python's own depends on the address of `None`."""
    if not isinstance(x, tuple):
        return 0 if x is None else hash(x)
    mixed = 0x345678
    for item in x:
        mixed = (mixed ^ portable_hash(item)) * 1_000_003 & sys.maxsize
    return mixed ^ len(x)


def append(table: Table, pairs: Pairs) -> None:
    for key, value in pairs:
        table[key].append(value)


def extend(table: Table, pairs: Pairs) -> None:
    for key, values in pairs:
        table[key].extend(values)


def combine(
    create: Callable[[Any], Any] | None,
    merge: Callable[[Any, Any], Any],
    table: Table,
    pairs: Pairs,
) -> None:
    for key, value in pairs:
        if key in table:
            table[key] = merge(table[key], value)
        else:
            table[key] = value if create is None else create(value)


def _weigh(table: Table) -> int:
    stride = len(table) // _SAMPLES + 1
    sample = list(islice(table.items(), stride // 2, None, stride))
    return len(table) * sum(map(chunks.weigh, sample)) // len(sample)


def _fill(table: Table, pairs: Iterator[Any], absorb: Absorb, limit: float) -> bool:
    """Absorb pairs until the table is full. Returns whether it is."""
    taken = 0
    for first in pairs:
        more = min(taken // 2 + 15, _MOST_UNWEIGHED)
        absorb(table, chain([first], islice(pairs, more)))
        taken += more + 1
        if _weigh(table) > limit:
            return True
    return False


def _tables(pairs: Pairs, absorb: Absorb, limit: float) -> Iterator[tuple[Table, bool]]:
    """One table, filled again and again, and whether more may follow."""
    table: Table = defaultdict(list)
    pairs, is_full = iter(pairs), True
    while is_full:
        table.clear()
        is_full = _fill(table, pairs, absorb, limit)
        yield table, is_full


def combined_locally(absorb: Absorb, limit: int, _: int, pairs: Pairs) -> Iterator[Any]:
    """A key may come more than once."""
    for table, _is_full in _tables(pairs, absorb, limit):
        yield from table.items()


def write_routed(limit: int, channel: Channel, routed: Pairs) -> None:
    """Takes pairs of a partition and an element."""
    for table, _ in _tables(routed, append, limit // 4):
        for target, elements in table.items():
            chunks.write(channel, elements, target)


def read_merged(absorb: Absorb, merge: Absorb, limit: int, channel: Channel) -> Iterator[Any]:
    """Each key once. `absorb` takes the input's pairs, and `merge` those that were spilled."""

    def merged(pairs: Pairs, absorb: Absorb, divisions: int) -> Iterator[Any]:
        buckets: defaultdict[int, list[int]] = defaultdict(list)
        room = limit if divisions < _MOST_DIVISIONS else math.inf
        for table, is_full in _tables(pairs, absorb, room):
            if not is_full and not buckets:
                yield from table.items()
                return
            divided = defaultdict(list)
            for pair in table.items():
                divided[hash((divisions, pair[0])) // 7 % _BUCKETS].append(pair)
            table.clear()
            while divided:
                bucket, part = divided.popitem()
                buckets[bucket] += chunks.spill(channel, part)
        for blocks in buckets.values():
            yield from merged(chunks.restore(channel, blocks), merge, divisions + 1)

    return merged(chunks.read(channel), absorb, 0)


def read_sorted(
    key: Callable[[Any], Any], reverse: bool, limit: int, channel: Channel
) -> Iterator[Any]:
    """A stable sort."""

    def merge(runs: list[list[int]]) -> Iterable[Any]:
        return heapq.merge(
            *(chunks.restore(channel, run) for run in runs), key=key, reverse=reverse
        )

    def hold(table: Table, elements: Iterable[Any]) -> None:
        table[0].extend(elements)

    runs: list[list[int]] = []
    # The keys take memory too.
    for table, is_full in _tables(chunks.read(channel), hold, limit // 2):
        table[0].sort(key=key, reverse=reverse)
        if not is_full and not runs:
            yield from table[0]
            return
        runs.append(chunks.spill(channel, table.pop(0)))
    while len(runs) > _MOST_MERGED:
        starts = range(0, len(runs), _MOST_MERGED)
        runs = [chunks.spill(channel, merge(runs[at : at + _MOST_MERGED])) for at in starts]
    yield from merge(runs)


def _sides(channel: Channel) -> tuple[list[int], list[int]]:
    """The input's elements are pairs of a side's number and a pickled list."""
    sides: tuple[list[int], list[int]] = [], []
    for side, pickled in chunks.read(channel):
        sides[side].append(channel.spill(pickled))
    return sides


def read_zipped(channel: Channel) -> Iterator[tuple[Any, Any]]:
    left, right = (chunks.restore(channel, blocks) for blocks in _sides(channel))
    lacking = object()
    for pair in zip_longest(left, right, fillvalue=lacking):
        if pair[0] is lacking or pair[1] is lacking:
            raise ValueError("zip() needs the same number of elements in each pair of partitions.")
        yield pair


def read_product(channel: Channel) -> Iterator[tuple[Any, Any]]:
    left, right = _sides(channel)
    for left_block in left:
        firsts = list(chunks.restore(channel, [left_block]))
        for right_block in right:
            seconds = list(chunks.restore(channel, [right_block]))
            yield from ((first, second) for first in firsts for second in seconds)
