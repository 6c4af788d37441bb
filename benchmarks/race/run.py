"""Time each case of a suite on firesteel and its peers, in turn, and compare their results.

A case's ratio is firesteel's time to that of the fastest peer that gives the same result.
"""

import argparse
import math
import os
import re
import shlex
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.race import data
from benchmarks.race.engine import ROOT, Engine, Run

PEERS = ["duckdb", "polars", "sail"]
# Shorter times count as this long, since they are mostly noise.
FLOOR_SECONDS = 0.02
# Most functions take less than that for all their rows.
FUNCTIONS_FLOOR_SECONDS = 0.004


def agree(ours: Run, theirs: Run) -> bool:
    return len(ours.digest) == len(theirs.digest) and all(
        math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-4)
        for a, b in zip(ours.digest, theirs.digest, strict=True)
    )


def best_runs(engines: list[Engine], case: str, options: argparse.Namespace) -> list[Run]:
    """Each engine's fastest run, or else its first failure."""
    best: dict[Engine, Run] = {}
    for _ in range(options.runs):
        for engine in engines:
            if engine in best and best[engine].error:
                continue
            run = engine.run(case, options.timeout)
            if engine not in best or run.error or run.seconds < best[engine].seconds:
                best[engine] = run
    return list(best.values())


def judge(ours: Run, peers: list[Run], floor: float) -> tuple[float | None, str]:
    """The ratio, if a peer finished, and why the case failed, if it did."""
    finished = [run for run in peers if not run.error]
    if ours.error or not finished:
        return None, ours.error
    times = [run.seconds for run in finished if agree(ours, run)]
    if not times:
        return None, "WRONG: no other engine gives this result"
    return max(ours.seconds, floor) / max(min(times), floor), ""


def cell(run: Run) -> str:
    return f"{'-':>16}" if run.error else f"{run.seconds:7.3f}s {run.megabytes:5d}MB"


def race(engines: list[Engine], floor: float, options: argparse.Namespace) -> bool:
    """Print a line for each case and a summary. Tell whether the limits were kept."""
    ratios, failed, peak = {}, 0, 0
    print(f"{'':24}" + "".join(f"{engine.name:>17}" for engine in engines))
    for case in filter(re.compile(options.k).search, engines[0].start()):
        ours, *peers = runs = best_runs(engines, case, options)
        ratio, verdict = judge(ours, peers, floor)
        failed += bool(verdict)
        if ratio:
            ratios[case], verdict, peak = ratio, f"{ratio:.2f}x", max(peak, ours.megabytes)
        print(f"{case:24} {' '.join(map(cell, runs))}  {verdict[:160]}", flush=True)
    if not ratios:
        print(f"nothing to compare; {failed} failed")
        return False
    mean, worst = statistics.geometric_mean(ratios.values()), max(ratios, key=ratios.get)
    print(
        f"{len(ratios)} right, {failed} failed; {mean:.2f}x the fastest peer (geometric mean);"
        f" worst {worst} {ratios[worst]:.1f}x; peak {peak} MB"
    )
    return not failed and mean <= options.within and ratios[worst] <= options.worst


def parse_options() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suites", nargs="+", choices=data.SUITES, default=data.SUITES)
    add("--peers", nargs="+", choices=PEERS, default=PEERS)
    add("--firesteel", default=str(ROOT / ".venv/bench/bin/firesteel-submit"), metavar="COMMAND")
    add("--data", type=Path, default=cache / "firesteel/race", help="where generated data is kept")
    add("--scale", type=float, default=1)
    add("--seed", type=int, default=0, help="for all data but TPC's")
    add("-k", default="", metavar="REGEX", help="only these cases")
    add("--runs", type=int, default=2, help="of each case, of which the fastest counts")
    add("--timeout", type=int, default=30, metavar="SECONDS", help="for one run")
    add("--within", type=float, default=math.inf, help="fail beyond this mean ratio")
    add("--worst", type=float, default=math.inf, help="fail if one case is beyond this ratio")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    passed = True
    for suite in options.suites:
        folder = data.prepare(suite, options.data.resolve(), options.scale, options.seed)
        floor, peers = FLOOR_SECONDS, options.peers
        if suite == "functions":
            # Sail caches nothing, and Polars' SQL has few of the functions.
            floor, peers = FUNCTIONS_FLOOR_SECONDS, ["duckdb"]
        commands = {"firesteel": shlex.split(options.firesteel)}
        commands |= {peer: [sys.executable] for peer in peers}
        print(f"\n## {suite}, scale {options.scale:g}\n")
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
            engines = [
                Engine(name, command, suite, folder, Path(scratch))
                for name, command in commands.items()
            ]
            for engine in engines:
                cleanup.callback(engine.stop)
            passed &= race(engines, floor, options)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
