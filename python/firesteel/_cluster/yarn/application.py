"""One YARN application, from its staging folder to its end."""

import contextlib
import os
import pwd
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from firesteel import _native, _temporary
from firesteel._cluster.yarn import options, runtime, shell, staging
from firesteel._cluster.yarn.manager import FINAL_STATES, ResourceManager
from firesteel._missing import refuse
from firesteel.errors import PySparkException, SparkRuntimeException

# By then its submitter has either started the application or read its outcome.
_ABANDONED_SECONDS = 24 * 3600


def say(message: str) -> None:
    print(f"firesteel: {message}", file=sys.stderr, flush=True)


class Application:
    """`cleanup` removes the folder, and kills the application unless it will end by itself."""

    def __init__(
        self,
        settings: dict[str, str],
        hadoop: dict[str, str],
        driver: options.Container | None,
        cleanup: contextlib.ExitStack,
    ) -> None:
        self._settings, self._hadoop, self._driver = settings, hadoop, driver
        self._cleanup = cleanup
        self._state = ""
        self.ends_by_itself = False
        self.executors = options.count(settings, "spark.executor.instances", 2)
        self._executor = options.executor(settings)
        user = os.environ.get("HADOOP_USER_NAME") or pwd.getpwuid(os.getuid()).pw_name
        self.manager = ResourceManager(hadoop, user)
        self._files = staging.private_file_system()
        self._root = self._files.qualify(staging.ROOT)
        if not self._root.startswith("hdfs://"):
            refuse("YARN where fs.defaultFS in core-site.xml is not on HDFS")

        self.id, largest = self.manager.new_application()
        for container in filter(None, (self._executor, driver)):
            container.check_fits(largest)
        self.staging = staging.Staging(self._files, f"{self._root}/{self.id}")
        cleanup.callback(self._try_to, f"remove {self.staging.url}", self.staging.remove)
        self.staging.write(
            staging.EXECUTOR, {"cores": self._executor.cores, "memory": self._executor.budget}
        )
        self._remove_abandoned_folders()

    def make_certificates(self) -> _temporary.Folder:
        folder = _temporary.folder({})
        _native.create_certificates(folder.path)
        paths = {path.name: path for path in Path(folder.path).iterdir()}
        self.staging.pack(staging.CERTIFICATES, paths)
        return folder

    def submit(self, scheduler: str | None) -> None:
        """A driver in the cluster adds its scheduler's address itself."""
        folder = self.staging.url
        shipped = runtime.publish(self._files, f"{self._root}/runtimes", folder)
        arguments = shell.arguments(self.executors, self._executor, folder)
        if scheduler:
            arguments += shell.variable(shell.SCHEDULER_VARIABLE, scheduler)
        tags = map(str.strip, self._settings.get("spark.yarn.tags", "").split(","))
        submission = {
            "application-id": self.id,
            "application-name": self._settings["spark.app.name"],
            "application-type": "firesteel",
            "application-tags": {"tag": list(filter(None, tags))},
            "queue": self._settings.get("spark.yarn.queue", "default"),
            # A script's effects must not happen twice.
            "max-app-attempts": 1,
        }
        self._cleanup.callback(self._try_to, f"kill {self.id}", self._release)
        self.manager.submit(
            submission | shell.master(self._hadoop, shipped, arguments, folder, self._driver)
        )
        say(f"submitted {self.manager.url}/cluster/app/{self.id}")

    def poll(self) -> dict[str, Any]:
        """YARN's report. A new state is announced."""
        report = self.manager.report(self.id)
        if report["state"] != self._state:
            self._state = report["state"]
            say(f"{self.id} is {self._state}")
        return report

    @property
    def has_ended(self) -> bool:
        return self._state in FINAL_STATES

    def failure(self, report: dict[str, Any]) -> SparkRuntimeException:
        return SparkRuntimeException(
            f"YARN ended {self.id} as {report['finalStatus']}. {report['diagnostics']}".rstrip()
        )

    def _release(self) -> None:
        if not self.has_ended and not self.ends_by_itself:
            self.manager.kill(self.id)
            say(f"killed {self.id}")

    def _remove_abandoned_folders(self) -> None:
        """A submitter that was killed outright could not remove its own."""
        limit = (time.time() - _ABANDONED_SECONDS) * 1000
        folders = self._files.glob(f"{staging.ROOT}/application_*")
        if old := [url for url, _, _, modified in folders if modified < limit]:
            live = self.manager.live_applications()
            for url in old:
                if url.rpartition("/")[2] not in live:
                    self._files.delete(url, True)

    @staticmethod
    def _try_to(what: str, action: Callable[[], None]) -> None:
        """A failure to tidy up must not hide the job's own outcome."""
        try:
            action()
        except PySparkException as error:
            say(f"could not {what}: {error}")
