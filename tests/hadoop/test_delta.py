"""Delta tables on HDFS."""

from concurrent.futures import ThreadPoolExecutor

from tests.delta.life import live_through
from tests.delta.tables import ids, read, write


def test_a_tables_life(spark, store):
    live_through(spark, store)


def test_no_commit_replaces_another(spark, store):
    write(spark.range(1), store.path)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: write(spark.range(n, n + 1), store.path), range(1, 13)))

    assert ids(read(spark, store.path)) == list(range(13))
    assert not [name for name in store.files() if name.endswith(".tmp")]
