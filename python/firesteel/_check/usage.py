"""Follows a script's values from its imports, and reports the uses that firesteel refuses."""

import ast
import contextlib
import importlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from firesteel import _alias, _missing
from firesteel._check import members
from firesteel._check.engine import Engine
from firesteel._check.members import Instance, Method, Refused
from firesteel._check.scope import Finding, defined_names
from firesteel._jvm.objects import Unknown
from firesteel._jvm.view import View
from firesteel._py4j.java_gateway import java_import
from firesteel.context import SparkContext
from firesteel.sql import DataFrame, DataFrameReader, DataFrameWriter, SparkSession, functions

# What these names mean where a script takes them from elsewhere.
_CUSTOMARY = {"spark": Instance(SparkSession), "sc": Instance(SparkContext)}
_TAKE_EXPRESSIONS = (functions.expr, DataFrame.filter, DataFrame.selectExpr)
_CREATED_FUNCTION = re.compile(r"\bFUNCTION\s+(?:IF\s+NOT\s+EXISTS\s+)?([\w.]+)\s*\(", re.I)
# Where each method takes its format, if not by keyword.
_FORMAT_POSITIONS = {"format": 0, "load": 1, "save": 1, "saveAsTable": 1}


class _Template(str):
    """Text with holes that only a run could fill."""


