"""A compressed file is read to its end or refused by name, however it is reached."""

import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib

import pyarrow
import pyarrow.parquet
import pytest

from firesteel.errors import PySparkException, SparkRuntimeException
from tests.support.frames import cut_files_into

LINES = [f'{{"n":"{n}"}}' for n in range(9000)]
TEXT = "".join(f"{line}\n" for line in LINES).encode()


def arrow(codec):
    return lambda data: pyarrow.compress(data, codec, asbytes=True)


def hadoop_block(codec):
    def compress(data):
        block = arrow(codec)(data)
        return struct.pack(">II", len(data), len(block)) + block

    return compress


def tarred(data):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("a.csv")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def zipped(data):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", data)
    return out.getvalue()


def as_parquet(data):
    pyarrow.parquet.write_table(pyarrow.table({"a": [data]}), out := io.BytesIO())
    return out.getvalue()


SELF_DESCRIBING = [
    ("gzip", ".gz", gzip.compress),
    ("deflate", ".deflate", zlib.compress),
    ("bzip2", ".bz2", bz2.compress),
    ("zstd", ".zst", arrow("zstd")),
    ("lz4", ".lz4", arrow("lz4")),
]
CODECS = [
    *SELF_DESCRIBING,
    ("lz4", ".lz4", hadoop_block("lz4_raw")),
    ("snappy", ".snappy", hadoop_block("snappy")),
]
READERS = {
    "text": lambda spark, path: [row[0] for row in spark.read.text(path).collect()],
    "csv": lambda spark, path: [row[0] for row in spark.read.csv(path).collect()],
    "json": lambda spark, path: [f'{{"n":"{row.n}"}}' for row in spark.read.json(path).collect()],
    "textFile": lambda spark, path: spark.sparkContext.textFile(path).collect(),
    "wholeTextFiles": lambda spark, path: (
        spark.sparkContext.wholeTextFiles(path).first()[1].split()
    ),
}


@pytest.mark.parametrize(("codec", "suffix", "compress"), CODECS)
def test_every_stream_is_read(spark, file, codec, suffix, compress):
    content = compress(TEXT[:100]) + compress(TEXT[100:])

    assert READERS["text"](spark, file(content, f"a{suffix}")) == LINES
    assert READERS["wholeTextFiles"](spark, file(content, f"b{suffix.upper()}")) == LINES


@pytest.mark.parametrize(("codec", "suffix", "compress"), SELF_DESCRIBING)
def test_the_suffix_may_be_missing_or_wrong(spark, file, codec, suffix, compress):
    cut_files_into(spark, 500)

    for name in ("delivery", "delivery.snappy"):
        assert READERS["text"](spark, file(compress(TEXT), name)) == LINES


@pytest.mark.parametrize("reader", READERS)
def test_every_reader_decompresses_alike(spark, file, reader):
    assert READERS[reader](spark, file(gzip.compress(bz2.compress(TEXT)))) == LINES
    with pytest.raises(PySparkException, match="it is a zip archive"):
        READERS[reader](spark, file(zipped(TEXT)))


@pytest.mark.parametrize(("codec", "suffix", "compress"), CODECS)
def test_a_file_that_is_cut_short_or_runs_on(spark, file, codec, suffix, compress):
    whole = compress(TEXT)

    for content in (whole[:-1], whole[:-4], whole[: len(whole) // 2], whole + b"more text here\n"):
        with pytest.raises(SparkRuntimeException, match=f"not whole and sound {codec} data"):
            spark.read.text(file(content, f"a{suffix}")).count()


@pytest.mark.parametrize(
    ("pack", "named"),
    [(tarred, "a tar archive"), (lzma.compress, "with xz"), (as_parquet, "a Parquet file")],
)
def test_other_formats_are_named_even_if_any_bytes_pass_for_text(spark, file, pack, named):
    cut_files_into(spark, 500)

    with pytest.raises(SparkRuntimeException, match=named):
        spark.read.csv(file(pack(TEXT)), "a string", encoding="ISO-8859-1").collect()


def test_hadoops_blocks_need_their_suffix(spark, file):
    with pytest.raises(SparkRuntimeException, match="compressed with snappy"):
        spark.read.text(file(hadoop_block("snappy")(b"a" * 300))).collect()


@pytest.mark.parametrize(
    "line", ["BZh9", "PAR1", "PK", "x^2", "x\x01y", "Obj\x01y", "ORC", "a" * 257 + "ustar "]
)
def test_text_may_start_like_a_signature(spark, file, line):
    assert READERS["text"](spark, file(f"{line}\nb\n")) == [line, "b"]


def test_binary_records_go_by_the_suffix_alone(spark, file):
    content, read = gzip.compress(b"ab"), spark.sparkContext.binaryRecords

    assert read(file(content, "a.gz"), 1).collect() == [b"a", b"b"]
    assert read(file(content, "a.bin"), len(content)).collect() == [content]


def test_whole_text_files_are_never_garbled(spark, file):
    path = file(b"a\ncaf\xe9\n")

    with pytest.raises(PySparkException, match=r"line 2: .*use_unicode=False"):
        spark.sparkContext.wholeTextFiles(path).collect()
    assert spark.sparkContext.wholeTextFiles(path, use_unicode=False).first()[1] == b"a\ncaf\xe9\n"
