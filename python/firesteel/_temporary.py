"""Temporary folders that go with their process, however it ends."""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import tempfile

# Its input closes once the owner has gone. A service manager sends SIGTERM to both at once.
_JANITOR = """\
import os, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.read(0, 1)
import shutil
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class Folder:
    """Takes charge of a folder. If this process is killed, a small one of its own removes it."""

    def __init__(self, path: str) -> None:
        self.path, self._owner = os.path.abspath(path), os.getpid()
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _JANITOR, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._janitor.stdin
        # A child that inherits this descriptor keeps the folder until it has ended too.
        self.lifeline = self._janitor.stdin.fileno()
        atexit.register(self.remove)

    def remove(self) -> None:
        atexit.unregister(self.remove)
        # A forked child must leave its parent's folder alone.
        if os.getpid() == self._owner:
            shutil.rmtree(self.path, ignore_errors=True)
            with self._janitor:
                self._janitor.kill()

    def __enter__(self) -> "Folder":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def folder(settings: dict[str, str]) -> Folder:
    """A new private one, in the first of `spark.local.dir` or else in the system's."""
    if parent := settings.get("spark.local.dir", "").partition(",")[0]:
        os.makedirs(parent, exist_ok=True)
    return Folder(tempfile.mkdtemp(prefix="firesteel-", dir=parent or None))


def lasting_folder() -> str:
    """A new one in the system's, for as long as this process lives."""
    return tempfile.mkdtemp(dir=_of_process(os.getpid()).path)


@functools.cache
def _of_process(pid: int) -> Folder:
    return folder({})
