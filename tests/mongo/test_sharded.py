"""A sharded cluster: ids that two shards share, orphans, and chunks that move."""

import itertools

import pytest
from bson import Decimal128, Int64

from tests.support.proxy import Cut, proxy

# The server sorts each pair as equal.
TWINS = [
    *((n, n) for n in range(20)),
    *((n, float(n)) for n in range(20, 30)),
    *((Int64(n), Decimal128(f"{n}.0")) for n in range(30, 40)),
    *((Int64(2**60 + n), Int64(2**60 + n)) for n in range(10)),
    *(({"k": n}, {"k": float(n)}) for n in range(10)),
    *((f"k{n}", f"k{n}") for n in range(10)),
]
EVERY_TWIN = list(range(2 * len(TWINS)))


def insert_twins(source):
    return source.insert(
        {"_id": key, "region": region, "n": 2 * number + region}
        for number, pair in enumerate(TWINS)
        for region, key in enumerate(pair)
    )


def numbers(rows):
    return sorted(row.n for row in rows)


def test_equal_ids_survive_splits_and_lost_connections(sharded):
    insert_twins(sharded).collection.create_index("n")
    batches, cuts = itertools.count(1), []

    def cut_some(reply):
        if b"nextBatch" in reply and next(batches) % 6 == 0:
            cuts.append(reply)
            raise Cut

    with proxy(sharded.mongo.port, on_reply=cut_some) as port:
        uri = sharded.mongo.uri(sharded.namespace, port) + "&heartbeatFrequencyMS=500"
        frames = [
            sharded.load(uri=uri, batchSize=21),
            sharded.in_splits(3, uri=uri, batchSize=7),
            sharded.load(uri=uri, batchSize=21).where("n >= 0"),
        ]
        for df in frames:
            assert numbers(df.toLocalIterator()) == EVERY_TWIN

    assert len(cuts) > 3


@pytest.mark.parametrize(
    "options", [{"batchSize": 1}, {"batchSize": 3, "pipeline": "{$project: {_id: 0}}"}]
)
def test_equal_ids_may_lie_in_two_batches(sharded, options):
    assert numbers(insert_twins(sharded).in_splits(**options).collect()) == EVERY_TWIN


def test_an_index_finds_both_documents_with_an_id(sharded):
    insert_twins(sharded).collection.create_index("n")

    assert numbers(sharded.load(batchSize=3).where("n < 10").collect()) == list(range(10))


def test_a_limit_gets_the_documents_that_were_held_back(sharded):
    assert len(insert_twins(sharded).in_splits().limit(3).collect()) == 3


def test_ids_that_a_collation_makes_equal_are_all_read(routed, cluster):
    routed.database.create_collection("items", collation={"locale": "en", "strength": 2})
    cluster.shard(routed.collection)
    routed.insert({"_id": f"{'aA'[n % 2]}{n // 2}", "region": n % 2, "n": n} for n in range(100))

    assert numbers(routed.in_splits(batchSize=3).collect()) == list(range(100))


def test_orphans_are_left_out(sharded, cluster):
    sharded.insert({"_id": n, "region": n % 2, "n": n} for n in range(10))
    orphan = {"_id": 1, "region": 1, "n": 1}
    cluster.shards["east"][sharded.database.name].items.insert_one(orphan)
    assert numbers(sharded.load(**{"readConcern.level": "available"}).collect()) == [*range(10)]

    cluster.client.admin.command("setDefaultRWConcern", defaultReadConcern={"level": "available"})
    try:
        assert len(list(sharded.collection.find())) == 11
        assert numbers(sharded.load().collect()) == [*range(10)]
    finally:
        cluster.client.admin.command("setDefaultRWConcern", defaultReadConcern={})


def test_a_chunk_may_move_during_a_read(sharded, cluster):
    sharded.insert({"_id": n, "region": n % 3 - 1, "n": n} for n in range(300))
    rows = sharded.in_splits(batchSize=10).toLocalIterator()
    first = list(itertools.islice(rows, 15))

    cluster.client.admin.command("moveRange", sharded.namespace, min={"region": 0}, toShard="west")

    assert numbers([*first, *rows]) == list(range(300))


def test_an_overwrite_would_lose_the_shard_key_and_is_refused(spark, routed, cluster):
    df = spark.range(0, 4, 1, 1).selectExpr("id % 2 AS region")
    routed.write(df, mode="overwrite")

    def shard_the_target(request):
        if b"\x02insert\x00" in request:
            routed.collection.create_index("region")
            cluster.shard(routed.collection)

    with proxy(cluster.port, shard_the_target) as port:
        for _ in ("it is sharded meanwhile", "it is sharded"):
            with pytest.raises(NotImplementedError, match="sharded"):
                routed.write(df.limit(1), mode="overwrite", port=port)

    assert (len(routed.documents()), routed.names()) == (4, ["items"])
