"""Where `pyspark.testing` goes beyond the recorded cases."""

import pandas
import pytest

from firesteel.testing import assertDataFrameEqual


@pytest.mark.parametrize(
    ("actual", "expected"),
    [((float("nan"),), (1.0,)), ((1.0,), (float("inf"),)), ((1, 2), (1,))],
)
def test_rows_that_pyspark_would_let_pass_differ(actual, expected):
    with pytest.raises(AssertionError, match="1 of 1 rows differ"):
        assertDataFrameEqual([actual], [expected])


def test_pandas_frames_compare(spark):
    assertDataFrameEqual(spark.range(2), pandas.DataFrame({"id": [1, 0]}))
    with pytest.raises(AssertionError, match="DIFFERENT_ROWS"):
        assertDataFrameEqual(spark.range(2), pandas.DataFrame({"id": [1, 1]}))
