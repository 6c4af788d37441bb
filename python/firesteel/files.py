"""The files that `--files` and `--py-files` hand to an application."""

import atexit
import functools
import os
import sys
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING

from firesteel._missing import refuse
from firesteel.errors import IllegalArgumentException

if TYPE_CHECKING:
    from firesteel._temporary import Folder

# Workers are told the folder's name before anything has created it.
_folder = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"firesteel-files-{os.urandom(8).hex()}")
# Each link in the folder, and whether it is Python code.
_added: dict[Path, bool] = {}
# The process that removes the folder. A worker or a forked child only uses it.
_owner: int | None = os.getpid()


def _use_folder(folder: str) -> None:
    """A worker uses the folder of the process that started it."""
    global _folder, _owner
    _folder, _owner = folder, None


def _root() -> Path:
    return Path(_folder)


def _created_root() -> Path:
    _root().mkdir(0o700, parents=True, exist_ok=True)
    if os.getpid() == _owner:
        _take_charge()
    return _root()


@functools.cache
def _take_charge() -> "Folder":
    from firesteel._temporary import Folder

    return Folder(_folder)


@atexit.register
def _remove_root() -> None:
    """A worker may have been the only one to ask for it."""
    if os.getpid() == _owner and _root().exists():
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


def _keep_only(links: Container[Path]) -> None:
    for link in [link for link in _added if link not in links]:
        del _added[link]
        if os.getpid() == _owner:
            link.unlink(missing_ok=True)


def _add_from_settings(settings: dict[str, str]) -> None:
    for key, add in (("spark.files", _add_file), ("spark.submit.pyFiles", _add_python_file)):
        for location in filter(None, map(str.strip, settings.get(key, "").split(","))):
            add(location)
    if settings.get("spark.archives"):
        refuse("--archives and spark.archives")
