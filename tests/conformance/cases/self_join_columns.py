"""Columns that are taken from a self-join, and used further on."""

from pyspark.sql import functions as F


def neighbours(spark):
    df = spark.createDataFrame([(1, "a"), (2, "b"), (3, "c")], "id int, name string")
    return df.alias("l").join(df.alias("r"), F.col("l.id") + 1 == F.col("r.id"))


def case_the_star_of_a_self_join_after_a_step(spark):
    joined = neighbours(spark)
    return joined.withColumn("extra", F.lit(0)).select(joined["*"]).orderBy("l.id")


def case_each_side_through_the_join(spark):
    joined = neighbours(spark)
    return joined.select(joined["r.name"], joined["l.name"]).orderBy("l.name")


def case_a_filter_on_the_right_side_through_the_join(spark):
    joined = neighbours(spark)
    return joined.where(joined["r.id"] == 2)


def case_dropping_the_right_side_through_the_join(spark):
    joined = neighbours(spark)
    return joined.drop(joined["r.id"]).orderBy("l.id")


def case_the_right_side_in_a_further_join(spark):
    joined, other = neighbours(spark), spark.createDataFrame([(2, "two")], "key int, word string")
    return other.join(joined, other["key"] == joined["r.id"]).select(joined["*"], "word")


def case_unpivot_keeps_the_other_copy(spark):
    return neighbours(spark).select("l.id", "r.id").unpivot("l.id", None, "n", "v").orderBy("v")
