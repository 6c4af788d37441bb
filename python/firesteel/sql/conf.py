"""A session's settings."""

from typing import Any

from firesteel.conf import _as_text
from firesteel.context import _Settings
from firesteel.errors import SparkNoSuchElementException

_NO_DEFAULT: Any = object()


class RuntimeConfig:
    """What `spark.conf` returns.

    >>> spark.conf.get("spark.sql.ansi.enabled")
    'true'
    """

    def __init__(self, settings: _Settings) -> None:
        self._settings = settings

    def set(self, key: str, value: str | int | bool) -> None:
        self._settings.update({key: _as_text(value)})

    def unset(self, key: str) -> None:
        self._settings.update({key: None})

    def get(self, key: str, default: str | None = _NO_DEFAULT) -> str | None:
        if key in self._settings.conf or default is not _NO_DEFAULT:
            return self._settings.conf.get(key, default)
        if (value := self._settings.engine.setting(key)) is None:
            raise SparkNoSuchElementException(
                f"The setting {key} is not set.", "SQL_CONF_NOT_FOUND"
            )
        return value

    @property
    def getAll(self) -> dict[str, str]:
        return dict(self._settings.conf)

    def isModifiable(self, key: str) -> bool:
        return key.startswith("spark.sql.")
