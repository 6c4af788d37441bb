"""Delta tables, read and written by executors."""

from tests.delta.life import live_through
from tests.support.stores import LocalStore


def test_a_tables_life_on_disk(spark, tmp_path):
    live_through(spark, LocalStore(tmp_path))


def test_a_tables_life_on_s3(spark, s3):
    live_through(spark, s3)
