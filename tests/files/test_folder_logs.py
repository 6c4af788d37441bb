"""Folders in which another program's log says which files count."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import PySparkException, PySparkNotImplementedError


def lines(df):
    return sorted(row.value for row in df.collect())


@pytest.fixture
def stream(tmp_path, file):
    """Makes the log of a stream that wrote to another place, before its folder was moved."""

    def make(batch, *added, deleted=()):
        actions = [*(("add", name) for name in added), *(("delete", name) for name in deleted)]
        entries = [
            json.dumps({"path": f"s3a://old/place/{name}", "size": 1, "action": action})
            for action, name in actions
        ]
        file("\n".join(["v1", *entries]), f"_spark_metadata/{batch}")

    for name in "abc":
        file(name, f"k={name}/{name}")
    return make


def test_a_streams_log_is_followed_after_a_move(spark, tmp_path, stream):
    stream("0", "k=a/a", "k=b/b")
    stream("1", deleted=["k=a/a"])
    stream(".2.tmp", "k=c/c")

    assert lines(spark.read.text(tmp_path)) == ["b"]
    spark.conf.set("spark.sql.streaming.fileStreamSink.ignoreMetadata", "true")
    assert lines(spark.read.text(tmp_path)) == ["a", "b", "c"]


def test_an_rdd_knows_no_log(spark, tmp_path, file):
    file("v1", "_spark_metadata/0")
    file("a", "a")

    assert lines(spark.read.text(tmp_path)) == []
    assert spark.sparkContext.textFile(str(tmp_path)).collect() == ["a"]


def test_a_stream_that_has_committed_nothing_has_no_rows(spark, tmp_path, stream):
    (tmp_path / "_spark_metadata").mkdir()

    assert lines(spark.read.text(tmp_path)) == []


def test_a_logged_file_that_is_gone_fails_the_queries_that_need_it(spark, tmp_path, stream):
    stream("0", "k=a/a", "k=z/z")

    assert lines(spark.read.text(tmp_path).where("k = 'a'")) == ["a"]
    with pytest.raises(PySparkException, match="k=z/z was removed"):
        spark.read.text(tmp_path).collect()
    assert lines(spark.read.option("ignoreMissingFiles", True).text(tmp_path)) == ["a"]


def test_a_log_with_a_gap_or_a_torn_line_is_an_error(spark, tmp_path, file, stream):
    stream("0", "k=a/a")
    stream("2", "k=b/b")
    with pytest.raises(PySparkException, match="batch 1 is missing"):
        spark.read.text(tmp_path)

    file('v1\n{"path": "s3a:', "_spark_metadata/1")
    with pytest.raises(PySparkException, match=r"_spark_metadata/1 .* ignoreTableLogs"):
        spark.read.text(tmp_path)


def test_an_overwrite_ends_a_streams_log(spark, tmp_path, stream):
    stream("0", "k=a/a")

    spark.sql("SELECT 'new' value").write.mode("overwrite").text(tmp_path)

    assert lines(spark.read.text(tmp_path)) == ["new"]


def test_only_what_databricks_committed_is_read(spark, tmp_path, file):
    names = {
        text: f"part-0-tid-{write}-{text}" for write, text in enumerate(["old", "new", "open"])
    }
    names |= {"retried": "part-0-tid-1-retried", "plain": "part-0"}
    for text, name in names.items():
        file(text, name)
    for write in range(3):
        file("", f"_started_{write}")
    file(json.dumps({"added": [names["old"]], "removed": []}), "_committed_0")
    file(json.dumps({"added": [names["new"]], "removed": [names["old"]]}), "_committed_1")

    assert lines(spark.read.text(tmp_path)) == ["new", "plain"]


def test_leftovers_of_committers_are_not_read(spark, tmp_path, file):
    for name in "k=1/a", "k=1/_temporary/0/b", "_temporary/0/task/k=1/c", ".spark-staging-1/k=1/d":
        file(name[-1], name)

    assert lines(spark.read.text(tmp_path)) == ["a"]
    assert lines(spark.read.text(tmp_path, recursiveFileLookup=True)) == ["a"]
    assert lines(spark.read.text(f"{tmp_path}/*/*")) == ["a"]


def parquet_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"value": [name]}), folder / name)


@pytest.mark.parametrize(
    ("kind", "data", "marker", "path"),
    [
        ("Hudi", "k=1/a", ".hoodie/hoodie.properties", ""),
        ("Iceberg", "data/k=1/a", "metadata/v1.metadata.json", "data"),
        ("Hive ACID", "k=1/delta_0000001_0000001_0000/a", "_SUCCESS", ""),
    ],
)
def test_a_table_format_is_not_read_as_plain_files(spark, tmp_path, file, kind, data, marker, path):
    parquet_files(tmp_path, data)
    file("{}", marker)

    with pytest.raises(PySparkNotImplementedError, match=f"{kind} tables.* ignoreTableLogs"):
        spark.read.parquet(tmp_path / path)
    assert lines(spark.read.option("ignoreTableLogs", True).parquet(tmp_path / path)) == [data]
