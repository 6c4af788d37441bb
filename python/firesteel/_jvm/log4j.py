"""Log4j's loggers. The one named `a.b` is Python's `log4j.a.b`, and the root is `log4j`."""

import logging
import sys
from typing import Any, ClassVar

from firesteel._jvm.objects import JavaObject, JavaValue
from firesteel.errors import IllegalArgumentException

_NUMBERS = {"ALL": 1, "TRACE": 5, "DEBUG": 10, "INFO": 20, "WARN": 30, "ERROR": 40, "FATAL": 50}
_NUMBERS["OFF"] = 60


class _Console(logging.Handler):
    """Log4j prints to stderr with no set-up. A program's own set-up of `logging` takes over."""

    def emit(self, record: logging.LogRecord) -> None:
        if not logging.root.handlers and _root.handlers == [self]:
            print(self.format(record), file=sys.stderr)


_root, _console = logging.getLogger("log4j"), _Console()
_console.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
_root.addHandler(_console)
_root.setLevel(_root.level or logging.INFO)


def set_root_level(name: str) -> None:
    if name.upper() not in _NUMBERS:
        raise IllegalArgumentException(f"{name} is no log level. Use {', '.join(_NUMBERS)}.")
    _root.setLevel(_NUMBERS[name.upper()])


class Level(JavaValue):
    _java_name = "org.apache.log4j.Level"
    DEBUG: ClassVar["Level"]

    def __init__(self, number: int) -> None:
        self._number = number

    @staticmethod
    def toLevel(name: str, default: "Level | None" = None) -> "Level":
        number = _NUMBERS.get(name.upper())
        return Level(number) if number else default or Level.DEBUG

    def toString(self) -> str:
        return next((name for name, number in _NUMBERS.items() if number >= self._number), "OFF")


for _name, _number in _NUMBERS.items():
    setattr(Level, _name, Level(_number))


def _logs_at(level: str) -> Any:
    def log(self: "Logger", message: Any, *values: Any) -> None:
        """Values fill each `{}`, as in Log4j 2 and SLF4J. Any others follow the message."""
        first, *rest = str(message).split("{}", len(values))
        filled = (f"{value}{text}" for value, text in zip(values, rest, strict=False))
        line = " ".join(["".join([first, *filled]), *map(str, values[len(rest) :])])
        self._logger.log(_NUMBERS[level], "%s", line, stacklevel=2)

    return log


def _is_enabled(level: str) -> Any:
    return lambda self: self._logger.isEnabledFor(_NUMBERS[level])


class Logger(JavaObject):
    _java_name = "org.apache.log4j.Logger"

    def __init__(self, name: str) -> None:
        self._logger = _root.getChild(name) if name else _root
        self._name = name or "root"

    @staticmethod
    def getLogger(name: str = "") -> "Logger":
        return Logger(str(name))

    @staticmethod
    def getRootLogger() -> "Logger":
        return Logger("")

    def getName(self) -> str:
        return self._name

    def setLevel(self, level: Level | None) -> None:
        self._logger.setLevel(logging.NOTSET if level is None else level._number)

    def getLevel(self) -> Level | None:
        return Level(self._logger.level) if self._logger.level else None

    def getEffectiveLevel(self) -> Level:
        return Level(self._logger.getEffectiveLevel())

    def isEnabledFor(self, level: Level) -> bool:
        return self._logger.isEnabledFor(level._number)

    trace, debug, info = _logs_at("TRACE"), _logs_at("DEBUG"), _logs_at("INFO")
    warn, error, fatal = _logs_at("WARN"), _logs_at("ERROR"), _logs_at("FATAL")
    isTraceEnabled, isDebugEnabled = _is_enabled("TRACE"), _is_enabled("DEBUG")
    isInfoEnabled = _is_enabled("INFO")


class LogManager(JavaObject):
    _java_name = "org.apache.log4j.LogManager"

    getLogger = staticmethod(Logger.getLogger)
    getRootLogger = staticmethod(Logger.getRootLogger)
