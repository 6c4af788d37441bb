"""What a program can ask about its own jobs."""

from collections.abc import Iterator
from typing import NamedTuple

from firesteel import _missing, _native


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class StatusTracker:
    """It knows the running jobs, and as many ended ones as `spark.ui.retainedJobs` keeps."""

    def __init__(self, monitor: _native.Monitor) -> None:
        self._monitor = monitor

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        return self._monitor.jobs_in(jobGroup)[::-1]

    def getActiveJobsIds(self) -> list[int]:
        return [job for job, (status, _) in self._monitor.jobs().items() if status == "RUNNING"]

    def getActiveStageIds(self) -> list[int]:
        return [stage.stageId for stage in self._stages() if stage.numActiveTasks]

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        if not (job := self._monitor.jobs().get(jobId)):
            return None
        status, stages = job
        return SparkJobInfo(jobId, [stage[0] for stage in stages], status)

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        return next((stage for stage in self._stages() if stage.stageId == stageId), None)

    def _stages(self) -> Iterator[SparkStageInfo]:
        for _, stages in self._monitor.jobs().values():
            yield from (SparkStageInfo(stage[0], 0, *stage[1:]) for stage in stages)


_missing.members(StatusTracker, "getExecutorInfos")
