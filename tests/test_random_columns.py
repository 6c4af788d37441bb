"""A nondeterministic call has one value in each row, however the query uses it."""

import random
import re
from pathlib import Path

import pytest
from pyspark.sql import Window
from pyspark.sql import functions as F

ROWS = 400
# Each is 0 or 1, about as often.
COINS = [
    "int(rand() * 2)",
    "int(randn() > 0)",
    "int(uniform(0, 2))",
    "int(uuid() < '8')",
    "int(randstr(3) < 'V')",
    "shuffle(array(0, 1))[0]",
    "transform(array(1), x -> int(rand() * 2))[0]",
    "toss(id)",
]


@pytest.fixture(params=COINS)
def coin(request, spark):
    toss = F.udf(lambda _: random.SystemRandom().randrange(2), "int").asNondeterministic()
    spark.udf.register("toss", toss)
    spark.range(0, ROWS, 1, 2).createOrReplaceTempView("ids")
    return request.param


def values(frame):
    return {row[0] for row in frame.collect()}


def test_a_filter_sees_the_value_that_is_returned(spark, coin):
    tossed = spark.sql(f"SELECT {coin} AS side, id FROM ids")
    heads = spark.createDataFrame([(1,)], "wanted int")

    assert values(tossed.where("side = 1")) == {1}
    assert values(tossed.union(tossed).where("side = 1")) == {1}
    assert values(tossed.join(heads, F.col("side") >= heads.wanted)) == {1}
    assert values(tossed.groupBy("side").count().where("side = 1")) == {1}


def test_rewrites_do_not_draw_again(spark, coin):
    def results(expr):
        return values(spark.sql(f"SELECT {expr} FROM ids"))

    assert results(f"CASE {coin} WHEN 0 THEN 'tails' WHEN 1 THEN 'heads' END") == {"heads", "tails"}
    assert results(f"if(id > 9, CASE {coin} WHEN 0 THEN 0 WHEN 1 THEN 1 END, 0)") == {0, 1}
    assert results(f"coalesce(nullif({coin}, 0), 7)") == {1, 7}
    assert results(f"{coin} BETWEEN 1 AND 0") == {False}
    assert results(f"{coin} IN (0, 1)") == {True}
    assert values(spark.sql(f"SELECT id FROM ids WHERE {coin} BETWEEN 1 AND 0")) == set()


def test_an_alias_is_one_value(spark, coin):
    assert all(a == b for a, b in spark.sql(f"SELECT {coin} AS a, a AS b FROM ids").collect())
    ordered = [row.side for row in spark.sql(f"SELECT {coin} side FROM ids ORDER BY 1").collect()]
    assert ordered == sorted(ordered)


def test_a_key_is_the_value_that_is_returned(spark, coin):
    groups = spark.sql(f"SELECT {coin} AS side, count(*) AS n FROM ids GROUP BY side").collect()
    windowed = spark.sql(f"SELECT {coin} AS side FROM ids").withColumn(
        "least", F.min("side").over(Window.partitionBy("side"))
    )

    assert sorted(group.side for group in groups) == [0, 1]
    assert all(row.side == row.least for row in windowed.collect())


def test_two_calls_are_two_values(spark, coin):
    pairs = spark.range(ROWS).select(F.expr(coin).alias("a"), F.expr(coin).alias("b"))

    assert len(set(pairs.collect())) == 4


@pytest.mark.parametrize(
    "make", [F.rand, F.uuid, lambda: F.randstr(9), lambda: F.shuffle(F.sequence("id", F.lit(99)))]
)
def test_a_column_keeps_its_values_in_every_use(spark, make):
    column = make()
    frame = spark.range(20).withColumn("a", column).withColumn("b", column)

    assert frame.where("a = b").count() == 20
    assert frame.collect() == frame.collect()


def test_a_column_in_several_conditions_is_one_value(spark):
    number = F.rand()
    never = ((F.col("id") >= 0) & (number < 0.5)) & (number >= 0.5)

    assert spark.range(ROWS).where(never).count() == 0


@pytest.mark.parametrize("call", ["rand()", "uuid()", "randstr(20)", "shuffle(sequence(1, 30))"])
def test_each_element_of_a_lambda_draws(spark, call):
    nested = f"flatten(transform(array(1, 1), x -> transform(array(1, 1, 1), y -> {call})))"

    assert spark.range(5).selectExpr(f"explode({nested})").distinct().count() == 30


def test_a_lambda_without_an_index_cannot_draw(spark):
    with pytest.raises(NotImplementedError, match="`rand` in a lambda other than"):
        spark.sql("SELECT exists(array(1, 1), x -> rand() < 0.5)")


def test_only_a_series_is_random():
    """Plans copy and fold every other function's calls."""
    entropy = re.compile(r"rand::|new_v4|expr_fn::random")
    sources = [
        path
        for layer in ("functions", "codecs", "values")
        for path in (Path(__file__).parents[1] / "src" / layer).rglob("*.rs")
    ]

    # Any of the vectors that a cipher may draw gives a right result, so copies need not agree.
    random = {path.name for path in sources if entropy.search(path.read_text())}
    assert random == {"series.rs", "ciphers.rs"}
