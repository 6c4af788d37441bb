"""Filters on the key column fetch only those hashes, and change no result."""

import pytest

from firesteel.errors import DataLossError
from tests.support.redis_store import numbered


def run(store, condition, schema, **options):
    """The ids that pass, and how many hashes were fetched and scans made."""
    df, requests = store.read(schema, **options).where(condition), []
    for server in store.servers:
        server.client.config_resetstat()
    ids = sorted(row.id for row in df.collect())
    for name in ("hgetall", "scan"):
        stats = (server.client.info("commandstats") for server in store.servers)
        requests.append(sum(each.get(f"cmdstat_{name}", {}).get("calls", 0) for each in stats))
    return ids, *requests


@pytest.mark.parametrize("fixture", ["store", "cluster_store"])
def test_string_ids_are_fetched_without_a_scan(spark, request, fixture):
    store = request.getfixturevalue(fixture)
    store.write(numbered(spark, 0, 50), key_column="id")
    store.write(numbered(spark, 0, 1), key_column="id", table="t:2020")
    cases = {
        "id = '7'": (["7"], 1),
        "id IN ('7', '7', '12', '*', '2020:0')": (["12", "7"], 3),
        "(id = '1' OR id IN ('2', '3')) AND id IN ('2', '4') AND v = 'new'": (["2"], 1),
    }

    for condition, expected in cases.items():
        assert run(store, condition, "id string, v string", key_column="id") == (*expected, 0)


def test_a_number_is_found_under_each_of_its_spellings(spark, store):
    store.write(numbered(spark, 0, 50), key_column="id")
    for spelling in ("007", "+7"):
        store.client.hset(f"t:{spelling}", "v", "new")

    for options in ({}, {"keys_pattern": "t:*"}):
        found = run(store, "id IN (7, 12, -1)", "id int", key_column="id", **options)
        assert found[:2] == ([7, 7, 7, 12], 4)

    store.client.hset("t:seven", "v", "new")
    with pytest.raises(DataLossError, match="t:seven"):
        run(store, "id = 7", "id int", key_column="id")


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("id = '1' OR v = 'new'", ["0", "1", "2"]),
        ("id NOT IN ('1')", ["0", "2"]),
        ("id = 1.0", ["1"]),
        ("v = 'new'", ["0", "1", "2"]),
    ],
)
def test_other_filters_see_every_row(spark, store, condition, ids):
    store.write(numbered(spark, 0, 3), key_column="id")

    assert run(store, condition, "id string, v string", key_column="id")[:2] == (ids, 3)


def test_a_column_that_may_come_from_a_field_is_not_looked_up(spark, store):
    store.write(spark.sql("SELECT 'a' id, 1 n"), key_column="id")
    store.write(spark.sql("SELECT 'a' id, 2 n"))

    assert run(store, "id = 'a'", None)[0] == ["a", "a"]
