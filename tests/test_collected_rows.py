"""The rows that `collect` makes share their names, and stay out of the garbage collector's way."""

import gc
import pickle
import weakref

from firesteel.sql import Row


def test_renaming_one_row_leaves_the_others(spark):
    first, second = spark.range(2).collect()
    first.__fields__ = ["other"]

    assert (first.other, second.id) == (0, 1)
    assert pickle.loads(pickle.dumps([first, second])) == [Row(other=0), Row(id=1)]


def test_a_cycle_through_a_nested_row_is_collected(spark):
    class Member:
        pass

    flat, nested, member = spark.range(1).first(), spark.sql("SELECT array(1) a").first(), Member()
    nested.a.extend([nested, member])
    alive = weakref.ref(member)
    del nested, member
    gc.collect()

    assert alive() is None
    assert not gc.is_tracked(flat)


def test_items_under_a_null_are_not_converted(spark):
    dates = "array(if(id = 0, date'+10000-01-01', date'2024-01-01'))"
    frame = spark.range(2, numPartitions=1).selectExpr("id", f"{dates} AS days").cache()

    [hidden, shown] = frame.selectExpr("if(id > 0, days, NULL)").collect()
    assert (hidden[0], str(shown[0][0])) == (None, "2024-01-01")
