"""A memory limit that the kernel enforces, as on a container. It needs root, or systemd."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

FIRST_VERSION = Path("/sys/fs/cgroup/memory")


@contextlib.contextmanager
def memory_cap(limit: int) -> Iterator[list[str]]:
    """What to put before a command so that it and its children are killed past the limit."""
    own = re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())
    if not own:
        yield ["systemd-run", "--user", "--scope", "-pMemorySwapMax=0", f"-pMemoryMax={limit}"]
        return
    group = FIRST_VERSION / own[1] / f"firesteel-{os.getpid()}"
    group.mkdir()
    try:
        (group / "memory.limit_in_bytes").write_text(str(limit))
        (group / "memory.swappiness").write_text("0")
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()
