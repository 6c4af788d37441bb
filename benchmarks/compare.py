"""Run firesteel and its peers in turn, as whole processes, and check that their outputs agree."""

import argparse
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import Measurement, measure

HERE = Path(__file__).parent
WORKLOADS = HERE / "workloads"
FIRESTEEL = str(Path(sys.executable).with_name("firesteel-submit"))
SAIL = [str(HERE.parent / ".venv/sail/bin/python"), str(HERE / "on_sail.py")]
PEERS = [sys.executable, str(HERE / "peers.py")]
# A tool that takes longer runs only once, since its noise is small beside its lag.
ONCE_PAST_SECONDS = 20


@dataclass
class Contender:
    name: str
    command: list[str]
    # Fingerprints what the run wrote, if it wrote anything.
    fingerprint: Callable[[Measurement], object] | None = None
    environment: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] = lambda: None


def compare(title: str, contenders: list[Contender], options: argparse.Namespace) -> None:
    """Print medians, and times as multiples of the first contender's."""
    if "speed" not in options.parts:
        return
    contenders = [
        each for each in contenders if not any(word in each.name for word in options.skip)
    ]
    runs, fingerprints = defaultdict(list), {}
    for turn in range(options.runs):
        for each in contenders:
            if turn and runs[each.name][0].seconds > ONCE_PAST_SECONDS:
                continue
            each.prepare()
            os.sync()
            runs[each.name].append(run := measure(each.command, each.environment))
            if each.fingerprint and turn == 0:
                fingerprints[each.name] = each.fingerprint(run)
    if len(set(fingerprints.values())) > 1:
        raise SystemExit(f"{title}: the outputs disagree: {fingerprints}")

    print(f"\n## {title}\n\n| Tool | Median | Range | Ratio | Peak memory |\n|{' --- |' * 5}")
    baseline = statistics.median(run.seconds for run in runs[contenders[0].name])
    for name, measured in runs.items():
        times = [run.seconds for run in measured]
        median, peak = statistics.median(times), max(run.peak_bytes for run in measured)
        spread = f"{min(times):.2f} to {max(times):.2f} s"
        print(
            f"| {name} | {median:.2f} s | {spread} | {median / baseline:.2f} | {peak / 1e6:,.0f} MB |"
        )
    print(f"\n{len(fingerprints)} outputs were compared, and agree.", flush=True)
