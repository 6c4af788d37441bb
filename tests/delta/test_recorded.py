"""The cases in recorded/ give the results that Delta Lake gave on Spark."""

from pathlib import Path

import pytest

from tests.support import recorded

CASES = list(recorded.cases(Path(__file__).with_name("recorded").glob("*.py")))


@pytest.mark.parametrize(("case", "expected"), CASES)
def test_gives_sparks_result(spark, case, expected):
    recorded.check(spark, case, expected)
