"""Cases whose results were recorded from real Spark, as pytest parameters."""

import json
import sys
from pathlib import Path

import pytest

# Case files import their helpers from `run`.
sys.path.insert(0, str(Path(__file__).parents[1] / "conformance"))
import run


def cases(files):
    for file in sorted(files):
        recorded = json.loads(file.with_suffix(".json").read_text("utf-8"))
        for name, case in run.load(file).items():
            yield pytest.param(case, recorded[name], id=f"{file.stem}::{name}")


def check(spark, case, expected):
    keep_order = vars(case).get("ordered", False)
    difference = run.difference(expected, run.evaluate(spark, case), keep_order)
    assert difference is None, difference
