"""Wall time, CPU time and peak memory of a whole process and its children, on Linux."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

SAMPLE_SECONDS = 0.05


@dataclass
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str


def _resident(pid: int, field: str) -> int:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith(field):
            return int(line.split()[1]) * 1024
    return 0


def _descendants(pid: int) -> list[int]:
    """Any thread may have started a child."""
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return children + [other for child in children for other in _descendants(child)]


def measure(command: list[str], environment: dict[str, str]) -> Measurement:
    """The peak is the kernel's high-water mark, or the largest sampled sum over all processes."""
    peak, done = 0, threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not done.wait(SAMPLE_SECONDS):
            with contextlib.suppress(OSError):
                together = sum(_resident(each, "VmRSS") for each in [pid, *_descendants(pid)])
                peak = max(peak, together, _resident(pid, "VmHWM"))

    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=stdout, stderr=stderr, env=os.environ | environment
        )
        threading.Thread(target=watch, args=(process.pid,)).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        done.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise RuntimeError(f"{Path(command[0]).name} failed:\n{stderr.read()[-4000:]}")
        return Measurement(seconds, usage.ru_utime + usage.ru_stime, peak, stdout.read())
