"""Lets a running job tidy up before SIGTERM or SIGHUP ends the process.

The script never sees either signal, so it cannot swallow one. A handler of its own stays, and so
does `nohup`.
"""

import signal
import sys
import threading

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)

_caught: list[int] = []


def _note(number: int, _: object) -> None:
    _caught.append(number)
    # A second one does not wait.
    signal.signal(number, signal.SIG_DFL)


def defer() -> list[int] | None:
    """The list that the signals are added to from now on, or `None` off the main thread."""
    if threading.current_thread() is not threading.main_thread():
        return None
    for number in _ENDINGS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _note)
    return _caught


def release() -> None:
    """Ends the process if a signal has come."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in _ENDINGS:
        if signal.getsignal(number) is _note:
            signal.signal(number, signal.SIG_DFL)
    if _caught:
        caught = _caught.pop()
        signal.raise_signal(caught)
        # A container's first process is deaf to it.
        sys.exit(128 + caught)
