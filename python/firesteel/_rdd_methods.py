"""The part of a `SparkContext` that makes RDDs. Their modules load when the first one is made."""

import builtins
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from firesteel import _native

if TYPE_CHECKING:
    from firesteel.context import SparkContext
    from firesteel.rdd import RDD

T = TypeVar("T")
_Path = str | os.PathLike[str]


class RDDMethods:
    @property
    def _context(self) -> "SparkContext":
        return cast("SparkContext", self)

    @property
    def defaultMinPartitions(self) -> int:
        return min(self._context.defaultParallelism, 2)

    def emptyRDD(self) -> "RDD[Any]":
        from firesteel.rdd import _sources

        return _sources.empty(self._context)

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> "RDD[T]":
        """A `range` is never turned into a list."""
        from firesteel.rdd import _sources

        count = self._context.defaultParallelism if numSlices is None else int(numSlices)
        return _sources.parallelize(self._context, c, count)

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> "RDD[int]":
        start, end = (0, start) if end is None else (start, end)
        return self.parallelize(builtins.range(start, end, step), numSlices)

    def union(self, rdds: "Sequence[RDD[T]]") -> "RDD[T]":
        from firesteel.rdd import _sources

        return _sources.union(self._context, rdds)

    def textFile(
        self, name: _Path, minPartitions: int | None = None, use_unicode: bool = True
    ) -> "RDD[str]":
        """The lines of files, folders or globs, which commas separate."""
        from firesteel.rdd import _sources

        splits = minPartitions or self.defaultMinPartitions
        return _sources.text_file(self._context, name, splits, use_unicode)

    def wholeTextFiles(
        self, path: _Path, minPartitions: int | None = None, use_unicode: bool = True
    ) -> "RDD[tuple[str, str]]":
        from firesteel.rdd import _sources

        return _sources.whole_text_files(self._context, path, use_unicode)

    def binaryFiles(
        self, path: _Path, minPartitions: int | None = None
    ) -> "RDD[tuple[str, bytes]]":
        from firesteel.rdd import _sources

        return _sources.binary_files(self._context, path, None)

    def binaryRecords(self, path: _Path, recordLength: int) -> "RDD[bytes]":
        from firesteel.rdd import _sources

        return _sources.binary_records(self._context, path, recordLength)

    def pickleFile(self, name: _Path, minPartitions: int | None = None) -> "RDD[Any]":
        from firesteel.rdd import _sources

        return _sources.pickle_file(self._context, name)

    def sequenceFile(
        self,
        path: _Path,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        minSplits: int | None = None,
        batchSize: int = 0,
    ) -> "RDD[tuple[Any, Any]]":
        format = "org.apache.hadoop.mapred.SequenceFileInputFormat"
        return self.hadoopFile(path, format, keyClass, valueClass, keyConverter, valueConverter)

    def hadoopFile(
        self,
        path: _Path | None,
        inputFormatClass: str,
        keyClass: str | None,
        valueClass: str | None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        conf: Mapping[str, str] | None = None,
        batchSize: int = 0,
    ) -> "RDD[tuple[Any, Any]]":
        """Pairs from Hadoop's text format or sequence files. Any other format is Java code."""
        from firesteel.rdd import _sources

        converter = keyConverter or valueConverter
        return _sources.hadoop_file(self._context, path, inputFormatClass, converter, conf)

    newAPIHadoopFile = hadoopFile

    def hadoopRDD(
        self,
        inputFormatClass: str,
        keyClass: str,
        valueClass: str,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        conf: Mapping[str, str] | None = None,
        batchSize: int = 0,
    ) -> "RDD[tuple[Any, Any]]":
        classes = keyClass, valueClass, keyConverter, valueConverter
        return self.hadoopFile(None, inputFormatClass, *classes, conf)

    newAPIHadoopRDD = hadoopRDD

    def runJob(
        self,
        rdd: "RDD[T]",
        partitionFunc: Any,
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[Any]:
        chosen = None if partitions is None else list(partitions)
        return _native.collect_elements(rdd.mapPartitions(partitionFunc)._chunks(), chosen)
