"""Finding and reading files, on local disk and on S3."""

import json

import pytest

from firesteel.errors import (
    AnalysisException,
    DataLossError,
    SparkRuntimeException,
)
from tests.support.frames import cut_files_into, rows


def lines(spark, path):
    return [line for (line,) in rows(spark.read.text(path))]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_partitions_are_written_and_found(spark, store, kind):
    data = [(1, "a b/c%"), (2, "é:#?"), (3, None)]
    writer = spark.createDataFrame(data, "n int, k string").write
    writer.save(store.path, kind, partitionBy="k", header=True)

    df = spark.read.load(store.path, kind, header=True, inferSchema=True)

    assert (sorted(rows(df)), store.leftovers()) == (data, [])


def test_files_globs_and_lists(spark, store):
    for name in ["a1", "a2", "b", "_hidden", "sub/c", "ab/_temporary/d"]:
        store.put(name, name.encode())

    assert lines(spark, store.path) == ["a1", "a2", "b"]
    assert lines(spark, f"{store.path}/a*") == ["a1", "a2"]
    assert lines(spark, f"{store.path}/*/?") == ["sub/c"]
    assert lines(spark, [f"{store.path}/b", f"{store.path}/_hidden"]) == ["_hidden", "b"]


@pytest.mark.parametrize("name", ["a", "a/b", "z*", "abc/d"])
def test_a_missing_path_fails_at_the_read_call(spark, store, name):
    store.put("abc", b"1")

    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        spark.read.schema("n int").csv(f"{store.path}/{name}")


@pytest.mark.parametrize("size", ["128m", "1m"])
def test_a_file_of_many_requests(spark, store, size):
    cut_files_into(spark, size)
    store.put("big.csv", "".join(f'{n},"{"x" * 900}\n"\n' for n in range(20_000)).encode())

    df = spark.read.csv(store.path, "n int, s string")

    assert rows(df.select("n")) == [(n,) for n in range(20_000)]


def test_a_filter_on_a_partition_leaves_the_other_files_unopened(spark, store):
    store.put("day=2024-03-08/a", b"not Parquet")
    spark.range(2).write.parquet(f"{store.path}/day=2024-03-09")

    df = spark.read.schema("id long").parquet(store.path)

    assert df.where("day > '2024-03-08'").count() == 2
    with pytest.raises(SparkRuntimeException, match="day=2024-03-08/a"):
        df.count()


def test_the_files_of_one_write_are_read_in_their_order(spark, store):
    spark.range(0, 12, 1, 4).selectExpr("repeat('x', id + 1)").write.text(store.path)

    assert [len(line) for line in lines(spark, store.path)] == list(range(1, 13))


def test_a_partition_value_keeps_its_leading_zeros(spark, store):
    store.put("agent=007/a", b"x")

    assert rows(spark.read.text(store.path)) == [("x", "007")]


def test_a_file_beside_partitions_is_not_dropped(spark, store):
    store.put("k=1/a", b"inside")
    store.put("b", b"beside")

    with pytest.raises(DataLossError, match="recursiveFileLookup"):
        spark.read.text(store.path)
    reader = spark.read.option("ignoreInvalidPartitionPaths", True)
    assert rows(reader.text(store.path)) == [("inside", 1)]


def test_the_input_can_be_overwritten(spark, store):
    spark.range(3).write.parquet(store.path)
    old = spark.read.parquet(store.path)
    forgiving = spark.read.option("ignoreMissingFiles", True).parquet(store.path)

    old.selectExpr("id + 10 id").write.parquet(store.path, mode="overwrite")

    assert rows(spark.read.parquet(store.path)) == [(10,), (11,), (12,)]
    with pytest.raises(SparkRuntimeException, match="FILE_NOT_EXIST"):
        old.collect()
    assert rows(forgiving) == []


def test_a_file_that_changed_is_not_read_by_its_old_size(spark, store):
    store.put("a", b"1\n")
    df = spark.read.text(store.path)
    store.put("a", b"1234\n")

    with pytest.raises(SparkRuntimeException, match="changed after it was listed"):
        df.collect()


def test_dynamic_overwrite_replaces_only_the_partitions_written(spark, store):
    for name in ["k=1/old", "k=1/sub/old", "k=10/old"]:
        store.put(name, b"old")

    writer = spark.createDataFrame([(1, "new")], "k int, s string").write.partitionBy("k")
    writer.option("partitionOverwriteMode", "dynamic").mode("overwrite").text(store.path)

    assert (rows(spark.read.text(store.path)), store.leftovers()) == ([("new", 1), ("old", 10)], [])


def interrupt_commit(store, present):
    add = [{"name": f"k={k}/new", "work": f"_firesteel/dead.{k}.staged"} for k in (1, 2)]
    delete = ["k=1/old", "k=2/old"]
    journal = {
        "version": 1,
        "add": add,
        "delete": delete,
        "had_success": True,
        "mark_success": True,
    }
    store.put("_firesteel/dead.journal", json.dumps(journal).encode())
    for name in present.split():
        store.put(name, name[-3:].encode())


@pytest.mark.parametrize(
    ("present", "seen"),
    [
        ("k=1/old k=2/old", "old"),
        ("k=1/old k=2/old k=1/new", "old"),
        ("k=1/old k=2/old k=1/new k=2/new", "new"),
        ("k=1/old k=1/new k=2/new", "new"),
    ],
)
def test_an_unfinished_commit_shows_the_old_files_or_the_new(spark, store, present, seen):
    interrupt_commit(store, present)

    assert rows(spark.read.text(store.path)) == [(seen, 1), (seen, 2)]
    assert lines(spark, f"{store.path}/k=1") == [seen]
    assert lines(spark, f"{store.path}/*/*") == [seen, seen]


def test_a_commit_with_neither_set_whole_is_an_error(spark, store):
    interrupt_commit(store, "k=1/old k=2/new")

    with pytest.raises(SparkRuntimeException, match="both old and new files"):
        spark.read.text(store.path)


def test_buckets_need_a_table(spark, tmp_path):
    with pytest.raises(AnalysisException, match="bucketBy"):
        spark.range(1).write.bucketBy(2, "id").parquet(str(tmp_path / "out"))

    assert not (tmp_path / "out").exists()
