"""What the faults need of Linux: small disks, events in a folder, and a job's processes."""

import contextlib
import ctypes
import os
import select
import struct
import subprocess
import threading
from pathlib import Path

DISK_BYTES = 96 << 20
IN_MOVED_TO, IN_DELETE = 0x80, 0x200


@contextlib.contextmanager
def small_disk(folder):
    """A path to a real tmpfs, mounted on the folder in a namespace that ends with the block."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    mount = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$0" && echo mounted && read _'
    command = ["unshare", "--mount", *as_root, "sh", "-c", mount, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            raise RuntimeError("Cannot mount a tmpfs. That takes root, or user namespaces.")
        yield Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk, leaving):
    """Takes up all but so many bytes, with a file that it returns."""
    room, ballast = os.statvfs(disk), disk / "ballast"
    with ballast.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, room.f_bavail * room.f_frsize - leaving)
    return ballast


@contextlib.contextmanager
def watching(folder, on_change):
    """Calls `on_change` for each file that is moved into the folder or deleted from it."""
    libc, ended = ctypes.CDLL(None, use_errno=True), threading.Event()
    events = libc.inotify_init1(os.O_CLOEXEC)
    if libc.inotify_add_watch(events, bytes(folder), IN_MOVED_TO | IN_DELETE) < 0:
        raise OSError(ctypes.get_errno(), "inotify failed")

    def follow():
        while not ended.is_set():
            pending = os.read(events, 1 << 16) if select.select([events], [], [], 0.02)[0] else b""
            while pending:
                *_, name_length = struct.unpack_from("iIII", pending)
                pending = pending[16 + name_length :]
                on_change()

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        ended.set()
        follower.join()
        os.close(events)


def processes_in(session):
    """The live processes of a session."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, _, own_session, *_ = stat.read_text().rpartition(")")[2].split()
            if int(own_session) == session and state != "Z":
                found.append(int(stat.parent.name))
    return found
