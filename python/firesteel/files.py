"""The files that `--files` and `--py-files` hand to an application."""

import atexit
import functools
import shutil
import sys
from pathlib import Path

from firesteel._missing import refuse
from firesteel.errors import IllegalArgumentException


@functools.cache
def _root() -> Path:
    import tempfile

    root = tempfile.mkdtemp(prefix="firesteel-files-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return Path(root)


class SparkFiles:
    """Finds the files that were added to the application."""

    @classmethod
    def get(cls, filename: str) -> str:
        return str(_root() / filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        return str(_root())


def _add_file(location: str) -> Path:
    """Link `path`, or `path#name`, into the application's folder."""
    scheme, separator, rest = location.partition("://")
    if separator and scheme not in ("file", "local"):
        refuse(f"adding files from {scheme}://")
    path, _, name = (rest if separator else location.removeprefix("file:")).partition("#")
    source = Path(path).absolute()
    if not source.exists():
        raise IllegalArgumentException(f"The file {source} does not exist.")
    link = _root() / Path(name or source.name).name
    if not link.is_symlink():
        link.symlink_to(source)
    elif not link.samefile(source):
        raise IllegalArgumentException(f"Two different files were added as {link.name}.")
    return link


def _add_python_file(location: str) -> None:
    link = _add_file(location)
    entry = str(link.parent if link.suffix == ".py" else link)
    if entry not in sys.path:
        sys.path.insert(1, entry)


def _add_from_settings(settings: dict[str, str]) -> None:
    for key, add in (("spark.files", _add_file), ("spark.submit.pyFiles", _add_python_file)):
        for location in filter(None, map(str.strip, settings.get(key, "").split(","))):
            add(location)
    if settings.get("spark.archives"):
        refuse("--archives and spark.archives")
