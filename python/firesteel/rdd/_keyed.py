"""The steps that move elements between partitions, through the engine's shuffle."""

import bisect
import copy
import dataclasses
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel._worker import chunks, shuffle, stages
from firesteel._worker.shuffle import portable_hash
from firesteel.rdd import _stage
from firesteel.rdd._elementwise import Elementwise
from firesteel.rdd._stage import Stage
from firesteel.resultiterable import ResultIterable

if TYPE_CHECKING:
    from firesteel.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")
_Hash = Callable[[Any], int]
_Merge = Callable[[Any, Any], Any]

_SAMPLES_PER_RANGE = 20


@dataclasses.dataclass(frozen=True)
class Partitioner:
    numPartitions: int
    partitionFunc: _Hash

    def __call__(self, k: Any) -> int:
        return self.partitionFunc(k) % self.numPartitions


def _checked(partitions: int) -> int:
    if partitions < 1:
        raise ValueError(f"The number of partitions must be positive, not {partitions}.")
    return partitions


class Keyed(Elementwise[T]):
    def _partitioner(
        self, partitions: int | None, function: _Hash, others: Sequence["RDD[Any]"] = ()
    ) -> Partitioner:
        if partitions is not None:
            return Partitioner(_checked(partitions), function)
        if self.ctx._conf.contains("spark.default.parallelism"):
            return Partitioner(self.ctx.defaultParallelism, function)
        if self.partitioner and all(other.partitioner == self.partitioner for other in others):
            return Partitioner(self.partitioner.numPartitions, function)
        inputs = [self._stage, *map(self._stage_of, others)]
        return Partitioner(_stage.default_partitions(inputs), function)

    def _shuffle(
        self,
        routed: Sequence[Stage],
        partitions: int,
        read: stages.Reader = chunks.read,
        others: Sequence["RDD[Any]"] = (),
    ) -> "RDD[Any]":
        """The stages give pairs of a partition and an element."""
        write = partial(shuffle.write_routed, self.ctx._worker_bytes())
        moved = _stage.union([stage.written(write) for stage in routed]).shuffled(partitions)
        return self._derive(moved.reading(read), "ShuffledRDD", *others)

    def _by_key(
        self,
        pairs: Sequence[Stage],
        partitioner: Partitioner,
        read: stages.Reader = chunks.read,
        others: Sequence["RDD[Any]"] = (),
    ) -> "RDD[Any]":
        count, function = partitioner.numPartitions, partitioner.partitionFunc

        def route(_: int, part: Iterator[Any]) -> Iterator[Any]:
            return ((int(function(key) % count), (key, value)) for key, value in part)

        rdd = self._shuffle([stage.then(route) for stage in pairs], count, read, others)
        rdd.partitioner = partitioner
        return rdd

    # Partitions

    def partitionBy(
        self, numPartitions: int | None, partitionFunc: _Hash = portable_hash
    ) -> "RDD[T]":
        partitioner = self._partitioner(numPartitions, partitionFunc)
        if partitioner == self.partitioner:
            return self  # type: ignore[return-value]
        return self._by_key([self._stage], partitioner)

    def repartition(self, numPartitions: int) -> "RDD[T]":
        count = _checked(numPartitions)

        def deal(index: int, part: Iterator[T]) -> Iterator[tuple[int, T]]:
            # Small inputs start at scattered places, so that they do not all fill the same outputs.
            start = hash((index,)) // 7 % count
            targets = itertools.cycle(itertools.chain(range(start, count), range(start)))
            return zip(targets, part, strict=False)

        return self._shuffle([self._stage.then(deal)], count)

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> "RDD[T]":
        if shuffle:
            return self.repartition(numPartitions)
        return self._derive(self._stage.coalesced(_checked(numPartitions)), "CoalescedRDD")

    def _paired(
        self,
        other: "RDD[Any]",
        layout: Callable[[int, int], tuple[int, Callable[[int, int], Iterable[int]]]],
        read: stages.Reader,
    ) -> "RDD[Any]":
        """From both counts of partitions, `layout` gives the result's, and the targets of each
        side's partitions."""
        sides = [stage.settled()[0] for stage in (self._stage, self._stage_of(other))]
        count, targets = layout(*(side.partitions() for side in sides))

        def route(side: int, index: int, part: Iterator[Any]) -> Iterator[Any]:
            for _, pickled in chunks.chunked(part):
                yield from ((target, (side, pickled)) for target in targets(side, index))

        routed = [stage.then(partial(route, side)) for side, stage in enumerate(sides)]
        return self._shuffle(routed, count, read, [other]) if count else self.ctx.emptyRDD()

    def zip(self, other: "RDD[U]") -> "RDD[tuple[T, U]]":
        def layout(left: int, right: int) -> tuple[int, Callable[[int, int], Iterable[int]]]:
            if left != right:
                raise ValueError(f"zip() cannot pair {left} partitions with {right}.")
            return left, lambda _, index: [index]

        return self._paired(other, layout, shuffle.read_zipped)

    def cartesian(self, other: "RDD[U]") -> "RDD[tuple[T, U]]":
        def layout(rows: int, width: int) -> tuple[int, Callable[[int, int], Iterable[int]]]:
            def targets(side: int, at: int) -> range:
                return (
                    range(at, rows * width, width) if side else range(at * width, (at + 1) * width)
                )

            return rows * width, targets

        return self._paired(other, layout, shuffle.read_product)

    # Sorts

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: _Hash = portable_hash,
        ascending: bool = True,
        keyfunc: Callable[[Any], Any] | None = None,
    ) -> "RDD[T]":
        key = operator.itemgetter(0) if keyfunc is None else lambda pair: keyfunc(pair[0])
        read = partial(shuffle.read_sorted, key, not ascending, self.ctx._worker_bytes())
        return self._by_key([self._stage], self._partitioner(numPartitions, partitionFunc), read)

    def sortByKey(
        self,
        ascending: bool | None = True,
        numPartitions: int | None = None,
        keyfunc: Callable[[Any], Any] | None = None,
    ) -> "RDD[T]":
        """Elements with equal keys keep their order. The input is computed now, to sample its keys."""
        count = self._partitioner(numPartitions, portable_hash).numPartitions
        key = keyfunc or (lambda key: key)
        source: Keyed[T] = self
        bounds: list[Any] = []
        if count > 1:
            stored, sizes = self._stage.settled()
            source = self._derive(stored, "PythonRDD")
            fraction = min(1.0, _SAMPLES_PER_RANGE * count / max(sum(sizes), 1))
            keys = sorted(map(key, source.sample(False, fraction, 1).keys().collect()))
            bounds = [keys[len(keys) * end // count] for end in range(1, count if keys else 0)]

        def find_range(value: Any) -> int:
            place = bisect.bisect_left(bounds, key(value))
            return place if ascending else count - 1 - place

        return source.repartitionAndSortWithinPartitions(
            count, find_range, bool(ascending), keyfunc
        )

    def sortBy(
        self, keyfunc: Callable[[T], Any], ascending: bool = True, numPartitions: int | None = None
    ) -> "RDD[T]":
        return self.keyBy(keyfunc).sortByKey(ascending, numPartitions).values()

    # One value for each key

    def combineByKey(
        self,
        createCombiner: Callable[[Any], U] | None,
        mergeValue: Callable[[U, Any], U],
        mergeCombiners: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: _Hash = portable_hash,
    ) -> "RDD[tuple[Any, U]]":
        limit = self.ctx._worker_bytes()
        absorb = partial(shuffle.combine, createCombiner, mergeValue)
        merge = partial(shuffle.combine, None, mergeCombiners)
        combined = self._stage.then(partial(shuffle.combined_locally, absorb, limit))
        read = partial(shuffle.read_merged, merge, merge, limit)
        return self._by_key([combined], self._partitioner(numPartitions, partitionFunc), read)

    def reduceByKey(
        self, func: _Merge, numPartitions: int | None = None, partitionFunc: _Hash = portable_hash
    ) -> "RDD[T]":
        reduced: RDD[Any] = self.combineByKey(None, func, func, numPartitions, partitionFunc)
        return reduced

    def aggregateByKey(
        self,
        zeroValue: U,
        seqFunc: Callable[[U, Any], U],
        combFunc: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: _Hash = portable_hash,
    ) -> "RDD[tuple[Any, U]]":
        def create(value: Any) -> U:
            return seqFunc(copy.deepcopy(zeroValue), value)

        return self.combineByKey(create, seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self,
        zeroValue: Any,
        func: _Merge,
        numPartitions: int | None = None,
        partitionFunc: _Hash = portable_hash,
    ) -> "RDD[tuple[Any, Any]]":
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def distinct(self, numPartitions: int | None = None) -> "RDD[T]":
        return self._as_keys().reduceByKey(lambda first, _: first, numPartitions).keys()

    # Groups and joins

    def _lists(
        self, pairs: Sequence[Stage], partitioner: Partitioner, others: Sequence["RDD[Any]"] = ()
    ) -> "RDD[Any]":
        read = partial(
            shuffle.read_merged, shuffle.append, shuffle.extend, self.ctx._worker_bytes()
        )
        return self._by_key(pairs, partitioner, read, others)

    def groupByKey(
        self, numPartitions: int | None = None, partitionFunc: _Hash = portable_hash
    ) -> "RDD[tuple[Any, ResultIterable[Any]]]":
        partitioner = self._partitioner(numPartitions, partitionFunc)
        return self._lists([self._stage], partitioner).mapValues(ResultIterable)

    def groupBy(
        self,
        f: Callable[[T], U],
        numPartitions: int | None = None,
        partitionFunc: _Hash = portable_hash,
    ) -> "RDD[tuple[U, ResultIterable[T]]]":
        return self.keyBy(f).groupByKey(numPartitions, partitionFunc)

    def _cogroup(self, others: Sequence["RDD[Any]"], partitions: int | None) -> "RDD[Any]":
        """For each key, a list with each RDD's list of values."""
        inputs = [self._stage, *map(self._stage_of, others)]
        count = len(inputs)

        def tag(side: int, _: int, part: Iterator[Any]) -> Iterator[Any]:
            return ((pair[0], (side, pair[1])) for pair in part)

        def separate(tagged: list[tuple[int, Any]]) -> list[list[Any]]:
            sides: list[list[Any]] = [[] for _ in range(count)]
            for side, value in tagged:
                sides[side].append(value)
            return sides

        tagged = [stage.then(partial(tag, side)) for side, stage in enumerate(inputs)]
        partitioner = self._partitioner(partitions, portable_hash, others)
        return self._lists(tagged, partitioner, others).mapValues(separate)

    def cogroup(self, other: "RDD[Any]", numPartitions: int | None = None) -> "RDD[Any]":
        grouped = self._cogroup([other], numPartitions)
        return grouped.mapValues(lambda sides: tuple(map(ResultIterable, sides)))

    def groupWith(self, other: "RDD[Any]", *others: "RDD[Any]") -> "RDD[Any]":
        grouped = self._cogroup([other, *others], None)
        return grouped.mapValues(lambda sides: tuple(map(ResultIterable, sides)))

    def _join(
        self, other: "RDD[Any]", partitions: int | None, left: bool, right: bool
    ) -> "RDD[Any]":
        """`left` and `right` say whether that side keeps the keys that the other lacks."""
        no_left, no_right = [None] * right, [None] * left
        return self._cogroup([other], partitions).flatMapValues(
            lambda sides: itertools.product(sides[0] or no_left, sides[1] or no_right)
        )

    def join(self, other: "RDD[Any]", numPartitions: int | None = None) -> "RDD[Any]":
        return self._join(other, numPartitions, left=False, right=False)

    def leftOuterJoin(self, other: "RDD[Any]", numPartitions: int | None = None) -> "RDD[Any]":
        return self._join(other, numPartitions, left=True, right=False)

    def rightOuterJoin(self, other: "RDD[Any]", numPartitions: int | None = None) -> "RDD[Any]":
        return self._join(other, numPartitions, left=False, right=True)

    def fullOuterJoin(self, other: "RDD[Any]", numPartitions: int | None = None) -> "RDD[Any]":
        return self._join(other, numPartitions, left=True, right=True)

    def subtractByKey(self, other: "RDD[Any]", numPartitions: int | None = None) -> "RDD[Any]":
        grouped = self._cogroup([other], numPartitions)
        return grouped.flatMapValues(lambda sides: () if sides[1] else sides[0])

    def _as_keys(self) -> "RDD[Any]":
        return self.mapPartitions(lambda part: zip(part, itertools.repeat(None)))

    def subtract(self, other: "RDD[T]", numPartitions: int | None = None) -> "RDD[T]":
        return self._as_keys().subtractByKey(other._as_keys(), numPartitions).keys()

    def intersection(self, other: "RDD[T]") -> "RDD[T]":
        grouped = self._as_keys()._cogroup([other._as_keys()], None)
        return grouped.filter(lambda pair: all(pair[1])).keys()
