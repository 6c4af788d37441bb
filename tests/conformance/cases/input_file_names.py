"""The name of the file that a row came from."""

from pyspark.sql import functions as F
from run import put


def name():
    return F.substring_index(F.input_file_name(), "/", -1)


def two_files(spark, tmp):
    put(tmp / "a.csv", "1\n2\n")
    put(tmp / "b c.csv", "3\n")
    return spark.read.csv(str(tmp), schema="n int")


def case_after_other_steps(spark, tmp):
    df = two_files(spark, tmp)
    return [
        df.where("n > 1").withColumn("m", F.col("n") * 2).select("m").select("*", name()),
        df.withColumn("a", name()).withColumn("b", name()),
        df.where(name() == "a.csv"),
        df.groupBy(name()).count(),
        df.union(df).union(spark.range(1)).select("n", name()),
    ]


def case_empty_without_a_file(spark, tmp):
    df = two_files(spark, tmp)
    return [
        spark.range(2).select(F.input_file_name()),
        df.groupBy("n").count().select(F.input_file_name()),
        df.repartition(2).select(F.input_file_name()),
    ]


def case_filter_on_the_whole_name(spark, tmp):
    spark.range(3).write.parquet(str(tmp / "out"))
    df = spark.read.parquet(str(tmp / "out"))
    return [df.where(F.input_file_name() > "a"), df.where(F.input_file_name().isNotNull())]
