"""A session's settings."""

import sys
from typing import Any

from firesteel.conf import _as_text
from firesteel.context import _Settings
from firesteel.errors import AnalysisException, SparkNoSuchElementException

_NO_DEFAULT: Any = object()
# They say where the tables are.
_STATIC = ("spark.sql.catalogImplementation", "spark.sql.warehouse.dir")


class RuntimeConfig:
    """What `spark.conf` returns.

    >>> spark.conf.get("spark.sql.ansi.enabled")
    'true'
    """

    def __init__(self, settings: _Settings) -> None:
        self._settings = settings

    def set(self, key: str, value: str | int | bool) -> None:
        self._change(key, _as_text(value))

    def unset(self, key: str) -> None:
        self._change(key, None)

    def _change(self, key: str, value: str | None) -> None:
        if self._changes_static(key, value):
            message = f"{key} cannot change while a session runs. Give it to the session's builder."
            raise AnalysisException(message, "CANNOT_MODIFY_STATIC_CONFIG")
        self._settings.update({key: value})

    def _changes_static(self, key: str, value: str | None) -> bool:
        return key in _STATIC and value != self._settings.conf.get(key)

    def _without_static(self, options: dict[str, str]) -> dict[str, str]:
        """As in Spark, a builder that meets a running session leaves these as they are."""
        kept = {k: value for k, value in options.items() if not self._changes_static(k, value)}
        for key in options.keys() - kept.keys():
            notice = f"a session is already running, and keeps its own {key}"
            print(f"firesteel: {notice}", file=sys.stderr)
        return kept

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
        return key.startswith("spark.sql.") and key not in _STATIC
