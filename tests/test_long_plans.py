"""Plans that loops build. Work that doubled with each step would never finish."""

import functools

import pytest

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
