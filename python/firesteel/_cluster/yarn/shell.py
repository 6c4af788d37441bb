"""How to start the master of Hadoop's distributed shell. Anyone may read this: it holds no secret."""

import urllib.parse
from typing import Any

from firesteel._cluster.yarn.options import Container
from firesteel._cluster.yarn.runtime import PYTHON_VARIABLE, Runtime

MEGABYTES = 512
STAGING_VARIABLE = "FIRESTEEL_STAGING"
SCHEDULER_VARIABLE = "FIRESTEEL_SCHEDULER"

_JAVA = [
    "{{JAVA_HOME}}/bin/java",
    # It does next to nothing, and YARN may count what it merely reserves.
    *"-Xmx192m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m".split(),
    *"-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData".split(),
    *"-XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED".split(),
    "org.apache.hadoop.yarn.applications.distributedshell.ApplicationMaster",
]
_USUAL_CLASS_PATH = ",".join(
    f"$HADOOP_{part.upper()}_HOME/share/hadoop/{part}/{jars}"
    for part in ("common", "hdfs", "yarn")
    for jars in ("*", "lib/*")
)
_RUNTIME = "firesteel.sh"


def _escaped(value: str) -> str:
    """Nothing that a shell would act on is left."""
    return urllib.parse.quote(value, safe="/:")


def variable(name: str, value: str) -> list[str]:
    """The arguments that set it in every executor's container, which must unescape it."""
    return ["--shell_env", f"{name}={_escaped(value)}"]


def arguments(executors: int, executor: Container, staging: str) -> list[str]:
    return [
        *("--num_containers", str(executors)),
        *("--container_memory", str(executor.megabytes)),
        *("--container_vcores", str(executor.cores)),
        *("--shell_env", f"{PYTHON_VARIABLE}={executor.python}"),
        *variable(STAGING_VARIABLE, staging),
    ]


def master(
    hadoop: dict[str, str],
    runtime: Runtime,
    shell_arguments: list[str],
    staging: str,
    driver: Container | None,
) -> dict[str, Any]:
    """The part of a submission that describes the first container. A driver there starts the shell."""
    class_path = hadoop.get("yarn.application.classpath") or _USUAL_CLASS_PATH
    url = _escaped(runtime.url)
    environment = {
        "CLASSPATH": "<CPS>".join(["$HADOOP_CONF_DIR", *map(str.strip, class_path.split(","))]),
        # The shell adds the suffix by a rename, and does not mind if that has been done.
        "DISTRIBUTEDSHELLSCRIPTLOCATION": url.removesuffix(".sh"),
        "DISTRIBUTEDSHELLSCRIPTLEN": str(runtime.size),
        "DISTRIBUTEDSHELLSCRIPTTIMESTAMP": str(runtime.modified),
    }
    command = [*_JAVA, *shell_arguments, "1><LOG_DIR>/stdout", "2><LOG_DIR>/stderr"]
    resources = {}
    if driver:
        command = ["bash", _RUNTIME, *command]
        environment |= {PYTHON_VARIABLE: driver.python, STAGING_VARIABLE: _escaped(staging)}
        resources[_RUNTIME] = {
            "resource": url,
            "type": "FILE",
            "visibility": "APPLICATION",
            "size": runtime.size,
            "timestamp": runtime.modified,
        }
    return {
        "resource": {
            "memory": driver.megabytes if driver else MEGABYTES,
            "vCores": driver.cores if driver else 1,
        },
        "am-container-spec": {
            "commands": {"command": " ".join(command)},
            "environment": _entries(environment),
            "local-resources": _entries(resources),
        },
    }


def _entries(pairs: dict[str, Any]) -> dict[str, Any]:
    return {"entry": [{"key": key, "value": value} for key, value in pairs.items()]}
