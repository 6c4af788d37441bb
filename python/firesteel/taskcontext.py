"""What a running function can learn about its task."""

from typing import Any, ClassVar

from firesteel import _missing


class TaskContext:
    _current: ClassVar["TaskContext | None"] = None

    def __init__(self, stage: int, partition: int, attempt: int) -> None:
        self._stage, self._partition, self._attempt = stage, partition, attempt
        self._properties: dict[str, str] = {}
        # That of the session whose query this is.
        self._zone = "UTC"

    @classmethod
    def get(cls) -> "TaskContext | None":
        """`None` on the driver."""
        return TaskContext._current

    def stageId(self) -> int:
        return self._stage

    def partitionId(self) -> int:
        return self._partition

    def attemptNumber(self) -> int:
        return self._attempt

    def taskAttemptId(self) -> int:
        """It differs between the stages, partitions and attempts of a job."""
        use, function = divmod(self._stage, 1 << 32)
        return ((use << 24 | function) << 20 | self._partition) << 4 | self._attempt

    def getLocalProperty(self, key: str) -> str | None:
        return self._properties.get(key)

    def cpus(self) -> int:
        return 1

    def resources(self) -> dict[str, Any]:
        return {}


_missing.members(TaskContext, "cpuAmount from_json")
__getattr__ = _missing.names("pyspark.taskcontext", "BarrierTaskContext BarrierTaskInfo")
