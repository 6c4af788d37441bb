"""firesteel and its dependencies as one file on HDFS, which unpacks and starts itself.

Before Hadoop 3.3 the distributed shell brings just one file to a container: its script. So this is
a shell script with a zip archive at its end, and Python runs it as that archive.
"""

import hashlib
import importlib.util
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from firesteel import _native
from firesteel.errors import SparkRuntimeException

PYTHON_VARIABLE = "FIRESTEEL_PYTHON"

_PACKAGES = ("firesteel", "cloudpickle", "pyarrow")
_UNUSED_FOLDERS = {"__pycache__", "include", "src", "tests"}
_VERSION = f"3.{sys.version_info.minor}"
_HEADER = f"""\
#!/bin/bash
command -v "${PYTHON_VARIABLE}" >/dev/null && exec "${PYTHON_VARIABLE}" "$0" {_VERSION} "$@"
echo "firesteel: $NM_HOST has no ${PYTHON_VARIABLE}. Set PYSPARK_PYTHON to its Python {_VERSION}." >&2
exit 1
""".encode()


@dataclass(frozen=True)
class Runtime:
    url: str
    size: int
    modified: int


def _members() -> dict[str, Path]:
    members = {"__main__.py": Path(__file__).with_name("unpack.py")}
    for name in _PACKAGES:
        spec = importlib.util.find_spec(name)
        if not spec or not spec.origin:
            raise SparkRuntimeException(f"YARN's containers need {name}, which is not installed.")
        package = Path(spec.origin).parent
        # A wheel keeps the shared libraries that it bundles beside its package.
        for folder in (package, package.with_suffix(".libs")):
            for path in sorted(folder.rglob("*")):
                inside = path.relative_to(package.parent)
                if path.is_file() and _UNUSED_FOLDERS.isdisjoint(inside.parts):
                    members[str(inside)] = path
    return members


def _digest(members: dict[str, Path]) -> str:
    digest = hashlib.sha256(_HEADER)
    for name, path in members.items():
        digest.update(f"{name}\0{path.stat().st_size}\0".encode())
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()[:24]


def publish(files: _native.FileSystem, cache: str, scratch: str) -> Runtime:
    """Uploads it into the folder `cache`, unless the same content lies there."""
    members = _members()
    url = f"{cache}/firesteel-{_native.VERSION}-{_digest(members)}.sh"
    while not (status := files.status(url)):
        print(f"firesteel: uploading this installation to {url}", file=sys.stderr)
        with tempfile.NamedTemporaryFile(prefix="firesteel-") as local:
            local.write(_HEADER)
            with zipfile.ZipFile(local, "w", strict_timestamps=False) as archive:
                for name, path in members.items():
                    archive.write(path, name)
            local.flush()
            files.copy_from_local(local.name, f"{scratch}/runtime", True)
        # A rename leaves a rival's upload in place, whose time of change its application relies on.
        files.mkdirs(cache)
        files.rename(f"{scratch}/runtime", url)
    return Runtime(url, status[2], status[3])
