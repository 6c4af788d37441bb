"""UDFs in every clause, the conversion of their results, and the vectorized kinds."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Row, Window
from pyspark.sql import functions as F
from run import ordered, probe, raises, timezone


def sales(spark):
    rows = [("a", 1, 2.0), ("a", 2, None), ("b", 3, 5.0), ("a", 4, 8.0), (None, 5, 1.0)]
    return spark.createDataFrame(rows, "g string, n int, v double")


def constants(spark, results, **options):
    calls = [F.udf(lambda v=v: v, kind, **options)() for kind, v in results]
    return probe(spark, "n int", [1], *calls)


def case_results_are_converted(spark):
    numbers = [("int", 2.0), ("int", "12"), ("double", 1), ("boolean", 1), ("long", np.int64(3))]
    decimals = [("decimal(5,2)", Decimal(text)) for text in ("1.545", "1.555")]
    others = [
        ("string", [1, "a"]),
        ("string", True),
        ("array<double>", (1, 2)),
        ("date", datetime(2024, 1, 2, 3)),
    ]
    return constants(spark, numbers + decimals + others)


def case_without_arrow_anything_becomes_text(spark):
    texts = [("string", value) for value in (1, True, 1e20, 2.5e-5, [1, None], {"a": 1.5})]
    return constants(
        spark, [*texts, ("binary", "é"), ("decimal(5,2)", Decimal("1.545"))], useArrow=False
    )


def case_struct_results(spark):
    values = [Row(b=1, a=2), {"b": 1}, None]
    return constants(spark, [("struct<a:int,b:int>", value) for value in values])


@raises
def case_a_result_out_of_range(spark):
    return constants(spark, [("int", 2**40)])


def case_keyword_arguments(spark):
    minus = F.udf(lambda a, b, c=100: a - b + c, "int")
    return probe(spark, "x int, y int", [(5, 2)], minus(b="x", a="y"), minus("x", b=F.lit(1)))


def case_keywords_show_in_the_name(spark):
    return sales(spark).select(F.udf(lambda a, b: a)("g", b=F.col("n") + 1))


def case_nested_calls_and_their_names(spark):
    def twice(n):
        return n * 2

    twice = F.udf(twice, "int")
    return sales(spark).select(
        twice(twice("n") + 1), twice("n") + twice("n"), F.abs(twice(F.col("n") - 9))
    )


def case_a_filter_guards_a_later_call(spark):
    inverse, df = F.udf(lambda v: 1 / v, "double"), sales(spark)
    return [
        df.where("v IS NOT NULL").select(inverse("v")),
        df.where(F.col("v").isNotNull() & (inverse("v") < 0.3)),
        df.withColumn("i", inverse("n")).where("i < 0.4 AND g = 'a'"),
    ]


def case_unused_calls_do_not_run(spark):
    df = sales(spark).withColumn("bad", F.udf(lambda n: n / 0)("n"))
    return [df.count(), df.select("n")]


def case_below_and_above_an_aggregate(spark):
    half = F.udf(lambda n: n / 2, "double")
    size = F.udf(lambda g: len(g or ""), "int")
    return sales(spark).groupBy("g").agg(half(F.sum(half("n"))), size("g"), F.max(size("g")))


@ordered
def case_in_every_clause_of_sql(spark):
    spark.udf.register("parity", lambda n: n % 2, "int")
    sales(spark).createOrReplaceTempView("sales")
    return spark.sql(
        "SELECT parity(n), sum(n) AS total FROM sales WHERE parity(n + 1) < 2 GROUP BY parity(n)"
        " HAVING parity(count(*)) >= 0 ORDER BY parity(total) DESC"
    )


def case_in_subqueries(spark):
    spark.udf.register("next_of", lambda n: n + 1, "int")
    sales(spark).createOrReplaceTempView("sales")
    return spark.sql("SELECT n FROM sales WHERE next_of(n) IN (SELECT next_of(n * 2) FROM sales)")


def case_in_join_conditions(spark):
    a, b = spark.range(4).toDF("x"), spark.range(3).toDF("y")
    up, near = F.udf(lambda n: n + 1, "long"), F.udf(lambda x, y: abs(x - y) == 2, "boolean")
    return [
        a.join(b, up("x") == up(up("y"))),
        a.join(b, near("x", "y") & (a.x > 0)),
        a.join(b, up("x") < b.y, "left"),
        a.join(b, a.x == up("y"), "right"),
        a.join(b, (a.x == b.y) & (up("y") > 1), "full"),
    ]


@raises
def case_an_outer_join_on_both_sides(spark):
    a, b = spark.range(2).toDF("x"), spark.range(2).toDF("y")
    return a.join(b, F.udf(lambda x, y: x == y, "boolean")("x", "y"), "left")


@ordered
def case_in_sorts_and_windows(spark):
    flip = F.udf(lambda n: -n, "int")
    window = Window.partitionBy(flip(F.col("n") % 2)).orderBy(flip("n"))
    return sales(spark).select("n", flip(F.row_number().over(window)).alias("r")).orderBy(flip("n"))


def case_accumulator_in_a_udf(spark):
    rows = spark.sparkContext.accumulator(0)
    counted = F.udf(lambda n: rows.add(1) or n, "int").asNondeterministic()
    return [sales(spark).select(counted("n").alias("m")).where("m > 2").collect(), rows.value]


@timezone("Asia/Seoul")
def case_pandas_sees_the_sessions_clock(spark):
    @F.pandas_udf("string")
    def shown(t: pd.Series) -> pd.Series:
        return t.astype(str)

    @F.pandas_udf("timestamp")
    def midnight(t: pd.Series) -> pd.Series:
        return t.dt.floor("D")

    return probe(spark, "t timestamp", [datetime(2024, 3, 9, 20)], shown("t"), midnight("t"))


def case_pandas_with_nested_values(spark):
    @F.pandas_udf("map<string,long>")
    def sizes(s: pd.DataFrame, m: pd.Series) -> pd.Series:
        return pd.Series(
            [{**kv, "items": len(items)} for items, kv in zip(s["items"], m, strict=True)]
        )

    same = F.pandas_udf(lambda values: values, "date")
    rows = [(([1, 2],), {"k": 5}, date(2024, 1, 1)), (([],), {}, None)]
    return probe(
        spark,
        "s struct<items:array<int>>, m map<string,int>, d date",
        rows,
        sizes("s", "m"),
        same("d"),
    )


def case_pandas_integers_with_nulls(spark):
    return probe(spark, "n int", [1, None], F.pandas_udf(lambda n: n + 1, "int")("n"))


@raises
def case_pandas_result_of_another_length(spark):
    return sales(spark).select(F.pandas_udf(lambda n: n[:1], "int")("n"))


def case_iterator_of_several_columns_beside_other_udfs(spark):
    @F.pandas_udf("double")
    def product(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for a, b in batches:
            yield a * b

    square = F.pandas_udf(lambda n: n * n, "int")
    return sales(spark).select(product("n", "v"), square("n"), F.udf(str)("n"))


def case_pandas_aggregates(spark):
    @F.pandas_udf("double")
    def weighted(v: pd.Series, n: pd.Series) -> float:
        return (v * n).sum() / n.sum()

    spark.udf.register("weighted", weighted)
    df = sales(spark)
    return [
        df.select(weighted("v", "n")),
        df.groupBy(F.col("n") % 2).agg(weighted("v", "n") + 1),
        df.groupBy("g").agg(F.expr("weighted(v, n)").alias("w")),
    ]


def case_pandas_aggregate_over_frames(spark):
    @F.pandas_udf("string")
    def listed(n: pd.Series) -> str:
        return ",".join(map(str, sorted(n)))

    order = Window.partitionBy("g").orderBy("n")
    frames = [order, order.rowsBetween(-1, 0), order.rangeBetween(-1, 1), Window.partitionBy()]
    df = sales(spark).select(
        "n", *(listed("n").over(w).alias(f"w{i}") for i, w in enumerate(frames))
    )
    return [df, df.where("n = 4")]


def case_arrow_udfs(spark):
    import pyarrow.compute as pc

    @F.arrow_udf("int")
    def negated(n: pa.Array) -> pa.Array:
        return pc.negate(n)

    @F.arrow_udf("double")
    def most(v: pa.Array) -> float:
        return pc.max(v)

    return [sales(spark).select(negated("n")), sales(spark).groupBy("g").agg(most("v"))]


def case_map_in_arrow(spark):
    def firsts(batches):
        return (batch.select(["n", "g"]).slice(0, 2) for batch in batches)

    return sales(spark).coalesce(1).mapInArrow(firsts, "n int, g string")


def case_apply_in_arrow(spark):
    def size(key, table):
        return pa.table({"rows": [table.num_rows], "odd": [key[0].as_py()]})

    return sales(spark).groupBy((F.col("n") % 2) == 1).applyInArrow(size, "odd boolean, rows long")


def case_apply_by_position_and_with_empty_results(spark):
    def large(pdf):
        return pd.DataFrame([(pdf.n.sum(), len(pdf))]) if len(pdf) > 1 else pd.DataFrame()

    df = sales(spark)
    return [
        groups.applyInPandas(large, "total long, rows int")
        for groups in (df.groupBy("g"), df.groupBy())
    ]


def case_grouped_map_udf(spark):
    @F.pandas_udf("g string, n int, v double", F.PandasUDFType.GROUPED_MAP)
    def last(pdf):
        return pdf.sort_values("n").tail(1)

    return sales(spark).groupby("g").apply(last)


@raises
def case_apply_with_other_columns(spark):
    return sales(spark).groupBy("g").applyInPandas(lambda pdf: pdf, "other int")


def case_cogroup_with_keys(spark):
    def sizes(key, left, right):
        return pd.DataFrame(
            {"n": [key[0]], "left": [list(left.columns)], "rows": [len(left) + 10 * len(right)]}
        )

    other = spark.createDataFrame([(1, "x"), (1, "y"), (9, "z")], "k int, s string")
    paired = sales(spark).groupBy("n").cogroup(other.groupBy("k"))
    return paired.applyInPandas(sizes, "n int, left array<string>, rows int")
