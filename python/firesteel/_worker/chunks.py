"""An RDD's elements as chunks: lists that are pickled whole."""

import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NoReturn

from firesteel._worker.channel import DATA, Channel

MOST_ELEMENTS = 8192
_CHUNK_BYTES = 256 << 10
_SCALARS = frozenset((str, bytes, int, float, bool, type(None)))
_SAMPLES = 4


class _NotPlain(Exception):
    pass


class _PlainPickler(pickle.Pickler):
    """Twice as quick, as it does not look for objects that it has met before."""

    def reducer_override(self, obj: Any) -> NoReturn:
        raise _NotPlain


def _is_flat(value: Any, depth: int = 3) -> bool:
    if type(value) is tuple:
        return depth > 0 and all(_is_flat(item, depth - 1) for item in value)
    return type(value) in _SCALARS


def dump(elements: list[Any]) -> bytes:
    if _is_flat(elements[0]) and _is_flat(elements[-1]):
        pickler = _PlainPickler(out := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.fast = True
        try:
            pickler.dump(elements)
            return out.getvalue()
        except (_NotPlain, ValueError, RecursionError):
            pass
    from firesteel._pickling import Pickler

    Pickler(out := io.BytesIO()).dump(elements)
    return out.getvalue()


def weigh(value: Any, depth: int = 4) -> int:
    """About how much memory a value takes, from a few of its parts."""
    size = sys.getsizeof(value)
    if type(value) in _SCALARS or depth == 0:
        return size
    if isinstance(value, list | tuple):
        count, sample = len(value), list(value[:: len(value) // _SAMPLES + 1])
    elif isinstance(value, dict):
        count, sample = len(value), list(islice(value.items(), _SAMPLES))
    elif isinstance(value, set | frozenset):
        count, sample = len(value), list(islice(value, _SAMPLES))
    else:
        count, sample = 1, [getattr(value, "__dict__", None)]
    return size + count * sum(weigh(part, depth - 1) for part in sample) // max(len(sample), 1)


def chunked(elements: Iterable[Any], most: int = MOST_ELEMENTS) -> Iterator[tuple[int, bytes]]:
    """Counts and pickled lists. The same elements are always cut in the same places."""
    rest = iter(elements)
    chunk = list(islice(rest, 1))
    size = min(most, 256, _CHUNK_BYTES // weigh(chunk) + 1)
    chunk += islice(rest, size - 1 if chunk else 0)
    while chunk:
        pickled = dump(chunk)
        yield len(chunk), pickled
        if len(chunk) < size:
            return
        size = min(most, 4 * size, size * _CHUNK_BYTES // len(pickled) + 1)
        chunk = list(islice(rest, size))


def read(channel: Channel) -> Iterator[Any]:
    return chain.from_iterable(pickle.loads(message.payload) for message in channel.data())


def write(
    channel: Channel, elements: Iterable[Any], target: int = 0, most: int = MOST_ELEMENTS
) -> None:
    for count, pickled in chunked(elements, most):
        channel.send(DATA, pickled, target, count)


def spill(channel: Channel, elements: Iterable[Any]) -> list[int]:
    return [channel.spill(pickled) for _, pickled in chunked(elements)]


def restore(channel: Channel, blocks: Iterable[int]) -> Iterator[Any]:
    return chain.from_iterable(pickle.loads(channel.fetch(block)) for block in blocks)
