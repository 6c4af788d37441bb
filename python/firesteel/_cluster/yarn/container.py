"""A container's first process, which watches over an executor, or over the driver and the shell."""

import contextlib
import json
import os
import subprocess
import sys
import time
import urllib.parse
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from firesteel._cluster import SCHEME
from firesteel._cluster.local import start_scheduler
from firesteel._cluster.yarn import options, shell, staging
from firesteel._cluster.yarn.application import say
from firesteel._cluster.yarn.manager import address_towards
from firesteel.errors import PySparkException

_EXECUTOR_STARTS = 4
_REPORTED_BYTES = 64 << 10
_CERTIFICATES = Path("certificates").absolute()


def _variable(name: str) -> str:
    return urllib.parse.unquote(os.environ[name])


def _run_executor(folder: staging.Staging) -> int:
    """Any status but 0 fails the application, so it is kept for an executor that cannot start."""
    try:
        size = folder.read(staging.EXECUTOR)
        folder.unpack(staging.CERTIFICATES, _CERTIFICATES)
    except PySparkException:
        if folder.has(staging.EXECUTOR):
            raise
        return 0
    command = [sys.executable, "-m", "firesteel", "executor"]
    command += [SCHEME + _variable(shell.SCHEDULER_VARIABLE), "--exit-with-scheduler"]
    command += ["--cores", str(size["cores"]), "--memory", size["memory"]]
    command += ["--certificates", str(_CERTIFICATES), "--local-dir", os.environ["TMPDIR"]]
    for _ in range(_EXECUTOR_STARTS):
        code = subprocess.call(command)
        if code == 0 or not folder.has(staging.EXECUTOR):
            return 0
        say(f"the executor ended with status {code}")
    return max(code, 0)


def _write_site_files(hadoop: dict[str, str], folder: Path) -> None:
    """The driver sees HDFS and S3 as its submitter does."""
    site = ElementTree.Element("configuration")
    folder.mkdir(0o700)
    ElementTree.ElementTree(site).write(folder / "hdfs-site.xml")
    for name, value in hadoop.items():
        entry = ElementTree.SubElement(site, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = value
    ElementTree.ElementTree(site).write(folder / "core-site.xml")


def _start_script(job: dict[str, Any], work: Path, log: Path) -> "subprocess.Popen[bytes]":
    _write_site_files(job["hadoop"], conf := Path("conf").absolute())
    prefix = options.DRIVER_ENVIRONMENT_PREFIX
    own = {k.removeprefix(prefix): v for k, v in job["settings"].items() if k.startswith(prefix)}
    path = os.pathsep.join(filter(None, [os.environ["PYTHONPATH"], own.get("PYTHONPATH")]))
    with log.open("wb") as errors:
        script = subprocess.Popen(
            [sys.executable, "-u", "-m", "firesteel._cluster.yarn.driver"],
            stdin=subprocess.PIPE,
            stderr=errors,
            cwd=work,
            env=os.environ | own | {"PYTHONPATH": path, "SPARK_CONF_DIR": str(conf)},
        )
    assert script.stdin
    # Settings and arguments may hold secrets, which a command line would show to the whole node.
    with contextlib.suppress(BrokenPipeError), script.stdin:
        script.stdin.write(json.dumps(job).encode())
    return script


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _REPORTED_BYTES))
        return file.read().decode(errors="replace")


def _run_driver(folder: staging.Staging, java: list[str]) -> int:
    job = folder.read(staging.DRIVER)
    # YARN shows the end of any file named like stderr to everyone, and a traceback quotes code.
    log = Path(os.environ["LOG_DIRS"].partition(",")[0], "driver.log")
    shell_log = log.with_name("shell.log")
    with contextlib.ExitStack() as cluster, contextlib.ExitStack() as inputs:
        # The submitter may be gone. Executors must miss these before they miss the scheduler.
        inputs.callback(folder.remove, *staging.INPUTS if job["is_awaited"] else ())
        folder.unpack(staging.CERTIFICATES, _CERTIFICATES)
        folder.unpack(staging.FILES, work := Path("work").absolute())
        scheduler = start_scheduler(address_towards(job["manager"]), str(_CERTIFICATES), cluster)
        with shell_log.open("wb") as output:
            java += shell.variable(shell.SCHEDULER_VARIABLE, scheduler)
            master = subprocess.Popen(java, stdout=output, stderr=output)
        job |= {"scheduler": scheduler, "certificates": str(_CERTIFICATES)}
        script = _start_script(job, work, log)
        while script.poll() is None:
            if master.poll() is not None:
                script.kill()
                sys.stderr.write(_tail(shell_log))
                say("the distributed shell ended before the script")
                return 1
            time.sleep(0.1)
        code = script.returncode if script.returncode >= 0 else 128 - script.returncode
        folder.write(staging.OUTCOME, {"code": code, "errors": _tail(log)})
        if code:
            # A master that ends without a word fails its application, and YARN frees the rest.
            master.kill()
            say(f"the script ended with status {code}. Its stderr is in {log.name}")
    master.wait()
    return code


def main() -> int:
    # The process belongs to the NodeManager's user, unless the cluster switches users.
    os.environ["HADOOP_USER_NAME"] = os.environ["USER"]
    # YARN empties the container's folder, however the container ends.
    os.environ["TMPDIR"] = os.path.abspath("tmp")
    os.makedirs("tmp", exist_ok=True)
    try:
        folder = staging.Staging(staging.private_file_system(), _variable(shell.STAGING_VARIABLE))
        java = sys.argv[1:]
        return _run_driver(folder, java) if java else _run_executor(folder)
    except PySparkException as error:
        say(str(error))
        return 1


if __name__ == "__main__":
    sys.exit(main())
