"""A worker's life: one task after another, until the engine hangs up."""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import pickle
import signal
import sys
from typing import Any, NoReturn

from firesteel import accumulators, broadcast, files
from firesteel._alias import install
from firesteel._worker.channel import DONE, FAILED, Channel, Wire
from firesteel.taskcontext import TaskContext

# Elements are made and dropped by the million, and nearly none of them is in a cycle.
_OBJECTS_PER_COLLECTION = 50_000


def serve(files_dir: str, stands_for_pyspark: bool) -> NoReturn:
    wire = _take_over_streams()
    files._use_folder(files_dir)
    if stands_for_pyspark:
        install()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    while True:
        task = json.loads(wire.receive().payload)
        functions = [wire.receive().payload for _ in task["zones"]]
        channel = Channel(wire, task["partition"])
        try:
            tag, payload = DONE, _run(task, functions, channel)
        except BaseException as error:
            tag, payload = FAILED, _describe(error, task["partition"]).encode(errors="replace")
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        wire.send(tag, payload)
        channel.skip_data()


def _take_over_streams() -> Wire:
    """The socket comes as stdin and the lifeline as stdout. As in Spark, `print` goes to stderr."""
    socket, lifeline = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    # When the lifeline closes, the kernel sends SIGIO to this process and its children. That ends
    # even one that is deep in C code, where no thread could run to notice.
    signal.signal(signal.SIGIO, signal.SIG_DFL if sys.platform == "linux" else _exit)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    # Nothing is ever written to it, so a read returns only if it has closed already.
    with contextlib.suppress(BlockingIOError):
        os.read(lifeline, 1)
        _exit()
    return Wire(open(socket, "rb"), open(socket, "wb", closefd=False))


def _exit(*_: object) -> NoReturn:
    os._exit(0)


def _run(task: dict[str, Any], pickled: list[bytes], channel: Channel) -> bytes:
    for path in task["importable"]:
        files._make_importable(os.path.basename(path))
    if task["importable"]:
        importlib.invalidate_caches()
    broadcast._begin_task(dict(task["broadcasts"]))
    accumulators._begin_task()
    TaskContext._current = context = TaskContext(task["stage"], task["partition"], task["attempt"])
    runners, functions, properties = zip(*map(pickle.loads, pickled), strict=True)
    context._properties, context._zone = properties[0], task["zones"][0]
    runners[0](channel, *functions)
    return accumulators._updates()


def _describe(error: BaseException, partition: int) -> str:
    from firesteel._worker import tracebacks

    text = tracebacks.describe(error)
    if isinstance(error, ModuleNotFoundError):
        text += "\nA worker imports from the driver's sys.path, and from what addPyFile added."
    return f"A Python function failed on partition {partition}.\n{text}"
