"""Delta tables: an append, a filtered read, a merge, and opening a long log."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import deltalake

from benchmarks.compare import FIRESTEEL, WORKLOADS, Contender, compare
from benchmarks.measure import Measurement
from firesteel.sql import DataFrame, SparkSession
from tests.support.delta_peer import peers_rows
from tests.support.spark import DELTA, spark_submit

ROWS = 10_000_000
COMMITS = 10_000
JOB = str(WORKLOADS / "delta_jobs.py")
TOOLS = {
    "deltalake": [sys.executable, str(WORKLOADS / "delta_jobs_peer.py")],
    "firesteel": [FIRESTEEL, JOB],
    "Spark": [*spark_submit("delta", "--driver-memory", "4g", *DELTA), JOB],
}
IN_LITTLE_MEMORY = {"firesteel in 512m": [FIRESTEEL, "--conf", "spark.firesteel.memory=512m", JOB]}
TOTALS = "SELECT count(*), sum(id), sum(quantity), max(price), max(note), max(day) FROM t"


def orders(ids: DataFrame, seed: int) -> DataFrame:
    return ids.selectExpr(
        "id",
        f"date_add(DATE '2024-01-01', int(id * 365 div {ROWS})) AS day",
        f"pmod(hash(id, {seed}), 100) AS quantity",
        f"pmod(hash(id, {seed}, 1), 1000000) / 100D AS price",
        "concat('city ', pmod(hash(id), 500)) AS city",
        f"md5(string(id + {seed})) AS note",
    )


def write_long_log(spark: SparkSession, table: Path) -> None:
    """Each commit adds a link to one small file."""
    spark.range(0, 10, 1, 1).write.format("delta").save(str(table))
    first = map(json.loads, (table / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    actions = {kind: action for line in first for kind, action in line.items()}
    for version in range(1, COMMITS):
        add = actions["add"] | {"path": f"part-{version}.parquet"}
        (table / add["path"]).hardlink_to(table / actions["add"]["path"])
        lines = [json.dumps({"commitInfo": actions["commitInfo"]}), json.dumps({"add": add})]
        (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(lines))


def run(options: argparse.Namespace) -> None:
    if "speed" not in options.parts:
        return
    spark = SparkSession.builder.getOrCreate()
    with tempfile.TemporaryDirectory() as name:
        rows, changes, base, table, long = (
            Path(name, part) for part in ("rows", "changes", "base", "table", "long")
        )
        orders(spark.range(0, ROWS, 1, 10), 0).write.parquet(str(rows))
        orders(spark.range(0, ROWS, 1, 10), 0).write.format("delta").save(str(base))
        # Nine in ten of these are updates, and they are in every file.
        orders(spark.range(0, ROWS * 10 // 9, 111, 1), 1).write.parquet(str(changes))

        def change(title: str, tools: dict[str, list[str]], job: str, source: Path) -> None:
            def reset() -> None:
                shutil.rmtree(table, ignore_errors=True)
                shutil.copytree(base, table)

            def totals(_: Measurement) -> str:
                return str(peers_rows(table, TOTALS))

            contenders = [
                Contender(tool, [*command, job, str(table), str(source)], totals, prepare=reset)
                for tool, command in tools.items()
            ]
            compare(title, contenders, options)

        def read(title: str, job: str, table: Path) -> None:
            contenders = [
                Contender(
                    tool, [*command, job, str(table)], lambda run: run.stdout.splitlines()[-1]
                )
                for tool, command in TOOLS.items()
            ]
            compare(title, contenders, options)

        change(f"Appending {ROWS:,} rows to a Delta table", TOOLS, "append", rows)
        read(f"A filtered read of {ROWS:,} rows of a Delta table", "read", base)
        change(f"Merging 1% into {ROWS:,} rows", TOOLS | IN_LITTLE_MEMORY, "merge", changes)

        write_long_log(spark, long)
        read(f"Opening a table of {COMMITS:,} commits with no checkpoint", "open", long)
        deltalake.DeltaTable(long, COMMITS - 100).create_checkpoint()
        read(f"Opening a table of {COMMITS:,} commits, 99 after a checkpoint", "open", long)
