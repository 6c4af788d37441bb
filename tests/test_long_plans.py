"""Plans that loops build. Work that doubled with each step would never finish."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from firesteel.errors import AnalysisException, IllegalArgumentException
from firesteel.sql import DataFrame
from firesteel.sql import functions as F

STEPS = 1000
CHAINS = {
    "independent": lambda df, n: df.withColumn(f"c{n + 1}", F.col("c0") + n + 1),
    "dependent": lambda df, n: df.withColumn(f"c{n + 1}", df[f"c{n}"] * 2 - df[f"c{n}"] + 1),
    "replacing": lambda df, n: df.withColumn("c0", F.when(df.c0 >= 0, df.c0 + 1).otherwise(df.c0)),
    "filtered": lambda df, n: df.withColumn("c0", F.col("c0") + 1).where(F.col("c0") > n),
}


@pytest.mark.parametrize("step", CHAINS.values(), ids=CHAINS)
def test_a_chain_of_columns_under_a_filter(spark, step):
    df = functools.reduce(step, range(STEPS), spark.range(3).toDF("c0"))

    rows = df.where(df[-1] > STEPS).collect()

    assert [row[-1] for row in rows] == [STEPS + 1, STEPS + 2]


def test_a_chain_of_unions(spark):
    df = functools.reduce(DataFrame.union, (spark.range(n, n + 1) for n in range(300)))

    assert [row.id for row in df.where("id % 2 = 0").toLocalIterator()] == list(range(0, 300, 2))


def test_a_chain_of_joins(spark):
    def join(df, n):
        return df.join(spark.range(5).withColumn(f"c{n}", F.col("id") + n), "id", "left")

    df = functools.reduce(join, range(100), spark.range(1))

    assert df.first() == (0, *range(100))


def test_a_chain_of_nested_field_updates(spark):
    value = F.struct(F.struct("id").alias("inner"))
    for n in range(100):
        value = value.withField(f"inner.f{n}", F.lit(n))

    assert spark.range(1).select(value).first()[0].inner == (0, *range(100))


def nested(wrap, depth):
    return functools.reduce(wrap, range(depth), F.col("id"))


def on_a_small_stack(work):
    before = threading.stack_size(1 << 20)
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    finally:
        threading.stack_size(before)


def test_an_expression_at_the_limit_of_depth(spark):
    def work():
        total = nested(lambda value, _: value + 1, 9998).alias("total")
        return spark.range(2).select(total).collect()

    assert on_a_small_stack(work) == [(9998,), (9999,)]


@pytest.mark.parametrize(
    ("wrap", "depth", "problem"),
    [
        (lambda value, _: value + 1, 10_000, "nested over 10000 deep"),
        (lambda value, _: value.cast("int").alias("id"), 50_000, "nested over 10000 deep"),
        (lambda value, n: F.when(value == n, 0).otherwise(value), 60, "over 2000000 parts"),
    ],
    ids=["just too deep", "far too deep", "doubling"],
)
def test_too_large_an_expression_is_refused(spark, wrap, depth, problem):
    with pytest.raises(AnalysisException, match=problem):
        on_a_small_stack(lambda: spark.range(1).select(nested(wrap, depth)))


def test_a_type_that_steps_nest_too_deeply_is_refused(spark):
    df = spark.range(1)
    for _ in range(200):
        df = df.select(F.array("id").alias("id"))

    with pytest.raises(IllegalArgumentException, match="200 deep"):
        df.select(F.struct("id"))


def test_a_very_long_chain_is_run_and_dropped(spark):
    def work():
        df = spark.range(1)
        for _ in range(10_000):
            df = df.withColumn("id", -F.col("id"))
        return df.collect()

    assert on_a_small_stack(work) == [(0,)]


def test_a_cache_shortens_a_plan_that_is_too_deep(spark):
    def deepen(df):
        return functools.reduce(lambda df, _: df.repartition(1), range(2600), df)

    half = deepen(spark.range(3, numPartitions=1))
    with pytest.raises(AnalysisException, match="over 5000 steps"):
        deepen(half).collect()

    assert half.cache().count() == 3
    assert deepen(half).collect() == [(0,), (1,), (2,)]
