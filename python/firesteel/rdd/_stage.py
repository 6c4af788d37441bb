"""How an RDD is computed: a frame of the engine, and what a worker does with its partitions."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

from firesteel import _native
from firesteel._worker import chunks, stages
from firesteel._workers import Workers

# A plan repeats an input for each use, so a loop can double it in every round. Past this size a
# shuffle is run at once, and later plans start from its result.
_MOST_PLAN_SIZE = 400
_MOST_ADDED_UP = 64


@dataclasses.dataclass(frozen=True)
class Stage:
    workers: Workers
    frame: _native.Frame
    # A source's partitions are only known once it is planned.
    partitions: Callable[[], int]
    read: stages.Reader = chunks.read
    steps: tuple[stages.Step, ...] = ()
    holds_chunks: bool = True
    plan_size: int = 1
    # The most partitions of any input, if this is a union.
    widest: int | None = None

    @property
    def is_plain(self) -> bool:
        """Whether the frame's chunks are the RDD's elements as they are."""
        return self.read is chunks.read and not self.steps

    def then(self, step: stages.Step) -> "Stage":
        return dataclasses.replace(self, steps=(*self.steps, step))

    def reading(self, read: stages.Reader) -> "Stage":
        return dataclasses.replace(self, read=read)

    def run(self, write: stages.Writer, schema: str | None = None) -> _native.Frame:
        """The functions are pickled now, with the values that their variables have."""
        task = stages.Task(self.read, self.steps, write)
        function = self.workers.ship("RDD", stages.run, task)
        return self.frame.map_python(function, self.holds_chunks, schema)

    def written(self, write: stages.Writer = chunks.write) -> "Stage":
        if self.is_plain and write is chunks.write:
            return self
        plain = Stage(self.workers, self.run(write), self.partitions)
        return dataclasses.replace(plain, plan_size=self.plan_size + 1, widest=self.widest)

    def kept(self) -> "Stage":
        """A plain stage whose first job computes its elements for all later ones."""
        plain = self.written()
        frame = plain.frame.select([_native.Expr.column("*")])
        frame.keep_rows()
        return dataclasses.replace(plain, frame=frame)

    def settled(self) -> tuple["Stage", list[int]]:
        """Computes the elements now, so that they keep their places. Gives each partition's count."""
        kept = self.kept()
        sizes = _native.count_elements(kept.frame)
        return dataclasses.replace(kept, partitions=sizes.__len__, plan_size=1), sizes

    def coalesced(self, partitions: int) -> "Stage":
        plain, before = self.written(), self.partitions
        frame = plain.frame.coalesce(partitions)
        return dataclasses.replace(plain, frame=frame, partitions=lambda: min(partitions, before()))

    def shuffled(self, partitions: int) -> "Stage":
        """Moves chunks to their targets. As in Spark, later jobs reuse the result."""
        frame = self.frame.repartition_by_id(partitions, _native.Expr.column("target"))
        moved = dataclasses.replace(self, frame=frame, partitions=lambda: partitions, widest=None)
        return moved.settled()[0] if self.plan_size > _MOST_PLAN_SIZE else moved.kept()


def union(inputs: Sequence[Stage]) -> Stage:
    plain = [stage.written() for stage in inputs]
    frame = functools.reduce(_native.Frame.union, (stage.frame for stage in plain))
    (total, widest), size = _widths(plain), sum(stage.plan_size for stage in plain)
    return Stage(plain[0].workers, frame, lambda: total, plan_size=size, widest=widest)


def _widths(inputs: Sequence[Stage]) -> tuple[int, int]:
    """The partitions of all, and the most of any one."""
    total = sum(stage.partitions() for stage in inputs)
    return total, max(stage.widest or stage.partitions() for stage in inputs)


def default_partitions(inputs: Sequence[Stage]) -> int:
    """Spark adds up the inputs' partitions, so a loop of joins or unions doubles them each round."""
    total, widest = _widths(inputs)
    return max(1, min(total, max(widest, _MOST_ADDED_UP)))
