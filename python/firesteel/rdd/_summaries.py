"""The actions that reduce an RDD to a small value."""

import bisect
import builtins
import collections
import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from firesteel._worker import shuffle
from firesteel.rdd._keyed import Keyed
from firesteel.statcounter import StatCounter

T = TypeVar("T")
U = TypeVar("U")
_Key = Callable[[Any], Any] | None

_LEAST_RELATIVE_ERROR = 0.000017


class BoundedFloat(float):
    """An estimate. Here it is always exact."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> "BoundedFloat":
        number = super().__new__(cls, mean)
        number.confidence, number.low, number.high = confidence, low, high
        return number


def _exactly(value: float) -> BoundedFloat:
    return BoundedFloat(value, 1.0, value, value)


def _check_depth(depth: int) -> None:
    if depth < 1:
        raise ValueError(f"The depth must be at least 1, not {depth}.")


class Summaries(Keyed[T]):
    def reduce(self, f: Callable[[T, T], T]) -> T:
        def of_partition(part: Iterator[T]) -> list[T]:
            return [functools.reduce(f, part, first) for first in itertools.islice(part, 1)]

        if results := self._results(of_partition):
            return functools.reduce(f, results)
        raise ValueError("An empty RDD cannot be reduced.")

    def aggregate(self, zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]) -> U:
        results = self._results(lambda part: [functools.reduce(seqOp, part, zeroValue)])
        return functools.reduce(combOp, results, zeroValue)

    def fold(self, zeroValue: T, op: Callable[[T, T], T]) -> T:
        return self.aggregate(zeroValue, op, op)

    def treeReduce(self, f: Callable[[T, T], T], depth: int = 2) -> T:
        _check_depth(depth)
        return self.reduce(f)

    def treeAggregate(
        self, zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U], depth: int = 2
    ) -> U:
        """Unlike `aggregate`, it does not use the zero again to combine the partitions."""
        _check_depth(depth)
        results = self._results(lambda part: [functools.reduce(seqOp, part, zeroValue)])
        return functools.reduce(combOp, results) if results else zeroValue

    def max(self, key: _Key = None) -> T:
        return self.reduce(functools.partial(max, key=key))

    def min(self, key: _Key = None) -> T:
        return self.reduce(functools.partial(min, key=key))

    def top(self, num: int, key: _Key = None) -> list[T]:
        return self._best(functools.partial(heapq.nlargest, num, key=key))

    def takeOrdered(self, num: int, key: _Key = None) -> list[T]:
        if num < 0:
            raise ValueError(f"takeOrdered() cannot take {num} elements.")
        return self._best(functools.partial(heapq.nsmallest, num, key=key))

    def _best(self, choose: Callable[[Any], list[T]]) -> list[T]:
        return choose(self._results(choose))

    # Keys

    def countByValue(self) -> dict[T, int]:
        counts: dict[T, int] = collections.defaultdict(int)
        for value, count in self._results(lambda part: collections.Counter(part).items()):
            counts[value] += count
        return counts

    def countByKey(self) -> dict[Any, int]:
        return self.keys().countByValue()

    def collectAsMap(self) -> dict[Any, Any]:
        pairs: list[Any] = self.collect()
        return dict(pairs)

    def reduceByKeyLocally(self, func: Callable[[Any, Any], Any]) -> dict[Any, Any]:
        def reduced(pairs: Any) -> Any:
            table: shuffle.Table = collections.defaultdict()
            shuffle.combine(None, func, table, pairs)
            return table.items()

        return dict(reduced(self._results(reduced)))

    def lookup(self, key: Any) -> list[Any]:
        return self._pairwise(lambda part: (pair[1] for pair in part if pair[0] == key)).collect()

    # Numbers

    def sum(self) -> Any:
        add_up: Callable[[Any], Any] = builtins.sum
        return add_up(self._results(lambda part: [add_up(part)]))

    def stats(self) -> StatCounter:
        counters = self._pairwise(lambda part: [StatCounter(part)]).collect()
        return functools.reduce(StatCounter.mergeStats, counters, StatCounter())

    def mean(self) -> float:
        return self.stats().mean()

    def variance(self) -> float:
        return self.stats().variance()

    def stdev(self) -> float:
        return self.stats().stdev()

    def sampleVariance(self) -> float:
        return self.stats().sampleVariance()

    def sampleStdev(self) -> float:
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """Bounds, and the counts between them. Only the last bucket holds its upper bound."""
        present = self._pairwise(lambda part: (x for x in part if x is not None and x == x))
        if isinstance(buckets, int):
            if buckets < 1:
                raise ValueError(f"A histogram cannot have {buckets} buckets.")
            low, high = present.map(lambda x: (x, x)).reduce(
                lambda a, b: (min(a[0], b[0]), max(a[1], b[1]))
            )
            bounds = _even_bounds(low, high, buckets)
        else:
            bounds = _checked_bounds(buckets)

        def count(part: Iterator[Any]) -> list[list[int]]:
            counts, least, most = [0] * (len(bounds) - 1), bounds[0], bounds[-1]
            for x in part:
                if least <= x <= most:
                    counts[bisect.bisect_right(bounds, x, 1, len(counts)) - 1] += 1
            return [counts]

        rows = [[0] * (len(bounds) - 1), *present._results(count)]
        return bounds, [builtins.sum(column) for column in zip(*rows, strict=True)]

    # Estimates, which are exact here, however long that takes

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return _exactly(self.sum())

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return _exactly(self.mean())

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        if relativeSD < _LEAST_RELATIVE_ERROR:
            raise ValueError(f"relativeSD must be at least {_LEAST_RELATIVE_ERROR}.")
        return self.distinct().count()


def _even_bounds(low: Any, high: Any, count: int) -> Sequence[Any]:
    if low == high or count == 1:
        return [low, high]
    width = (high - low) / count
    if math.isinf(width):
        raise ValueError("An infinite range cannot be cut into buckets.")
    width = int(width) if int(width) * count == high - low else width
    return [*(low + index * width for index in range(count)), high]


def _checked_bounds(bounds: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(bounds, list | tuple):
        raise TypeError(f"buckets must be an int, a list or a tuple, not {type(bounds).__name__}.")
    if len(bounds) < 2 or None in bounds or not all(a < b for a, b in itertools.pairwise(bounds)):
        raise ValueError("A histogram needs two or more bounds, each greater than the one before.")
    return bounds
