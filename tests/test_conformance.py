"""The cases in conformance/cases give the results that were recorded from Spark."""

from pathlib import Path

import pytest

from tests.support import recorded

FOLDER = Path(__file__).with_name("conformance")
CASES = list(recorded.cases(FOLDER.glob("cases/*.py")))


@pytest.mark.parametrize(("case", "expected"), CASES)
def test_gives_sparks_result(spark, case, expected):
    spark.conf.set("spark.sql.shuffle.partitions", 2)
    recorded.check(spark, case, expected)
