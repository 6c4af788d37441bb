"""An RDD's place among the others, its cache, and the ways that its elements reach the driver."""

import functools
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from firesteel import _native, _workers
from firesteel._contracts import BaseRDD
from firesteel._worker import chunks, stages
from firesteel.errors import PySparkRuntimeError, PySparkTypeError
from firesteel.rdd._stage import Stage
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.context import SparkContext
    from firesteel.rdd import RDD, Partitioner

T = TypeVar("T")
U = TypeVar("U")
_Self = TypeVar("_Self", bound="Lineage[Any]")

_ids = itertools.count()
_MOST_ANCESTORS_SHOWN = 100


class Lineage(BaseRDD, Generic[T]):
    def __init__(
        self, ctx: "SparkContext", stage: Stage, kind: str, parents: Sequence["Lineage[Any]"] = ()
    ) -> None:
        self.ctx = ctx
        self.partitioner: Partitioner | None = None
        self.is_checkpointed = False
        self._stage = self._uncached = stage
        self._written: Stage | None = None
        self._level = StorageLevel.NONE
        self._id, self._kind = next(_ids), kind
        self._name: str | None = None
        self._checkpoint = ""
        # Only text, since a reference to a parent would keep its cache alive.
        ancestors = (line for parent in parents for line in (repr(parent), *parent._ancestors))
        self._ancestors: tuple[str, ...] = tuple(itertools.islice(ancestors, _MOST_ANCESTORS_SHOWN))

    def _derive(self, stage: Stage, kind: str, *others: "Lineage[Any]") -> "RDD[Any]":
        """A new RDD, whose parents are this one and `others`. `RDD` itself implements it."""
        raise NotImplementedError

    def _stage_of(self, other: "Lineage[Any]") -> Stage:
        if not isinstance(other, Lineage):
            raise PySparkTypeError(f"Expected an RDD, not {type(other).__name__}.")
        if other.ctx is not self.ctx:
            raise PySparkRuntimeError("The two RDDs belong to different SparkContexts.")
        return other._stage

    def __reduce__(self) -> Any:
        return _workers.refuse_pickling(self)

    def __repr__(self) -> str:
        return f"{self._name or ''} {self._kind}[{self._id}]".lstrip()

    def id(self) -> int:
        return self._id

    @property
    def context(self) -> "SparkContext":
        return self.ctx

    def name(self) -> str | None:
        return self._name

    def setName(self: _Self, name: str) -> _Self:
        self._name = name
        return self

    def getNumPartitions(self) -> int:
        return self._stage.partitions()

    def toDebugString(self) -> bytes:
        """This RDD and its ancestors, under Spark's names for their kinds."""
        return "\n |  ".join([f"({self.getNumPartitions()}) {self!r}", *self._ancestors]).encode()

    # The cache

    @property
    def is_cached(self) -> bool:
        return self._level != StorageLevel.NONE

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    def persist(self: _Self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> _Self:
        """At any level, a little stays in memory and the rest goes to disk."""
        # zipWithIndex has stored its input.
        is_stored = isinstance(self._stage.read, stages.Numbered) and not self._stage.steps
        if self._stage is self._uncached and not is_stored:
            self._stage, self._written = self._stage.kept(), None
        self._level = storageLevel
        return self

    def cache(self: _Self) -> _Self:
        return self.persist()

    def unpersist(self: _Self, blocking: bool = False) -> _Self:
        if self._stage is not self._uncached:
            self._stage.frame.release_rows()
        self._stage, self._written, self._level = self._uncached, None, StorageLevel.NONE
        return self

    def localCheckpoint(self) -> None:
        """Like `cache`, but for as long as the RDD lives."""
        self._stage = self._uncached = self._stage.kept()
        self._written, self._checkpoint = None, "local"

    def checkpoint(self) -> None:
        """The same as `localCheckpoint`: nothing is written to the checkpoint folder."""
        if self.ctx.getCheckpointDir() is None:
            raise PySparkRuntimeError("checkpoint() needs SparkContext.setCheckpointDir() first.")
        self.localCheckpoint()
        self._checkpoint, self.is_checkpointed = "reliable", True

    def isCheckpointed(self) -> bool:
        return bool(self._checkpoint) and self._stage.frame.is_filled()

    def isLocallyCheckpointed(self) -> bool:
        return self._checkpoint == "local"

    def getCheckpointFile(self) -> None:
        return None

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Accepted for Spark's sake: a shuffle's files go with the last RDD that uses them."""

    # Elements on the driver

    def _chunks(self) -> _native.Frame:
        self._written = self._written or self._stage.written()
        return self._written.frame

    def _results(self, f: Callable[[Iterator[T]], Iterable[U]]) -> list[U]:
        """What `f` gives for each partition, joined in order."""
        return _native.collect_elements(self._stage.then(lambda _, part: f(part)).written().frame)

    def collect(self) -> list[T]:
        return _native.collect_elements(self._chunks())

    def collectWithJobGroup(
        self, groupId: str, description: str, interruptOnCancel: bool = False
    ) -> list[T]:
        self.ctx.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def count(self) -> int:
        stage = self._stage
        if stage.is_plain:
            return sum(_native.count_elements(stage.frame))
        if isinstance(stage.read, stages.Numbered) and not stage.steps:
            return stage.read.starts[-1]
        return sum(self._results(lambda part: [sum(1 for _ in part)]))

    def take(self, num: int) -> list[T]:
        """It runs only as many partitions as it needs, and only the start of each."""
        num = max(num, 0)
        first = self._stage.then(lambda _, part: itertools.islice(part, num)).written()
        return _native.collect_elements(first.frame, enough=num)[:num]

    def first(self) -> T:
        for element in self.take(1):
            return element
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T]:
        """The elements in order, in bounded memory. Dropping the iterator stops the work."""
        return self._iterate(chunks.MOST_ELEMENTS)

    def _iterate(self, most: int) -> Iterator[T]:
        if most < chunks.MOST_ELEMENTS:
            frame = self._stage.run(functools.partial(chunks.write, most=most))
        else:
            frame = self._chunks()
        return itertools.chain.from_iterable(map(pickle.loads, _native.iterate_chunks(frame)))

    def foreach(self, f: Callable[[T], Any]) -> None:
        def each(part: Iterator[T]) -> None:
            for element in part:
                f(element)

        self.foreachPartition(each)

    def foreachPartition(self, f: Callable[[Iterator[T]], Any]) -> None:
        """If `f` is a generator, it runs to its end."""

        def consume(part: Iterator[T]) -> list[None]:
            if isinstance(result := f(part), Iterator):
                for _ in result:
                    pass
            return []

        self._results(consume)
