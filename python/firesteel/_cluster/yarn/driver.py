"""The script's process in cluster mode. Its job comes on standard input."""

import json
import sys
from pathlib import Path

from firesteel import _submit
from firesteel._cluster.yarn import launch


def main() -> int:
    job = json.load(sys.stdin)
    launch.surrounding = launch.yarn_cluster(
        job["application"], job["scheduler"], job["certificates"], job["executors"]
    )
    script, *arguments = job["command"]
    settings = job["settings"]
    # The script may change its working folder before it starts a session.
    for key in ("spark.files", "spark.submit.pyFiles"):
        names = filter(None, settings[key].split(","))
        settings[key] = ",".join(str(Path(name).absolute()) for name in names)
    _submit._enter(settings, Path(script), arguments)
    return _submit._run(Path(script))


if __name__ == "__main__":
    sys.exit(main())