def registered_functions(tree: ast.Module) -> Iterator[str]:
    """The names of a script's own functions and formats."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(str(text)):
                yield from (name.lower() for name in _CREATED_FUNCTION.findall(text))
            case ast.ClassDef(name, bases) if any("DataSource" in ast.unparse(b) for b in bases):
                returned = (each.value for each in ast.walk(node) if isinstance(each, ast.Return))
                texts = (each.value for each in returned if isinstance(each, ast.Constant))
                yield from (str(text).lower() for text in (name, *texts))
            case ast.Call(ast.Attribute(attr="register" | "registerFunction"), args, keywords):
                given = [*args[:1], *(each.value for each in keywords if each.arg == "name")]
                constants = (each.value for each in given if isinstance(each, ast.Constant))
                yield from (str(name).lower() for name in constants)


class Usage(ast.NodeVisitor):
    """A visit returns what an expression is: one of firesteel's objects, text, or `None`."""

    def __init__(self, engine: Engine, tree: ast.Module) -> None:
        self.findings: list[Finding] = []
        self._engine, self._defined = engine, defined_names(tree)
        self._jvm = View(engine.session._engine)
        self._values: dict[str, Any] = {}
        self._starred: list[ModuleType | None] = []
        self.visit(tree)

    def _report(self, line: int, value: Any) -> Any:
        if isinstance(value, Refused):
            self.findings.append((line, value.message))
            return None
        return self._jvm if value == Instance(View) else value

    def _module(self, name: str, line: int) -> ModuleType | None:
        if name.partition(".")[0] not in _alias._PACKAGES:
            return None
        try:
            return importlib.import_module(name)
        except ImportError:
            self.findings.append((line, f"firesteel has no module {name}."))
            return None

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top, module = alias.name.partition(".")[0], self._module(alias.name, node.lineno)
            bound = module if alias.asname or not module else self._module(top, node.lineno)
            self._values[alias.asname or top] = bound

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = None if node.level else self._module(node.module or "", node.lineno)
        for alias in node.names:
            if alias.name == "*":
                self._starred.append(module)
                continue
            value = None
            if module:
                # The name may be that of a module that is yet to load.
                with contextlib.suppress(ImportError):
                    if not hasattr(module, alias.name):
                        importlib.import_module(f"{node.module}.{alias.name}")
                value = members.member(module, alias.name)
            # The import of a refused name succeeds. It is reported where it is used.
            if module and not hasattr(module, alias.name):
                value = self._report(alias.lineno, value)
            self._values[alias.asname or alias.name] = value

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> None:
        outer = dict(self._values)
        for child in [*getattr(node, "decorator_list", []), *node.args.defaults]:
            self.visit(child)
        for each in ast.walk(node.args):
            if isinstance(each, ast.arg):
                self._values[each.arg] = self._annotated(each.annotation)
        for statement in node.body if isinstance(node.body, list) else [node.body]:
            self.visit(statement)
        # What a method sets on `self` lasts.
        self._values = outer | {key: v for key, v in self._values.items() if "." in key}
        self._values.pop(getattr(node, "name", ""), None)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef  # type: ignore[assignment]

    def _annotated(self, annotation: ast.expr | None) -> Instance | None:
        reported = len(self.findings)
        value = self.visit(annotation) if annotation else None
        del self.findings[reported:]
        return Instance(value) if isinstance(value, type) else None

    def _bind(self, target: ast.expr | None, value: Any) -> None:
        match target:
            case ast.Name(id=name):
                self._values[name] = value
            case ast.Attribute(ast.Name(id=owner), name):
                self._values[f"{owner}.{name}"] = value
            case ast.expr():
                self.visit(target)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self._bind(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        value = self.visit(node.value) if node.value else None
        self._bind(node.target, value or self._annotated(node.annotation))

    def visit_withitem(self, node: ast.withitem) -> None:
        self._bind(node.optional_vars, self.visit(node.context_expr))

    def visit_Constant(self, node: ast.Constant) -> str | None:
        return node.value if isinstance(node.value, str) else None

    def visit_JoinedStr(self, node: ast.JoinedStr) -> str:
        return _Template("".join(self.visit(part) or "hole" for part in node.values))

    def visit_Name(self, node: ast.Name) -> Any:
        if isinstance(node.ctx, ast.Store):
            self._values[node.id] = None
            return None
        if node.id not in self._values:
            for module in reversed(self._starred):
                if module and node.id in getattr(module, "__all__", vars(module)):
                    return members.member(module, node.id)
        return self._report(node.lineno, self._values.get(node.id) or _CUSTOMARY.get(node.id))

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if isinstance(node.value, ast.Name) and f"{node.value.id}.{node.attr}" in self._values:
            return self._values[f"{node.value.id}.{node.attr}"] or _CUSTOMARY.get(node.attr)
        owner = self.visit(node.value)
        value = members.member(owner, node.attr)
        if owner is None:
            value = value or _CUSTOMARY.get(node.attr)
        return self._report(node.end_lineno or node.lineno, value)

    def visit_Call(self, node: ast.Call) -> Any:
        callee, line = self.visit(node.func), node.func.end_lineno or node.lineno
        args = [self.visit(each) for each in node.args]
        keywords = {each.arg: self.visit(each.value) for each in node.keywords}
        match callee, node.func:
            case Unknown(), _:
                self.findings.append((line, _missing.refusal(f"the JVM call {callee._name}")))
                return None
            case None, ast.Name(id=name) if name not in self._defined:
                self._check_starred(name, line)
            case None, ast.Attribute(ast.Constant(str(text)), "format"):
                return _fill(text)
            case _ if callee is java_import and args[1:] and isinstance(args[1], str):
                java_import(self._jvm, args[1])
        self.findings += ((line, each) for each in self._check_arguments(callee, args, keywords))
        return self._report(line, members.result(callee))

    def _check_starred(self, name: str, line: int) -> None:
        """A function that nothing defines was meant to come from a `*`."""
        if all(self._starred):
            for module in filter(None, self._starred):
                if module is functions or _alias._is_missing(module.__name__):
                    self._report(line, members.member(module, name))
                    return

    def _check_arguments(
        self, callee: Any, args: list[Any], keywords: dict[str | None, Any]
    ) -> Iterator[str]:
        function = callee.function if isinstance(callee, Method) else callee
        texts = [each for each in args if isinstance(each, str)]
        if function is SparkSession.sql and args and isinstance(text := args[0], str):
            text = _fill(text) if keywords.keys() - {"args"} else text
            yield from self._engine.sql(text, True, not isinstance(text, _Template))
        elif any(function is each for each in _TAKE_EXPRESSIONS):
            for text in texts:
                yield from self._engine.sql(text, False, not isinstance(text, _Template))
        elif isinstance(callee, Method) and callee.owner in (DataFrameReader, DataFrameWriter):
            position = _FORMAT_POSITIONS.get(callee.name, len(args))
            name = args[position] if position < len(args) else keywords.get("format")
            if type(name) is str:
                yield from self._engine.format(name, callee.owner is DataFrameWriter)


def _fill(text: str) -> _Template:
    return _Template(re.sub(r"\{[^{}]*\}", "hole", text))
