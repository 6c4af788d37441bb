"""Files that a write must leave alone, in any store."""

import json
import os
import time

import pytest

from firesteel.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException
from firesteel.sql import functions as F
from tests.storage.test_interruptions import JOURNAL_VERSION_1
from tests.support.stores import LocalStore


def test_wildcards_in_an_outputs_path_stand_for_themselves(spark, store):
    for name in ("a1/kept.csv", "a*/old.csv", "a[1]/old.csv", "{a1,b}/old.csv"):
        store.put(name, b"7\n")

    for name in ("a*", "a[1]", "{a1,b}"):
        spark.range(1).write.csv(f"{store.path}/{name}", mode="overwrite")

    assert store.read("a1/kept.csv") == b"7\n"
    assert store.numbers() == [0, 0, 0, 7]


def test_an_overwrite_keeps_what_arrives_while_it_runs(spark, tmp_path):
    store = LocalStore(tmp_path / "out")
    store.put("old.csv", b"7\n")
    report = tmp_path / "out/_report.txt"
    noting = F.udf(lambda n: report.write_text("done") and n, "long")

    spark.range(1).select(noting("id")).write.csv(store.path, mode="overwrite")

    assert (store.numbers(), report.read_text()) == ([0], "done")


def test_an_append_keeps_a_success_marker_that_it_would_not_write(spark, store):
    spark.range(1).write.csv(store.path)
    spark.conf.set("spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs", "false")

    spark.range(1).write.csv(store.path, mode="append")
    assert "_SUCCESS" in store.files()

    spark.range(1).write.csv(store.path, mode="overwrite")
    assert "_SUCCESS" not in store.files()


def test_tidying_up_spares_other_files_in_the_hidden_folder(spark, store):
    for name in ("_firesteel/notes.txt", "_firesteel/inner/a.staged"):
        store.put(name, b"mine")

    spark.range(1).write.csv(store.path, mode="append")

    assert store.read("_firesteel/notes.txt") == store.read("_firesteel/inner/a.staged") == b"mine"


def test_a_plain_file_exists_even_after_an_overwrite_of_it_died(spark, file_store):
    file_store.put("a.csv", b"7\n")
    file_store.put(".a.csv_firesteel/_firesteel/dead.a.staged", b"1\n")

    spark.range(1).write.csv(f"{file_store.path}/a.csv", mode="ignore")
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        spark.range(1).write.csv(f"{file_store.path}/a.csv")

    assert file_store.read("a.csv") == b"7\n"


def test_a_pipe_is_not_overwritten(spark, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    with pytest.raises(IllegalArgumentException, match="device, pipe or socket"):
        spark.range(1).write.csv(str(pipe), mode="overwrite")

    assert pipe.is_fifo()


def test_a_file_makes_room_for_a_partition(spark, file_store):
    file_store.put("day=1", b"7\n")

    spark.sql("SELECT 5, 1 AS day").write.partitionBy("day").csv(file_store.path, "overwrite")

    assert (file_store.numbers(), file_store.leftovers()) == ([5], [])


@pytest.mark.parametrize(
    ("at_death", "newer"),
    [(["old.csv"], "old.csv"), ([], "other.csv"), (["old.csv"], "new-1.csv")],
    ids=["an old name", "an overwritten folder", "a new name"],
)
def test_an_old_journal_is_not_replayed_over_newer_files(spark, store, at_death, newer):
    for name in [*at_death, "_firesteel/dead.a.staged", "_firesteel/dead.b.staged"]:
        store.put(name, b"1\n")
    store.put("_firesteel/dead.journal", json.dumps(JOURNAL_VERSION_1).encode())
    # S3 gives times in whole seconds.
    time.sleep(1.1 if store.path.startswith("s3") else 0.05)
    store.put(newer, b"2\n")
    before = store.snapshot()

    with pytest.raises(SparkRuntimeException, match=f"{newer} has since been written"):
        spark.range(1).write.csv(store.path, mode="append")

    assert store.snapshot() == before
