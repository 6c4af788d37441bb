"""What the scheduler's and the executor's commands have in common."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Callable

from firesteel._cluster import CERTIFICATES_VARIABLE

_CHECK_SECONDS = 2


def port(text: str) -> int:
    if not 0 <= (number := int(text)) <= 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port's number")
    return number


def configure(parser: argparse.ArgumentParser) -> None:
    default = os.environ.get(CERTIFICATES_VARIABLE)
    parser.add_argument(
        "--certificates",
        default=default,
        required=not default,
        metavar="FOLDER",
        help=f"from `firesteel certificates` (default: ${CERTIFICATES_VARIABLE})",
    )
    parser.add_argument(
        "--exit-with-stdin", action="store_true", help="end when standard input is closed"
    )


def serve(options: argparse.Namespace, goes_on: Callable[[], bool] = lambda: True) -> None:
    """Wait for a signal or another reason to end."""
    ended = threading.Event()

    def watch_stdin() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        ended.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # Under nohup it stays ignored.
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    if options.exit_with_stdin:
        threading.Thread(target=watch_stdin, daemon=True).start()
    try:
        while not ended.wait(_CHECK_SECONDS) and goes_on():
            pass
    except KeyboardInterrupt:
        pass
