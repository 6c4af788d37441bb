"""The submitter's side of the two deploy modes."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from firesteel import _config_files, files
from firesteel._cluster import Cluster
from firesteel._cluster.local import start_scheduler
from firesteel._cluster.yarn import options, shell, staging
from firesteel._cluster.yarn.application import Application, say
from firesteel._cluster.yarn.manager import address_towards
from firesteel.errors import IllegalArgumentException

_POLL_SECONDS = 1
# As in Spark, a session starts without the executors that a full queue holds back.
_STRAGGLER_SECONDS = 30

# The cluster of the application that this process is the driver of, in cluster mode.
surrounding: Cluster | None = None


def hadoop_settings(settings: dict[str, str]) -> dict[str, str]:
    """Empty if this machine is not configured for YARN."""
    prefix = "spark.hadoop."
    own = {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}
    return _config_files.yarn_defaults(own)


def yarn_cluster(application: str, scheduler: str, certificates: str, executors: int) -> Cluster:
    return Cluster(
        scheduler,
        certificates,
        executors,
        patience_seconds=float("inf"),
        straggler_seconds=_STRAGGLER_SECONDS,
        application_id=application,
    )


@contextlib.contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """By default the signal ends Python with no tidying up. A program's own handler stays."""

    def replace(old: object, new: "signal._HANDLER") -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGTERM) is old:
            signal.signal(signal.SIGTERM, new)

    def exit_(number: int, _: object) -> None:
        sys.exit(128 + number)

    replace(signal.SIG_DFL, exit_)
    try:
        yield
    finally:
        replace(exit_, signal.SIG_DFL)


def start(settings: dict[str, str], cleanup: contextlib.ExitStack) -> Cluster | None:
    """Executors for a driver in this process, with their scheduler beside it."""
    if surrounding or not (hadoop := hadoop_settings(settings)):
        return surrounding
    if (mode := settings.get("spark.submit.deployMode", "client")) != "client":
        raise IllegalArgumentException(
            f"A session cannot start in the deploy mode '{mode}'. Use client, or run the script"
            " with firesteel-submit --master yarn --deploy-mode cluster."
        )
    cleanup.enter_context(_exiting_on_sigterm())
    # Closed after the folder has gone, so that no executor takes that for a fault.
    local = cleanup.enter_context(contextlib.ExitStack())
    application = Application(settings, hadoop, None, cleanup)
    certificates = local.enter_context(application.make_certificates()).path
    host = settings.get("spark.driver.host") or address_towards(application.manager.url)
    bound = start_scheduler(settings.get("spark.driver.bindAddress", host), certificates, local)
    port = bound.rpartition(":")[2]
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    application.submit(address)

    def check() -> None:
        report = application.poll()
        if application.has_ended:
            raise application.failure(report)

    def started() -> None:
        # Executors end with their scheduler, and YARN then records a success instead of a kill.
        application.ends_by_itself = True

    cluster = yarn_cluster(application.id, address, certificates, application.executors)
    return cluster._replace(check=check, started=started)


def run_in_cluster(
    settings: dict[str, str], hadoop: dict[str, str], script: Path, arguments: list[str]
) -> int:
    """Runs the script in the application's first container, and returns its exit code."""
    waits = settings.get("spark.yarn.submit.waitAppCompletion", "true").lower() != "false"
    driver = options.driver(settings, shell.MEGABYTES)
    files._add_from_settings(settings)
    added = {link.name: link for link in files._added}
    if not os.path.samefile(added.setdefault(script.name, script), script):
        raise IllegalArgumentException(f"Two different files were added as {script.name}.")
    with _exiting_on_sigterm(), contextlib.ExitStack() as cleanup:
        application = Application(settings, hadoop, driver, cleanup)
        application.make_certificates().remove()
        application.staging.pack(staging.FILES, added)
        job = {
            "application": application.id,
            "executors": application.executors,
            "manager": application.manager.url,
            "settings": _for_driver(settings, driver),
            "hadoop": _config_files.hadoop_defaults(),
            "command": [script.name, *arguments],
            "is_awaited": waits,
        }
        application.staging.write(staging.DRIVER, job)
        application.submit(None)
        if waits:
            return _await_outcome(application)
        cleanup.pop_all()
        return 0


def _for_driver(settings: dict[str, str], driver: options.Container) -> dict[str, str]:
    """The submitter's paths and addresses mean nothing on a node."""
    local = ("spark.driver.host", "spark.driver.bindAddress", "spark.local.dir")
    code = [link.name for link, is_code in files._added.items() if is_code]
    return {key: value for key, value in settings.items() if key not in local} | {
        "spark.files": ",".join(link.name for link in files._added),
        "spark.submit.pyFiles": ",".join(code),
        "spark.firesteel.memory": driver.budget,
    }


def _await_outcome(application: Application) -> int:
    report = application.poll()
    while not application.has_ended:
        time.sleep(_POLL_SECONDS)
        report = application.poll()
    if not application.staging.has(staging.OUTCOME):
        raise application.failure(report)
    outcome = application.staging.read(staging.OUTCOME)
    code: int = outcome["code"]
    if code:
        sys.stderr.write(outcome["errors"])
    say(f"the script ended with status {code}. Its output is at {report.get('amContainerLogs')}")
    return code
