"""`local-cluster[n,cores,mb]`: a scheduler and executors on this machine, for one session."""

import contextlib
import os
import re
import subprocess
import sys

from firesteel import _native, _temporary
from firesteel._cluster import SCHEME, Cluster
from firesteel.errors import IllegalArgumentException, SparkRuntimeException

_MASTER = re.compile(r"local-cluster\[{0},{0},{0}\]".format(r"\s*([1-9][0-9]*)\s*"))
_STOP_SECONDS = 10


def start(master: str, settings: dict[str, str], cleanup: contextlib.ExitStack) -> Cluster:
    if not (match := _MASTER.fullmatch(master)):
        raise IllegalArgumentException(
            f"'{master}' is not a master. Use local-cluster[executors,cores,megabytes]."
        )
    executors, cores, megabytes = map(int, match.groups())
    folder = cleanup.enter_context(_temporary.folder(settings))
    _native.create_certificates(folder.path)
    address = start_scheduler("127.0.0.1", folder.path, cleanup)
    # The other half is left for Python's workers.
    memory = settings.get("spark.firesteel.memory", f"{megabytes * 512}k")
    command = ["executor", SCHEME + address, "--cores", str(cores), "--memory", memory]
    command += ["--local-dir", folder.path]
    processes = _launch(
        executors, command, folder.path, subprocess.DEVNULL, cleanup, folder.lifeline
    )

    def check() -> None:
        if any(process.poll() is not None for process in processes):
            raise SparkRuntimeException("An executor did not start. Its messages are on stderr.")

    return Cluster(address, folder.path, executors, float("inf"), check)


def start_scheduler(host: str, certificates: str, cleanup: contextlib.ExitStack) -> str:
    """The address of a scheduler in a process of its own."""
    command = ["scheduler", "--host", host, "--port", "0"]
    [scheduler] = _launch(1, command, certificates, subprocess.PIPE, cleanup)
    assert scheduler.stdout
    if not (url := scheduler.stdout.readline().strip()):
        raise SparkRuntimeException("The scheduler did not start. Its messages are on stderr.")
    return url.removeprefix(SCHEME)


def _launch(
    count: int,
    arguments: list[str],
    certificates: str,
    stdout: int,
    cleanup: contextlib.ExitStack,
    *inherited: int,
) -> list["subprocess.Popen[str]"]:
    """The processes end with this one, however it ends, since their input then closes."""
    processes: list[subprocess.Popen[str]] = []
    cleanup.callback(_stop, processes)
    command = [sys.executable, "-m", "firesteel", *arguments]
    command += ["--certificates", certificates, "--exit-with-stdin"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    for _ in range(count):
        # In a session of their own, Ctrl-C cancels a job and leaves them running.
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=stdout,
            env=environment,
            text=True,
            start_new_session=True,
            pass_fds=inherited,
        )
        processes.append(process)
    return processes


def _stop(processes: list["subprocess.Popen[str]"]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        with process:
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
