"""Fills in `${name}` in SQL text, from the settings, the environment and the Java options."""

import getpass
import os
import re
import tempfile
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
# The properties that every JVM has.
_SYSTEM: dict[str, Callable[[], str]] = {
    "java.io.tmpdir": tempfile.gettempdir,
    "user.dir": os.getcwd,
    "user.home": lambda: os.path.expanduser("~"),
    "user.name": getpass.getuser,
}


def substitute(text: str) -> str:
    """As in Spark, a setting that is not set stands for nothing, and other unknown names stay.

    A filter or a name with such a hole would make a statement remove the wrong data, so there
    it is an error.
    """
    context = SparkContext._active_spark_context
    if context is None or "${" not in text or not context._settings.is_on(_SWITCH):
        return text
    return _fill(text, context._settings, bool(_REMOVES_DATA.search(text)), ())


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
    if prefix != "system":
        return None
    if name in settings.java_properties:
        return settings.java_properties[name]
    return _SYSTEM[name]() if name in _SYSTEM else None
