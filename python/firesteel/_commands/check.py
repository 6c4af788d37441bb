"""List what in these scripts will not work on firesteel, without running them."""

import argparse
import os
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a script or a folder")


def _scripts(path: Path) -> list[Path]:
    """A folder's hidden folders and virtual environments are passed over."""
    if not path.is_dir():
        return [path]
    inside = (each for each in sorted(path.iterdir()) if not each.name.startswith("."))
    return [
        script
        for each in inside
        if (each.is_file() and each.suffix == ".py")
        or (each.is_dir() and not each.is_symlink() and not (each / "pyvenv.cfg").exists())
        for script in _scripts(each)
    ]


def run(options: argparse.Namespace) -> int:
    from firesteel import _check

    os.environ.pop("PYSPARK_SUBMIT_ARGS", None)
    # A chain of calls is as deep as it is long.
    sys.setrecursionlimit(10_000)
    scripts = [script for path in options.paths for script in _scripts(path)]
    found = [f"{path}:{line}: {message}\n" for path, line, message in _check.findings(scripts)]
    sys.stdout.writelines(found)
    files = f"{len(scripts)} file{'' if len(scripts) == 1 else 's'}"
    print(f"firesteel: {len(found) or 'nothing'} to change in {files}", file=sys.stderr)
    return 1 if found else 0
