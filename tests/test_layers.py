"""Imports point one way, in the crate and in the Python package."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {path.relative_to(ROOT / "src"): path.read_text() for path in ROOT.glob("src/**/*.rs")}
del SOURCES[Path("lib.rs")]


def layer_of(path):
    return path.parts[0].removesuffix(".rs")


def documented_layers():
    """The modules in the first column of the architecture's table, from the top."""
    section = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    return re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE)))


def test_a_module_of_the_crate_uses_only_those_below_it():
    layers = documented_layers()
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


def test_python_modules_load_without_a_cycle():
    paths = {
        ".".join(path.relative_to(ROOT / "python").with_suffix("").parts): path
        for path in ROOT.glob("python/**/*.py")
    }
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items()}

    def imported(path):
        for statement in ast.parse(path.read_text()).body:
            if isinstance(statement, ast.Import):
                yield from (alias.name for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom):
                names = (f"{statement.module}.{alias.name}" for alias in statement.names)
                yield from (name if name in modules else statement.module for name in names)

    graph = {name: set(imported(path)) for name, path in modules.items()}

    assert "firesteel.sql.dataframe" in graph["firesteel.sql.session"]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))
