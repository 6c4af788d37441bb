"""A CSV file to partitioned Parquet, through an aggregate and two windows."""

import argparse
import shutil
import tempfile
from functools import partial
from pathlib import Path

import polars

from benchmarks import generate
from benchmarks.compare import FIRESTEEL, PEERS, SAIL, WORKLOADS, Contender, compare
from benchmarks.measure import Measurement
from benchmarks.scale import Scale, expect
from tests.support.spark import spark_submit


def repeat_rows(csv: Path, times: int) -> None:
    _, rows = csv.read_bytes().split(b"\n", 1)
    with csv.open("ab") as file:
        file.writelines([rows] * (times - 1))


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as tmp:
        source, output = f"{tmp}/crashes.csv", f"{tmp}/out"
        generate.write_crashes(source, options.crashes)

        def fingerprint(_: Measurement) -> object:
            rows = polars.read_parquet(f"{output}/*/*.parquet", hive_partitioning=True).cast(
                polars.String
            )
            return tuple(sorted(rows.select("day", "time", "injured", "killed").rows()))

        job = str(WORKLOADS / "crashes_to_parquet.py")
        commands = {
            "Sail": [*SAIL, job],
            "firesteel": [FIRESTEEL, job],
            "DuckDB": [*PEERS, "crashes_duckdb"],
            "Spark": [*spark_submit("spark"), job],
        }
        clear = partial(shutil.rmtree, output, ignore_errors=True)
        contenders = [
            Contender(name, [*command, source, output], fingerprint, prepare=clear)
            for name, command in commands.items()
        ]
        compare(f"CSV to partitioned Parquet, {options.crashes:,} rows", contenders, options)
        if "scale" in options.parts:
            scale, ours = Scale("CSV to partitioned Parquet"), contenders[1]
            worst = scale.run(f"{options.crashes:,} rows", ours)
            # Repeating every crash leaves each day's worst the same.
            repeat_rows(Path(source), 10)
            expect(scale.run(f"{10 * options.crashes:,} rows", ours) == worst, True)
            scale.show()
