"""The steps that keep elements in their partitions, or that only join partitions."""

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel._worker import pipe, sampling, stages
from firesteel.rdd import _stage
from firesteel.rdd._bytecode import reads_only_second_item
from firesteel.rdd._lineage import Lineage

if TYPE_CHECKING:
    from firesteel.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")


def _seed(seed: int | None) -> int:
    return random.getrandbits(63) if seed is None else seed


class Elementwise(Lineage[T]):
    """The steps are generators and never `map`, which would take a function's `StopIteration` for
    the end of the partition."""

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> "RDD[U]":
        rdd = self._derive(self._stage.then(f), "PythonRDD")
        rdd.partitioner = self.partitioner if preservesPartitioning else None
        return rdd

    mapPartitionsWithSplit = mapPartitionsWithIndex

    def _behind_barrier(self) -> "RDD[T]":
        """A cache computes all its partitions together, whatever the action."""
        rdd = self._derive(self._stage.kept(), "PythonRDD")
        rdd.partitioner = self.partitioner
        return rdd

    def mapPartitions(
        self, f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> "RDD[U]":
        return self.mapPartitionsWithIndex(lambda _, part: f(part), preservesPartitioning)

    def map(self, f: Callable[[T], U], preservesPartitioning: bool = False) -> "RDD[U]":
        return self.mapPartitions(lambda part: (f(x) for x in part), preservesPartitioning)

    def flatMap(
        self, f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False
    ) -> "RDD[U]":
        flatten = itertools.chain.from_iterable
        return self.mapPartitions(lambda part: flatten(f(x) for x in part), preservesPartitioning)

    def filter(self, f: Callable[[T], Any]) -> "RDD[T]":
        read = self._stage.read
        if (
            isinstance(read, stages.Numbered)
            and not self._stage.steps
            and reads_only_second_item(f)
        ):
            return self._derive(self._stage.reading(functools.partial(read.where, f)), "PythonRDD")
        return self.mapPartitions(lambda part: (x for x in part if f(x)), True)

    def glom(self) -> "RDD[list[T]]":
        return self.mapPartitions(lambda part: [list(part)])

    def keyBy(self, f: Callable[[T], U]) -> "RDD[tuple[U, T]]":
        return self.mapPartitions(lambda part: ((f(x), x) for x in part))

    def _pairwise(
        self, f: Callable[[Iterator[Any]], Iterable[Any]], keeps_keys: bool = False
    ) -> "RDD[Any]":
        return self.mapPartitions(f, keeps_keys)

    def keys(self) -> "RDD[Any]":
        return self._pairwise(lambda part: (pair[0] for pair in part))

    def values(self) -> "RDD[Any]":
        return self._pairwise(lambda part: (pair[1] for pair in part))

    def mapValues(self, f: Callable[[Any], U]) -> "RDD[tuple[Any, U]]":
        return self._pairwise(lambda part: ((pair[0], f(pair[1])) for pair in part), True)

    def flatMapValues(self, f: Callable[[Any], Iterable[U]]) -> "RDD[tuple[Any, U]]":
        return self._pairwise(lambda part: ((p[0], x) for p in part for x in f(p[1])), True)

    def pipe(
        self, command: str, env: dict[str, str] | None = None, checkCode: bool = False
    ) -> "RDD[str]":
        """The lines that a command prints, when it is given each element as a line."""
        return self.mapPartitions(functools.partial(pipe.through, command, env or {}, checkCode))

    def zipWithIndex(self) -> "RDD[tuple[T, int]]":
        """The elements are computed and stored now, so that each keeps its index."""
        stored, sizes = self._stage.settled()
        read = stages.Numbered([0, *itertools.accumulate(sizes)])
        return self._derive(stored.reading(read), "PythonRDD")

    def zipWithUniqueId(self) -> "RDD[tuple[T, int]]":
        stored, sizes = self._stage.settled()
        stride = len(sizes)
        numbered = stored.then(lambda index, part: zip(part, itertools.count(index, stride)))
        return self._derive(numbered, "PythonRDD")

    def union(self, other: "RDD[U]") -> "RDD[T | U]":
        return self._derive(_stage.union([self._stage, self._stage_of(other)]), "UnionRDD", other)

    __add__ = union

    # Samples

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> "RDD[T]":
        """With a seed, it takes the elements that Spark takes from the same partitions."""
        if not fraction >= 0:
            raise ValueError(f"A fraction cannot be {fraction}.")
        step = functools.partial(sampling.sample, withReplacement, lambda _: fraction, _seed(seed))
        return self.mapPartitionsWithIndex(step, True)

    def sampleByKey(
        self, withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None
    ) -> "RDD[T]":
        if not all(fraction >= 0 for fraction in fractions.values()):
            raise ValueError("A fraction cannot be negative.")
        step = functools.partial(
            sampling.sample, withReplacement, lambda pair: fractions[pair[0]], _seed(seed)
        )
        return self.mapPartitionsWithIndex(step, True)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> "list[RDD[T]]":
        total, seed = sum(weights), _seed(seed)
        if not (total > 0 and all(weight >= 0 for weight in weights)):
            raise ValueError("The weights cannot be negative, and one must be positive.")
        bounds = itertools.pairwise([0.0, *itertools.accumulate(w / total for w in weights)])
        steps = (functools.partial(sampling.between, low, high, seed) for low, high in bounds)
        return [self.mapPartitionsWithIndex(step, True) for step in steps]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
        if not 0 <= num <= sampling.MOST_TAKEN:
            raise ValueError(f"A sample's size is between 0 and {sampling.MOST_TAKEN}, not {num}.")
        total, generator = self.count() if num else 0, random.Random(seed)
        if total == 0:
            return []
        if not withReplacement and num >= total:
            taken = self.collect()
        else:
            fraction = sampling.ample_fraction(num, total, withReplacement)
            while len(taken := self.sample(withReplacement, fraction, seed).collect()) < num:
                seed = generator.randint(0, 2**63 - 1)
        generator.shuffle(taken)
        return taken[:num]
