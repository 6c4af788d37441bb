"""What Spark's settings ask of YARN: how many containers, how large, and with which Python."""

import os
import re
import sys
from dataclasses import dataclass

from firesteel import _native
from firesteel.errors import IllegalArgumentException

DRIVER_ENVIRONMENT_PREFIX = "spark.yarn.appMasterEnv."

_LEAST_OVERHEAD_MEGABYTES = 384
# A NodeManager pastes commands and variables into a shell script without quoting them.
_PLAIN_PATH = re.compile(r"[\w./+@-]+", re.ASCII)


@dataclass(frozen=True)
class Container:
    role: str
    cores: int
    megabytes: int
    # The engine's. The rest is left for Python.
    budget: str
    python: str

    def check_fits(self, largest: dict[str, int]) -> None:
        """The distributed shell would silently take the largest size instead."""
        for asked, most, unit, flag in (
            (self.megabytes, largest["memory"], "MB, overhead included", "memory"),
            (self.cores, largest["vCores"], "cores", "cores"),
        ):
            if asked > most:
                raise IllegalArgumentException(
                    f"The {self.role} needs {asked} {unit}, but this cluster's containers have"
                    f" at most {most}. Lower --{self.role}-{flag}."
                )


def count(settings: dict[str, str], key: str, default: int) -> int:
    text = settings.get(key, str(default)).strip()
    if not text.isdecimal() or int(text) == 0:
        raise IllegalArgumentException(f"{key} must be a whole number above 0, not '{text}'.")
    return int(text)


def _megabytes(settings: dict[str, str], key: str, default: int) -> int:
    text = settings.get(key, str(default)).strip()
    return int(text) if text.isdecimal() else _native.parse_size(key, text) >> 20


def _python(settings: dict[str, str], *own_keys: str) -> str:
    keys = (*own_keys, "spark.pyspark.python", f"{DRIVER_ENVIRONMENT_PREFIX}PYSPARK_PYTHON")
    named = (*map(settings.get, keys), os.environ.get("PYSPARK_PYTHON"))
    python = next(filter(None, named), f"python3.{sys.version_info.minor}")
    if not _PLAIN_PATH.fullmatch(python):
        raise IllegalArgumentException(
            f"YARN cannot start the Python '{python}': its path may hold only letters, digits"
            " and . / + @ _ -"
        )
    return python


def _container(settings: dict[str, str], role: str, python: str, extra: int) -> Container:
    memory = _megabytes(settings, f"spark.{role}.memory", 1024)
    if memory < 64:
        raise IllegalArgumentException(f"spark.{role}.memory must be at least 64m.")
    usual = max(_LEAST_OVERHEAD_MEGABYTES, memory // 10)
    overhead = _megabytes(settings, f"spark.{role}.memoryOverhead", usual)
    budget = settings.get("spark.firesteel.memory", f"{memory // 2}m")
    _native.parse_size("spark.firesteel.memory", budget)
    cores = count(settings, f"spark.{role}.cores", 1)
    return Container(role, cores, memory + overhead + extra, budget, python)


def executor(settings: dict[str, str]) -> Container:
    python = _python(settings, "spark.executorEnv.PYSPARK_PYTHON")
    workers = _megabytes(settings, "spark.executor.pyspark.memory", 0)
    return _container(settings, "executor", python, workers)


def driver(settings: dict[str, str], shell_megabytes: int) -> Container:
    """It shares its container with the distributed shell's master."""
    keys = ("spark.pyspark.driver.python", f"{DRIVER_ENVIRONMENT_PREFIX}PYSPARK_DRIVER_PYTHON")
    return _container(settings, "driver", _python(settings, *keys), shell_megabytes)
