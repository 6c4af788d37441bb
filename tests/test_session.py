import multiprocessing
import sys

import pytest

from firesteel import SparkConf, SparkContext
from firesteel.errors import IllegalArgumentException, SparkNoSuchElementException
from firesteel.sql import SparkSession


def test_the_builder_returns_the_running_session_with_new_settings(spark):
    again = SparkSession.builder.config("spark.sql.ansi.enabled", False).getOrCreate()

    assert again is spark
    assert spark.range(1).selectExpr("1 / id").first() == (None,)


def test_a_new_session_after_stop_has_its_own_settings(spark):
    spark.conf.set("spark.old", 1)
    spark.stop()

    with SparkSession.builder.config(conf=SparkConf().setMaster("local[3]")).getOrCreate() as new:
        assert new.sparkContext.defaultParallelism == 3
        with pytest.raises(SparkNoSuchElementException):
            new.conf.get("spark.old")


def test_a_session_uses_the_context_that_is_already_running():
    with SparkContext(appName="first", conf=SparkConf().set("spark.hadoop.a", "1")) as context:
        spark = SparkSession.builder.getOrCreate()
        spark._jsc.hadoopConfiguration().set("b", "2")

        assert spark.sparkContext is context
        assert [context._jsc.hadoopConfiguration().get(key) for key in "abc"] == ["1", "2", None]


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        ("spark.sql.ansi.enabled", "maybe", IllegalArgumentException),
        ("spark.sql.session.timeZone", "Mars/Olympus", IllegalArgumentException),
        ("spark.sql.groupByOrdinal", "false", NotImplementedError),
    ],
)
def test_a_refused_setting_changes_nothing(spark, key, value, error):
    before = spark.conf.get(key)

    with pytest.raises(error, match=value):
        spark.conf.set(key, value)
    assert spark.conf.get(key) == before


def count_in_a_new_frame():
    return SparkSession.builder.getOrCreate().range(5).count()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_run_jobs(spark):
    assert spark.range(3).count() == 3

    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(count_in_a_new_frame) == 5


def test_show_takes_any_number_of_rows(spark, capsys):
    spark.range(1).show(sys.maxsize, sys.maxsize)

    assert "|  0|" in capsys.readouterr().out
