"""A large RDD brought to the driver, by an iterator and by pages of an index."""

import argparse
import sys

from benchmarks.compare import FIRESTEEL, WORKLOADS, Contender, compare
from benchmarks.measure import Measurement
from benchmarks.scale import Scale, expect
from tests.support.spark import spark_submit


def printed(run: Measurement) -> str:
    return run.stdout.splitlines()[-1]


def run(options: argparse.Namespace) -> None:
    job, count = str(WORKLOADS / "rdd_chunks.py"), options.elements
    loop = [sys.executable, str(WORKLOADS / "rdd_chunks_loop.py"), str(count)]
    for mode in ("iterator", "indexed"):
        commands = {
            "firesteel": [FIRESTEEL, job, str(count), mode],
            "Spark": [*spark_submit("spark"), job, str(count), mode],
            "One Python loop": loop,
        }
        contenders = [Contender(name, command, printed) for name, command in commands.items()]
        compare(f"An RDD of {count:,} pairs to the driver, {mode}", contenders, options)

    if "scale" in options.parts:
        scale = Scale("An RDD to the driver, iterator")
        for size in (count, 10 * count):
            ours = Contender("firesteel", [FIRESTEEL, job, str(size), "iterator"], printed)
            expect(str(scale.run(f"{size:,} pairs", ours)).split()[0], str(size))
        scale.show()
