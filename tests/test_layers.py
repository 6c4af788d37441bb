"""Imports point one way, in the crate and in the Python package."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python/firesteel"
SOURCES = {path.relative_to(ROOT / "src"): path.read_text() for path in ROOT.glob("src/**/*.rs")}
del SOURCES[Path("lib.rs")]


def layer_of(path):
    return path.parts[0].removesuffix(".rs")


def documented_layers(heading):
    """The modules in the first column of the first table under a heading, from the top."""
    section = (ROOT / "docs/architecture.md").read_text().split(f"# {heading}\n")[1]
    table = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0]
    return re.findall(r"`([\w.]+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))


def test_a_module_of_the_crate_uses_only_those_below_it():
    layers = documented_layers("Layers")
    assert set(layers) == set(map(layer_of, SOURCES))

    upward = [
        (str(path), used)
        for path, text in SOURCES.items()
        # A group, as in `crate::{a, b}`, would hide its modules, and so counts as upward.
        for used in re.findall(r"\bcrate::(\w+|\{)", text)
        if used not in layers[layers.index(layer_of(path)) :]
    ]

    assert upward == []


def test_only_the_bindings_name_pyo3():
    assert {layer_of(path) for path, text in SOURCES.items() if "pyo3" in text} == {"python"}


def module_name(path):
    """As in the table: `sql.types` for that package's `__init__.py`, and `__init__` for the root's."""
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): ast.parse(path.read_text()) for path in PACKAGE.glob("**/*.py")}
MODULES["_native"] = ast.parse("")


def with_packages(module):
    """`a.b.c`, `a.b` and `a`."""
    parts = module.split(".")
    return [".".join(parts[:end]) for end in range(len(parts), 0, -1)]


def running_nodes(node):
    """Every node, at any depth, but for those that only a type checker reads."""
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from running_nodes(child)


def imported_modules(tree):
    """The package's modules that the code imports, or takes a name from."""
    for node in running_nodes(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{ast.unparse(node)}: write the module's whole name"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for package, _, inner in (name.partition(".") for name in names):
            if package in ("firesteel", "pyspark"):
                yield next((each for each in with_packages(inner) if each in MODULES), "__init__")


def dependencies(module):
    """An import also runs the packages around its module, unless the importer is in them too."""
    return {
        loaded
        for imported in imported_modules(MODULES[module])
        for loaded in {imported, *set(with_packages(imported)) - set(with_packages(module))}
    }


def test_imports_count_at_any_depth_but_not_for_annotations():
    code = """
import os, firesteel.conf
if TYPE_CHECKING:
    from firesteel.sql import DataFrame
else:
    from firesteel.rdd import RDD, _stage
class Holder:
    def method(self):
        from firesteel import SparkContext, _native
"""
    found = list(imported_modules(ast.parse(code)))

    assert found == ["conf", "rdd", "rdd._stage", "__init__", "_native"]


def test_a_python_module_imports_only_those_below_it():
    layers = documented_layers("The Python package")
    assert sorted(layers) == sorted(set(layers) & set(MODULES))
    assert {module for module in MODULES if "." not in module} <= set(layers)

    def depth(module):
        return next(layers.index(each) for each in with_packages(module) if each in layers)

    upward = [
        (module, used)
        for module in MODULES
        for used in dependencies(module)
        if depth(used) < depth(module)
    ]

    assert upward == []


def test_the_modules_within_a_python_layer_form_no_cycle():
    try:
        graphlib.TopologicalSorter({name: dependencies(name) for name in MODULES}).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))


def test_no_python_module_hides_an_import_in_a_string():
    by_name = re.compile(r"import_module|__import__|resolve_name|sys\.modules")
    found = {module for module, tree in MODULES.items() if by_name.search(ast.unparse(tree))}

    assert found == {
        "__init__",  # The top layer, which loads the others on first use.
        "_alias",  # Whatever a script imports.
        "_check.usage",  # Likewise.
        "_commands",  # Its own submodules.
        "sql._local_data",  # Other libraries, and only if they are loaded.
    }
