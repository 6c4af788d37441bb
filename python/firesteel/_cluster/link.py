"""Joins a session to the cluster that its master names, and starts that cluster where need be."""

import atexit
import contextlib
import os
import time

from firesteel import _native
from firesteel._cluster import CERTIFICATES_SETTING, CERTIFICATES_VARIABLE, SCHEME, Cluster, build
from firesteel._workers import executor_environment
from firesteel.errors import IllegalArgumentException, SparkRuntimeException


def _standalone(master: str, settings: dict[str, str]) -> Cluster:
    folder = settings.get(CERTIFICATES_SETTING) or os.environ.get(CERTIFICATES_VARIABLE)
    if not folder:
        raise IllegalArgumentException(
            f"{master} needs the cluster's certificates. Name their folder in the setting"
            f" {CERTIFICATES_SETTING} or the variable {CERTIFICATES_VARIABLE}."
        )
    return Cluster(master.removeprefix(SCHEME), folder)


def _find(settings: dict[str, str], cleanup: contextlib.ExitStack) -> Cluster | None:
    master = settings["spark.master"]
    if master.startswith(SCHEME):
        return _standalone(master, settings)
    if master.startswith("local-cluster"):
        from firesteel._cluster import local

        return local.start(master, settings, cleanup)
    if master == "yarn":
        from firesteel._cluster.yarn import launch

        return launch.start(settings, cleanup)
    return None


def _wait_for_executors(driver: _native.Driver, cluster: Cluster) -> None:
    started = last_without = time.monotonic()
    while (count := len(driver.executors())) < cluster.executors:
        cluster.check()
        waited = time.monotonic() - started
        if not count:
            last_without = time.monotonic()
        elif time.monotonic() - last_without > cluster.straggler_seconds:
            return
        if not count and waited > cluster.patience_seconds:
            raise SparkRuntimeException(
                f"The scheduler at {cluster.address} has no executors."
                f" `firesteel executor {SCHEME}{cluster.address}` starts one."
            )
        time.sleep(min(0.01 + waited / 10, 0.5))


class Link:
    """`driver` is `None` if the master names no cluster of ours.

    A cluster that has an id for the application puts it in `settings`, as `spark.app.id`.
    """

    def __init__(self, settings: dict[str, str]) -> None:
        self.driver: _native.Driver | None = None
        self._process = os.getpid()
        with contextlib.ExitStack() as cleanup:
            if cluster := _find(settings, cleanup):
                self.driver = _connect(cluster, settings)
                cleanup.callback(self.driver.close)
                _wait_for_executors(self.driver, cluster)
                cluster.started()
                if cluster.application_id:
                    settings["spark.app.id"] = cluster.application_id
                atexit.register(self.close)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        atexit.unregister(self.close)
        # A forked child must leave its parent's cluster alone.
        if os.getpid() == self._process:
            self._cleanup.close()


def _connect(cluster: Cluster, settings: dict[str, str]) -> _native.Driver:
    port = settings.get("spark.driver.port", "0")
    if not port.isdigit() or int(port) > 65535:
        raise IllegalArgumentException(f"spark.driver.port must be a port's number, not '{port}'.")
    return _native.Driver(
        cluster.address,
        settings.get("spark.driver.host"),
        settings.get("spark.driver.bindAddress"),
        int(port),
        list(executor_environment(settings).items()),
        cluster.certificates,
        build(),
    )
