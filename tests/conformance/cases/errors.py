"""Errors that scripts catch: the class from pyspark.errors and Spark's condition."""

from pyspark.errors import AnalysisException
from pyspark.sql import functions as F
from run import probe, put, raises


def frame(spark):
    return spark.createDataFrame([(1, 0, "x")], "id int, zero int, s string")


@raises
def case_unknown_column(spark):
    return frame(spark).select("nope")


@raises
def case_ambiguous_column(spark):
    return frame(spark).join(frame(spark), "id").select("s")


@raises
def case_unknown_table(spark):
    return spark.sql("SELECT * FROM no_such_table")


@raises
def case_unknown_function(spark):
    return frame(spark).selectExpr("no_such_function(id)")


@raises
def case_syntax(spark):
    return spark.sql("SELECT 1 FROM WHERE (")


@raises
def case_column_missing_from_group_by(spark):
    return frame(spark).groupBy("id").agg(F.col("s"))


@raises
def case_union_of_different_widths(spark):
    return frame(spark).union(spark.range(1))


@raises
def case_missing_path(spark, tmp):
    return spark.read.parquet(str(tmp / "nope"))


@raises
def case_path_already_exists(spark, tmp):
    put(tmp / "out/old.txt", "keep")
    frame(spark).write.parquet(str(tmp / "out"))


@raises
def case_invalid_cast(spark):
    return frame(spark).select(F.col("s").cast("int"))


@raises
def case_divide_by_zero(spark):
    return frame(spark).select(F.col("id") / F.col("zero"))


@raises
def case_integer_overflow(spark):
    return probe(spark, "n int", [2**31 - 1], "n + 1")


@raises
def case_unparseable_date(spark):
    return frame(spark).select(F.to_date("s", "yyyy-MM-dd"))


@raises
def case_array_index_out_of_range(spark):
    return frame(spark).select(F.split("s", ",")[1])


@raises
def case_column_used_as_bool(spark):
    return frame(spark).where(F.col("id") > 0 and F.col("zero") > 0)


@raises
def case_udf_failure(spark):
    return frame(spark).select(F.udf(lambda s: int(s), "int")("s"))


def case_missing_column_can_be_detected_by_catching(spark):
    df = frame(spark)

    def has(name):
        try:
            df[name]
        except AnalysisException:
            return False
        return True

    return [has("id"), has("nope"), hasattr(df, "nope")]


def case_failfast_stops_at_a_bad_row(spark, tmp):
    def loads(name, text):
        try:
            return spark.read.csv(put(tmp / name, text), schema="n int", mode="FAILFAST").collect()
        except Exception:  # Spark's class for this differs between classic and Connect
            return "failed"

    return [loads("good.csv", "1\n"), loads("bad.csv", "1\nx\n")]
