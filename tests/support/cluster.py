"""A standalone cluster on loopback, started with the commands that users run."""

import contextlib
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

FIRESTEEL = [sys.executable, "-m", "firesteel"]


def make_certificates(folder):
    subprocess.run([*FIRESTEEL, "certificates", folder], check=True, capture_output=True)
    return str(folder)


@dataclass
class Member:
    process: subprocess.Popen
    address: str


@dataclass
class Cluster:
    folder: Path
    certificates: str
    scheduler: Member
    executors: list[Member]

    @property
    def master(self):
        return f"firesteel://{self.scheduler.address}"

    @property
    def settings(self):
        return {"spark.master": self.master, "spark.firesteel.certificates": self.certificates}

    def flags(self):
        return [f"--conf={key}={value}" for key, value in self.settings.items()]

    def log(self):
        return (self.folder / "members.log").read_text()


@contextlib.contextmanager
def cluster(executors=2, cores=1, *executor_arguments, timeout=120):
    """A short `timeout` notices a dead executor soon, and may take a starved one for dead."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="firesteel-cluster-")))
        certificates = make_certificates(folder / "certificates")
        log = stack.enter_context((folder / "members.log").open("w"))

        def start(*arguments):
            command = [*FIRESTEEL, *arguments, "--certificates", certificates, "--exit-with-stdin"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            # In another folder than the driver, as on another machine.
            process = subprocess.Popen(command, text=True, cwd=folder, **pipes)
            stack.enter_context(process)
            stack.callback(process.terminate)
            line = process.stdout.readline().strip()
            assert line, (folder / "members.log").read_text()
            return Member(process, line.split()[-1].removeprefix("firesteel://"))

        scheduler = start("scheduler", "--port", "0", "--executor-timeout", str(timeout))
        running = Cluster(folder, certificates, scheduler, [])
        options = ["--cores", str(cores), "--local-dir", folder / "local", *executor_arguments]
        running.executors += [start("executor", running.master, *options) for _ in range(executors)]
        yield running
