"""Scripts run under firesteel-submit, as a user runs them."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

SUBMIT = str(Path(sys.executable).with_name("firesteel-submit"))
PRELUDE = """\
import sys
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
"""


def let_children_hear_signals():
    """An ignored signal, as under nohup, stays ignored in a child. A handled one does not."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def script(folder, body, name="job.py", prelude=PRELUDE):
    path = folder / name
    path.write_text(prelude + textwrap.dedent(body))
    return str(path)


def submit(*arguments, env=None, check=True, **options):
    command, env = [SUBMIT, *map(str, arguments)], os.environ | (env or {})
    result = subprocess.run(command, capture_output=True, text=True, env=env, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


@contextlib.contextmanager
def started(*arguments, stderr=subprocess.PIPE):
    with subprocess.Popen([SUBMIT, *map(str, arguments)], stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
