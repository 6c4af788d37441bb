"""Schemas, types and scans."""

import pytest

from firesteel.errors import AnalysisException, DataLossError
from tests.support.processes import wait_until
from tests.support.proxy import Cut, proxy

EVERY_TYPE = """
SELECT X'00FF' bin, double('NaN') nan, float(0.1) f, 1234567890123456789012345678.1234567891 m,
  date'0001-01-01' day, timestamp'2020-11-01 05:30:00.000001Z' summer,
  timestamp'2020-11-01 06:30:00Z' winter, INTERVAL '1 02:03:04.5' DAY TO SECOND span, NULL void,
  array(array('a"', NULL), array()) lists, map('k', X'01') map, named_struct('oid', 'ab') ref,
  named_struct('at', timestamp'2020-01-01 00:00:00.000001Z', 'd', double('-inf'), 's', '') inner
"""


def test_every_type_comes_back(spark, store):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    df = spark.sql(EVERY_TYPE)

    store.write(df)

    assert store.read().dtypes == df.dtypes
    assert repr(store.read().collect()) == repr(df.collect())


def test_inference_sees_every_hash(store):
    for n in range(300):
        store.client.hset(f"t:{n}", mapping={"n": n} | ({"rare": "yes"} if n == 150 else {}))

    df = store.read(infer_schema=True, key_column="id")

    assert df.dtypes == [("n", "string"), ("rare", "string"), ("id", "string")]
    assert [tuple(row) for row in df.dropna().collect()] == [("150", "yes", "150")]


def test_a_field_that_appears_after_inference_widens_the_schema(store):
    store.client.hset("t:1", "a", 1)
    df = store.read(infer_schema=True)

    store.client.hset("t:1", "late", 2)

    assert df.first().asDict() == {"a": "1", "late": "2", "_id": "1"}


@pytest.mark.parametrize(
    ("pattern", "id"), [("p:*", "ab"), ("[op]\\:*", "ab"), ("p:*b", "p:ab"), ("*", "p:ab")]
)
def test_a_pattern_gives_the_id_and_never_a_schema_key(store, pattern, id):
    store.client.hset("p:ab", mapping={"n": 1, "other": 2})
    store.client.set("_spark:p:schema", "x")

    rows = store.rows("n int, k string, absent int", keys_pattern=pattern, key_column="k")

    assert rows == [(1, id, None)]


@pytest.mark.parametrize(
    ("type", "text"),
    [
        ("int", "1.5"),
        ("byte", "200"),
        ("boolean", "yes"),
        ("decimal(3,1)", "1.25"),
        ("string", b"\xff"),
        ("array<int>", '["a"]'),
        ("array<int>", "[1] 2"),
    ],
)
def test_text_that_is_not_of_its_type_is_an_error(store, type, text):
    store.client.hset("t:7", "v", text)

    with pytest.raises(DataLossError, match="`v` of the Redis key t:7"):
        store.rows(f"v {type}")


def test_a_key_of_another_type_is_an_error_unless_filtered(store):
    store.client.hset("t:1", "n", 1)
    store.client.lpush("t:list", 1)

    with pytest.raises(DataLossError, match=r"t:list.*filter\.keys\.by\.type"):
        store.read("n int").count()
    assert store.rows("n int", filter_keys_by_type=True) == [(1,)]


@pytest.mark.parametrize("infer_schema", [False, True])
def test_a_missing_table_is_an_error(store, infer_schema):
    with pytest.raises(AnalysisException, match=r"holds no \w+ .*t:\*"):
        store.read(infer_schema=infer_schema)


def test_a_key_that_scan_repeats_is_read_once(spark, store):
    """SCAN goes over a bucket again when the server's table shrinks under it."""
    store.write(spark.range(5000), key_column="id")
    keys, kept, replies = store.keys("t:*"), set(), []

    def shrink_after_the_first_page(chunk):
        if b"HGETALL" in chunk and not kept:
            kept.update(store.client.scan(count=10)[1])
            store.client.delete(*(key for key in keys if key not in kept))
            wait_until(
                lambda: store.client.memory_stats()["db.0"]["overhead.hashtable.main"] < 5000
            )

    with proxy(store.server.port, shrink_after_the_first_page, replies.append) as port:
        read = [f"t:{id}" for (id,) in store.rows(port=port, scan_count=10)]

    assert b"".join(replies).count(b"\r\nt:") > len(read)
    assert sorted(read) == sorted(kept - {"_spark:t:schema"})


def test_a_read_starts_again_after_a_lost_connection(spark, store):
    store.write(spark.range(100), key_column="id")
    scans = []

    def cut_the_third_scan(chunk):
        scans.extend([chunk] * chunk.count(b"SCAN"))
        if b"SCAN" in chunk and len(scans) == 3:
            raise Cut

    with proxy(store.server.port, cut_the_third_scan) as port:
        assert sorted(store.rows(port=port, scan_count=10)) == [(n,) for n in range(100)]
