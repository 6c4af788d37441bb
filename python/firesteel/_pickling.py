"""Pickles what goes to workers, and finds the variable at fault when that fails."""

import dis
import functools
import io
import marshal
import pickle
import types
from collections.abc import Iterator
from typing import Any, BinaryIO

import cloudpickle

from firesteel import broadcast
from firesteel.errors import PySparkException

_ADVICE = """\
A function is copied to worker processes, with all that it refers to, and a connection, a lock or \
an open file cannot be copied. Create it in the worker, once for each partition:

    def handle(rows):
        {name} = ...  # connect here
        for row in rows:
            ...

    data.foreachPartition(handle)  # or mapPartitions, to return results"""


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        # cloudpickle may drop the name of a function's file, which tracebacks need.
        if type(obj) is types.CodeType:
            return marshal.loads, (marshal.dumps(obj),)
        return super().reducer_override(obj)


def dump(value: Any, file: BinaryIO) -> dict[int, str]:
    """Returns the id and the path of each broadcast in the value."""
    used: dict[int, str] = {}
    token = broadcast._used.set(used)
    try:
        Pickler(file).dump(value)
    except PySparkException as error:
        raise pickle.PicklingError(f"{_blame(value)[0]} {error}") from None
    except Exception as error:
        blame, name = _blame(value)
        raise pickle.PicklingError(f"{blame} ({error})\n{_ADVICE.format(name=name)}") from None
    finally:
        broadcast._used.reset(token)
    return used


def _blame(value: Any) -> tuple[str, str]:
    """A sentence about the last variable on the way to what cannot be pickled, and its name."""
    function, path, held, seen = None, "", value, {id(value)}
    while True:
        parts = ((label, part) for label, part in _parts(value) if id(part) not in seen)
        culprit = next(((label, part) for label, part in parts if not _can_pickle(part)), None)
        if culprit is None:
            break
        label, part = culprit
        if isinstance(value, types.FunctionType | types.MethodType):
            is_ours = (value.__module__ or "").startswith("firesteel.")
            function, path, held = (None, "", part) if is_ours else (value, label, part)
        else:
            path += label
        seen.add(id(value := part))
    if function is None:
        return f"A value of type {_type_name(value)} cannot be pickled.", "connection"
    name = path.replace("[", ".").partition(".")[0]
    inside = f": `{path}` is a {_type_name(value)}" if path != name else ""
    code = function.__code__
    blame = (
        f"The function `{function.__name__}` ({code.co_filename}, line {code.co_firstlineno}) uses"
        f" the variable `{name}`, a {_type_name(held)}, which cannot be pickled{inside}."
    )
    return blame, "connection" if name == "self" else name


def _type_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")


def _can_pickle(value: Any) -> bool:
    try:
        Pickler(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    """What pickling a value also pickles: by name in a function, and else as a subscript or an attribute."""
    if isinstance(value, types.FunctionType):
        yield from _variables(value)
    elif isinstance(value, types.MethodType):
        yield from (("self", value.__self__), (value.__name__, value.__func__))
    elif isinstance(value, functools.partial):
        yield from ((".func", value.func), (".args", value.args), (".keywords", value.keywords))
    elif isinstance(value, dict):
        # A key may be a secret.
        yield from (("[...]", item) for item in value.values())
    elif isinstance(value, list | tuple | set | frozenset):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif not _refuses_by_itself(value):
        attributes = getattr(value, "__dict__", {}).items()
        yield from ((f".{name}", item) for name, item in attributes if name[:2] != "__")
        yield ".__class__", type(value)


def _refuses_by_itself(value: Any) -> bool:
    return getattr(type(value), "__reduce__", None).__class__ is types.FunctionType and (
        type(value).__module__.startswith("firesteel.")
    )


def _variables(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:  # It is not assigned yet.
            continue
    yield from zip(
        code.co_varnames[: code.co_argcount][::-1],
        (function.__defaults__ or ())[::-1],
        strict=False,
    )
    yield from (function.__kwdefaults__ or {}).items()
    for name in _global_names(code):
        if name in function.__globals__:
            yield name, function.__globals__[name]


def _global_names(code: types.CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _global_names(constant)
