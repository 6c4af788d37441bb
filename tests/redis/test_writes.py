"""Save modes, and that no row is lost on its way into Redis."""

import signal
import threading

import pytest

from firesteel.errors import AnalysisException, DataLossError, PySparkException
from firesteel.sql import functions as F
from tests.support.processes import script, started, wait_until
from tests.support.proxy import Cut, proxy
from tests.support.redis_store import numbered, rows

ENDLESS = """
df = spark.range(0, 10**14, 1, 2).where("id % 1000 = 0")
writer = df.write.format("org.apache.spark.sql.redis").mode("overwrite")
writer.save(table="t", host="127.0.0.1", port=sys.argv[1], auth=sys.argv[2])
"""


@pytest.mark.parametrize("key_column", ["id", None])
@pytest.mark.parametrize("mode", ["error", "overwrite"])
def test_every_row_comes_back_once(spark, any_store, mode, key_column):
    any_store.write(numbered(spark, 0, 5000), mode, key_column=key_column)

    assert any_store.rows() == rows(0, 5000)
    assert any_store.read(partitions_number=7).count() == 5000
    assert any_store.keys("_spark:*") == ["_spark:t:schema"]
    assert all(server.client.dbsize() > 1000 for server in any_store.servers)


def test_save_modes(spark, any_store):
    any_store.write(numbered(spark, 0, 30, "old"), "ignore", key_column="id")

    any_store.write(numbered(spark, 0, 99), "ignore", key_column="id")
    with pytest.raises(AnalysisException, match="already exists"):
        any_store.write(numbered(spark, 0, 99), "error", key_column="id")
    assert any_store.rows() == rows(0, 30, "old")

    any_store.write(numbered(spark, 20, 40), "append", key_column="id")
    assert set(any_store.rows()) == {*rows(0, 20, "old"), *rows(20, 40)}

    any_store.write(spark.range(35, 50).withColumn("w", F.lit(1)), "overwrite", key_column="id")
    assert any_store.rows(infer_schema=True) == [("1", str(n)) for n in range(35, 50)]

    any_store.write(numbered(spark, 0, 0), "overwrite")
    assert any_store.rows() == []


def test_rows_go_in_pipelines(spark, store):
    replies = []

    with proxy(store.server.port, on_reply=replies.append) as port:
        store.write(numbered(spark, 0, 6000), port=port)

    assert store.read().count() == 6000
    assert len(replies) < 600


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_ttl(spark, store, mode):
    store.write(numbered(spark, 0, 2), mode, key_column="id", ttl=5000)
    store.write(numbered(spark, 0, 2), mode, key_column="id", ttl=0, table="lasting")

    assert 4000 < store.client.ttl("t:1") <= 5000
    assert store.client.ttl("lasting:1") == -1


def test_a_key_that_is_no_hash_gets_no_ttl(spark, store):
    store.client.set("t:1", "another program's")

    with pytest.raises(PySparkException, match=r"(?i)hash|WRONGTYPE"):
        store.write(numbered(spark, 0, 2), "append", key_column="id", ttl=5000)

    assert store.client.ttl("t:1") == -1


@pytest.mark.parametrize("key_column", ["id", None])
def test_nulls_and_rows_of_nulls_come_back(spark, store, key_column):
    data = [(1, "", None), (2, None, None), *([] if key_column else [(None, None, None)] * 2)]

    store.write(spark.createDataFrame(data, "id int, a string, _id int"), key_column=key_column)

    assert store.rows() == data
    assert "_spark:empty" not in store.read(infer_schema=True).columns


def test_an_append_sets_nulls_and_keeps_other_columns(spark, store):
    store.write(spark.sql("SELECT 1 id, 'a' a, 'b' b, 7 n"), key_column="id")

    store.write(spark.sql("SELECT 1 id, string(null) a, 'c' c, 0.5D n"), key_column="id")

    assert store.read().dtypes[3] == ("n", "double")
    assert store.rows() == [(1, None, "b", 0.5, "c")]
    with pytest.raises(PySparkException, match="has the key column `id`"):
        store.write(spark.sql("SELECT 2 id, 'x' a"), key_column="a")


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize(
    ("odd", "message"), [(1, "2 rows have `id` = 1"), (None, "1 of the rows have `id` = NULL")]
)
def test_a_repeated_or_null_key_stops_the_write_before_it_begins(spark, store, mode, odd, message):
    df = numbered(spark, 0, 9).union(spark.createDataFrame([(odd, "x")], "id long, v string"))

    with pytest.raises(DataLossError, match=message):
        store.write(df, mode, key_column="id")

    assert store.keys() == []


@pytest.mark.parametrize("table", ["t*", "?", "[a-z]", "\\t", "{t}", "t}{"])
def test_a_tables_name_is_never_a_pattern(spark, any_store, table):
    any_store.write(numbered(spark, 0, 3, "old"), key_column="id")
    df = spark.createDataFrame([("{a}", 1), ("}b", 2), ("*", 3), ("", 4)], "k string, n int")

    for mode in ("error", "overwrite"):
        any_store.write(df, mode, table=table, key_column="k")

    assert any_store.rows(table=table) == sorted(map(tuple, df.collect()), key=repr)
    assert any_store.rows() == rows(0, 3, "old")


