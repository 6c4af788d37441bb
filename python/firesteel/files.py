"""The files that `--files` and `--py-files` hand to an application."""

import atexit
import os
import sys
from pathlib import Path

from firesteel._missing import refuse
from firesteel.errors import IllegalArgumentException

# Workers are told the folder's name before anything has created it.
_folder = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"firesteel-files-{os.urandom(8).hex()}")
# Each link in the folder, and whether it is Python code.
_added: dict[Path, bool] = {}


def _use_folder(folder: str) -> None:
    """A worker uses the folder of the process that started it."""
    global _folder
    _folder = folder


def _root() -> Path:
    return Path(_folder)


def _created_root() -> Path:
    _root().mkdir(0o700, parents=True, exist_ok=True)
    return _root()


@atexit.register
def _remove_root() -> None:
    """A worker never gets here, since it does not exit by itself."""
    import shutil

    shutil.rmtree(_folder, ignore_errors=True)


class SparkFiles:
    """Finds the files that were added to the application."""

    @classmethod
    def get(cls, filename: str) -> str:
        return str(_root() / filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        return str(_created_root())


def _add_file(location: str) -> Path:
    """Link `path`, or `path#name`, into the application's folder."""
    scheme, separator, rest = location.partition("://")
    if separator and scheme not in ("file", "local"):
        refuse(f"adding files from {scheme}://")
    path, _, name = (rest if separator else location.removeprefix("file:")).partition("#")
    source = Path(path).absolute()
    if not source.exists():
        raise IllegalArgumentException(f"The file {source} does not exist.")
    link = _created_root() / Path(name or source.name).name
    if not link.is_symlink():
        link.symlink_to(source)
    elif not link.samefile(source):
        raise IllegalArgumentException(f"Two different files were added as {link.name}.")
    _added.setdefault(link, False)
    return link


def _add_python_file(location: str) -> None:
    link = _add_file(location)
    _added[link] = True
    _make_importable(link.name)


def _make_importable(name: str) -> None:
    entry = str(_root() if name.endswith(".py") else _root() / name)
    if entry not in sys.path:
        sys.path.insert(1, entry)


def _add_from_settings(settings: dict[str, str]) -> None:
    for key, add in (("spark.files", _add_file), ("spark.submit.pyFiles", _add_python_file)):
        for location in filter(None, map(str.strip, settings.get(key, "").split(","))):
            add(location)
    if settings.get("spark.archives"):
        refuse("--archives and spark.archives")
