"""Tables such as `t` and `t:2020`, whose keys start the same."""

import pytest

from firesteel.errors import AnalysisException, DataLossError
from tests.support.redis_store import numbered, rows


def with_ids(spark, *ids):
    return spark.createDataFrame([(id, "own") for id in ids], "id string, v string")


def write_archive(store, table="t:2020"):
    store.write(numbered(store.spark, 0, 3, "archived"), table=table, key_column="id")


@pytest.mark.parametrize("mode", ["error", "ignore", "overwrite"])
def test_each_table_has_its_own_rows_in_every_mode(spark, any_store, mode):
    write_archive(any_store)
    write_archive(any_store, "t:2020:q1")

    any_store.write(with_ids(spark, "2020", "2021:0", ":"), mode, key_column="id")

    assert any_store.rows() == [("2020", "own"), ("2021:0", "own"), (":", "own")]
    assert any_store.rows(table="t:2020") == rows(0, 3, "archived")
    assert any_store.read("v string", keys_pattern="t:*").count() == 9


@pytest.mark.parametrize(("outer", "suffix"), [("t*", "[0-9]"), ("{t}", "{u}"), ("é\\", "")])
def test_an_overwrite_removes_only_its_own_rows(spark, any_store, outer, suffix):
    inner = f"{outer}:{suffix}"
    any_store.write(with_ids(spark, "old", "7:old"), table=outer, key_column="id")
    write_archive(any_store, inner)

    any_store.write(with_ids(spark, "new"), "overwrite", table=outer, key_column="id")
    assert any_store.rows(table=inner) == rows(0, 3, "archived")

    any_store.write(numbered(spark, 0, 0), "overwrite", table=inner, key_column="id")
    assert any_store.keys("[^_]*") == [f"{outer}:new"]


def test_inference_leaves_out_an_inner_table(spark, store):
    write_archive(store)
    store.client.hset("t:1", "own", 1)

    assert store.read(infer_schema=True).columns == ["own", "_id"]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_row_cannot_land_in_an_inner_table(spark, any_store, mode):
    write_archive(any_store)

    for id in ("2020:0", "2020:unused"):
        with pytest.raises(DataLossError, match=f"t:{id}, which belongs to the table t:2020"):
            any_store.write(with_ids(spark, id), mode, key_column="id")

    assert any_store.rows(table="t:2020") == rows(0, 3, "archived")


@pytest.mark.parametrize("mode", ["error", "ignore", "append", "overwrite"])
def test_a_new_table_cannot_take_the_rows_of_an_outer_one(spark, store, mode):
    store.write(with_ids(spark, "2020:7"), key_column="id")

    with pytest.raises(DataLossError, match="t:2020:7 is a row of the table t,"):
        store.write(numbered(spark, 0, 3), mode, table="t:2020", key_column="id")
    with pytest.raises(DataLossError, match="is a row of the table t,"):
        store.read("v string", table="t:2020")

    assert store.rows() == [("2020:7", "own")]


def test_hashes_without_a_schema_may_become_a_table_beside_numbered_rows(spark, store):
    store.write(numbered(spark, 0, 2), key_column="id")
    store.client.hset("t:2020:3", "v", "archived")

    write_archive(store)

    assert (store.rows(), store.rows(table="t:2020")) == (rows(0, 2), rows(0, 4, "archived"))


@pytest.mark.parametrize("moment", [b"HSET", b"EXEC"])
def test_an_overwrite_spares_a_table_that_appears_while_it_runs(spark, any_store, moment):
    any_store.write(with_ids(spark, "old"), key_column="id")

    with any_store.before(moment, lambda: write_archive(any_store)):
        any_store.write(with_ids(spark, "new"), "overwrite", key_column="id")

    assert any_store.rows() == [("new", "own")]
    assert any_store.rows(table="t:2020") == rows(0, 3, "archived")


@pytest.mark.parametrize(
    ("fixture", "moment"),
    [("store", b"EXEC"), ("scriptless_store", b"HSET"), ("cluster_store", b"HSET")],
)
def test_an_overwrite_yields_its_key_to_a_table_that_appears(spark, request, fixture, moment):
    store = request.getfixturevalue(fixture)

    with (
        store.before(moment, lambda: write_archive(store)),
        pytest.raises(DataLossError, match="belongs to the table t:2020"),
    ):
        store.write(with_ids(spark, "2020:0"), "overwrite", key_column="id")

    assert store.keys() == ["_spark:t:2020:schema", "t:2020:0", "t:2020:1", "t:2020:2"]
    assert store.rows(table="t:2020") == rows(0, 3, "archived")


def test_an_append_tells_of_a_table_that_appeared_over_its_rows(spark, store):
    with (
        store.before(b"HSET", lambda: write_archive(store)),
        pytest.raises(DataLossError, match="belongs to the table t:2020"),
    ):
        store.write(with_ids(spark, "2020:7"), key_column="id")


def test_an_inner_overwrite_spares_outer_rows_that_appear_while_it_runs(spark, store):
    with (
        store.before(b"HSET", lambda: store.write(with_ids(spark, "2020:7"), key_column="id")),
        pytest.raises(DataLossError, match="is a row of the table t,"),
    ):
        store.write(numbered(spark, 0, 1), "overwrite", table="t:2020", key_column="id")

    assert store.rows() == [("2020:7", "own")]


def test_a_key_that_is_no_hash_is_no_row(spark, store):
    store.client.sadd("t:1:sessions", "a")
    store.client.set("t:lock", "held")

    store.write(with_ids(spark, "1"), "ignore", key_column="id")
    with pytest.raises(AnalysisException, match="already exists"):
        store.write(with_ids(spark, "2"), "error", key_column="id")
    store.write(with_ids(spark, "3"), "overwrite", key_column="id")
    with pytest.raises(DataLossError, match="t:lock, which holds a string"):
        store.write(with_ids(spark, "lock"), "overwrite", key_column="id")

    assert store.keys("t:*") == ["t:1:sessions", "t:3", "t:lock"]
