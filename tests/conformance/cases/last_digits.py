"""Functions of doubles, to the last digit. As text, since numbers are compared with a tolerance."""

from pyspark.sql import functions as F
from run import probe


def case_extremes(spark):
    values = [0.0, 1.0, 1e-10, 5e-324, 1.0000001, 709.7, 710.0, -745.0, -800.0]
    values += [float("inf"), float("-inf"), float("nan")]
    calls = [f(F.col("x")).cast("string") for f in (F.exp, F.ln, F.log2)]
    return probe(spark, "x double", values, *calls)


def case_many_values(spark):
    numbers = spark.range(1, 20_000).select((F.col("id") / 337.0).alias("x"))
    calls = ["exp(x)", "exp(-x)", "cosh(x)", "ln(x)", "log2(x)", "log(3, x)"]
    return numbers.selectExpr(*(f"bit_xor(xxhash64({call}))" for call in calls))


def case_powers(spark):
    numbers = spark.range(1, 20_000).select((F.col("id") / 337.0).alias("x"))
    calls = ["pow(x, 0.37)", "pow(10, x)", "pow(1.05, -x)", "pow(-x, 3)", "pow(x, x)"]
    return numbers.selectExpr(*(f"bit_xor(xxhash64({call}))" for call in calls))
