"""The methods of a `SparkContext` that make RDDs."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import unquote

from firesteel import _native
from firesteel._missing import refuse
from firesteel._native import Expr
from firesteel._worker import chunks, rows, sequence_files, stages
from firesteel.errors import DataLossError, IllegalArgumentException
from firesteel.rdd import RDD, _stage
from firesteel.rdd._stage import Stage

if TYPE_CHECKING:
    from firesteel.context import SparkContext

T = TypeVar("T")
Path = str | os.PathLike[str]
# What a file holds once the engine has decompressed it.
_Content = Literal["text", "bytes"]

# Spark cuts a list between batches of at most this many elements.
_SPARK_BATCH = 1024
_LINE_END = "textinputformat.record.delimiter"
_RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
_INPUT_FORMATS = {
    f"org.apache.hadoop.{package}.{kind}InputFormat": kind
    for package in ("mapred", "mapreduce.lib.input")
    for kind in ("Text", "SequenceFile")
}


def _local(ctx: "SparkContext", parts: list[list[tuple[int, bytes]]]) -> Stage:
    count = len(parts)
    return Stage(ctx._workers, _native.local_chunks(ctx._settings.engine, parts), lambda: count)


def empty(ctx: "SparkContext") -> RDD[Any]:
    return RDD(ctx, _local(ctx, []), "EmptyRDD")


def parallelize(ctx: "SparkContext", elements: Iterable[T], count: int) -> RDD[T]:
    if count < 1:
        raise IllegalArgumentException(f"The number of partitions must be positive, not {count}.")
    if isinstance(elements, range):
        slices: RDD[Any] = RDD(ctx, _local(ctx, [[]] * count), "ParallelCollectionRDD")
        read = functools.partial(stages.read_range, elements, count)
        return slices._derive(slices._stage.reading(read), "PythonRDD")
    listed = elements if isinstance(elements, list) else list(elements)
    batch = max(1, min(len(listed) // count, _SPARK_BATCH))
    batches = -(-len(listed) // batch)
    bounds = itertools.pairwise(index * batches // count * batch for index in range(count + 1))
    parts = [list(chunks.chunked(listed[start:end])) for start, end in bounds]
    return RDD(ctx, _local(ctx, parts), "ParallelCollectionRDD")


def union(ctx: "SparkContext", rdds: Sequence[RDD[T]]) -> RDD[T]:
    if not rdds:
        return empty(ctx)
    first, *others = rdds
    return first._derive(_stage.union([*map(first._stage_of, rdds)]), "UnionRDD", *others)


def of_column(ctx: "SparkContext", frame: _native.Frame, column: Expr) -> RDD[Any]:
    frame = frame.select([column])
    partitions = functools.cache(frame.partitions)
    stage = Stage(ctx._workers, frame, partitions, rows.read_column, holds_chunks=False)
    return RDD(ctx, stage, "MapPartitionsRDD")


def _options(ctx: "SparkContext", splits: int | None) -> dict[str, str]:
    """The options of a file reader that the settings of RDDs amount to."""
    conf, hadoop = ctx._settings.conf, ctx._settings.hadoop
    options = {
        "firesteel.minSplits": None if splits is None else str(max(splits, 1)),
        "ignoreCorruptFiles": conf.get("spark.files.ignoreCorruptFiles", "false"),
        "ignoreMissingFiles": conf.get("spark.files.ignoreMissingFiles", "false"),
        "lineSep": hadoop.get(_LINE_END),
        "recursiveFileLookup": hadoop.get(_RECURSIVE, hadoop.get("mapred.input.dir.recursive")),
    }
    return {key: value for key, value in options.items() if value}


def _files(ctx: "SparkContext", format: str, name: Path, options: dict[str, str]) -> _native.Frame:
    """Commas separate paths, apart from those in a glob's braces."""
    paths = re.split(r",(?![^{]*\})", os.fspath(name))
    return _native.read(ctx._settings.engine, format, paths, None, list(options.items()))


def text_file(ctx: "SparkContext", name: Path, splits: int, use_unicode: bool) -> RDD[Any]:
    options = _options(ctx, splits)
    frame = _files(ctx, "text", name, options)
    # Spark stops at a subfolder too, though its other readers pass over one.
    if "recursiveFileLookup" not in options:
        everything = _files(ctx, "text", name, options | {"recursiveFileLookup": "true"})
        if unread := set(everything.input_files()) - set(frame.input_files()):
            raise DataLossError(
                f"{min(unread)} lies in a subfolder. Set Hadoop's {_RECURSIVE} to true to read "
                "such files, or to false to leave them out."
            )
    column = "value" if use_unicode else "CAST(value AS BINARY)"
    return of_column(ctx, frame, Expr.sql(column))


def binary_files(
    ctx: "SparkContext", name: Path, splits: int | None, content: _Content | None = None
) -> RDD[tuple[str, bytes]]:
    options = _options(ctx, splits) | ({"firesteel.decompress": content} if content else {})
    frame = _files(ctx, "binaryFile", name, options)
    files = of_column(ctx, frame, Expr.sql("struct(path, content)"))
    return files.map(lambda file: (unquote(file[0]).replace("file:///", "file:/", 1), file[1]))


def _text(path: str, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataLossError(
            f"{path}, line {line}: The bytes are not UTF-8 text. To decode them yourself, call "
            "wholeTextFiles with use_unicode=False."
        ) from None


def whole_text_files(ctx: "SparkContext", name: Path, use_unicode: bool) -> RDD[Any]:
    def decode(file: tuple[str, bytes]) -> tuple[Any, Any]:
        path, content = file
        return (path, _text(path, content)) if use_unicode else (path.encode(), content)

    return binary_files(ctx, name, None, "text").map(decode)


def _decoded(
    ctx: "SparkContext",
    name: Path,
    decode: Callable[[bytes], Iterable[T]],
    content: _Content = "bytes",
) -> RDD[T]:
    return binary_files(ctx, name, 1, content).flatMap(lambda file: decode(file[1]))


def binary_records(ctx: "SparkContext", name: Path, size: int) -> RDD[bytes]:
    if size < 1:
        raise IllegalArgumentException(f"A record's length must be positive, not {size}.")

    def records(data: bytes) -> Iterator[bytes]:
        if len(data) % size:
            raise ValueError(f"A file of {len(data)} bytes does not hold records of {size}.")
        return (data[start : start + size] for start in range(0, len(data), size))

    return _decoded(ctx, name, records)


def pickle_file(ctx: "SparkContext", name: Path) -> RDD[Any]:
    return _decoded(ctx, name, sequence_files.decode_pickles)


def hadoop_file(
    ctx: "SparkContext",
    path: Path | None,
    format: str,
    converter: str | None,
    conf: Mapping[str, str] | None,
) -> RDD[tuple[Any, Any]]:
    kind, rest = _INPUT_FORMATS.get(format), dict(conf or {})
    if kind is None or converter:
        refuse(f"the Java class {converter or format}")
    path = path or rest.pop("mapreduce.input.fileinputformat.inputdir", None)
    for key in rest:
        refuse(f"the Hadoop setting {key} when an RDD is read")
    if path is None:
        raise IllegalArgumentException("The settings must name an input folder.")
    if kind == "Text":
        if ctx._settings.hadoop.get(_LINE_END):
            refuse(f"the Hadoop setting {_LINE_END} other than for textFile")
        return _decoded(ctx, path, sequence_files.decode_text_pairs, "text")
    return _decoded(ctx, path, sequence_files.decode_pairs)
