"""The first code in a container, as its archive's `__main__`. It must parse on any Python 3."""

import os
import sys
import zipfile


def main() -> None:
    archive, wanted = sys.argv[:2]
    found = ".".join(map(str, sys.version_info[:2]))
    if found != wanted:
        message = "firesteel: {} on {} is Python {}, but the job was submitted with Python {}."
        message += " Set PYSPARK_PYTHON to the same version."
        sys.exit(message.format(sys.executable, os.environ["NM_HOST"], found, wanted))

    import importlib.util

    # A node's own pyarrow is the one that suits its NumPy and pandas.
    del sys.path[0]
    has_pyarrow = importlib.util.find_spec("pyarrow") is not None
    folder = os.path.abspath("packages")
    with zipfile.ZipFile(archive) as packages:
        names = packages.namelist()
        packages.extractall(
            folder, [name for name in names if not (has_pyarrow and name.startswith("pyarrow"))]
        )
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "firesteel._cluster.yarn.container"]
    os.execv(sys.executable, command + sys.argv[2:])


if __name__ == "__main__":
    main()
