"""Steps that depend on all of a collection's fields see those that a sample missed."""

import pytest

from firesteel.sql import Window
from firesteel.sql import functions as F
from tests.mongo.test_schema import ODD_ID, large

STEPS = {
    "distinct": lambda df: df.distinct(),
    "first of each key": lambda df: df.dropDuplicates(["_id"]),
    "union": lambda df: df.limit(0).union(df),
    "union by name": lambda df: df.select("_id").limit(0).unionByName(df, True),
    "except": lambda df: df.exceptAll(df.limit(0)),
    "fill": lambda df: df.fillna(0),
    "struct of all": lambda df: df.withColumn("all", F.struct("*")).select("all").select("all.*"),
    "right of a join": lambda df: df.select("_id").join(df, "_id"),
    "star of an alias": lambda df: df.alias("a").join(df.alias("b"), "_id").select("b.*"),
    "window": lambda df: df.withColumn("rank", F.rank().over(Window.orderBy("_id"))),
    "cache filled by a count": lambda df: df if df.cache().count() else None,
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_late_field_reaches_the_result(source, step):
    rows = step(large(source, {"late": "here"}).drop("pad")).collect()

    assert [row._id for row in rows if row.late == "here"] == [ODD_ID]


def test_a_column_taken_before_the_schema_widens_still_joins(source, spark):
    df = large(source, {"a_first": 1}).drop("pad")
    wanted = spark.range(ODD_ID, ODD_ID + 1)

    joined = wanted.join(df, df["_id"] == wanted.id).select(df["*"])

    assert joined.first().a_first == 1
