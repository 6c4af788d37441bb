"""PySpark's API on a Rust engine."""

import importlib
from typing import TYPE_CHECKING, Any

from firesteel import _contracts, _missing
from firesteel._alias import install

if TYPE_CHECKING:
    from firesteel.accumulators import Accumulator, AccumulatorParam
    from firesteel.broadcast import Broadcast
    from firesteel.conf import SparkConf
    from firesteel.context import SparkContext
    from firesteel.files import SparkFiles
    from firesteel.rdd import RDD, RDDBarrier, rdd_iterate
    from firesteel.sql import HiveContext, Row, SparkSession, SQLContext
    from firesteel.status import SparkJobInfo, SparkStageInfo, StatusTracker
    from firesteel.storagelevel import StorageLevel
    from firesteel.taskcontext import TaskContext

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "Broadcast",
    "HiveContext",
    "RDDBarrier",
    "Row",
    "SQLContext",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "SparkJobInfo",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "install",
    "rdd_iterate",
]

# Each module loads when a name in it is first used, so that a worker starts without the engine.
_MODULES = {
    "accumulators": "Accumulator AccumulatorParam",
    "broadcast": "Broadcast",
    "conf": "SparkConf",
    "context": "SparkContext",
    "files": "SparkFiles",
    "rdd": "RDD RDDBarrier rdd_iterate",
    "sql": "HiveContext Row SQLContext",
    "status": "SparkJobInfo SparkStageInfo StatusTracker",
    "storagelevel": "StorageLevel",
    "taskcontext": "TaskContext",
}
_refused = _missing.names(
    "pyspark",
    "BarrierTaskContext BarrierTaskInfo BasicProfiler CPickleSerializer InheritableThread"
    " MarshalSerializer Profiler SparkExecutorInfo inheritable_thread_target",
)


def _session_of(context: "SparkContext") -> "SparkSession":
    from firesteel.sql.session import SparkSession

    return SparkSession._of(context)


# `rdd.toDF()` works even in a script that never imports `pyspark.sql`.
_contracts.session_of = _session_of


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("firesteel._native").VERSION
    for module, names in _MODULES.items():
        if name == module or name in names.split():
            loaded = importlib.import_module(f"firesteel.{module}")
            return loaded if name == module else getattr(loaded, name)
    return _refused(name)
