"""Feeds the parsers made-up and damaged input: `python -m tests.fuzz.run`.

Each input must give a result or a clear error. A target runs in a child process, so that a panic,
a hang, an abort or a flood of memory is seen and blamed on its input.
"""

import argparse
import itertools
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tests.fuzz import dates, files, mongo, replies, schemas, sql, urls
from tests.fuzz.target import Bench, Target, is_clear

TARGETS: dict[str, Target] = {
    name: target
    for module in (mongo, files, dates, schemas, sql, urls, replies)
    for name, target in module.TARGETS.items()
}
PATIENCE_SECONDS = 60
MEMORY_BYTES = 4 << 30
MAX_FAULTS = 5


@dataclass
class Report:
    results: int = 0
    errors: int = 0
    faults: list[str] = field(default_factory=list)

    @property
    def inputs(self):
        return self.results + self.errors + len(self.faults)


def case(target, seed, number):
    return target.make(Random(f"{seed}/{number}"))


def work(target, seed, bench, parent):
    """The child. For each number that it is sent, it answers how that input ended."""
    os.chdir(bench.folder)
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC"}
    time.tzset()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    log = os.open("log", os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    while True:
        number = parent.recv()
        try:
            target.check(bench, case(target, seed, number))
            parent.send("result")
        # A panic is no `Exception`.
        except BaseException as error:
            parent.send("error" if is_clear(error) else traceback.format_exc(-4)[-3000:])


def endings(target, seed, numbers, bench, patience):
    """Each number, with "result", "error" or the description of a fault. A fault ends the child."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=work, args=(target, seed, bench, theirs))
    with open(bench.folder / "log", "w+", errors="replace") as log:
        child.start()
        theirs.close()
        try:
            for number in numbers:
                ours.send(number)
                try:
                    ending = ours.recv() if ours.poll(patience) else f"No answer in {patience} s"
                except (EOFError, ConnectionError):
                    child.join()
                    ending = f"The process ended with status {child.exitcode}"
                output = log.read()
                if "panicked at" in output:
                    ending = "A panic"
                if ending not in ("result", "error"):
                    yield number, f"{ending}\n{output[-1000:]}"
                    return
                yield number, ending
        finally:
            child.kill()
            child.join()


def fuzz(target, seed, numbers, patience=PATIENCE_SECONDS) -> Report:
    report, numbers = Report(), iter(numbers)
    with target.server() as address, tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), address)
        for first in numbers:
            rest = itertools.chain([first], numbers)
            for number, ending in endings(target, seed, rest, bench, patience):
                report.results += ending == "result"
                report.errors += ending == "error"
                if ending not in ("result", "error"):
                    shown = ascii(case(target, seed, number))[:2000]
                    report.faults.append(f"--seed {seed} --input {number}: {shown}\n{ending}")
            if len(report.faults) >= MAX_FAULTS:
                break
    return report


def numbers_for(seconds):
    deadline = time.monotonic() + seconds
    yield from itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=360, help="for all targets together")
    parser.add_argument("--only", choices=TARGETS, action="append", metavar="TARGET")
    parser.add_argument("--input", type=int, help="repeat the one input that has this number")
    arguments = parser.parse_args()
    names, failed = arguments.only or TARGETS, False
    print(f"{'target':<12}{'inputs':>8}{'results':>9}{'errors':>8}{'faults':>8}")
    for name in names:
        numbers = numbers_for(arguments.seconds / len(names))
        numbers = numbers if arguments.input is None else [arguments.input]
        report = fuzz(TARGETS[name], arguments.seed, numbers)
        counts = f"{report.inputs:>8}{report.results:>9}{report.errors:>8}{len(report.faults):>8}"
        print(f"{name:<12}{counts}", flush=True)
        for fault in report.faults:
            print(f"--only {name} {fault}", file=sys.stderr, flush=True)
        failed |= bool(report.faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