@pytest.mark.parametrize("key_column", ["id", None])
def test_a_failed_overwrite_leaves_the_old_table_whole(spark, any_store, key_column):
    any_store.write(numbered(spark, 0, 3, "old"), key_column="id")
    before = any_store.keys()
    failing = spark.range(0, 20_000, 1, 2).selectExpr("id", "1 / (id - 19999) AS x")

    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        any_store.write(failing, "overwrite", key_column=key_column)

    assert (any_store.keys(), any_store.rows()) == (before, rows(0, 3, "old"))


def test_an_overwrite_that_does_not_fit_leaves_the_old_table_whole(spark, store):
    store.write(numbered(spark, 0, 3, "old"), key_column="id")
    store.client.config_set("maxmemory", store.client.info()["used_memory"] + (2 << 20))
    try:
        with pytest.raises(PySparkException, match="OOM"):
            store.write(numbered(spark, 0, 9000, "x" * 1000), "overwrite", key_column="id")
    finally:
        store.client.config_set("maxmemory", 0)

    assert (len(store.keys()), store.rows()) == (4, rows(0, 3, "old"))


@pytest.mark.parametrize(
    ("command", "mishap", "message"),
    [(b"WATCH", "evict", "8 of the 9 new rows"), (b"RENAME", "cut", "was lost")],
)
def test_a_commit_is_all_or_nothing(spark, store, command, mishap, message):
    store.write(numbered(spark, 5, 20, "old"), key_column="id")

    def interfere(chunk):
        if command in chunk and mishap == "cut":
            raise Cut
        if command in chunk:
            store.client.delete(store.keys("_spark:{*")[0])

    with (
        proxy(store.server.port, interfere) as port,
        pytest.raises(PySparkException, match=message),
    ):
        store.write(numbered(spark, 0, 9), "overwrite", key_column="id", port=port)

    assert (len(store.keys()), store.rows()) == (16, rows(5, 20, "old"))


def test_of_two_overwrites_the_later_wins_whole(spark, store):
    def overtake(chunk):
        if b"EXEC" in chunk:
            store.write(numbered(spark, 0, 2, "later"), "overwrite", key_column="id")

    with (
        proxy(store.server.port, overtake) as port,
        pytest.raises(PySparkException, match="Another job"),
    ):
        store.write(numbered(spark, 0, 9), "overwrite", key_column="id", port=port)

    assert (len(store.keys()), store.rows()) == (3, rows(0, 2, "later"))


@pytest.fixture
def endless_writer(spark, store, tmp_path):
    store.write(numbered(spark, 0, 3, "old"), key_column="id")
    with started(script(tmp_path, ENDLESS), store.server.port, store.server.password) as process:
        wait_until(lambda: store.client.dbsize() > 10)
        yield process


def test_ctrl_c_leaves_the_old_table_whole(store, endless_writer):
    endless_writer.send_signal(signal.SIGINT)

    assert "KeyboardInterrupt" in endless_writer.communicate()[1]
    assert (len(store.keys()), store.rows()) == (4, rows(0, 3, "old"))


def test_the_next_overwrite_clears_up_after_a_killed_one(spark, store, endless_writer):
    endless_writer.kill()
    endless_writer.wait()
    assert store.rows() == rows(0, 3, "old")

    store.write(numbered(spark, 0, 1), "overwrite", key_column="id")

    assert store.keys() == ["_spark:t:schema", "t:0"]


def test_a_table_may_be_written_from_itself(spark, store):
    store.write(numbered(spark, 0, 300))

    store.write(store.read(scan_count=10).withColumn("id", F.col("id") + 300), max_pipeline_size=5)
    store.write(store.read().withColumn("v", F.upper("v")), "overwrite")

    assert store.rows() == rows(0, 600, "NEW")


def test_a_lost_reply_repeats_no_row(spark, store):
    has_sent, has_cut = threading.Event(), threading.Event()

    def cut_once(chunk):
        if has_sent.is_set() and not has_cut.is_set():
            has_cut.set()
            raise Cut

    with proxy(store.server.port, lambda c: b"HSET" in c and has_sent.set(), cut_once) as port:
        store.write(numbered(spark, 0, 50).coalesce(1), port=port)

    assert has_cut.is_set()
    assert store.rows() == rows(0, 50)


def test_an_append_outlasts_a_cut_in_its_last_login(spark, store):
    has_cut = threading.Event()

    def cut_once(chunk):
        if b"AUTH" in chunk and store.keys("t:*") and not has_cut.is_set():
            has_cut.set()
            raise Cut

    with store.watching(cut_once):
        store.write(numbered(spark, 0, 50).coalesce(1))

    assert has_cut.is_set()
    assert store.rows() == rows(0, 50)


def test_a_refused_command_fails_the_write(spark, store):
    store.client.set("t:1", "a string")

    with pytest.raises(PySparkException, match="WRONGTYPE"):
        store.write(numbered(spark, 0, 3), key_column="id")


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_what_a_sample_of_mongodb_missed_is_written_once(spark, store, mongo, mode):
    items = mongo.client.for_redis[mode]
    items.insert_many({"_id": n, "pad": "x" * 10_000} for n in range(1800))
    options = {"uri": mongo.uri(items.full_name), "partitionerOptions.partitionSizeMB": 2}
    df = spark.read.format("mongo").load(**options).drop("pad")
    items.update_one({"_id": 1200}, {"$set": {"late": "here"}})

    store.write(df, mode)

    assert sorted(store.rows()) == [(n, "here" if n == 1200 else None) for n in range(1800)]
    assert store.keys("_spark:*") == ["_spark:t:schema"]
