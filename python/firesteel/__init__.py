"""PySpark's API on a Rust engine."""

from firesteel import _missing
from firesteel._alias import install
from firesteel._native import VERSION
from firesteel.conf import SparkConf
from firesteel.context import SparkContext
from firesteel.files import SparkFiles
from firesteel.sql import Row
from firesteel.storagelevel import StorageLevel

__version__ = VERSION
__all__ = ["Row", "SparkConf", "SparkContext", "SparkFiles", "StorageLevel", "install"]

__getattr__ = _missing.names(
    "pyspark",
    "Accumulator AccumulatorParam BarrierTaskContext Broadcast HiveContext InheritableThread RDD"
    " SQLContext StatusTracker TaskContext",
)
