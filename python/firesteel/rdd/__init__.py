"""RDDs: collections of any Python objects, in partitions."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from firesteel import _missing
from firesteel._contracts import BaseDataFrame
from firesteel._worker.shuffle import portable_hash
from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.rdd._keyed import Partitioner
from firesteel.rdd._lineage import Lineage
from firesteel.rdd._output import Output
from firesteel.rdd._stage import Stage
from firesteel.rdd._summaries import BoundedFloat

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

__all__ = [
    "RDD",
    "BoundedFloat",
    "Partitioner",
    "PipelinedRDD",
    "RDDBarrier",
    "portable_hash",
    "rdd_iterate",
]

T = TypeVar("T")
U = TypeVar("U")


class RDD(Output[T]):
    """Made by a `SparkContext`, or by `df.rdd`.

    >>> spark.sparkContext.parallelize("abca").map(lambda c: (c, 1)).countByKey()["a"]
    2
    """

    def _derive(self, stage: Stage, kind: str, *others: Lineage[Any]) -> "RDD[Any]":
        return RDD(self.ctx, stage, kind, [self, *others])

    def barrier(self) -> "RDDBarrier[T]":
        return RDDBarrier(self)


PipelinedRDD = RDD


class RDDBarrier(Generic[T]):
    """A step whose partitions all run at once, for which there must be enough cores."""

    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd

    def mapPartitions(
        self, f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, part: f(part), preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        self.rdd.ctx._check_barrier(self.rdd.getNumPartitions())
        return self.rdd.mapPartitionsWithIndex(f, preservesPartitioning)._behind_barrier()


def rdd_iterate(rdd: "RDD[T] | DataFrame", chunk_size: int = 1_000_000) -> Iterator[Any]:
    """Every element or row once, in order and in bounded memory. Leaving the loop stops the work.

    No more than `chunk_size` of an RDD's elements are unpickled at a time.

    >>> from firesteel import rdd_iterate
    >>> sum(rdd_iterate(spark.sparkContext.range(5)))
    10
    """
    if not isinstance(chunk_size, int) or chunk_size < 1:
        raise PySparkValueError(f"chunk_size must be a positive int, not {chunk_size!r}.")
    if not isinstance(rdd, RDD | BaseDataFrame):
        raise PySparkTypeError(
            f"rdd_iterate takes an RDD or a DataFrame, not {type(rdd).__name__}."
        )
    return rdd._iterate(chunk_size) if isinstance(rdd, RDD) else rdd.toLocalIterator()


_missing.members(RDD, "getResourceProfile withResources")
