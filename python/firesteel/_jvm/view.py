"""What `_jvm` and `_gateway` give: Java's packages, with the few classes that firesteel has."""

from typing import Any

from firesteel import _native
from firesteel._jvm import lang
from firesteel._jvm.configuration import Configuration
from firesteel._jvm.file_system import FileSystem, Path
from firesteel._jvm.log4j import Level, Logger, LogManager
from firesteel._jvm.objects import JavaObject, Unknown
from firesteel._jvm.sql import drivers
from firesteel._jvm.sql.connection import Connection
from firesteel._jvm.sql.results import ResultSet, ResultSetMetaData
from firesteel._jvm.sql.statements import CallableStatement, PreparedStatement, Statement
from firesteel._jvm.sql.times import Date, Time, Timestamp
from firesteel._jvm.sql.types import Types
from firesteel._jvm.sql.values import PGobject
from firesteel._jvm.uri import URI

_FOR_JDBC = [
    *(Connection, Statement, PreparedStatement, CallableStatement, ResultSet, ResultSetMetaData),
    *(Types, Date, Time, Timestamp, PGobject),
    *(lang.BigInteger, lang.Properties, lang.UUID, *lang.CONVERTED),
]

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
        classes += [*_FOR_JDBC, *drivers.classes(engine)]
        self._classes = {each._java_name: each for each in classes} | _OTHER_NAMES
        self._imports = ["java.lang.*"]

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

    new_array = staticmethod(lang.new_array)
