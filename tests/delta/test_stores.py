"""The commit on local disk and on S3."""

import contextlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from delta.tables import DeltaTable

from firesteel.errors import PySparkNotImplementedError, SparkRuntimeException
from tests.delta.life import live_through
from tests.delta.tables import actions, commit, ids, read, write
from tests.support.delta_peer import peers_rows, storage_options
from tests.support.processes import submit
from tests.support.proxy import Cut
from tests.support.s3_proxy import Reply, s3_proxy
from tests.support.stores import LocalStore, S3Store

EXAMPLE = Path(__file__).parents[2] / "examples/mongo_to_delta.py"


@pytest.fixture(params=["disk", "S3"])
def store(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "S3" else LocalStore(tmp_path / "t")


@contextlib.contextmanager
def behind(spark, minio, hook):
    with s3_proxy(minio.port, hook) as url:
        spark._jsc.hadoopConfiguration().set("fs.s3a.endpoint", url)
        yield


def is_commit(request):
    return request.command == "PUT" and request.key.endswith(".json")


def test_a_tables_life(spark, store):
    live_through(spark, store)

    rows = peers_rows(store.path, options=storage_options(store))
    assert sorted(row["id"] for row in rows) == list(range(1, 9))


def test_appends_from_many_threads_all_count(spark, store):
    write(spark.range(1), store.path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: write(spark.range(n, n + 1), store.path), range(1, 25)))

    assert ids(read(spark, store.path)) == list(range(25))


@pytest.mark.parametrize(
    "name", ["with space", "100%25", "a#b?c", "star*[1]", "é", "x@v1", "a`b'c"]
)
def test_a_folders_name_is_only_a_name(spark, store, name):
    path = f"{store.path}/{name}"
    write(spark.range(3).selectExpr("id", "'a:b %41' AS p"), path, by=["p"])

    DeltaTable.forPath(spark, path).delete("id = 1")

    assert ids(read(spark, path).filter("p = 'a:b %41'")) == [0, 2]
    assert DeltaTable.forPath(spark, path).history().count() == 2


def test_relative_paths_and_links(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(spark.range(2), "plain")
    (tmp_path / "link").symlink_to("plain")
    write(spark.range(2, 3), "link")
    table = DeltaTable.forPath(spark, "plain")
    monkeypatch.chdir("/")

    table.delete("id = 0")

    assert ids(table.toDF()) == [1, 2]


def test_a_table_that_is_made_anew_is_read_anew(spark, tmp_path):
    for start in range(5):
        shutil.rmtree(tmp_path / "t", ignore_errors=True)
        write(spark.range(start, start + 1), tmp_path / "t")
        assert ids(read(spark, tmp_path / "t")) == [start]


def test_a_lost_reply_to_the_commit_adds_the_rows_once(spark, minio, s3):
    lost = []

    def hook(request):
        reply = request.forward()
        if is_commit(request) and request.key not in lost:
            lost.append(request.key)
            raise Cut
        return reply

    with behind(spark, minio, hook):
        write(spark.range(2), s3.path)
        write(spark.range(2, 4), s3.path)

        assert (len(lost), ids(read(spark, s3.path))) == (2, [0, 1, 2, 3])


def test_files_stay_while_it_is_unknown_whether_they_count(spark, minio, s3):
    write(spark.range(1), s3.path)
    hidden = []

    def hook(request):
        if is_commit(request):
            request.forward()
            hidden.append(request.key)
        return Reply.error(403, "AccessDenied") if request.key in hidden else request.forward()

    with behind(spark, minio, hook), pytest.raises(SparkRuntimeException, match="Cannot tell"):
        write(spark.range(1, 2), s3.path)

    spark._jsc.hadoopConfiguration().set("fs.s3a.endpoint", minio.endpoint)
    assert ids(read(spark, s3.path)) == [0, 1]


@pytest.mark.parametrize("answer", [Reply.of(200, ""), Reply.error(501, "NotImplemented")])
def test_a_store_without_conditional_writes_is_refused(spark, minio, s3, answer):
    def hook(request):
        return answer if "If-None-Match" in request.headers else request.forward()

    with (
        behind(spark, minio, hook),
        pytest.raises(PySparkNotImplementedError, match="If-None-Match"),
    ):
        write(spark.range(1), s3.path)
    assert s3.files() == []


def test_a_table_has_keys_of_its_own(spark, minio):
    store = S3Store(minio, "delta-keys-of-its-own")
    write(spark.range(3), store.path, **store.hadoop)

    table = DeltaTable.forPath(spark, store.path, store.hadoop)
    table.delete("id = 0")

    assert ids(table.toDF()) == [1, 2]
    assert table.history().count() == 2
    log = b"".join(store.read(name) for name in store.files() if name.endswith(".json"))
    assert store.hadoop["fs.s3a.secret.key"].encode() not in log


def test_a_log_may_name_files_elsewhere_in_its_store_alone(spark, tmp_path):
    write(spark.range(1, numPartitions=1), tmp_path / "a")
    write(spark.range(1, 2), tmp_path / "b")
    [add] = actions(tmp_path / "a", 0, "add")
    commit(tmp_path / "b", {"add": add | {"path": f"file:{tmp_path}/a/{add['path']}"}})
    assert ids(read(spark, tmp_path / "b")) == [0, 1]

    commit(tmp_path / "b", {"add": add | {"path": "s3a://other/file.parquet"}})
    with pytest.raises(PySparkNotImplementedError, match="another store"):
        read(spark, tmp_path / "b").collect()


def test_the_example_keeps_a_table_in_step_with_a_collection(spark, mongo, s3):
    items = mongo.client.delta_example.items
    items.drop()

    def after_a_run():
        submit(*s3.flags(), EXAMPLE, mongo.uri("delta_example.items"), s3.path)
        rows = (row.asDict() for row in read(spark, s3.path).collect())
        return sorted(
            ({k: v for k, v in row.items() if v is not None} for row in rows),
            key=lambda it: it["_id"],
        )

    items.insert_many({"_id": n, "price": n * 10, "updated_at": n} for n in range(5))
    assert after_a_run() == list(items.find().sort("_id"))

    items.update_one({"_id": 1}, {"$set": {"price": 11, "colour": "red", "updated_at": 7}})
    items.insert_one({"_id": 9, "price": 90, "updated_at": 8})
    items.delete_one({"_id": 0})
    assert after_a_run() == list(items.find().sort("_id"))
    assert after_a_run() == list(items.find().sort("_id"))
