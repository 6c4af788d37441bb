"""A filter that is restated in a sampled column's type still finds values of a wider type."""

import pytest


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("n >= 100.5", 100.75),
        ("n = 100.5", 100.5),
        ("n < -0.5", -0.75),
        ("n IN (5000000000, -1)", 5_000_000_000),
        ("n < -3e9", -4e9),
    ],
)
def test_a_value_that_the_sample_missed_is_found(source, condition, value):
    source.insert({"_id": n, "n": value if n == 50 else n} for n in range(100))
    frame = source.load(sampleSize=1)

    assert [row.n for row in frame.where(condition).collect()] == [value]
