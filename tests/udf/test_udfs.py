"""What the conformance cases cannot show: many batches, shared workers and failures."""

import os
import re
import signal
from collections.abc import Iterator
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from firesteel import TaskContext
from firesteel.errors import AnalysisException, PythonException
from firesteel.sql import Window
from firesteel.sql import functions as F

ROWS = 30_000


def test_independent_calls_share_a_worker(spark):
    pids = [F.udf(lambda _: os.getpid(), "long")("id").alias(f"p{n}") for n in range(5)]
    assert len(set(spark.range(1).select(pids).first())) == 1


def test_a_killed_worker_loses_and_repeats_no_row(spark):
    calls = spark.sparkContext.accumulator(0)

    @F.udf("long")
    def negated(n):
        calls.add(1)
        if n == ROWS - 1 and TaskContext.get().attemptNumber() == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return -n

    rows = spark.range(0, ROWS, 1, 1).select("id", negated("id")).toLocalIterator()
    assert list(rows) == [(n, -n) for n in range(ROWS)]
    assert calls.value == ROWS


def test_an_iterator_may_read_ahead_and_cut_its_results_anywhere(spark):
    @F.pandas_udf("long")
    def reversed_(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        whole = pd.concat(list(batches))[::-1]
        yield from (whole.iloc[at : at + 7001] for at in range(0, len(whole), 7001))

    df = spark.range(0, ROWS, 1, 1).withColumn("other", reversed_("id"))
    assert df.where(F.col("id") + F.col("other") == ROWS - 1).count() == ROWS


def test_an_iterator_that_stops_short_is_an_error(spark):
    @F.pandas_udf("long")
    def first_only(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield next(batches)

    with pytest.raises(PythonException, match=f"values for {ROWS} rows"):
        spark.range(0, ROWS, 1, 1).select(first_only("id")).collect()


def test_groups_and_windows_span_batches(spark):
    @F.pandas_udf("long")
    def total(n: pd.Series) -> int:
        return n.sum()

    df = spark.range(ROWS).withColumn("g", F.col("id") % 3)
    expected = [(g, sum(range(g, ROWS, 3))) for g in range(3)]
    applied = df.groupBy("g").applyInPandas(
        lambda key, pdf: pd.DataFrame([(*key, pdf.id.sum())]), "g long, total long"
    )
    over = df.select("g", total("id").over(Window.partitionBy("g"))).distinct()
    for result in (applied, over, df.groupBy("g").agg(total("id"))):
        assert sorted(result.collect()) == expected


def test_a_failed_write_leaves_nothing(spark, tmp_path):
    inverse = F.udf(lambda n: 1 / (n - 5), "double")
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        spark.range(10).select(inverse("id")).write.json(str(tmp_path / "out"))
    assert not list(tmp_path.rglob("part-*"))


def test_a_udf_cannot_take_a_lambdas_parameter(spark):
    twice, df = F.udf(lambda n: 2 * n, "long"), spark.range(3, 4)
    outside = F.transform(F.array(F.lit(1)), lambda x: x + twice("id"))
    assert df.select(outside).first() == ([7],)
    with pytest.raises(AnalysisException, match="LAMBDA_FUNCTION_WITH_PYTHON_UDF"):
        df.select(F.transform(F.array("id"), lambda x: twice(x)))


def test_a_call_guards_a_later_filter(spark):
    words = spark.createDataFrame([("1",), ("x",), ("7",)], "s string")
    numbers = words.where(F.udf(str.isdigit, "boolean")("s"))
    assert numbers.where(F.col("s").cast("int") > 3).collect() == [("7",)]


@pytest.mark.parametrize(("setting", "sizes"), [(None, [25]), ("10", [10, 10, 5]), ("-1", [25])])
def test_batches_have_the_size_that_is_set(spark, setting, sizes):
    if setting:
        spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", setting)
    numbers = spark.range(0, 25, 1, 4).coalesce(1)

    def count(frames):
        return (pd.DataFrame({"rows": [len(frame)]}) for frame in frames)

    @F.pandas_udf("long")
    def length(values: pd.Series) -> pd.Series:
        return values * 0 + len(values)

    assert [row[0] for row in numbers.mapInPandas(count, "rows long").collect()] == sizes
    lengths = [row[0] for row in numbers.select(length("id")).collect()]
    assert lengths == [size for size in sizes for _ in range(size)]


LOSSY = [
    ("int", 1.5, "1.5"),
    ("int", "aisle", "aisle"),
    ("int", 2**40, str(2**40)),
    ("double", "n/a", "n/a"),
    ("boolean", 7, "7"),
    ("date", "2024-01-31", "2024-01-31"),
    ("decimal(5,2)", Decimal("NaN"), "NaN"),
    ("array<int>", [1, "two"], "two"),
    ("map<string,int>", {"a": 2.5}, "2.5"),
    ("struct<size:int>", ("large",), "large"),
    ("struct<size:int>", 41, "41"),
]


@pytest.mark.parametrize("uses_arrow", [True, False])
def test_a_result_of_another_type_is_an_error_that_shows_it(spark, uses_arrow):
    for kind, value, shown in LOSSY:

        def measure(value=value):
            return value

        with pytest.raises(PythonException) as raised:
            spark.range(1).select(F.udf(measure, kind, useArrow=uses_arrow)()).collect()

        assert re.search(
            f"result of measure .* of type \\w+.* cannot hold .*{shown}", str(raised.value)
        )


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("int", 2.5),
        ("array<long>", [1, 2.5]),
        ("map<string,array<int>>", {"a": [2.5]}),
        ("array<struct<size:int>>", [{"size": 2.5}]),
    ],
)
def test_a_pandas_result_keeps_its_fraction_or_is_an_error(spark, kind, value):
    def measure(ids):
        return pd.Series([value])

    with pytest.raises(PythonException, match=r"result of measure .* a fraction, 2\.5"):
        spark.range(1).select(F.pandas_udf(measure, kind)("id")).collect()


def test_nested_integers_from_pandas_stay_exact(spark):
    values = [[2**53 + 1, None], np.array([2**62 + 1, -3]), [7, 2.0, -0.0], [], None]
    for value in values:
        constant = F.pandas_udf(lambda ids, value=value: pd.Series([value]), "array<long>")
        expected = None if value is None else list(value)
        assert spark.range(1).select(constant("id")).first()[0] == expected
