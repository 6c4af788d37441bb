"""What Spark's recorded results cannot show of caches: their plans, their work and their memory."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from firesteel.errors import IllegalArgumentException, PythonException
from firesteel.sql import SparkSession
from firesteel.sql import functions as F


def counting(spark):
    """Ten rows, and a count of how many have been computed."""
    calls = spark.sparkContext.accumulator(0)
    counted = F.udf(lambda n: calls.add(1) or n, "long")
    return spark.range(10).select(counted("id").alias("n")), calls


def test_one_action_fills_a_cache_once_for_all_its_uses(spark):
    rows, calls = counting(spark)
    pairs = rows.join(rows.where("n > 4"), "n").union(rows)

    rows.cache()

    assert (pairs.count(), rows.count(), calls.value) == (15, 10, 10)


def test_threads_fill_a_cache_once(spark):
    rows, calls = counting(spark)
    rows.cache()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: rows.where(F.col("n") < n).count(), range(4))) == [
            0,
            1,
            2,
            3,
        ]
    assert calls.value == 10


def test_a_failure_leaves_the_cache_to_the_next_action(spark, tmp_path):
    gate = tmp_path / "gate"
    rows = spark.range(3).select(F.udf(lambda _: gate.read_text())("id")).cache()
    with pytest.raises(PythonException):
        rows.collect()

    gate.write_text("open")

    assert rows.collect() == [("open",)] * 3


def test_an_earlier_rdd_reads_the_cache(spark):
    rows, calls = counting(spark)
    elements = rows.rdd

    rows.cache().count()

    assert (elements.map(sum).sum(), calls.value) == (45, 10)


def test_a_refresh_keeps_to_the_folder_of_a_relative_path(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spark.range(2).write.parquet("rows")
    rows = spark.read.parquet("rows").cache()
    monkeypatch.chdir(tmp_path / "rows")

    spark.range(3).write.parquet(f"file://{tmp_path}/rows/", mode="append")

    assert rows.count() == 5


def test_a_write_to_s3_refreshes_a_cache(spark, s3):
    folder = s3.path
    spark.range(2).write.parquet(folder)
    rows = spark.read.parquet(folder).cache()
    assert rows.count() == 2

    spark.range(3).write.parquet(f"{folder}/", mode="overwrite")

    assert rows.count() == 3


def test_a_cached_view_outlasts_a_change_of_database(spark):
    rows, calls = counting(spark)
    rows.createTempView("rows")
    spark.sql("CREATE TEMP VIEW texts AS SELECT string(n + 1) FROM rows")
    spark.sql("CACHE TABLE texts")

    spark.sql("CREATE DATABASE other")
    spark.sql("USE other")

    assert (len(spark.table("texts").collect()), calls.value) == (10, 10)


def test_a_managed_table_is_refreshed_by_every_write(spark):
    spark.sql("CREATE TABLE t (n INT, day INT) USING parquet PARTITIONED BY (day)")
    cached, row = spark.table("t").cache(), spark.sql("SELECT 9 AS n, 9 AS day")
    writes = [
        (lambda: spark.sql("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)"), [1, 2, 3]),
        (lambda: spark.sql("INSERT OVERWRITE t PARTITION (day = 2) VALUES (4)"), [1, 3, 4]),
        (lambda: spark.sql("TRUNCATE TABLE t PARTITION (day = 1)"), [3, 4]),
        (lambda: cached.write.insertInto("t"), [3, 3, 4, 4]),
        (lambda: row.write.saveAsTable("t", mode="append"), [3, 3, 4, 4, 9]),
        (lambda: spark.sql("TRUNCATE TABLE t"), []),
        (lambda: row.write.saveAsTable("t", mode="overwrite"), [9]),
    ]
    for write, expected in writes:
        write()
        assert sorted(row.n for row in cached.collect()) == expected
        assert spark.catalog.isCached("t")


def test_an_unknown_storage_level_is_refused(spark):
    with pytest.raises(IllegalArgumentException, match="no storage level MEMORY_ONLY_3"):
        spark.sql("CACHE TABLE t OPTIONS ('storageLevel' 'memory_only_3') AS SELECT 1")


@pytest.fixture
def spilling(tmp_path):
    """A session whose caches go to disk, and a count of the files that they hold open there."""
    settings = {"spark.firesteel.memory": "16m", "spark.local.dir": str(tmp_path)}

    def open_files():
        gc.collect()
        links = [link for link in Path("/proc/self/fd").iterdir() if link.is_symlink()]
        return sum(os.readlink(link).startswith(str(tmp_path)) for link in links)

    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        yield spark, open_files


RELEASES = {
    "unpersist": lambda spark, rows: rows.unpersist(),
    "clearCache": lambda spark, _: spark.catalog.clearCache(),
    "dropTempView": lambda spark, _: spark.catalog.dropTempView("rows"),
    "refreshTable": lambda spark, _: spark.catalog.refreshTable("rows"),
    "stop": lambda spark, _: spark.stop(),
}


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
class TestRowsAreFreed:
    @pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)
    def test_with_their_cache(self, spilling, release):
        spark, open_files = spilling
        rows = spark.range(3_000_000).cache()
        rows.createTempView("rows")
        derived = rows.where("id = 1")
        assert (derived.count(), open_files()) == (1, 1)

        release(spark, rows)

        assert open_files() == 0

    def test_once_a_later_checkpoint_has_replaced_them(self, spilling):
        spark, open_files = spilling
        rows = spark.range(3_000_000)

        for _ in range(3):
            rows = rows.withColumn("id", F.col("id") + 1).localCheckpoint()

        assert (rows.first().id, open_files()) == (3, 1)


@pytest.mark.parametrize("keep", ["cache", "localCheckpoint"])
def test_kept_rows_are_joined_with_themselves_in_another_order(spark, keep):
    rows = getattr(spark.range(30_000).selectExpr("id", "id % 100 AS kind"), keep)()
    rows.count()
    rows.createTempView("rows")

    triples = spark.sql("""
        SELECT a.id, b.id, c.kind FROM rows a, rows b, rows c
        WHERE a.id = c.id + 1 AND b.id = c.kind AND c.id = 205
    """)

    assert triples.collect() == [(206, 5, 5)]
