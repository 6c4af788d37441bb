"""What a function does with its argument, as far as its bytecode proves."""

import dis
import sys
import types
from typing import Any

# These reach a variable without naming it.
_REFLECTION = frozenset(("locals", "vars", "eval", "exec", "f_locals", "breakpoint"))
# Bytecode changes with each version, and `make test-pythons` has checked those before this one.
_IS_KNOWN_PYTHON = sys.version_info < (3, 15)


def reads_only_second_item(function: Any) -> bool:
    """Whether every use of the function's first parameter, a pair, is `pair[1]` or `pair[-1]`."""
    if not _IS_KNOWN_PYTHON or not isinstance(function, types.FunctionType):
        return False
    code = function.__code__
    if not code.co_argcount or not _REFLECTION.isdisjoint(code.co_names):
        return False
    name, steps = code.co_varnames[0], list(dis.get_instructions(code))
    for at, step in enumerate(steps):
        # Python 3.13 joins two steps into one, which then has two names.
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if "FAST" in step.opname and name in names:
            is_load = "LOAD_FAST" in step.opname and name not in names[:-1]
            if not (is_load and _takes_second_item(*steps[at + 1 : at + 3])):
                return False
    return name not in code.co_cellvars


def _takes_second_item(*steps: dis.Instruction) -> bool:
    if len(steps) < 2:
        return False
    index, operation = steps
    is_subscript = operation.opname == "BINARY_SUBSCR" or operation.argrepr == "[]"
    is_constant = index.opname in ("LOAD_CONST", "LOAD_SMALL_INT")
    return is_subscript and is_constant and index.argval in (1, -1)
