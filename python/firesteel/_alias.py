"""Makes `import pyspark` give firesteel's modules, and likewise the packages around it."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from firesteel import _missing
from firesteel.errors import PySparkImportError

SPARK_VERSION = "4.3.0"

_PACKAGES = {
    "pyspark": "firesteel",
    "py4j": "firesteel._py4j",
    "findspark": "firesteel._findspark",
    "delta": "firesteel._delta",
}
_MISSING_MODULES = tuple(
    f"pyspark.{name}." for name in "ml mllib pandas streaming sql.pandas sql.streaming".split()
)


class _Importer:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in _PACKAGES or _is_programs_own(name):
            return None
        if _is_missing(name) or importlib.util.find_spec(_own_name(name)):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        raise ModuleNotFoundError(f"firesteel has no module {name!r}", name=name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if _is_missing(name):
            vars(module)["__getattr__"] = _missing.names(name)
            return
        own = importlib.import_module(_own_name(name))
        if name == "pyspark":
            # The one module that is a copy: programs test its version for features of Spark.
            special = ("__all__", "__doc__", "__file__", "__getattr__")
            shared = {k: v for k, v in vars(own).items() if k in special or not k.startswith("_")}
            vars(module).update(shared, __version__=SPARK_VERSION)
        else:
            sys.modules[name] = own


def _is_programs_own(name: str) -> bool:
    """A program may well have a `delta` of its own. That of `delta-spark` needs a JVM, and gives way."""
    found = PathFinder.find_spec("delta") if name.partition(".")[0] == "delta" else None
    if found is None or found.origin is None:
        return False
    return not Path(found.origin).with_name("pip_utils.py").exists()


def _is_missing(name: str) -> bool:
    return f"{name}.".startswith(_MISSING_MODULES)


def _own_name(name: str) -> str:
    package, dot, rest = name.partition(".")
    return _PACKAGES[package] + dot + rest


def is_installed() -> bool:
    return any(isinstance(finder, _Importer) for finder in sys.meta_path)


def install() -> None:
    """Make `import pyspark` give firesteel, for the rest of this process."""
    if is_installed():
        return
    if "pyspark" in sys.modules:
        raise PySparkImportError("Call firesteel.install() before anything imports pyspark.")
    sys.meta_path.insert(0, _Importer())
