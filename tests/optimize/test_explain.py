"""What `explain` and SQL's EXPLAIN print."""

import re

import pytest

from firesteel.errors import (
    IllegalArgumentException,
    ParseException,
    PySparkTypeError,
    PySparkValueError,
)
from firesteel.sql import functions as F


@pytest.fixture
def sales(spark, tmp_path):
    path = str(tmp_path / "sales")
    columns = ["id", "id % 7 shop", "date_add(DATE'2024-01-01', int(id % 30)) day", "'x' note"]
    spark.range(3000, numPartitions=1).selectExpr(*columns).write.parquet(path)
    return spark.read.parquet(path)


@pytest.fixture
def printed(capsys):
    def of(frame, *args, **options):
        frame.explain(*args, **options)
        return capsys.readouterr().out

    return of


def test_a_scan_shows_its_path_columns_and_pushed_filters(sales, plan_of, tmp_path):
    plan = plan_of(sales.where("day >= '2024-01-20' AND shop IN (1, 2)").select("id"))

    assert f"Scan Parquet {tmp_path}/sales: [id, shop, day], PushedFilters: [" in plan
    assert {"day >= DATE '2024-01-20'", "shop IN (1, 2)"} == set(
        re.split(r", (?=[a-z])", re.search(r"PushedFilters: \[(.*?)\]", plan)[1])
    )


def test_every_path_of_a_read_is_shown(spark, plan_of, tmp_path):
    folders = [str(tmp_path / name) for name in "abc"]
    for folder in folders:
        spark.range(2).write.json(folder)

    assert ", ".join(folders) in plan_of(spark.read.json(folders))


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("(n + 1) * 2", "(n + 1) * 2"),
        ("s.b", "s.b"),
        ("cast(n AS string)", "cast(n as string)"),
        ("n IS NULL OR n > 1 AND text <=> 'tea'", "n IS NULL OR (n > 1 AND text <=> 'tea')"),
        ("transform(xs, v -> v + n)", "transform(xs, (x) -> x + n)"),
        ("CASE WHEN n > 1 THEN 1.50 END", "CASE WHEN n > 1 THEN 1.50 END"),
        (f"n IN {tuple(range(100))}", "24, and 75 more)"),
    ],
)
def test_expressions_read_as_sql(spark, plan_of, expression, shown):
    rows = spark.createDataFrame([], "n int, text string, s struct<a int, b int>, xs array<int>")

    first_line = plan_of(rows.selectExpr(f"{expression} AS result")).splitlines()[0]

    assert first_line.startswith("Compute: result = ")
    assert first_line.endswith(shown)


def test_columns_of_one_name_are_told_apart(sales, plan_of):
    plan = plan_of(sales.alias("a").join(sales.alias("b"), F.expr("a.id = b.shop")))

    assert re.search(r"Join: inner on (id = shop#2|shop#2 = id|id#2 = shop|shop = id#2)", plan)


def test_a_udf_goes_by_its_name(sales, plan_of):
    @F.udf("int")
    def score(note):
        return len(note)

    assert "CallPython: score(note)" in plan_of(sales.select(score("note")))


@pytest.mark.parametrize(
    ("mode", "headings"),
    [
        ("simple", ["Physical"]),
        ("extended", ["Parsed Logical", "Analyzed Logical", "Optimized Logical", "Physical"]),
        ("COST", ["Optimized Logical", "Physical"]),
        ("formatted", ["Physical"]),
        ("codegen", ["Physical"]),
    ],
)
def test_each_mode_has_its_sections_names_and_estimates(spark, sales, printed, mode, headings):
    sales.createOrReplaceTempView("sales")
    query = "SELECT shop, sum(id) AS takings FROM sales WHERE id >= 0 GROUP BY shop"

    text = printed(spark.sql(query), mode=mode)

    assert re.findall(r"== (.*) Plan ==", text) == headings
    assert all(part in text for part in ("takings", "PushedFilters", "about 3,000 rows"))
    assert not re.search(r"#\d", text)
    keyword = "" if mode == "simple" else mode
    assert spark.sql(f"EXPLAIN {keyword} {query}").collect() == [(text,)]


def test_the_analyzed_plan_is_the_one_that_was_written(spark, printed):
    text = printed(spark.sql("SELECT * FROM range(9) a, range(9) b WHERE a.id = b.id"), True)

    analyzed, optimized = text.split("== Optimized")
    assert "id: bigint, id: bigint" in analyzed
    assert "of every pair" in analyzed
    assert "of every pair" not in optimized


def test_a_plan_that_doubles_at_each_step_prints_each_step_once(spark, printed):
    frame = spark.range(2)
    for _ in range(8):
        frame = frame.union(frame).distinct()

    analyzed = printed(frame, True).split("==")[2]

    assert analyzed.count("Union") == 8


def test_mistaken_arguments_are_refused(sales):
    with pytest.raises(PySparkValueError, match="not both"):
        sales.explain(True, "cost")
    with pytest.raises(PySparkTypeError, match="not int"):
        sales.explain(1)
    with pytest.raises(IllegalArgumentException, match="Unknown explain mode: verbose"):
        sales.explain("verbose")
    with pytest.raises(ParseException, match="LOGICAL"):
        sales.sparkSession.sql("EXPLAIN LOGICAL SELECT 1")


def test_explain_runs_nothing(spark):
    spark.sql("CREATE TABLE kept USING parquet AS SELECT 1 AS n")

    insert = spark.sql("EXPLAIN INSERT OVERWRITE kept SELECT 1 div id FROM range(3)").first().plan
    drop = spark.sql("explain DROP TABLE kept").first().plan

    assert "Scan range" in insert
    assert insert.endswith("Execute INSERT kept\n")
    assert drop.endswith("Execute DROP kept\n")
    assert spark.table("kept").collect() == [(1,)]
    spark.sql("DROP TABLE kept")


def test_a_query_that_cannot_be_resolved_gives_its_error_as_rows(spark):
    heading, error = spark.sql("EXPLAIN SELECT missing").collect()

    assert heading.plan.startswith("Error occurred during query planning")
    assert "`missing`" in error.plan
