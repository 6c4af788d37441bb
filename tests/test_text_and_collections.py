"""What recorded cases cannot show: random results, and agreement with Python on generated rows."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firesteel.errors import PySparkNotImplementedError
from firesteel.sql import SparkSession
from firesteel.sql import functions as F


def test_shuffle_permutes_each_row_afresh(spark: SparkSession) -> None:
    numbers = list(range(20))
    rows = [row[0] for row in spark.range(50).select(F.shuffle(F.lit(numbers))).collect()]
    assert all(sorted(row) == numbers for row in rows)
    assert len(set(map(tuple, rows))) == 50


def test_randstr_differs_between_rows_and_calls(spark: SparkSession) -> None:
    rows = spark.range(50).select(F.randstr(16), F.randstr(16)).collect()
    texts = {text for row in rows for text in row}
    assert len(texts) == 100
    assert all(re.fullmatch("[0-9A-Za-z]{16}", text) for text in texts)


@pytest.mark.parametrize("name", ["IST", "SAST"])
def test_an_unread_zone_name_is_no_null(spark: SparkSession, name: str) -> None:
    parsed = F.try_to_timestamp(F.lit(f"2021-05-06 07:08 {name}"), F.lit("yyyy-MM-dd HH:mm z"))
    with pytest.raises(PySparkNotImplementedError, match=f"zone name {name}"):
        spark.range(1).select(parsed).collect()


@pytest.mark.parametrize(
    "call", ["try_make_interval(0, 0, 0, 0, 3000000)", "try_cast('3000000 hours' AS INTERVAL)"]
)
def test_a_long_calendar_interval_is_no_null(spark: SparkSession, call: str) -> None:
    with pytest.raises(PySparkNotImplementedError, match="calendar interval of over"):
        spark.sql(f"SELECT string({call})").collect()


def test_a_large_fraction_copies_each_row_about_that_often(spark: SparkSession) -> None:
    copies = spark.range(200).sample(True, 900.0, 1).groupBy("id").count()
    mean, variance = copies.select(F.avg("count"), F.variance("count")).collect()[0]
    assert (mean, variance) == (pytest.approx(900, rel=0.01), pytest.approx(900, rel=0.3))


def test_arrays_of_text_agree_with_python(spark: SparkSession) -> None:
    @settings(derandomize=True, deadline=None, max_examples=25)
    @given(st.lists(st.lists(st.text("ab한", max_size=3), max_size=5), min_size=3, max_size=20))
    def check(arrays: list[list[str]]) -> None:
        frame = spark.createDataFrame([(array,) for array in arrays], "a array<string>")
        distinct = F.array_distinct("a")
        result = frame.select(
            F.sort_array("a"),
            F.lpad(F.concat_ws("-", "a"), 30, "."),
            F.map_from_arrays(distinct, F.reverse(distinct)),
            F.try_element_at("a", F.lit(-1)),
        )
        for array, row in zip(arrays, result.collect(), strict=True):
            keys = list(dict.fromkeys(array))
            assert tuple(row) == (
                sorted(array),
                "-".join(array).rjust(30, "."),
                dict(zip(keys, reversed(keys), strict=True)),
                array[-1] if array else None,
            )

    check()
