"""The race's side of an engine's process. `worker.py` is the other side."""

import importlib.util
import json
import os
import select
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.race.worker import REPLY

ROOT = Path(__file__).parents[2]
WORKER = Path(__file__).with_name("worker.py")
START_SECONDS = 180


@dataclass
class Run:
    error: str = ""
    seconds: float = 0
    megabytes: int = 0
    digest: Sequence[float] = ()


class Engine:
    """A warm process, started again after a case has killed it or run out of time."""

    def __init__(self, name: str, command: list[str], suite: str, data: Path, scratch: Path):
        self.name = name
        self._command = [*command, str(WORKER), name, suite, str(data), str(scratch / name)]
        self._log = scratch / f"{name}.log"
        self._process: subprocess.Popen | None = None

    def start(self) -> list[str]:
        """The names of the suite's cases."""
        # The TPC queries come with Sail, which firesteel's environment lacks.
        sail = Path(importlib.util.find_spec("pysail").origin).parent
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"PYTHONPATH": str(ROOT), "PYSAIL": str(sail)},
                bufsize=0,
                start_new_session=True,
            )
        reply = self._reply(START_SECONDS)
        if "error" in reply:
            messages = self._log.read_text(errors="replace")[-4000:]
            raise SystemExit(f"{self.name} did not start: {reply['error']}\n{messages}")
        return reply["cases"]

    def run(self, case: str, timeout: int) -> Run:
        if not self._process:
            self.start()
        self._process.stdin.write(f"{case}\n".encode())
        return Run(**self._reply(timeout))

    def _reply(self, timeout: int) -> dict:
        error = f"over {timeout} s"
        while select.select([self._process.stdout], [], [], timeout)[0]:
            line = self._process.stdout.readline().decode(errors="replace")
            if line.startswith(REPLY):
                return json.loads(line.removeprefix(REPLY))
            if not line:
                error = "the process died"
                break
        self.stop()
        return {"error": error}

    def stop(self) -> None:
        if self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
