"""What recorded results cannot show of subqueries: when they run, and in what order rows stay."""

import random

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F


def test_nothing_runs_before_an_action(spark):
    failing = spark.range(3).select(F.raise_error("too early").cast("long"))
    rows = spark.range(3).where(F.col("id").isin(failing)).withColumn("first", failing.scalar())
    assert rows.columns == ["id", "first"]
    with pytest.raises(PySparkException, match="too early"):
        rows.collect()


def test_each_action_reads_the_subquerys_table_again(spark, tmp_path):
    spark.sql(f"CREATE TABLE wanted (n BIGINT) USING parquet LOCATION '{tmp_path}'")
    rows = spark.sql("SELECT id FROM range(3) WHERE 0 < (SELECT count(*) FROM wanted WHERE n < id)")
    assert rows.collect() == []
    spark.sql("INSERT INTO wanted VALUES (1)")
    assert rows.collect() == [(2,)]
    spark.sql("DROP TABLE wanted")


def test_the_domain_has_the_values_of_the_outer_rows(spark):
    """Each run of this function gives other values."""
    draw = F.udf(lambda: random.SystemRandom().random(), "double").asNondeterministic()
    below = spark.range(1).where(F.col("id") <= F.col("drawn").outer()).select(F.count("*"))
    rows = spark.range(50).select(draw().alias("drawn")).select(below.scalar())
    assert rows.collect() == [(1,)] * 50


@pytest.mark.parametrize(
    "condition",
    [
        "id >= (SELECT min(id) + 2 FROM range(9))",
        "id IN (SELECT id + 2 FROM range(9))",
        "id NOT IN (SELECT id FROM range(2))",
        "EXISTS (SELECT 1 FROM range(9) r WHERE r.id = t.id - 2)",
        "1 < (SELECT count(*) FROM range(9) r WHERE r.id < t.id)",
    ],
)
def test_sorted_rows_stay_sorted_through_a_filter(spark, condition):
    rows = spark.range(0, 7, 1, 3).orderBy(F.desc("id")).alias("t").where(condition)
    assert [row.id for row in rows.collect()] == [6, 5, 4, 3, 2]


def test_a_failing_step_in_a_subquery_waits_for_its_correlation(spark):
    cells = "(VALUES (1, '5'), (2, 'x')) cells (id, text)"
    number = f"SELECT CAST(text AS INT) FROM {cells} WHERE cells.id = t.id"
    query = f"SELECT ({number}) FROM range(2) t WHERE EXISTS ({number} AND CAST(text AS INT) > 0)"
    assert spark.sql(query).collect() == [(5,)]


def test_a_lateral_row_draws_for_each_outer_row(spark):
    rows = spark.sql("SELECT DISTINCT x - id FROM range(9), LATERAL (SELECT id + rand(1) AS x)")
    assert len({round(row[0], 6) for row in rows.collect()}) == 9


def test_the_file_name_outlasts_a_subquery(spark, tmp_path):
    spark.range(1).write.parquet(str(tmp_path / "ids"))
    rows = spark.read.parquet(str(tmp_path / "ids")).where("id IN (SELECT 0)")
    assert "/ids/part-" in rows.select(F.input_file_name()).first()[0]


def test_many_subqueries_with_domains_plan_in_linear_size(spark):
    counts = [f"(SELECT count(*) FROM range(40) r WHERE r.id < t.id + {n})" for n in range(20)]
    row = spark.sql(f"SELECT {', '.join(counts)} FROM range(1, 2) t").first()
    assert list(row) == list(range(1, 21))


def test_a_correlated_definition_is_not_taken_for_a_further_subquerys(spark):
    query = """SELECT * FROM range(2) t WHERE EXISTS (
        WITH own AS (SELECT t.id) SELECT 1 FROM range(5, 6) t WHERE 5 IN (SELECT * FROM own))"""
    with pytest.raises(NotImplementedError, match="correlated `own`"):
        spark.sql(query)
