"""Every document exactly once, however the read is divided or interrupted."""

import itertools
from datetime import datetime

import pytest
from bson import Binary, Decimal128, Int64, MaxKey, MinKey, ObjectId, Timestamp

from firesteel.errors import SparkRuntimeException
from tests.support.processes import wait_until
from tests.support.proxy import Cut, proxy
from tests.support.stores import LocalStore

MIXED_KEYS = [
    *(None, MinKey(), MaxKey(), True, False, float("nan"), float("inf"), Timestamp(1, 1)),
    *itertools.chain.from_iterable(
        (
            n,
            n + 0.5,
            Int64(2**60 + n),
            Decimal128(f"{n}.25"),
            f"$k{n}",
            ObjectId(),
            {"a": n},
            Binary(bytes([n])),
            datetime(2020, 1, 1 + n),
        )
        for n in range(25)
    ),
]
KEYS = {
    "mixed": MIXED_KEYS,
    "numbers": [-(2**63), *range(200), 0.5, Decimal128("7.5"), 2**63 - 1],
    "object ids": [ObjectId.from_datetime(datetime(2000 + n, 1, 1)) for n in range(60)],
    "dates": [datetime(1950 + n, 1, 1) for n in range(60)],
}
# A pipeline that a `find` can stand for, and one that it cannot.
PIPELINES = ["[]", "{$project: {_id: 0, n: 1}}"]


def numbers(rows):
    return sorted(row.n for row in rows)


def parts(df, folder):
    df.write.csv(folder)
    return len(LocalStore(folder).data_files())


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_splits_hold_every_document_once(source, tmp_path, keys, pipeline):
    source.insert({"_id": key, "n": n} for n, key in enumerate(keys))

    df = source.in_splits(16, pipeline=pipeline)

    assert numbers(df.collect()) == list(range(len(keys)))
    assert parts(df, tmp_path / "out") > 4


@pytest.mark.parametrize(
    "kind",
    [
        {"collation": {"locale": "en", "strength": 2}},
        {"clusteredIndex": {"key": {"_id": 1}, "unique": True}},
        {"capped": True, "size": 2**20},
    ],
)
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_special_collections_are_read_whole(source, kind, pipeline):
    source.database.create_collection("items", **kind)
    source.insert({"_id": f"{'aBcD'[n % 4]}{n}", "n": n} for n in range(200))

    assert numbers(source.in_splits(8, pipeline=pipeline).collect()) == list(range(200))


def test_views_and_time_series_are_read_whole(source):
    source.database.create_collection("items", timeseries={"timeField": "at"})
    source.insert({"at": datetime(2020, 1, 1, 0, n), "n": n} for n in range(50))
    source.database.create_collection(
        "small", viewOn="items", pipeline=[{"$match": {"n": {"$lt": 5}}}]
    )

    assert numbers(source.in_splits().collect()) == list(range(50))
    assert numbers(source.in_splits(collection="small").collect()) == list(range(5))


def test_a_large_collection_is_divided_with_no_option(source, tmp_path):
    source.insert({"_id": n, "pad": "x" * 100_000} for n in range(700))

    assert parts(source.load().select("_id"), tmp_path / "out") == 2
    assert LocalStore(tmp_path / "out").numbers() == list(range(700))


@pytest.mark.parametrize(
    "pipeline",
    [
        [{"$group": {"_id": "$odd", "n": {"$sum": 1}}}, {"$sort": {"_id": 1}}],
        [{"$sort": {"n": -1}}, {"$skip": 3}, {"$limit": 5}],
        [{"$count": "n"}],
        [{"$match": {"$text": {"$search": "seven"}}}, {"$project": {"n": 1}}],
        [{"$unwind": "$pair"}, {"$match": {"odd": True}}],
    ],
)
def test_a_pipeline_means_what_it_means_on_the_server(source, pipeline):
    source.insert(
        {"_id": n, "n": n, "odd": n % 2 == 1, "pair": [n, -n], "word": "seven" if n == 7 else ""}
        for n in range(100)
    )
    source.collection.create_index([("word", "text")])

    rows = source.in_splits(pipeline=pipeline).collect()

    assert [row.asDict() for row in rows] == list(source.collection.aggregate(pipeline))


