"""An application's folder on HDFS, which only its user can read.

Only the build that wrote a folder reads it, since the containers run the submitter's.
"""

import io
import json
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from firesteel import _config_files, _native

ROOT = ".firesteelStaging"
# Its presence also tells the containers that the driver still wants them.
EXECUTOR = "executor.json"
DRIVER = "driver.json"
OUTCOME = "outcome.json"
CERTIFICATES = "certificates.tar"
FILES = "files.tar"
INPUTS = (EXECUTOR, DRIVER, CERTIFICATES, FILES)


def private_file_system() -> _native.FileSystem:
    """By the site files alone, since a NodeManager knows nothing of an application's settings."""
    settings = {f"spark.hadoop.{k}": v for k, v in _config_files.hadoop_defaults().items()}
    settings |= {"spark.master": "local", "spark.ui.showConsoleProgress": "false"}
    session = _native.Session(settings, None)
    return _native.FileSystem(session, [("fs.permissions.umask-mode", "077")])


class Staging:
    def __init__(self, files: _native.FileSystem, url: str) -> None:
        self._files = files
        self.url = url

    def has(self, name: str) -> bool:
        return self._files.status(f"{self.url}/{name}") is not None

    def write(self, name: str, value: Any) -> None:
        self._files.write(f"{self.url}/{name}", json.dumps(value).encode(), True)

    def read(self, name: str) -> Any:
        return json.loads(self._files.read(f"{self.url}/{name}"))

    def pack(self, name: str, paths: Mapping[str, Path]) -> None:
        """Uploads local files and folders, by the names that they are to have."""
        with tempfile.NamedTemporaryFile(prefix="firesteel-") as local:
            with tarfile.open(fileobj=local, mode="w", dereference=True) as archive:
                for member, path in paths.items():
                    archive.add(path, member)
            local.flush()
            self._files.copy_from_local(local.name, f"{self.url}/{name}", True)

    def unpack(self, name: str, folder: Path) -> None:
        folder.mkdir(0o700, exist_ok=True)
        with tarfile.open(fileobj=io.BytesIO(self._files.read(f"{self.url}/{name}"))) as archive:
            # The archive is the user's own. The argument `filter` is missing before Python 3.11.4.
            archive.extraction_filter = lambda member, _: member
            archive.extractall(folder)

    def remove(self, *names: str) -> None:
        """Those files, or else the whole folder."""
        for url in [f"{self.url}/{name}" for name in names] or [self.url]:
            self._files.delete(url, True)
