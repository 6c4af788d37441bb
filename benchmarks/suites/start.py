"""Start, show a small DataFrame, and stop."""

import argparse

from benchmarks.compare import FIRESTEEL, SAIL, WORKLOADS, Contender, compare
from tests.support.spark import spark_submit


def run(options: argparse.Namespace) -> None:
    script = str(WORKLOADS / "start_and_stop.py")
    commands = {"Sail": SAIL, "firesteel": [FIRESTEEL], "Spark": spark_submit("spark")}
    contenders = [
        Contender(
            name, [*command, script], lambda run: run.stdout[run.stdout.index("+--") :].strip()
        )
        for name, command in commands.items()
    ]
    compare("Start, show a small DataFrame, stop", contenders, options)
