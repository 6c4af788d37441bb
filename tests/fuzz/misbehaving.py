"""Targets that go wrong in each way, to test the fuzzer itself."""

import os
import signal
import sys

from firesteel.errors import ParseException, UnknownException


def make(random):
    return "the input"


def abort(bench, case):
    os.kill(os.getpid(), signal.SIGKILL)


def hang(bench, case):
    signal.pause()


def hide_a_panic(bench, case):
    print("thread 'firesteel' panicked at src/lib.rs", file=sys.stderr, flush=True)
    raise ParseException("A clear error")


def fail_inside(bench, case):
    raise UnknownException("Internal error")
