"""An application's side of its worker processes: how they start, and what is sent to them."""

import io
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from firesteel import _alias, _native, files
from firesteel.errors import PySparkRuntimeError

_ENVIRONMENT_PREFIX = "spark.executorEnv."


def executor_environment(settings: dict[str, str]) -> dict[str, str]:
    return {
        key.removeprefix(_ENVIRONMENT_PREFIX): value
        for key, value in settings.items()
        if key.startswith(_ENVIRONMENT_PREFIX)
    }


class Workers:
    def __init__(self, engine: _native.Session, settings: dict[str, str]) -> None:
        self._engine = engine
        self.environment = executor_environment(settings)
        self._thread = threading.local()

    @property
    def properties(self) -> dict[str, str]:
        """This thread's local properties."""
        properties: dict[str, str] = vars(self._thread).setdefault("properties", {})
        return properties

    def configure(self) -> None:
        """Workers see the process as it is now. Those that saw it otherwise are replaced."""
        # Each worker has one core, whatever NumPy would like.
        environment = {"OMP_NUM_THREADS": "1", **os.environ, **self.environment}
        self._engine.configure_workers(
            sys.executable,
            [os.fspath(entry) for entry in sys.path],
            environment,
            os.getcwd() if os.path.exists(os.curdir) and os.stat(os.curdir).st_nlink else os.sep,
            files._folder,
            _alias.is_installed(),
        )

    def ship(self, name: str, runner: Callable[..., None], task: Any) -> _native.Function:
        """A worker will call `runner(channel, task)`."""
        from firesteel import _pickling

        self.configure()
        broadcasts = _pickling.dump((runner, task, self.properties), pickled := io.BytesIO())
        added = [(str(link), importable) for link, importable in files._added.items()]
        return _native.Function(
            self._engine, name, pickled.getvalue(), list(broadcasts.items()), added
        )


def refuse_pickling(value: object) -> Any:
    raise PySparkRuntimeError(
        f"A {type(value).__name__} exists only on the driver, so a function that runs in workers"
        " cannot use one. Join the data instead, or collect it and broadcast the result.",
        "CONTEXT_ONLY_VALID_ON_DRIVER",
    )
