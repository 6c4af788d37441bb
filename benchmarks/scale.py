"""Run firesteel once under a memory cap, and check what it wrote."""

import os
from dataclasses import dataclass, field

from benchmarks.cap import memory_cap
from benchmarks.compare import Contender
from benchmarks.measure import measure

CAP_BYTES = 1_000_000_000


@dataclass
class Scale:
    title: str
    lines: list[str] = field(default_factory=list)

    def run(self, size: str, contender: Contender) -> object:
        """Gives the output's fingerprint."""
        contender.prepare()
        os.sync()
        with memory_cap(CAP_BYTES) as prefix:
            run = measure([*prefix, *contender.command], contender.environment)
        times = f"{run.seconds:.1f} s | {run.cpu_seconds:.1f} s"
        self.lines.append(f"| {size} | {times} | {run.peak_bytes / 1e6:,.0f} MB |")
        return contender.fingerprint(run) if contender.fingerprint else None

    def show(self) -> None:
        print(f"\n## {self.title}, under a cap of 1 GB\n\n| Size | Time | CPU | Peak memory |")
        print(f"|{' --- |' * 4}", *self.lines, sep="\n", flush=True)


def expect(found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"The output gives {found}, not {expected}.")
