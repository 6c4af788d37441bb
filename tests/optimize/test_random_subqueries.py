"""Seeded random subqueries, against running each one again for every outer row."""

import pytest

from tests.optimize.subqueries import Generator, in_order, tables

QUERIES_PER_SEED = 25


@pytest.mark.parametrize("seed", range(6))
def test_an_unnested_query_gives_what_nested_loops_do(spark, seed):
    data = tables(seed)
    for name, rows in data.items():
        spark.createDataFrame(rows, "a bigint, b bigint").createOrReplaceTempView(name)
    generator = Generator(seed, data)
    for _ in range(QUERIES_PER_SEED):
        sql, evaluate = generator.query()
        assert in_order(map(tuple, spark.sql(sql).collect())) == in_order(evaluate({})), sql
