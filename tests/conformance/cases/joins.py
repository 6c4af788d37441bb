"""Joins."""

from pyspark.sql import functions as F
from run import ansi_off


def tables(spark):
    emp = [
        (1, "ann", 10, None),
        (2, "bob", 10, 1),
        (3, "cy", 20, 1),
        (4, "di", None, 3),
        (5, "ed", 40, 3),
    ]
    dept = [("eng", 10), ("ops", 20), ("hr", 30), ("limbo", None)]
    return spark.createDataFrame(
        emp, "id int, name string, dept int, boss int"
    ), spark.createDataFrame(dept, "name string, dept int")


def case_using_puts_key_first_and_keeps_duplicate_names(spark):
    emp, dept = tables(spark)
    return emp.join(dept, "dept")


def case_left_using(spark):
    emp, dept = tables(spark)
    return emp.join(F.broadcast(dept.withColumnRenamed("name", "team")), ["dept"], "left_outer")


def case_right_using_takes_right_key(spark):
    emp, dept = tables(spark)
    return emp.join(dept, "dept", "right")


def case_full_using_coalesces_key(spark):
    emp, dept = tables(spark)
    return emp.join(dept, "dept", "outer")


def case_full_using_still_exposes_both_keys(spark):
    emp, dept = tables(spark)
    return emp.alias("e").join(dept.alias("d"), "dept", "full").select("dept", "e.dept", "d.dept")


def case_expression_join_keeps_both_keys(spark):
    emp, dept = tables(spark)
    return emp.join(dept, emp.dept == dept.dept)


def case_select_by_parent_frame(spark):
    emp, dept = tables(spark)
    return emp.join(dept, emp["dept"] == dept["dept"], "left").select(
        emp["*"], dept["name"].alias("team")
    )


def case_drop_one_side_or_both(spark):
    emp, dept = tables(spark)
    joined = emp.join(dept, emp.dept == dept.dept, "left")
    return [joined.drop(dept.dept).drop(emp.name), joined.drop("name")]


def case_rename_hits_every_duplicate(spark):
    emp, dept = tables(spark)
    return emp.join(dept, "dept").withColumnRenamed("name", "label")


def case_self_join_with_aliases(spark):
    emp, _ = tables(spark)
    return (
        emp.alias("e")
        .join(emp.alias("m"), F.col("e.boss") == F.col("m.id"), "left")
        .select("e.*", "m.name")
    )


def case_join_with_own_aggregate(spark):
    emp, _ = tables(spark)
    return emp.join(emp.groupBy("dept").agg(F.max("id").alias("id")), ["dept", "id"])


def case_semi(spark):
    emp, dept = tables(spark)
    return dept.join(emp, "dept", "leftsemi")


def case_anti_keeps_null_keys(spark):
    emp, dept = tables(spark)
    return emp.join(dept, emp.dept == dept.dept, "left_anti")


def case_null_safe(spark):
    emp, dept = tables(spark)
    return emp.join(dept, emp.dept.eqNullSafe(dept.dept), "full").select(emp.id, dept.name)


def case_list_of_conditions_in_outer_join(spark):
    emp, dept = tables(spark)
    return emp.join(dept, [emp.dept == dept.dept, dept.name != "eng", emp.id > 1], "left").select(
        "id", dept.name
    )


def case_range_join(spark):
    emp, _ = tables(spark)
    bands = spark.createDataFrame(
        [(1, 2, "low"), (2, 4, "mid"), (8, 9, "high")], "lo int, hi int, band string"
    )
    return emp.join(bands, emp.id.between(bands.lo, bands.hi), "full").select("id", "band")


def case_cross(spark):
    _, dept = tables(spark)
    return [dept.crossJoin(spark.range(2)), dept.join(spark.range(3)).count()]


def case_using_key_differs_in_case_and_type(spark):
    emp, _ = tables(spark)
    return emp.join(
        spark.createDataFrame([(10, 5.0), (99, 1.0)], "DEPT long, budget double"), "dept", "full"
    )


@ansi_off
def case_string_key_against_int_key(spark):
    emp, _ = tables(spark)
    codes = spark.createDataFrame([("010",), ("20",), ("n/a",)], "code string")
    return emp.join(codes, emp.dept == codes.code).select("id", "code")


def case_nan_and_negative_zero_keys_match(spark):
    a = spark.createDataFrame([(float("nan"), 1), (0.0, 2), (None, 3)], "k double, a int")
    b = spark.createDataFrame([(float("nan"), 4), (-0.0, 5), (None, 6)], "k double, b int")
    return a.join(b, "k").select("a", "b")


def case_literal_from_outer_side_becomes_null(spark):
    emp, dept = tables(spark)
    return emp.join(dept.select("dept", F.lit(True).alias("known")), "dept", "left").select(
        "id", "known", F.coalesce("known", F.lit(False)).alias("ok")
    )
