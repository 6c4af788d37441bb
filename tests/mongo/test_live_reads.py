"""Every document exactly once, while updates move it within an index."""

import threading
from datetime import datetime, timedelta

import pytest

from tests.support.proxy import proxy

IN_STOCK = "{$match: {stock: {$gte: 0}}}"
JOIN = "{$lookup: {from: 'other', localField: 'n', foreignField: '_id', as: 'joined'}}"
# Options of a read, and its filter.
THROUGH_THE_INDEX = {
    "filter": ({}, "stock >= 0"),
    "match": ({"pipeline": IN_STOCK}, "true"),
    "reshaped": ({"pipeline": f"[{IN_STOCK}, {{$project: {{_id: 0}}}}]"}, "true"),
    "filter behind a stage": ({"pipeline": "{$set: {seen: true}}"}, "stock >= 0"),
    "hint": ({"hint": "{stock: 1}"}, "true"),
    "collation": ({"pipeline": IN_STOCK, "collation": "{locale: 'en'}"}, "true"),
    "view": ({"collection": "stocked"}, "true"),
    "filter behind a join": ({"pipeline": JOIN}, "stock >= 0"),
    "sorted": ({"pipeline": "{$sort: {stock: 1}}"}, "true"),
    "no disk": ({"pipeline": IN_STOCK, "allowDiskUse": False}, "true"),
}


@pytest.fixture
def stocked(source):
    source.insert({"_id": n, "n": n, "stock": n + 1} for n in range(100))
    source.collection.create_index("stock")
    in_stock = [{"$match": {"stock": {"$gte": 0}}}]
    source.database.create_collection("stocked", viewOn="items", pipeline=in_stock)
    return source


def read_during(source, change, step=lambda df: df, **options):
    """The column `n`, from a read whose second batch comes after the change."""
    changes = []

    def change_once(request):
        if b"getMore" in request and not changes:
            changes.append(change())

    with proxy(source.mongo.port, change_once) as port:
        reader = source.reader(port=port, batchSize=10, **options)
        rows = step(reader.schema("n int, stock int").load()).collect()
    assert changes
    return sorted(row.n for row in rows)


def set_stock(source, key, stock):
    source.collection.update_one({"_id": key}, {"$set": {"stock": stock}})


@pytest.mark.parametrize(
    ("options", "condition"), THROUGH_THE_INDEX.values(), ids=THROUGH_THE_INDEX
)
def test_a_key_may_move_either_way(stocked, options, condition):
    def swap_the_ends():
        set_stock(stocked, 0, 1000)
        set_stock(stocked, 99, 0)

    read = read_during(stocked, swap_the_ends, lambda df: df.where(condition), **options)

    assert read == list(range(100))


@pytest.mark.parametrize("pipeline", ["{$sort: {stock: 1}}", IN_STOCK])
def test_a_pipeline_that_streams_from_an_index_repeats_nothing(stocked, pipeline):
    pipeline = f"[{pipeline}, {{$limit: 500}}]"

    read = read_during(stocked, lambda: set_stock(stocked, 0, 1000), pipeline=pipeline)

    assert read == list(range(100))


@pytest.mark.parametrize("more", ["", "{$project: {_id: 0}}"])
def test_a_selective_filter_goes_through_its_index_all_the_same(stocked, more):
    stocked.insert({"stock": -1} for _ in range(2000))

    def swap_the_ends():
        set_stock(stocked, 0, 1000)
        set_stock(stocked, 99, 0)

    read, log = stocked.profile(
        lambda: read_during(stocked, swap_the_ends, pipeline=f"[{IN_STOCK}, {more}]")
    )

    assert read == list(range(100))
    assert sum(entry.get("docsExamined", 0) for entry in log) < 500


def test_an_array_may_lose_the_key_that_lay_ahead(source):
    source.insert({"_id": n, "n": n, "tags": [n + 1, n + 500]} for n in range(100))
    source.insert({} for _ in range(1000)).collection.create_index("tags")

    def retag():
        source.collection.update_one({"_id": 99}, {"$set": {"tags": [0]}})

    assert read_during(source, retag, pipeline="{$match: {tags: {$gte: 0}}}") == list(range(100))


def test_a_bucket_of_a_time_series_may_grow(source):
    start = datetime(2020, 1, 1)
    source.database.create_collection("items", timeseries={"timeField": "at", "metaField": "of"})
    source.insert({"at": start, "of": n, "n": n} for n in range(100))
    source.collection.create_index([("at", -1)])

    def measure_again():
        source.insert({"at": start + timedelta(seconds=1), "of": n, "n": -1} for n in range(100))

    since = "{$match: {at: {$gte: ISODate('2019-01-01')}}}"
    read = read_during(source, measure_again, pipeline=since)

    assert [n for n in read if n >= 0] == list(range(100))


@pytest.mark.parametrize(
    ("kind", "moves"),
    [("source", {0: 1000}), ("routed", {0: 1000, 99: 0})],
    ids=["alone", "replicas"],
)
def test_a_key_may_move_while_the_server_collects_the_documents(request, kind, moves):
    """Only a replica set has the snapshot in which a key that moves behind is still found."""
    source = request.getfixturevalue(kind)
    source.insert({"_id": n, "n": n, "stock": n + 1} for n in range(100))
    source.insert({"stock": -1} for _ in range(1000)).collection.create_index("stock")
    admin = (source.mongo.shards["east"] if kind == "routed" else source.mongo.client).admin
    usual = admin.command("setParameter", internalQueryExecYieldIterations=50)["was"]
    pause = {"mode": "alwaysOn", "data": {"namespace": source.namespace}}

    def move_during_a_yield(entered):
        try:
            waiting = {"timesEntered": entered + 1, "maxTimeMS": 30_000}
            admin.command("waitForFailPoint", "setYieldAllLocksHang", **waiting)
            for key, stock in moves.items():
                set_stock(source, key, stock)
        finally:
            admin.command("configureFailPoint", "setYieldAllLocksHang", mode="off")

    def pause_the_scan(chunk):
        if b"\x02find\x00" in chunk and b"stock" in chunk:
            entered = admin.command("configureFailPoint", "setYieldAllLocksHang", **pause)["count"]
            threading.Thread(target=move_during_a_yield, args=(entered,)).start()

    try:
        with proxy(source.mongo.port, pause_the_scan) as port:
            rows = source.reader(port=port, pipeline=IN_STOCK).schema("n int").load().collect()
    finally:
        admin.command("setParameter", internalQueryExecYieldIterations=usual)

    assert source.collection.find_one({"_id": 0})["stock"] == 1000
    assert sorted(row.n for row in rows) == list(range(100))
