"""An RDD as a DataFrame, or as files."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _contracts, _native
from firesteel._missing import refuse
from firesteel._worker import rows, sequence_files
from firesteel.errors import IllegalArgumentException
from firesteel.rdd._summaries import Summaries

if TYPE_CHECKING:
    from firesteel.sql import DataFrame
    from firesteel.sql.types import DataType

T = TypeVar("T")
_Path = str | os.PathLike[str]

_OUTPUT_FORMATS = {
    f"org.apache.hadoop.{package}.{kind}OutputFormat": kind
    for package in ("mapred", "mapreduce.lib.output")
    for kind in ("Text", "SequenceFile")
}


class Output(Summaries[T]):
    def toDF(
        self,
        schema: "DataType | str | Sequence[str] | None" = None,
        sampleRatio: float | None = None,
    ) -> "DataFrame":
        return _contracts.session_of(self.ctx).createDataFrame(self, schema, sampleRatio)

    def _as_records(self) -> "DataFrame":
        """For `spark.read.json` and `spark.read.csv`."""
        texts = self.map(lambda x: x.decode() if isinstance(x, bytes) else str(x))
        return texts.toDF("string")

    # Files

    def _save(
        self, path: _Path, encode: Callable[[Iterator[Any]], Iterable[bytes]], codec: str | None
    ) -> None:
        """Through the commit of a DataFrame's write, and so to any of its stores."""
        frame = self.mapPartitions(encode)._stage.run(rows.write_bytes, rows.BYTES_SCHEMA)
        options = {"path": os.fspath(path), "maxRecordsPerFile": "0"}
        if codec:
            options["compression"] = codec
        _native.write(frame, "firesteel.parts", "error", [], list(options.items()))

    def saveAsTextFile(self, path: _Path, compressionCodecClass: str | None = None) -> None:
        def lines(part: Iterator[Any]) -> Iterator[bytes]:
            return (x + b"\n" if isinstance(x, bytes) else f"{x!s}\n".encode() for x in part)

        self._save(path, lines, compressionCodecClass)

    def saveAsPickleFile(self, path: _Path, batchSize: int = 10) -> None:
        self._save(path, partial(sequence_files.encode_pickles, batchSize), "none")

    def saveAsSequenceFile(self, path: _Path, compressionCodecClass: str | None = None) -> None:
        kind = "org.apache.hadoop.mapred.SequenceFileOutputFormat"
        self.saveAsHadoopFile(path, kind, compressionCodecClass=compressionCodecClass)

    def saveAsHadoopFile(
        self,
        path: _Path,
        outputFormatClass: str,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        conf: Mapping[str, str] | None = None,
        compressionCodecClass: str | None = None,
    ) -> None:
        """Pairs in Hadoop's text format or as sequence files. Any other format is Java code."""
        kind = _OUTPUT_FORMATS.get(outputFormatClass)
        if kind is None or keyConverter or valueConverter:
            refuse(f"the Java class {keyConverter or valueConverter or outputFormatClass}")
        for key in conf or ():
            refuse(f"the Hadoop setting {key} when an RDD is saved")
        if kind == "Text":
            return self._save(path, sequence_files.encode_text_pairs, compressionCodecClass)
        if compressionCodecClass:
            refuse("writing compressed sequence files")
        pairs: list[Any] = self.take(1)
        classes = [
            given or sequence_files.class_of(pairs[0][at] if pairs else None)
            for at, given in enumerate([keyClass, valueClass])
        ]
        self._save(path, partial(sequence_files.encode_pairs, *classes), "none")

    saveAsNewAPIHadoopFile = saveAsHadoopFile

    def saveAsHadoopDataset(
        self,
        conf: Mapping[str, str],
        keyConverter: str | None = None,
        valueConverter: str | None = None,
    ) -> None:
        rest = dict(conf)
        path = rest.pop("mapreduce.output.fileoutputformat.outputdir", None)
        old_name = rest.pop("mapred.output.format.class", None)
        kind = rest.pop("mapreduce.job.outputformat.class", old_name)
        if kind is None or (path is None and kind in _OUTPUT_FORMATS):
            raise IllegalArgumentException("The settings must name an output format and a folder.")
        key, value = (rest.pop(f"mapreduce.job.output.{x}.class", None) for x in ("key", "value"))
        self.saveAsHadoopFile(path or "", kind, key, value, keyConverter, valueConverter, rest)

    saveAsNewAPIHadoopDataset = saveAsHadoopDataset
