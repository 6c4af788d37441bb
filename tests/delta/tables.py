"""Delta tables for tests, and their logs as another program would read and write them."""

import json

from delta.tables import DeltaTable


def write(frame, path, mode="append", by=(), **options):
    frame.write.save(str(path), "delta", mode, list(by), **options)


def read(spark, path, **options):
    return spark.read.load(str(path), "delta", **options)


def ids(frame):
    return sorted(row.id for row in frame.select("id").collect())


def numbers(spark, path, count=6, **options):
    """A table of `id`, `v` and the partition column `p`, with a file for each of two partitions."""
    frame = spark.range(0, count, 1, 1).selectExpr("id", "'old' AS v", "id % 2 AS p")
    write(frame, path, by=["p"], **options)
    return DeltaTable.forPath(spark, str(path))


def commit_file(folder, version):
    return folder / "_delta_log" / f"{version:020}.json"


def versions(folder):
    return sorted(int(file.stem) for file in (folder / "_delta_log").glob("*.json"))


def actions(folder, version, kind):
    lines = map(json.loads, commit_file(folder, version).read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def commit(folder, *lines):
    text = "".join(json.dumps(line) + "\n" for line in lines)
    commit_file(folder, versions(folder)[-1] + 1).write_text(text)


def data_files(folder):
    return sorted(file for file in folder.rglob("*.parquet") if "_delta_log" not in file.parts)
