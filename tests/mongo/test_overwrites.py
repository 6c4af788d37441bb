"""An overwrite publishes only what it has counted, and replaces only the target that it found."""

import contextlib
import itertools
from datetime import datetime

import pytest

from firesteel.errors import DataLossError, PySparkException
from tests.support.proxy import proxy
from tests.support.replica_set import replica_set

OLD = [{"_id": -1}]


def staging_of(database):
    (name,) = (name for name in database.list_collection_names() if name.startswith("firesteel"))
    return database[name]


def overwrite(source, midway, columns=("id AS _id",), **options):
    """Writes ten rows in two batches, with an action between them."""
    batches = itertools.count()

    def act(request):
        if b"one of two batches" in request and next(batches) == 1:
            midway()

    df = source.spark.range(0, 10, 1, 1).selectExpr(*columns)
    options |= {"maxBatchSize": 5, "comment": "one of two batches"}
    with proxy(source.mongo.port, act) as port:
        source.write(df, mode="overwrite", port=port, **options)
    assert next(batches) == 2


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (["id"], {}),
        (["id AS _id"], {}),
        (["id % 8 AS k"], {"operationType": "update", "idFieldList": "k"}),
        (["id % 8 AS _id"], {"operationType": "replace"}),
    ],
)
def test_lost_documents_stop_it(source, columns, options):
    source.insert(OLD)

    with pytest.raises(DataLossError, match="nothing was published"):
        overwrite(source, lambda: staging_of(source.database).delete_one({}), columns, **options)

    assert (source.documents(), source.names()) == (OLD, ["items"])


def test_a_stray_document_stops_it(source):
    with pytest.raises(DataLossError, match="holds 11"):
        overwrite(source, lambda: staging_of(source.database).insert_one({}))

    assert source.names() == []


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ({"capped": True, "size": 4096, "max": 1}, "capped"),
        ({"collation": {"locale": "en", "strength": 1}}, "collation"),
    ],
)
def test_the_targets_options_may_not_cost_rows(spark, source, kind, cause):
    source.database.create_collection("items", **kind)
    df = spark.createDataFrame([("a",), ("A",)], "k string").coalesce(1)

    with pytest.raises(DataLossError, match=cause):
        source.insert(OLD).write(df, mode="overwrite", idFieldList="k")

    assert source.documents() == OLD


def test_nothing_expires_before_the_count(source):
    source.insert(OLD).collection.create_index("at", expireAfterSeconds=1)
    indexes = []

    overwrite(source, lambda: indexes.extend(staging_of(source.database).index_information()))

    assert indexes == ["_id_"]
    assert source.collection.index_information()["at_1"]["expireAfterSeconds"] == 1


def test_indexes_are_those_that_the_target_has_at_the_end(source):
    source.insert(OLD).collection.create_index("before")

    def reindex():
        source.collection.drop_index("before_1")
        source.collection.create_index("after")

    overwrite(source, reindex)

    assert list(source.collection.index_information()) == ["_id_", "after_1"]


def become(**kind):
    def change(database):
        database.items.drop()
        database.create_collection("items", **kind)

    return change


CHANGES = {
    "other options": lambda database: database.command("collMod", "items", validator={"k": 1}),
    "was replaced": lambda database: database.other.rename("items", dropTarget=True),
    "time series": become(timeseries={"timeField": "at"}),
    "is a view": become(viewOn="other"),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_target_that_changes_is_left_alone(source, cause):
    source.insert(OLD).database.other.insert_one({"at": datetime(2020, 1, 1)})
    state, seen = lambda: (source.collection.options(), source.documents()), []

    def change():
        CHANGES[cause](source.database)
        seen.append(state())

    with pytest.raises((PySparkException, NotImplementedError), match=cause):
        overwrite(source, change)

    assert [state()] == seen


def test_a_target_that_appears_is_left_alone(source):
    with pytest.raises(PySparkException, match="was created"):
        overwrite(source, lambda: source.insert(OLD))

    assert (source.documents(), source.names()) == (OLD, ["items"])


def test_the_rename_itself_spares_another_collection(spark, source):
    source.insert([{"_id": "old"}]).database.other.insert_many(OLD)

    def swap(request):
        if b"renameCollection" in request:
            source.database.other.rename("items", dropTarget=True)

    with proxy(source.mongo.port, swap) as port, pytest.raises(PySparkException, match="UUID"):
        source.write(spark.range(3), mode="overwrite", port=port)

    assert (source.documents(), source.names()) == (OLD, ["items"])


def test_documents_that_an_election_could_undo_are_not_published(spark):
    with replica_set() as replicas, contextlib.ExitStack() as stack:
        primary = replicas.primary()
        (secondary,) = (member for member in replicas.members if member is not primary)
        primary.shop.items.insert_many(OLD)

        def stop_replication(request):
            if b"\x02insert\x00" in request:
                secondary.admin.command("fsync", lock=True)
                stack.callback(secondary.admin.command, "fsyncUnlock")

        port = stack.enter_context(proxy(primary.address[1], stop_replication))
        uri = f"mongodb://127.0.0.1:{port}/shop.items?directConnection=true&w=1&wTimeoutMS=1500"
        writer = spark.range(0, 3, 1, 1).write.format("mongo").option("uri", uri)

        with pytest.raises(PySparkException, match="Too few"):
            writer.mode("overwrite").save()

        assert secondary.admin.command("currentOp")["fsyncLock"]
        assert list(primary.shop.items.find()) == OLD
