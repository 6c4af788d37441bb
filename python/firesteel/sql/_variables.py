"""Fills in `${name}` in SQL text, from the settings, the environment and the Java options."""

import os
import re
from collections.abc import Callable

from firesteel.context import SparkContext, _Settings
from firesteel.errors import AnalysisException, IllegalArgumentException

_SWITCH = "spark.sql.variable.substitute"
_REFERENCE = re.compile(r"\$\{(?:(\w+?):)?(\S+?)\}")
_SETTING_PREFIXES = (None, "hiveconf", "hivevar", "spark", "sparkconf")
_REMOVES_DATA = re.compile(
    r"\b(INSERT\s+OVERWRITE|(DROP|REPLACE|TRUNCATE)\s+TABLE|DROP\s+(DATABASE|NAMESPACE|SCHEMA))\b",
    re.IGNORECASE,
)


def substitute(text: str, settings: _Settings | None = None) -> str:
    """As in Spark, a setting that is not set stands for nothing, and other unknown names stay.

    A filter or a name with such a hole would make a statement remove the wrong data, so there
    it is an error.
    """
    context = SparkContext._active_spark_context
    settings = settings or (context._settings if context else None)
    if settings is None or "${" not in text or not settings.is_on(_SWITCH):
        return text
    return _fill(text, settings, bool(_REMOVES_DATA.search(text)), ())


def _fill(text: str, settings: _Settings, needs_values: bool, enclosing: tuple[str, ...]) -> str:
    def value_of(reference: re.Match[str]) -> str:
        prefix, name = reference.groups()
        if reference[0] in enclosing:
            raise IllegalArgumentException(f"The variable {reference[0]} refers to itself.")
        if (value := _look_up(settings, prefix, name)) is not None:
            return _fill(value, settings, needs_values, (*enclosing, reference[0]))
        if needs_values:
            raise AnalysisException(
                f"The variable {reference[0]} is not set, in a statement that removes data."
                f" Set it, or if it is plain text, set {_SWITCH} to false."
            )
        return "" if prefix in _SETTING_PREFIXES else reference[0]

    return _REFERENCE.sub(value_of, text)


def _look_up(settings: _Settings, prefix: str | None, name: str) -> str | None:
    if prefix in _SETTING_PREFIXES:
        return settings.engine.setting(name)
    if prefix == "env":
        return os.environ.get(name)
    if prefix == "system":
        return settings.java_properties.get(name, _usual_property(name))
    return None


def _usual_property(name: str) -> str | None:
    """One that every JVM has. These modules are too slow to load at each start."""
    import getpass
    import tempfile

    properties: dict[str, Callable[[], str]] = {
        "java.io.tmpdir": tempfile.gettempdir,
        "user.dir": os.getcwd,
        "user.home": lambda: os.path.expanduser("~"),
        "user.name": getpass.getuser,
    }
    return properties[name]() if name in properties else None
