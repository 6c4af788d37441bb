"""The names that a file defines."""

import ast
import builtins

# A line's number, and what is wrong there.
Finding = tuple[int, str]


def defined_names(tree: ast.Module) -> set[str]:
    """The built-in names, and those that are bound anywhere in the file."""
    names = set(dir(builtins))
    for node in ast.walk(tree):
        match node:
            case (
                ast.Name(id=name, ctx=ast.Store())
                | ast.arg(arg=name)
                | ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
            ):
                names.add(name)
            case ast.alias(name=name, asname=alias):
                names.add(alias or name.partition(".")[0])
    return names
