"""The settings that an application starts with."""

import os
from collections.abc import Iterable
from typing import Any

from firesteel import _config_files

# What `firesteel-submit` gathered from its flags and files, if it started this process.
_submitted: dict[str, str] | None = None


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class SparkConf:
    """Key-value settings. They start from `firesteel-submit`'s flags and `spark-defaults.conf`."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._settings: dict[str, str] = {}
        if loadDefaults and (flags := os.environ.get("PYSPARK_SUBMIT_ARGS")):
            from firesteel import _submit_args

            self._settings |= _submit_args.from_variable(flags, _submitted)
        elif loadDefaults:
            self._settings |= _config_files.spark_defaults() if _submitted is None else _submitted

    def set(self, key: str, value: Any) -> "SparkConf":
        self._settings[key] = _as_text(value)
        return self

    def setIfMissing(self, key: str, value: Any) -> "SparkConf":
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, Any]]) -> "SparkConf":
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> "SparkConf":
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> "SparkConf":
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> "SparkConf":
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> "SparkConf":
        variables = pairs or [(str(key), str(value))]
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in variables)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._settings.items())

    def contains(self, key: str) -> bool:
        return key in self._settings

    def toDebugString(self) -> str:
        """One `key=value` line for each setting, with secrets hidden."""
        from firesteel import _native

        return "\n".join(map("=".join, _native.hide_secrets(self._settings).items()))
