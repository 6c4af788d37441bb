"""Shows the engine's progress where `sys.stderr` has been replaced, as a notebook's kernel does."""

import sys
import time

_REDRAW_SECONDS = 0.25

# The length of the line that the next one will overwrite, and when it was drawn.
_width, _drawn = 0, 0.0


def show(line: str, lasts: bool) -> bool:
    """Returns false to leave the line to the engine. Only a signal's handler can make it raise."""
    try:
        return _write(line, lasts)
    except Exception as error:
        if _is_from_signal_handler(error):
            raise
        return False


def _is_from_signal_handler(error: Exception) -> bool:
    """A handler is the one function that is passed its caller's frame."""
    import traceback

    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_back)
    return any(
        value is frame.f_back or (type(value) is tuple and any(v is frame.f_back for v in value))
        for frame in frames
        for value in frame.f_locals.values()
    )


def _write(line: str, lasts: bool) -> bool:
    """An empty line erases the one before it."""
    global _width, _drawn
    stream = sys.stderr
    redraws = type(stream).__module__.startswith("ipykernel.")
    if stream is None or stream is sys.__stderr__ or not (lasts or redraws):
        return False
    if lasts or not line:
        erased = f"\r{' ' * _width}\r" if _width else ""
        _width = 0
        stream.write(erased + (f"{line}\n" if lasts else ""))
    elif not _width or time.monotonic() - _drawn >= _REDRAW_SECONDS:
        _width, _drawn = max(_width, len(line)), time.monotonic()
        stream.write(f"\r{line:{_width}}")
    else:
        return True
    stream.flush()
    return True
