"""Python and pandas user-defined functions."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
from pyspark.sql import Window
from pyspark.sql import functions as F
from pyspark.sql import types as T
from run import probe


def readings(spark):
    return spark.createDataFrame(
        [("a", 1, 1.0), ("a", 2, 3.0), ("b", 3, 10.0), (None, 4, None)],
        "g string, id long, v double",
    )


def case_default_return_type_and_name(spark):
    def shout(s):
        return s and s.upper()

    return readings(spark).select(F.udf(shout)("g"), F.udf(lambda n: n * 2)("id"))


def case_decorator_closure_and_null_arguments(spark):
    rates = {"a": 2.0}

    @F.udf(returnType=T.DoubleType())
    def scale(g, v, default):
        return None if v is None else v * rates.get(g, default)

    return readings(spark).withColumn("r", scale("g", "v", F.lit(0.5)))


def case_argument_types(spark):
    row = (date(2024, 3, 9), datetime(2024, 3, 9, 1), Decimal("1.50"), [1], {"k": 1}, (1,))
    show = F.udf(lambda *values: [repr(v) for v in values], "array<string>")
    return probe(
        spark,
        "d date, t timestamp, m decimal(5,2), a array<int>, kv map<string,int>, s struct<x:int>",
        [row],
        show("d", "t", "m", "a", "kv", "s"),
    )


def case_struct_and_temporal_results(spark):
    as_tuple = F.udf(lambda n: (n, date(2024, 1, 31) + timedelta(n)), "n int, day date")
    as_dict = F.udf(
        lambda n: {"b": [n], "a": Decimal(n) / 8}, "struct<a:decimal(5,3),b:array<long>>"
    )
    return probe(spark, "n int", [1, 30], as_tuple("n"), as_dict("n"))


def case_in_filter_group_and_explode(spark):
    odd, upto = (
        F.udf(lambda n: n % 2 == 1, "boolean"),
        F.udf(lambda n: list(range(n)), "array<int>"),
    )
    return (
        readings(spark)
        .where(odd("id"))
        .select(F.explode(upto("id")).alias("k"))
        .groupBy(odd("k").alias("odd"))
        .count()
    )


def case_registered_for_sql(spark):
    plus = spark.udf.register("plus_one", lambda n: n + 1, T.LongType())
    return readings(spark).select(F.expr("PLUS_ONE(plus_one(id))").alias("a"), plus("id"))


def case_pandas_udf_series(spark):
    @F.pandas_udf("double")
    def product(a: pd.Series, b: pd.Series) -> pd.Series:
        return a * b

    return readings(spark).select("id", product("id", "v"))


def case_pandas_udf_returning_struct(spark):
    @F.pandas_udf("first string, size int")
    def split(s: pd.Series) -> pd.DataFrame:
        return pd.DataFrame({"first": s.str.split().str[0], "size": s.str.len()})

    return probe(spark, "s string", ["Ann Lee", "Bo"], split("s"))


def case_pandas_udf_iterator(spark):
    @F.pandas_udf("long")
    def shifted(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for batch in batches:
            yield batch + 100

    return readings(spark).select(shifted("id").alias("n"))


def case_pandas_udf_aggregate_and_window(spark):
    @F.pandas_udf("double")
    def spread(v: pd.Series) -> float:
        return v.max() - v.min()

    df = readings(spark)
    return [
        df.groupBy("g").agg(spread("v")),
        df.withColumn("s", spread("v").over(Window.partitionBy("g"))),
    ]


def case_map_in_pandas(spark):
    def keep(frames):
        for pdf in frames:
            yield pdf[pdf.id > 1].assign(twice=lambda p: p.v * 2)

    return readings(spark).mapInPandas(keep, "g string, id long, v double, twice double")


def case_apply_in_pandas_matches_columns_by_name(spark):
    def center(key, pdf):
        return pd.DataFrame(
            {
                "delta": pdf.v - pdf.v.mean(),
                "id": pdf.id,
                "rows": len(pdf),
                "named": isinstance(key[0], str),
            }
        )

    return (
        readings(spark)
        .groupBy("g")
        .applyInPandas(center, "id long, rows int, named boolean, delta double")
    )


def case_cogroup_apply_in_pandas(spark):
    other = spark.createDataFrame([("a", 1), ("z", 2)], "g string, w int")
    return (
        readings(spark)
        .groupBy("g")
        .cogroup(other.groupBy("g"))
        .applyInPandas(lambda a, b: pd.DataFrame({"a": [len(a)], "b": [len(b)]}), "a int, b int")
    )
