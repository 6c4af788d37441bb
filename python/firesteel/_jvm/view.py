"""What `_jvm` and `_gateway` give: Java's packages, with the few classes that firesteel has."""

from typing import Any

from firesteel import _native
from firesteel._jvm.configuration import Configuration
from firesteel._jvm.file_system import FileSystem
from firesteel._jvm.log4j import Level, Logger, LogManager
from firesteel._jvm.objects import JavaObject, Unknown
from firesteel._jvm.paths import URI, Path

_OTHER_NAMES = {
    "org.apache.logging.log4j.Level": Level,
    "org.apache.logging.log4j.LogManager": LogManager,
    "org.slf4j.LoggerFactory": LogManager,
}


class _Package(Unknown):
    def __init__(self, name: str, classes: dict[str, Any]) -> None:
        super().__init__(name)
        self._classes = classes

    def _member(self, name: str) -> Any:
        return self._classes.get(name) or _Package(name, self._classes)


class View:
    def __init__(self, engine: _native.Session) -> None:
        configuration = type("Configuration", (Configuration,), {"_engine": engine})
        classes: list[Any] = [configuration, FileSystem, Level, Logger, LogManager, Path, URI]
        self._classes = {each._java_name: each for each in classes} | _OTHER_NAMES
        self._imports: list[str] = []

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        for imported in self._imports:
            package, _, last = imported.rpartition(".")
            if last == name or (last == "*" and f"{package}.{name}" in self._classes):
                return getattr(_Package(package, self._classes), name)
        return _Package(name, self._classes)


class Gateway(JavaObject):
    _java_name = "_gateway"

    def __init__(self, engine: _native.Session) -> None:
        self.jvm = View(engine)