@pytest.mark.parametrize("more", ["", "{$set: {m: 1}}"])
def test_a_selective_match_uses_its_index(source, more):
    source.insert({"_id": n, "n": n, "day": n % 100} for n in range(5000))
    source.collection.create_index("day")
    df = source.in_splits(pipeline=f"[{{$match: {{day: 7}}}}, {more}]")

    rows, reads = source.profile(df.collect)

    assert numbers(rows) == list(range(7, 5000, 100))
    assert sum(read.get("docsExamined", 0) for read in reads) < 1000


def kill_cursors(source):
    operations = source.mongo.client.admin.aggregate(
        [
            {"$currentOp": {"idleCursors": True, "allUsers": True}},
            {"$match": {"ns": source.namespace}},
        ]
    )
    cursors = [Int64(each["cursor"]["cursorId"]) for each in operations if "cursor" in each]
    return len(
        cursors
        and source.database.command("killCursors", "items", cursors=cursors)["cursorsKilled"]
    )


ROUTES = {
    "by key": lambda source: source.in_splits(2, batchSize=10),
    "through an index": lambda source: source.in_splits(
        2, batchSize=2, pipeline="{$match: {few: true}}"
    ),
    "through a pipeline": lambda source: source.in_splits(2, batchSize=10, pipeline=PIPELINES[1]),
    "undivided": lambda source: source.load(batchSize=10),
    "sorted": lambda source: source.load(batchSize=10, pipeline="{$sort: {n: -1}}"),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_killed_cursor_resumes(source, route):
    source.insert({"_id": key, "n": n, "few": n % 11 == 0} for n, key in enumerate(MIXED_KEYS))
    source.collection.create_index("few")
    df, rows, killed = route(source).select("n"), [], 0

    for row in df.toLocalIterator():
        rows.append(row)
        killed += kill_cursors(source) if len(rows) % 4 == 1 else 0

    assert killed > 0
    assert rows == df.collect()


def test_resuming_by_key_survives_the_loss_of_that_key(source):
    source.insert({"_id": n, "n": n} for n in range(200))
    rows = source.in_splits(2, batchSize=10).toLocalIterator()
    first = list(itertools.islice(rows, 15))

    source.collection.delete_many({"_id": {"$lt": 15}})
    wait_until(lambda: kill_cursors(source))

    assert numbers([*first, *rows]) == list(range(200))


def test_a_cursor_that_cannot_resume_is_an_error_for_an_iterator(source):
    source.insert({"_id": n, "n": n} for n in range(200))
    rows = source.load(batchSize=10, pipeline="{$sort: {n: 1}}").toLocalIterator()
    next(rows)

    source.collection.delete_one({"_id": 0})
    wait_until(lambda: kill_cursors(source))

    with pytest.raises(SparkRuntimeException, match="cannot resume"):
        list(rows)


def test_connections_cut_mid_reply_lose_nothing(source):
    source.insert({"_id": n, "n": n, "pad": "x" * 1000} for n in range(2000))
    batches, cuts = itertools.count(1), []

    def cut_some(chunk):
        if b"nextBatch" in chunk and next(batches) % 7 == 0:
            cuts.append(chunk)
            raise Cut

    with proxy(source.mongo.port, on_reply=cut_some) as port:
        rows = source.in_splits(3, port=port, batchSize=50).collect()

    assert len(cuts) > 3
    assert numbers(rows) == list(range(2000))


def test_a_collection_replaced_mid_read_is_an_error(source):
    source.insert({"_id": n, "n": n} for n in range(200))
    rows = source.in_splits(2, batchSize=10).toLocalIterator()
    next(rows)

    wait_until(lambda: kill_cursors(source))
    source.collection.drop()
    source.insert([{"_id": 1, "n": 1}])

    with pytest.raises(SparkRuntimeException, match="dropped"):
        list(rows)
