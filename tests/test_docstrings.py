"""The examples in our own docstrings run."""

import doctest
import importlib
import pkgutil

import pytest

import firesteel
from firesteel.sql import functions

MODULES = [
    importlib.import_module(each.name)
    for each in pkgutil.walk_packages(firesteel.__path__, "firesteel.")
]
EXAMPLES = [
    test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(spark, tmp_path, example):
    example.globs |= {"spark": spark, "col": functions.col, "folder": tmp_path / "out"}

    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)

    assert result.failed == 0
