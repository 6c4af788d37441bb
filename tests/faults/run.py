"""Runs exports and loads under faults, and prints a table of the outcomes."""

import argparse
import collections
import itertools
import random
import sys
import time

from tests.faults import (  # noqa: F401 (they fill FAULTS)
    delta_faults,
    faults,
    load_faults,
    mongo_faults,
    postgres_faults,
    redis_faults,
)
from tests.faults.checker import NEW, OLD, UNMARKED, Violation
from tests.faults.lab import Lab
from tests.faults.registry import FAULTS
from tests.faults.trial import Missed
from tests.support.processes import let_children_hear_signals

DRAWS = 8
BAD = "bad"
COLUMNS = {
    "ridden out": "Ridden out",
    OLD: "Stopped, old output",
    NEW: "Stopped, new output",
    UNMARKED: "Stopped, no `_SUCCESS`",
    BAD: "Bad",
}


def run_once(lab, name, number, seed):
    """A fault's runs take its subjects and targets in turn. One that misses is drawn again."""
    fault = FAULTS[name]
    settings = list(itertools.product(fault.targets, fault.subjects))
    target, subject = settings[number % len(settings)]
    for draw in range(DRAWS):
        rng = random.Random(f"{seed} {name} {number} {draw}")
        try:
            with fault.trial(lab, getattr(lab, subject), target, rng) as trial:
                return fault.run(trial)
        except Missed:
            print(f"{name} {number}: the fault came too late", file=sys.stderr)
    raise Violation(f"the fault never fired in {DRAWS} draws")


def schedule(names, runs):
    """Each fault in turn, with the number of its run."""
    rounds = itertools.takewhile(
        bool,
        (
            [
                (n, number)
                for n in names
                if not FAULTS[n].is_slow or number < len(FAULTS[n].subjects)
            ]
            for number in itertools.count()
        ),
    )
    return itertools.islice(itertools.chain.from_iterable(rounds), runs)


def table(outcomes):
    total = sum(outcomes.values(), collections.Counter())
    rows = [["Fault", "Runs", *COLUMNS.values()], ["---", *["---:"] * (1 + len(COLUMNS))]]
    for name, counts in [*((f"`{n}`", c) for n, c in outcomes.items()), ("All", total)]:
        rows.append([name, counts.total(), *(counts[column] for column in COLUMNS)])
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, help="default: 8 for each fault")
    parser.add_argument("--only", action="append", choices=FAULTS, metavar="NAME")
    arguments = parser.parse_args()
    names = arguments.only or list(FAULTS)
    usual = sum(len(FAULTS[name].subjects) if FAULTS[name].is_slow else 8 for name in names)
    outcomes = collections.defaultdict(collections.Counter)
    let_children_hear_signals()
    with Lab() as lab:
        for name, number in schedule(names, arguments.runs or usual):
            began = time.monotonic()
            try:
                outcome = detail = run_once(lab, name, number, arguments.seed)
            except AssertionError as violation:
                outcome, detail = BAD, f"BAD: {violation}"
            outcomes[name][outcome] += 1
            print(f"{name} {number}, {time.monotonic() - began:.1f} s: {detail}", file=sys.stderr)
    print(f"Seed {arguments.seed}\n\n{table(outcomes)}")
    return int(any(counts[BAD] for counts in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
