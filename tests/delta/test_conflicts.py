"""Another writer commits while a step is under way."""

import pytest
from delta import exceptions
from delta.tables import DeltaTable

from firesteel.sql import functions as F
from tests.delta.tables import commit_file, data_files, ids, numbers, read, versions, write


@pytest.fixture
def race(spark, tmp_path):
    """Runs a rival's step, and hides its commit until the own step computes the column `late`."""
    folder, aside = tmp_path / "t", tmp_path / "aside"

    def run(rival, own):
        rival()
        won = commit_file(folder, versions(folder)[-1])
        won.rename(aside)

        @F.udf("string")
        def late(_):
            if aside.exists():
                aside.rename(won)
            return "late"

        before = data_files(folder)
        try:
            own(late)
        except exceptions.DeltaConcurrentModificationException as error:
            assert data_files(folder) == before
            return type(error).__name__
        assert not aside.exists()
        return None

    return run


def row(spark, id, v=None):
    return spark.range(id, id + 1, 1, 1).select(
        "id", (v or (lambda _: F.lit("new")))("id").alias("v"), (F.col("id") % 2).alias("p")
    )


RIVALS = {
    "append to 0": lambda spark, path: write(row(spark, 10), path),
    "append to 1": lambda spark, path: write(row(spark, 11), path),
    "delete in 0": lambda spark, path: DeltaTable.forPath(spark, path).delete("p = 0"),
    "delete in 1": lambda spark, path: DeltaTable.forPath(spark, path).delete("p = 1"),
    "new column": lambda spark, path: spark.sql(f"ALTER TABLE delta.`{path}` ADD COLUMN w INT"),
    "new feature": lambda spark, path: DeltaTable.forPath(spark, path).addFeatureSupport(
        "timestampNtz"
    ),
    "same app": lambda spark, path: write(row(spark, 11), path, txnAppId="job", txnVersion=1),
    "z-order": lambda spark, path: DeltaTable.forPath(spark, path).optimize().executeZOrderBy("id"),
}


def merge(spark, path, late, condition):
    merge = (
        DeltaTable.forPath(spark, path).alias("t").merge(row(spark, 10, late).alias("s"), condition)
    )
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()


def append_if_absent(spark, path, late):
    write(row(spark, 10, late).join(read(spark, path), "id", "anti"), path)


OWN = {
    "append": lambda spark, path, late: write(row(spark, 20, late), path),
    "append once": lambda spark, path, late: write(
        row(spark, 20, late), path, txnAppId="job", txnVersion=2
    ),
    "append if absent": append_if_absent,
    "overwrite": lambda spark, path, late: write(row(spark, 20, late), path, "overwrite"),
    "replace 0": lambda spark, path, late: write(
        row(spark, 20, late), path, "overwrite", replaceWhere="p = 0"
    ),
    "dynamic 0": lambda spark, path, late: write(
        row(spark, 20, late), path, "overwrite", partitionOverwriteMode="dynamic"
    ),
    "update in 0": lambda spark, path, late: DeltaTable.forPath(spark, path).update(
        "p = 0", {"v": late("id")}
    ),
    "merge": lambda spark, path, late: merge(spark, path, late, "t.id = s.id"),
    "merge in 0": lambda spark, path, late: merge(spark, path, late, "t.id = s.id AND t.p = 0"),
}


@pytest.mark.parametrize(
    ("rival", "own", "conflict"),
    [
        ("append to 0", "append", None),
        ("delete in 0", "append", None),
        ("new feature", "append", None),
        ("new column", "append", "MetadataChangedException"),
        ("same app", "append once", "ConcurrentTransactionException"),
        ("append to 0", "append if absent", "ConcurrentAppendException"),
        ("append to 1", "overwrite", "ConcurrentAppendException"),
        ("append to 0", "replace 0", "ConcurrentAppendException"),
        ("append to 1", "replace 0", None),
        ("append to 0", "dynamic 0", "ConcurrentAppendException"),
        ("delete in 1", "dynamic 0", None),
        ("delete in 0", "update in 0", "ConcurrentDeleteReadException"),
        ("z-order", "update in 0", "ConcurrentDeleteReadException"),
        ("delete in 1", "update in 0", None),
        ("append to 0", "merge", "ConcurrentAppendException"),
        ("append to 0", "merge in 0", "ConcurrentAppendException"),
        ("append to 1", "merge in 0", None),
    ],
)
def test_a_step_commits_only_if_the_other_changed_nothing_it_read(
    spark, tmp_path, race, rival, own, conflict
):
    path = str(tmp_path / "t")
    numbers(spark, path)

    found = race(lambda: RIVALS[rival](spark, path), lambda late: OWN[own](spark, path, late))

    assert found == conflict
    assert versions(tmp_path / "t") == ([0, 1] if conflict else [0, 1, 2])
    assert (read(spark, path).filter("v = 'late'").count() > 0) == (conflict is None)


def test_two_writers_cannot_both_create_a_table(spark, tmp_path, race):
    path = tmp_path / "t"

    found = race(lambda: write(row(spark, 1), path), lambda late: write(row(spark, 2, late), path))

    assert (found, ids(read(spark, path))) == ("ProtocolChangedException", [1])
