"""Run one of a cluster's executors."""

import argparse
import os
import sys

from firesteel import _cluster, _native
from firesteel._commands import _member


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("master", metavar="firesteel://HOST:PORT")
    parser.add_argument("--cores", default="*", help="how many tasks run at once (default: all)")
    parser.add_argument("--memory", metavar="SIZE", help="the engine's budget, such as 2g")
    parser.add_argument("--local-dir", metavar="FOLDER", help="for shuffles and spills")
    parser.add_argument(
        "--host", help="the address to listen on (default: that of the route to the scheduler)"
    )
    parser.add_argument("--port", type=_member.port, default=0, help="default: any free port")
    parser.add_argument(
        "--exit-with-scheduler", action="store_true", help="end when the scheduler is gone"
    )
    _member.configure(parser)


def run(options: argparse.Namespace) -> None:
    settings = {
        "spark.master": f"local[{options.cores}]",
        "spark.firesteel.memory": options.memory,
        "spark.local.dir": options.local_dir,
    }
    executor = _native.Executor(
        options.master.removeprefix(_cluster.SCHEME),
        options.host,
        options.port,
        {key: value for key, value in settings.items() if value},
        (sys.executable, sys.path, dict(os.environ), os.getcwd()),
        options.certificates,
        _cluster.build(),
    )
    try:
        print(f"Executor at {executor.address}", flush=True)
        _member.serve(
            options, lambda: not options.exit_with_scheduler or executor.reaches_scheduler()
        )
    finally:
        executor.stop()
