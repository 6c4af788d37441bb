"""Data of awkward shapes: huge documents, very many columns, and very many small files."""

import argparse
import random
import shutil
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars
import pyarrow.dataset

from benchmarks.compare import FIRESTEEL, WORKLOADS, Contender
from benchmarks.scale import Scale, expect
from tests.support import servers

DOCUMENTS, DOCUMENT_BYTES = 100, 16_000_000
COLUMNS, WIDE_ROWS = 5000, 20_000
FILES, ROWS_PER_FILE = 100_000, 10


def to_parquet(kind: str, source: str, output: Path, *order: str) -> Contender:
    command = [FIRESTEEL, str(WORKLOADS / "convert.py"), kind, source, "parquet", str(output)]
    clear = partial(shutil.rmtree, output, ignore_errors=True)
    return Contender(kind, [*command, *order], prepare=clear)


def written(output: Path, *columns: str) -> pyarrow.dataset.Scanner:
    return pyarrow.dataset.dataset(output).scanner(columns=list(columns), batch_size=1000)


def huge_documents(scale: Scale, folder: Path) -> None:
    rng, checksums, output = random.Random(4), {}, folder / "out"
    with servers.mongo() as mongo:
        for key in range(DOCUMENTS):
            body = rng.randbytes(DOCUMENT_BYTES // 2).hex()
            mongo.client.shop.huge.insert_one({"_id": key, "body": body})
            checksums[key] = zlib.crc32(body.encode())
        mongo.client.admin.command("fsync")
        job = to_parquet("mongodb", mongo.uri("shop.huge"), output)
        scale.run(f"{DOCUMENTS} documents of 16 MB to Parquet", job)
    batches = written(output, "_id", "body").to_batches()
    rows = (row for batch in batches for row in batch.to_pylist())
    found = sorted((row["_id"], zlib.crc32(row["body"].encode())) for row in rows)
    expect(found, list(checksums.items()))


def wide_rows(scale: Scale, folder: Path) -> None:
    def column(at: int) -> polars.Expr:
        number = polars.int_range(WIDE_ROWS) * (at + 7) % (100_003 if at % 2 else 1009)
        return (number if at % 2 else polars.format("w{}", number)).alias(f"column_{at}")

    rows, source, output = polars.select(map(column, range(COLUMNS))), folder / "in", folder / "out"
    rows.write_csv(source)
    sampled = rows.columns[::99]
    for verb, order in [("to", []), ("sorted to", ["column_1"])]:
        size = f"{WIDE_ROWS:,} rows of {COLUMNS:,} columns, CSV {verb} Parquet"
        scale.run(size, to_parquet("csv", str(source), output, *order))
        expected = rows.select(sampled).sort(rows["column_1"]) if order else rows.select(sampled)
        expect(written(output, *sampled).to_table().to_pydict(), expected.to_dict(as_series=False))


def small_files(scale: Scale, folder: Path) -> None:
    source, output = folder / "in", folder / "out"
    source.mkdir()
    for file in range(FILES):
        keys = range(file * ROWS_PER_FILE, (file + 1) * ROWS_PER_FILE)
        (source / f"{file}.csv").write_text("id,name\n" + "".join(f"{n},n{n}\n" for n in keys))
    scale.run(f"{FILES:,} CSV files to Parquet", to_parquet("csv", str(source), output))
    found = written(output, "id").to_table()["id"].to_pylist()
    expect(sorted(found) == list(range(FILES * ROWS_PER_FILE)), True)


def run(options: argparse.Namespace) -> None:
    if "scale" not in options.parts:
        return
    scale = Scale("Awkward shapes")
    shapes: list[Callable[[Scale, Path], None]] = [huge_documents, wide_rows, small_files]
    for shape in shapes:
        with tempfile.TemporaryDirectory() as folder:
            shape(scale, Path(folder))
    scale.show()
