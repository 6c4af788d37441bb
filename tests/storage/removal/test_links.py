"""Symbolic links, where the seeded scenarios do not reach: errors, failures and recovery."""

import json

import pytest

from firesteel.errors import ArithmeticException, IllegalArgumentException, SparkRuntimeException
from tests.storage.removal.play import Disk
from tests.storage.removal.tree import LINK
from tests.storage.test_save_modes import fails_late
from tests.support.stores import LocalStore

LINKED_PARTITION = {"out/day=1": LINK + "archive", "archive/old.csv": "1\n"}


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path / "disk")


def test_a_failed_overwrite_keeps_the_link(spark, disk):
    disk.plant(tree := {"latest": LINK + "v1", "v1/old.csv": "1\n"})

    with pytest.raises(ArithmeticException):
        fails_late(spark).write.csv(f"{disk.url}/latest", mode="overwrite")

    assert disk.leaves() == tree


def test_a_linked_output_can_be_rewritten_from_itself(spark, disk):
    disk.plant({"latest": LINK + "v1", "v1/old.csv": "1\n"})
    rows = spark.read.csv(f"{disk.url}/latest", "n int").selectExpr("n + 1")

    rows.write.csv(f"{disk.url}/latest/", mode="overwrite")

    assert [LocalStore(disk.folder / name).numbers() for name in ("v1", "latest")] == [[1], [2]]


@pytest.mark.parametrize("mode", ["error", "ignore", "append", "overwrite"])
@pytest.mark.parametrize("target", ["unmounted", "out"])
def test_a_link_that_leads_nowhere_is_refused(spark, disk, mode, target):
    disk.plant(tree := {"out": LINK + target})

    with pytest.raises(IllegalArgumentException, match="link that leads nowhere"):
        spark.range(1).write.csv(f"{disk.url}/out", mode=mode)

    assert disk.leaves() == tree


def test_two_dots_do_not_lead_through_a_link(spark, disk):
    disk.plant({"link": LINK + "far/away", "far/away/a": "", "far/out/kept.csv": "1\n"})

    spark.range(2, 3).write.csv(f"{disk.url}/link/../out", mode="overwrite")

    assert [LocalStore(disk.folder / name).numbers() for name in ("far/out", "out")] == [[1], [2]]


def test_a_partition_linked_to_its_neighbour_is_replaced_alone(spark, disk):
    disk.plant({"out/day=1": LINK + "out/day=2", "out/day=2/old.csv": "2\n"})
    writer = spark.sql("SELECT 10, 1 AS day").write.option("partitionOverwriteMode", "dynamic")

    writer.partitionBy("day").csv(f"{disk.url}/out", mode="overwrite")

    assert sorted(spark.read.csv(f"{disk.url}/out").collect()) == [("10", 1), ("2", 2)]


def test_a_commit_that_fails_puts_the_link_back(spark, disk):
    disk.plant(tree := LINKED_PARTITION | {"out/day=2": LINK + "unmounted"})
    rows = spark.sql("SELECT id, id AS day FROM range(1, 3)")
    writer = rows.write.option("partitionOverwriteMode", "dynamic").partitionBy("day")

    with pytest.raises(SparkRuntimeException, match="Cannot write"):
        writer.csv(f"{disk.url}/out", mode="overwrite")

    assert disk.leaves() == tree


@pytest.mark.parametrize("link", ["out/day=1", "out/_firesteel/dead.journal.0.aside"])
@pytest.mark.parametrize("is_staged", [True, False])
def test_a_dead_writers_commit_over_a_link_is_finished_or_undone(spark, disk, link, is_staged):
    staged = {"out/_firesteel/dead.a.staged": "10\n"} if is_staged else {}
    journal = {
        "version": 1,
        "add": [{"name": "day=1/new.csv", "work": "_firesteel/dead.a.staged"}],
        "delete": ["day=1"],
        "had_success": False,
        "mark_success": False,
    }
    hidden = staged | {"out/_firesteel/dead.journal": json.dumps(journal)}
    disk.plant({link: LINK + "archive", "archive/old.csv": "1\n"} | hidden)

    spark.range(1).write.csv(f"{disk.url}/out", mode="ignore")

    finished = {"archive/old.csv": "1\n", "out/day=1/new.csv": "10\n"}
    assert disk.leaves() == (finished if is_staged else LINKED_PARTITION)


@pytest.fixture
def hadoop(spark, disk):
    """The local file system, and a maker of paths on the disk."""
    package = spark._jvm.org.apache.hadoop.fs
    files = package.FileSystem.getLocal(spark._jsc.hadoopConfiguration())
    return files, lambda name: package.Path(f"{disk.url}/{name}")


def test_a_folder_that_holds_only_a_broken_link_is_not_empty(disk, hadoop):
    disk.plant(tree := {"out/link": LINK + "unmounted"})
    files, path = hadoop

    with pytest.raises(Exception, match="not empty"):
        files.delete(path("out"), False)

    assert disk.leaves() == tree


def test_a_link_is_not_moved_over_its_own_target(disk, hadoop):
    disk.plant(tree := {"a.csv": LINK + "data/a.csv", "data/a.csv": "1\n"})
    files, path = hadoop

    assert not files.rename(path("a.csv"), path("data"))
    assert disk.leaves() == tree


def test_a_file_is_created_through_a_link(disk, hadoop):
    disk.plant({"link": LINK + "note", "note": "old"})
    files, path = hadoop

    stream = files.create(path("link"))
    stream.writeBytes("new")
    stream.close()

    assert disk.leaves() == {"link": LINK + "note", "note": "new"}


def test_a_file_is_not_moved_onto_itself_through_a_link(disk, hadoop):
    disk.plant(tree := {"link": LINK + "data", "data/a.csv": "1\n"})
    files, path = hadoop

    with pytest.raises(Exception, match="copied to itself"):
        files.copyFromLocalFile(True, path("data/a.csv"), path("link"))

    assert disk.leaves() == tree
