"""A write whose reply is lost stores no document twice."""

import contextlib
import itertools
import threading

import pytest

from firesteel.errors import DataLossError, PySparkException
from tests.support.proxy import Cut, CutAfter, proxy

ROWS = 30


def measurements(spark, *more):
    columns = ["id", "id % 2 AS region", "timestamp_seconds(id) AS at", *more]
    return spark.range(0, ROWS, 1, 1).selectExpr(*columns)


def stored(source):
    return sorted(document["id"] for document in source.collection.find())


@contextlib.contextmanager
def losing_a_reply(source, command=b"\x02insert\x00", number=1):
    """The port of a proxy that cuts the connection in place of a reply to the command."""
    sent, due, cuts = itertools.count(), threading.Event(), []

    def watch(request):
        if command in request and next(sent) == number:
            due.set()

    def cut(reply):
        if due.is_set() and b"topologyVersion" not in reply:
            due.clear()
            cuts.append(reply)
            raise Cut

    with proxy(source.mongo.port, watch, cut) as port:
        yield port
    assert cuts


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ([], {}),
        (["id AS _id"], {"operationType": "insert"}),
        (["id AS _id"], {"operationType": "insert", "ordered": False}),
    ],
)
def test_a_sharded_cluster_takes_an_insert_again(spark, sharded, columns, options):
    with losing_a_reply(sharded) as port:
        sharded.write(measurements(spark, *columns), port=port, maxBatchSize=10, **options)

    assert stored(sharded) == list(range(ROWS))


def test_a_replicated_time_series_takes_an_insert_again(spark, routed):
    routed.database.create_collection("items", timeseries={"timeField": "at"})

    with losing_a_reply(routed) as port:
        routed.write(measurements(spark), port=port, maxBatchSize=10)

    assert stored(routed) == list(range(ROWS))


@pytest.mark.parametrize(("kind", "parameter"), [("source", ""), ("routed", "&retryWrites=false")])
@pytest.mark.parametrize("columns", [[], ["id AS _id"]])
def test_a_time_series_that_cannot_tell_gets_no_second_try(
    request, spark, kind, parameter, columns
):
    source = request.getfixturevalue(kind)
    source.database.create_collection("items", timeseries={"timeField": "at"})

    with losing_a_reply(source) as port:
        uri = source.mongo.uri(source.namespace, port) + parameter
        with pytest.raises(PySparkException, match="may have arrived"):
            source.write(measurements(spark, *columns), 3, uri=uri, maxBatchSize=10)

    assert stored(source) == list(range(20))


def test_a_time_series_gets_no_second_document_for_an_id(spark, source):
    source.database.create_collection("items", timeseries={"timeField": "at"})
    df = measurements(spark, "id AS _id")
    source.write(df.where("id < 10"))
    source.write(df.where("id >= 10"))

    with pytest.raises(DataLossError, match="cannot replace"):
        source.write(df)

    assert stored(source) == list(range(ROWS))


@pytest.mark.parametrize("ordered", [True, False])
def test_another_unique_index_is_not_taken_for_an_arrival(spark, source, ordered):
    source.insert([{"id": 15}]).collection.create_index("id", unique=True)

    with losing_a_reply(source) as port, pytest.raises(PySparkException, match="index: id_1"):
        source.write(measurements(spark), port=port, maxBatchSize=10, ordered=ordered)

    assert stored(source) == list(range(16 if ordered else 20))


def fail_next(source, command, **failure):
    data = {"failCommands": [command], **failure}
    admin = source.mongo.client.admin
    admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=data)


def test_a_write_concern_error_is_retried_after_an_election_and_else_reported(spark, source):
    fail_next(source, "insert", writeConcernError={"code": 189, "errmsg": "stepped down"})
    source.write(measurements(spark))
    assert stored(source) == list(range(ROWS))

    fail_next(source, "insert", writeConcernError={"code": 64, "errmsg": "timed out"})
    with pytest.raises(PySparkException, match=r"did not confirm.*timed out"):
        source.write(measurements(spark), **{"writeConcern.w": 0})


def test_an_upsert_is_not_sent_again_while_it_still_runs(spark, source):
    source.database.create_collection("items")
    fail_next(source, "update", blockConnection=True, blockTimeMS=700)
    admin, running = source.mongo.client.admin, []

    def deliver_and_cut(request):
        if b"\x02update\x00" in request:
            running.append(len(admin.command("currentOp", **{"command.update": "items"})["inprog"]))
            if len(running) == 1:
                raise CutAfter

    with proxy(source.mongo.port, deliver_and_cut) as port:
        source.write(measurements(spark), port=port, idFieldList="id")

    assert running == [0, 0]
    assert stored(source) == list(range(ROWS))


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("create", {}),
        ("insert", {}),
        ("update", {"operationType": "replace", "idFieldList": "id"}),
        ("renameCollection", {}),
    ],
)
def test_an_overwrite_outlasts_a_lost_reply(spark, source, command, options):
    source.insert([{"id": -1}])

    with losing_a_reply(source, f"\x02{command}\x00".encode(), 0) as port:
        source.write(measurements(spark), mode="overwrite", port=port, **options)

    assert (stored(source), source.names()) == (list(range(ROWS)), ["items"])
