"""Which repeated subplans are computed once, and what they are asked for."""

import functools
from collections import Counter

import pytest

from firesteel.errors import NumberFormatException
from firesteel.sql import functions as F
from tests.optimize.queries import register
from tests.optimize.shared_queries import SharedQueries

TOTALS = "WITH t AS (SELECT shop, year, sum(n) AS total, max(n) AS most FROM sales GROUP BY 1, 2)"


@pytest.fixture
def sales(spark):
    columns = ("id % 5 AS shop", "id % 3 AS year", "id AS n")
    frame = spark.range(60, numPartitions=1).selectExpr(*columns)
    frame.createTempView("sales")
    return frame


def test_a_cte_gets_the_columns_and_the_rows_of_all_its_uses(sales, plan_of):
    query = f"""{TOTALS} SELECT total FROM t WHERE year = 1
        UNION ALL SELECT total + shop FROM t WHERE year = 2"""

    assert plan_of(query).splitlines() == [
        "Project: [total]",
        "+- Union",
        "   :- Compute: where year = 1, total = sum(id)",
        "   :  +- Shared: [shop, year, sum(id)]",
        "   :     +- Aggregate: sum(id), by [shop, year]",
        "   :        +- PartialAggregate: sum(id), by [shop, year]",
        "   :           +- Compute: where (id % 3) = 1 OR (id % 3) = 2, shop = id % 5, year = id % 3",
        "   :              +- Scan range of 60 from 0 by 1: [id]",
        "   +- Compute: where year = 2, (sum(id) + shop), total = (sum(id) + shop)",
        "      +- Shared: [shop, year, sum(id)], as above",
    ]


@pytest.mark.parametrize(
    ("uses", "scans"),
    [
        (("true", "true"), 1),
        (("true", "shop = 1"), 1),
        (("year = 1", "year = 2 AND shop = 1"), 1),
        (("total > 5", "most > 7"), 1),
        (("year = 1", "shop = 1"), 2),
    ],
)
def test_filters_on_other_columns_are_worth_a_copy_each(sales, plan_of, uses, scans):
    parts = " UNION ALL ".join(f"SELECT * FROM t WHERE {condition}" for condition in uses)

    assert plan_of(f"{TOTALS} {parts}").count("Scan") == scans


def test_a_plain_scan_is_read_again(sales, plan_of):
    even = sales.where("n % 2 = 0")

    assert plan_of(even.union(even)).count("Scan") == 2


@pytest.mark.parametrize(("rows", "scans"), [(1000, 2), (100_000_000, 4)])
def test_a_join_is_stored_unless_it_is_large(spark, plan_of, rows, scans):
    joined = spark.range(rows).join(spark.range(10).withColumn("n", F.col("id") * 2), "id", "left")

    assert plan_of(joined.union(joined)).count("Scan") == scans


def test_a_limit_does_not_wait_for_a_whole_join(spark, plan_of):
    joined = spark.range(1000).join(spark.range(10), "id", "left")

    assert "Shared" not in plan_of(joined.union(joined).limit(3))


def test_a_view_and_the_same_text_are_one_subplan(spark, sales, plan_of):
    text = "SELECT shop, sum(n) FROM sales GROUP BY shop"
    spark.sql(f"CREATE TEMP VIEW totals AS {text}")

    assert plan_of(f"SELECT * FROM totals UNION ALL {text}").count("Scan") == 1


def test_two_reads_of_a_folder_keep_their_own_files(spark, tmp_path):
    counts = []
    for _ in range(2):
        spark.range(1).write.parquet(str(tmp_path), mode="append")
        counts.append(spark.read.parquet(str(tmp_path)).groupBy().count())

    assert counts[0].union(counts[1]).collect() == [(1,), (2,)]


def test_the_rows_are_computed_once_in_each_action(spark, sales):
    calls = spark.sparkContext.accumulator(0)
    counted = F.udf(lambda n: calls.add(1) or n, "long")
    totals = sales.groupBy("shop").agg(F.sum(counted("n")).alias("total"))
    best = totals.join(totals.agg(F.max("total").alias("total")), "total")

    assert [(best.collect(), calls.value) for _ in range(2)] == [([(378, 4)], n) for n in (60, 120)]


@pytest.mark.parametrize(
    "definition",
    [
        "SELECT kind, sum(int(text)) AS n FROM raw GROUP BY kind",
        "SELECT kind, int(max(text)) AS n FROM raw GROUP BY kind HAVING count(*) > 0",
        "SELECT kind, int(max(text)) AS n FROM raw GROUP BY kind",
    ],
)
def test_a_column_is_not_computed_for_the_rows_of_another_use(spark, definition):
    rows = [("number", "7"), ("word", "x")]
    spark.createDataFrame(rows, "kind string, text string").createTempView("raw")
    query = f"WITH t AS ({definition}) SELECT n FROM t {{}} UNION ALL SELECT length(kind) FROM t"

    assert sorted(spark.sql(query.format("WHERE kind = 'number'")).collect()) == [(4,), (6,), (7,)]


def test_the_uses_agree_on_row_numbers_after_an_aggregate(sales, plan_of):
    numbered = sales.groupBy("shop", "year").count().withColumn("row", F.rand())
    pairs = numbered.where("shop = 1").union(numbered.where("year = 1"))

    assert plan_of(pairs).count("Scan") == 1
    assert pairs.where("shop = 1 AND year = 1").distinct().count() == 1


DOUBLINGS = {
    "join": lambda df: df.join(df.select("id"), "id"),
    "union": lambda df: df.where("id < 5").union(df.where("id >= 5")).coalesce(1),
    "aggregate": lambda df: df.union(df).distinct(),
    "subquery": lambda df: df.where(F.col("id").isin(df)),
}


@pytest.mark.parametrize("is_cached", [False, True], ids=["plain", "cached"])
@pytest.mark.parametrize("double", DOUBLINGS.values(), ids=DOUBLINGS)
def test_a_frame_that_doubles_thirty_times(spark, double, is_cached):
    def step(df, _):
        return double(df).cache() if is_cached else double(df)

    df = functools.reduce(step, range(30), spark.range(10, numPartitions=1))

    assert sorted(df.collect()) == [(n,) for n in range(10)]


@pytest.mark.parametrize("seed", range(4))
def test_sharing_changes_no_result(spark, without, plan_of, tmp_path, seed):
    register(spark, tmp_path, seed)
    queries, shared = SharedQueries(seed), 0
    for _ in range(30):
        text = queries.with_definitions()
        frame = spark.sql(text)
        try:
            with without("Sharing"):
                expected = Counter(frame.collect())
        except NumberFormatException:
            continue
        assert Counter(frame.collect()) == expected, text
        shared += "Shared" in plan_of(frame)
    assert shared > 3
