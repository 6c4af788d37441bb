"""The root of a bucket or file system is never emptied. Only a test's own bucket is put at risk."""

import pytest

from firesteel import _native
from firesteel.errors import IllegalArgumentException

ROOTS = ["", "/", "//", "/.", "/./", "/exports/..", "/a/b/../../", "/a//..//."]


@pytest.fixture
def bucket(s3):
    """The URL of a bucket that holds one object, which must outlast the test."""
    s3.put("kept.csv", b"7\n")
    yield f"s3a://{s3.bucket}"
    assert s3.snapshot() == {"kept.csv": b"7\n"}


def test_no_spelling_of_the_root_is_overwritten(spark, bucket):
    for root in ROOTS:
        with pytest.raises(IllegalArgumentException, match="root of its bucket"):
            spark.range(1).write.csv(bucket + root, mode="overwrite")


def test_no_spelling_of_the_root_is_deleted_or_renamed(spark, bucket):
    make = spark._jvm.org.apache.hadoop.fs.Path
    files = make(bucket).getFileSystem(spark._jsc.hadoopConfiguration())

    for root in ROOTS:
        with pytest.raises(Exception, match="top of its file system"):
            files.delete(make(bucket + root), True)
        assert not files.rename(make(bucket + root), make(f"{bucket}/moved"))


def test_a_path_above_the_root_is_refused(spark, bucket):
    with pytest.raises(IllegalArgumentException, match="above the root"):
        spark.range(1).write.csv(f"{bucket}/../exports", mode="overwrite")


def test_a_dynamic_overwrite_with_no_partition_columns_is_a_whole_one(spark, bucket):
    with pytest.raises(IllegalArgumentException, match="root of its bucket"):
        spark.range(1).write.option("partitionOverwriteMode", "dynamic").csv(bucket, "overwrite")


def test_a_table_at_the_root_is_not_emptied(spark, bucket):
    spark.sql(f"CREATE TABLE top (n INT) USING csv LOCATION '{bucket}/'")

    with pytest.raises(IllegalArgumentException, match="root of its bucket"):
        spark.sql("INSERT OVERWRITE top VALUES (1)")
    with pytest.raises(IllegalArgumentException, match="root of its bucket"):
        spark.range(1).write.saveAsTable("other", mode="overwrite", path=f"{bucket}/")
    spark.sql("DROP TABLE top")


def test_a_database_at_the_root_takes_only_its_tables_along(spark, s3, bucket):
    spark.sql(f"CREATE DATABASE top LOCATION '{bucket}/'")
    spark.range(1).write.saveAsTable("top.numbers")

    spark.sql("DROP DATABASE top CASCADE")

    assert s3.client.list_objects_v2(Bucket=s3.bucket)["KeyCount"] == 1


def test_partitions_at_the_root_can_be_added_and_replaced(spark, s3, bucket):
    for n, mode in enumerate(["append", "overwrite"]):
        writer = spark.sql(f"SELECT {n} AS n, 1 AS day").write.partitionBy("day")
        writer.option("partitionOverwriteMode", "dynamic").json(bucket, mode)

    assert spark.read.json(f"{bucket}/day=1").collect() == [(1,)]


@pytest.mark.parametrize(
    ("default", "root"), [("file:///", "file:///"), ("s3a://bucket/folder", "s3a://bucket/")]
)
@pytest.mark.parametrize("path", ["/", "//", "///", "/.", "/a/..", "/a/b/../.././"])
def test_spellings_of_the_root_come_to_the_one_that_is_guarded(default, root, path):
    files = _native.FileSystem(_native.Session({}, None), [("fs.defaultFS", default)])

    assert files.qualify(path) == root


@pytest.mark.parametrize(("path", "message"), [("", "is empty"), ("//data/out", "names a host")])
def test_a_path_with_an_empty_variable_names_nothing(path, message):
    with pytest.raises(IllegalArgumentException, match=message):
        _native.FileSystem(_native.Session({}, None), []).qualify(path)
