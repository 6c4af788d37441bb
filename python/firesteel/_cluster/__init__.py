"""What the members of a cluster and its drivers agree on. `link` joins a session to one."""

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

from firesteel import _native

SCHEME = "firesteel://"
CERTIFICATES_SETTING = "spark.firesteel.certificates"
CERTIFICATES_VARIABLE = "FIRESTEEL_CERTIFICATES"
EXECUTOR_TIMEOUT_SECONDS = 30


@functools.cache
def build() -> str:
    """What must be the same on every member: plans name the extension's code by its address, and
    pickled functions hold bytecode."""
    import zlib

    checksum = 0
    with open(_native.__file__, "rb") as extension:
        while block := extension.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"firesteel {_native.VERSION} on Python {python}, build {checksum:08x}"


class Cluster(NamedTuple):
    """A running scheduler, and the executors to wait for."""

    address: str
    certificates: str
    executors: int = 1
    patience_seconds: float = 30
    # Raises if the executors will never come.
    check: Callable[[], None] = lambda: None
    # How long after the first executor to wait for the others.
    straggler_seconds: float = float("inf")
    # Called once the waiting is over.
    started: Callable[[], None] = lambda: None
    application_id: str | None = None
