from pathlib import Path

import pytest

from tests.support import recorded


@pytest.mark.parametrize(
    ("case", "expected"), list(recorded.cases(Path(__file__).parent.glob("recorded/*.py")))
)
def test_gives_the_connectors_result(spark, mongo, monkeypatch, case, expected):
    monkeypatch.setenv("MONGO_URI", mongo.uri())
    recorded.check(spark, case, expected)
