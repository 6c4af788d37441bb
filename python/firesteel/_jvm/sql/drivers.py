"""`DriverManager`, and the ways in which scripts load a driver first. None needs loading."""

from collections.abc import Mapping
from typing import Any, ClassVar

from firesteel import _missing, _native
from firesteel._jvm.lang import Properties
from firesteel._jvm.objects import JavaObject
from firesteel._jvm.sql.connection import Connection
from firesteel.conf import _as_text

DRIVER_NAMES = (
    "com.mysql.cj.jdbc.Driver",
    "com.mysql.jdbc.Driver",
    "org.mariadb.jdbc.Driver",
    "org.postgresql.Driver",
)

Login = str | Properties | Mapping[str, Any] | None


class DriverManager(JavaObject):
    _java_name = "java.sql.DriverManager"
    _engine: ClassVar[_native.Session]
    _login_timeout: ClassVar[int] = 0

    @classmethod
    def getConnection(
        cls, url: str, login: Login = None, password: str | None = None
    ) -> Connection:
        """`login` is a user's name, or the driver's properties."""
        given = {"user": login} if login is None or isinstance(login, str) else login
        pairs = [*given.items(), ("password", password), ("url", url)]
        options = [(key, _as_text(value)) for key, value in pairs if value is not None]
        return Connection(_native.JdbcConnection(cls._engine, options, cls._login_timeout))

    @classmethod
    def setLoginTimeout(cls, seconds: int) -> None:
        cls._login_timeout = max(seconds, 0)

    @classmethod
    def getLoginTimeout(cls) -> int:
        return cls._login_timeout

    @staticmethod
    def registerDriver(driver: "Driver") -> None:
        """Every driver that a script can make is registered."""

    deregisterDriver = registerDriver


class Driver(JavaObject):
    _manager: ClassVar[type[DriverManager]]

    def connect(self, url: str, properties: Properties | None) -> Connection:
        return self._manager.getConnection(url, properties)


class Class(JavaObject):
    """That of a driver, and its constructor too."""

    _java_name = "java.lang.Class"
    _drivers: ClassVar[dict[str, type[Driver]]]

    def __init__(self, name: str) -> None:
        if name not in DRIVER_NAMES:
            _missing.refuse(f"the JVM class {name}")
        self._name = name

    @classmethod
    def forName(cls, name: str, *loading: Any) -> "Class":
        return cls(name)

    def getName(self) -> str:
        return self._name

    def getDeclaredConstructor(self, *types: Any) -> "Class":
        return self

    getConstructor = getDeclaredConstructor

    def newInstance(self, *arguments: Any) -> Driver:
        return self._drivers[self._name]()


class DriverRegistry(JavaObject):
    _java_name = "org.apache.spark.sql.execution.datasources.jdbc.DriverRegistry"

    @staticmethod
    def register(name: str) -> None:
        Class(name)


def classes(engine: _native.Session) -> list[type[JavaObject]]:
    """Those that connect, for one session."""
    manager = type("DriverManager", (DriverManager,), {"_engine": engine})
    members = {"_manager": manager}
    drivers = {
        name: type("Driver", (Driver,), members | {"_java_name": name}) for name in DRIVER_NAMES
    }
    return [
        manager,
        *drivers.values(),
        type("Class", (Class,), {"_drivers": drivers}),
        DriverRegistry,
    ]
