"""An RDD as a DataFrame, or as files."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _native
from firesteel._missing import refuse
from firesteel._worker import rows, sequence_files
from firesteel.errors import IllegalArgumentException, PySparkValueError
from firesteel.rdd._summaries import Summaries

if TYPE_CHECKING:
    from firesteel.sql import DataFrame, SparkSession
    from firesteel.sql.types import DataType, StructType

T = TypeVar("T")
_Path = str | os.PathLike[str]

_MOST_ROWS_FOR_SCHEMA = 100
_OUTPUT_FORMATS = {
    f"org.apache.hadoop.{package}.{kind}OutputFormat": kind
    for package in ("mapred", "mapreduce.lib.output")
    for kind in ("Text", "SequenceFile")
}


def _has_void(kind: Any) -> bool:
    """Takes a type's JSON."""
    if isinstance(kind, str):
        return kind == "void"
    inner = [kind.get(part, "") for part in ("elementType", "keyType", "valueType")]
    return any(map(_has_void, inner + [field["type"] for field in kind.get("fields", [])]))


class Output(Summaries[T]):
    def toDF(
        self,
        schema: "DataType | str | Sequence[str] | None" = None,
        sampleRatio: float | None = None,
    ) -> "DataFrame":
        return self.ctx._session().createDataFrame(self, schema, sampleRatio)

    def _data_frame(
        self,
        session: "SparkSession",
        schema: "DataType | str | Sequence[str] | None",
        ratio: float | None,
    ) -> "DataFrame":
        from firesteel.sql.types import DataType, StructType, _as_type

        stage, names = self._stage, []
        if isinstance(schema, DataType | str):
            struct = _as_type(schema)
            if not isinstance(struct, StructType):
                struct = StructType().add("value", struct)
                stage = stage.then(lambda _, part: zip(part))
        else:
            struct, names = self._infer_schema(ratio), list(schema or [])
            if len(names) > len(struct):
                message = f"{len(names)} names were given for rows of {len(struct)} values."
                raise PySparkValueError(message, "AXIS_LENGTH_MISMATCH")
            stage = stage.then(partial(rows.with_known_keys, frozenset(struct.names)))
        if self.getNumPartitions() == 0:
            return session.createDataFrame([], struct)
        frame = stage.run(partial(rows.write_rows, struct.json()), struct.json())
        return session._data_frame(frame.rename_all(names + struct.names[len(names) :]))

    def _infer_schema(self, ratio: float | None) -> "StructType":
        """As in Spark: from the first row, or as many of the first 100 as show every type."""
        from firesteel.sql.types import _parse_json

        if ratio is None:
            found = [_native.infer_schema([self.first()], [])]
            for row in self.take(_MOST_ROWS_FOR_SCHEMA) if _has_void(json.loads(found[0])) else ():
                if _has_void(json.loads(found[0])):
                    found = [_native.infer_schema([row], found)]
        else:
            source = self.sample(False, float(ratio)) if ratio < 0.99 else self
            found = source.mapPartitionsWithIndex(rows.infer_schema).collect()
        schema = _native.infer_schema([], found)
        fields = json.loads(schema)["fields"]
        if not fields:
            message = "The RDD's rows show no column. Give a schema."
            raise PySparkValueError(message, "CANNOT_INFER_EMPTY_SCHEMA")
        for field in fields:
            if _has_void(field["type"]):
                message = f"No row that was read shows the type of `{field['name']}`. Give a schema, or a samplingRatio."
                raise PySparkValueError(message, "CANNOT_DETERMINE_TYPE")
        struct: StructType = _parse_json(schema)
        return struct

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
