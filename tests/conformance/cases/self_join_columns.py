"""Columns that are taken from a self-join, and used further on."""

from pyspark.sql import functions as F
from run import raises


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


def amounts(spark):
    return spark.createDataFrame([(1, 1), (2, 5), (3, 0)], "id int, v int")


def case_a_self_joins_result_joined_back_to_its_source(spark):
    df = amounts(spark)
    small = df.join(df.filter("v > 1"), "id", "left_anti")
    return sorted(df.join(small, df.id == small.id).collect())


def case_a_source_joined_to_its_self_joins_result(spark):
    df = amounts(spark)
    paired = df.join(df.selectExpr("id", "v + 1 AS w"), "id")
    return sorted(paired.join(df, paired.id == df.id).collect())


def case_a_self_joins_column_on_the_source(spark):
    df = amounts(spark)
    large = df.join(df.filter("v > 1"), "id", "left_semi")
    return df.filter(large.v > 0).drop(large.v).orderBy("id")


@raises
def case_a_dropped_copy_is_not_taken_for_the_other(spark):
    joined = neighbours(spark)
    return joined.select("l.id").select(joined["r.id"])
