"""A partition through a command."""

import contextlib
from collections.abc import Iterator
from typing import IO, Any

from firesteel.errors import PySparkRuntimeError


def through(command: str, env: dict[str, str], checks: bool, part: Iterator[Any]) -> Iterator[str]:
    import shlex
    from concurrent.futures import ThreadPoolExecutor
    from subprocess import PIPE, Popen

    def feed(stdin: IO[bytes]) -> None:
        # A command need not read all its input.
        with contextlib.suppress(BrokenPipeError), stdin:
            stdin.writelines(str(element).rstrip("\n").encode() + b"\n" for element in part)

    process = Popen(shlex.split(command), env=env, stdin=PIPE, stdout=PIPE)
    assert process.stdin is not None
    assert process.stdout is not None
    with ThreadPoolExecutor(1) as thread, process.stdout:
        feeding = thread.submit(feed, process.stdin)
        try:
            yield from (line.rstrip(b"\n").decode() for line in process.stdout)
        except BaseException:
            process.kill()
            raise
        finally:
            process.wait()
        feeding.result()
    if checks and process.returncode:
        message = f"The command of pipe() exited with {process.returncode}."
        raise PySparkRuntimeError(message, "PIPE_FUNCTION_EXITED")
