"""Run a cluster's scheduler."""

import argparse

from firesteel import _cluster, _native
from firesteel._commands import _member


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")
    parser.add_argument("--port", type=_member.port, default=7077, help="0 takes any free port")
    parser.add_argument(
        "--executor-timeout",
        type=int,
        default=_cluster.EXECUTOR_TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="how long an executor may be silent before its tasks run elsewhere",
    )
    _member.configure(parser)


def run(options: argparse.Namespace) -> None:
    scheduler = _native.Scheduler(
        options.host,
        options.port,
        max(options.executor_timeout, 0),
        options.certificates,
        _cluster.build(),
    )
    print(f"{_cluster.SCHEME}{scheduler.address}", flush=True)
    _member.serve(options)
