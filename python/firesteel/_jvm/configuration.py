"""Hadoop's `Configuration`."""

from typing import Any

from firesteel import _config_files, _native
from firesteel._jvm.objects import JavaObject
from firesteel.conf import _as_text
from firesteel.errors import PySparkValueError

_DEFAULTS = {"fs.defaultFS": "file:///"}


class Configuration(JavaObject):
    """A copy of another, or else the properties of Hadoop's site files."""

    _java_name = "org.apache.hadoop.conf.Configuration"
    _engine: _native.Session

    def __init__(self, source: "Configuration | bool" = True) -> None:
        if isinstance(source, Configuration):
            self._own = dict(source._properties())
        else:
            self._own = _config_files.hadoop_defaults() if source else {}

    def _properties(self) -> dict[str, str]:
        return self._own

    def _change(self, name: str, value: str | None) -> None:
        self._own.pop(name, None)
        if value is not None:
            self._own[name] = value

    def set(self, name: str, value: Any) -> None:
        if value is None:
            raise PySparkValueError(f"The value of the Hadoop property {name} cannot be None.")
        self._change(name, _as_text(value))

    setBoolean = setInt = setLong = set

    def unset(self, name: str) -> None:
        self._change(name, None)

    def get(self, name: str, defaultValue: str | None = None) -> str | None:
        return self._properties().get(name, _DEFAULTS.get(name, defaultValue))
