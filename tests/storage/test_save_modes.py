import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from firesteel.errors import AnalysisException, ArithmeticException, SparkRuntimeException
from firesteel.sql import functions as F
from tests.support.stores import LocalStore


def fails_late(spark):
    """Its last partition divides by zero, after the others have been written."""
    return spark.range(0, 40_000, 1, 4).select(F.lit(1) / (F.col("id") - 39_999))


def test_files_have_sparks_names(spark, store):
    spark.range(0, 10, 1, 5).where("id in (4, 9)").write.csv(store.path)

    pattern = r"part-(\d{5})-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}-c000\.csv"
    assert [re.fullmatch(pattern, name)[1] for name in store.data_files()] == [
        "00000",
        "00002",
        "00004",
    ]
    assert store.read("_SUCCESS") == b""
    assert store.leftovers() == []


def test_the_default_mode_refuses_an_existing_path(spark, store):
    store.put("old.csv", b"7\n")

    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        spark.range(3).write.csv(store.path)
    assert store.snapshot() == {"old.csv": b"7\n"}


def test_ignore_writes_only_to_a_new_path(spark, store):
    spark.range(2).write.mode("ignore").csv(store.path)
    spark.range(5).write.mode("ignore").csv(store.path)

    assert store.numbers() == [0, 1]


def test_append_adds_files(spark, store):
    spark.range(2).write.mode("append").csv(store.path)
    spark.range(2, 4).write.mode("append").csv(store.path)

    assert store.numbers() == [0, 1, 2, 3]
    assert store.leftovers() == []


def test_appends_run_side_by_side(spark, store):
    def append(start):
        spark.range(start, start + 10).write.mode("append").csv(store.path)

    list(ThreadPoolExecutor(4).map(append, range(0, 40, 10)))

    assert store.numbers() == list(range(40))
    assert "_SUCCESS" in store.files()
    assert store.leftovers() == []


def test_overwrite_replaces_the_whole_folder(spark, store):
    for name in ("old.csv", "day=03%3A04/서울 x.csv", ".old.csv.crc"):
        store.put(name, b"7\n")

    spark.range(3).write.mode("overwrite").csv(store.path)

    assert store.numbers() == [0, 1, 2]
    assert store.leftovers() == []


def test_overwrite_spares_a_path_that_only_starts_the_same(spark, store):
    spark.range(1).write.csv(store.path + "/a")
    spark.range(1, 2).write.csv(store.path + "/ab")

    spark.range(2, 3).write.mode("overwrite").csv(store.path + "/a")

    assert store.numbers() == [1, 2]


def test_a_failed_overwrite_leaves_the_old_output_whole(spark, store):
    spark.range(3).write.csv(store.path)
    before = store.snapshot()

    with pytest.raises(ArithmeticException):
        fails_late(spark).write.mode("overwrite").csv(store.path)

    assert store.snapshot() == before
    assert store.leftovers() == []


def test_a_failed_first_write_leaves_nothing(spark, store, tmp_path):
    with pytest.raises(ArithmeticException):
        fails_late(spark).write.csv(store.path)

    assert store.files() == store.leftovers() == list(tmp_path.iterdir()) == []


def test_the_success_marker_can_be_turned_off(spark, store):
    marker = "mapreduce.fileoutputcommitter.marksuccessfuljobs"
    spark._jsc.hadoopConfiguration().set(marker, "false")

    spark.range(1).write.csv(store.path)

    assert store.files() == store.data_files() != []


def test_overwrite_replaces_a_plain_file_only_on_success(spark, file_store):
    file_store.put("mycsv.csv", b"7\n")
    path = f"{file_store.path}/mycsv.csv"

    with pytest.raises(ArithmeticException):
        fails_late(spark).write.csv(path, mode="overwrite")
    assert file_store.snapshot() == {"mycsv.csv": b"7\n"}

    spark.range(2).write.csv(path, mode="overwrite")
    assert file_store.numbers() == [0, 1]
    assert all(name.startswith("mycsv.csv/") for name in file_store.files())


def test_append_to_a_plain_file_is_refused(spark, file_store):
    file_store.put("mycsv.csv", b"7\n")

    with pytest.raises(Exception, match="is a file"):
        spark.range(2).write.csv(f"{file_store.path}/mycsv.csv", mode="append")
    assert file_store.snapshot() == {"mycsv.csv": b"7\n"}


def test_overwrite_does_not_follow_links(spark, tmp_path):
    elsewhere, output = LocalStore(tmp_path / "elsewhere"), LocalStore(tmp_path / "out")
    elsewhere.put("keep.csv", b"7\n")
    output.folder.mkdir()
    os.symlink(elsewhere.folder, output.folder / "link")

    spark.range(1).write.csv(f"file://{output.path}", mode="overwrite")

    assert elsewhere.numbers() == [7]
    assert not (output.folder / "link").exists()


def test_an_unwritable_path_fails_before_any_row_is_read(spark, tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(SparkRuntimeException, match="Not a directory"):
        spark.range(1).select(F.lit(1) / F.col("id")).write.csv(tmp_path / "file/out")


def test_a_path_under_another_default_file_system_is_not_written_locally(spark, tmp_path):
    spark._jsc.hadoopConfiguration().set("fs.defaultFS", "viewfs://mycluster")

    with pytest.raises(NotImplementedError, match="viewfs://"):
        spark.range(1).write.csv(tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("umask", [0o077, 0o002])
def test_hadoops_umask_holds_on_local_disk(spark, tmp_path, umask):
    spark._jsc.hadoopConfiguration().set("fs.permissions.umask-mode", f"{umask:03o}")
    before = tmp_path.stat().st_mode

    spark.sql("SELECT 1, 2 AS day").write.partitionBy("day").csv(str(tmp_path / "new/out"))

    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o777 & ~umask), (False, 0o666 & ~umask)}
    assert tmp_path.stat().st_mode == before
