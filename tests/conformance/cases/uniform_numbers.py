"""Seeded random numbers between two bounds."""

from run import raises


def case_types_of_bounds(spark):
    bounds = ["-5, 5", "9, 2", "1y, 300s", "1, 9l", "0, 1d", "1f, 4", "1, 9.50", "3, 3", "null, 1"]
    return spark.range(0, 6, 1, 2).selectExpr("id", *(f"uniform({b}, 7)" for b in bounds))


@raises
def case_bound_from_a_column(spark):
    return spark.range(1).selectExpr("uniform(0, id, 1)")


@raises
def case_bound_of_text(spark):
    return spark.range(1).selectExpr("uniform(0, 'a', 1)")
