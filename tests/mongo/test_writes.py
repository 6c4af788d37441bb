"""Save modes, options and failures of writes."""

import signal
from datetime import datetime, timedelta
from decimal import Decimal

import pymongo
import pytest
from bson import Decimal128, ObjectId

from firesteel.errors import (
    AnalysisException,
    DataLossError,
    IllegalArgumentException,
    PySparkException,
)
from firesteel.sql import functions as F
from tests.support.processes import script, started, wait_until
from tests.support.proxy import Cut, proxy

OLD = [{"_id": n, "k": f"old {n}"} for n in range(3)]
ENDLESS = """
df = spark.range(0, 10**14, 1, 2).where("id % 100 = 0")
df.write.format("mongo").option("uri", sys.argv[1]).mode("overwrite").save()
"""


def numbered(spark, rows, partitions=3):
    return spark.range(0, rows, 1, partitions).selectExpr("id AS _id", "concat('new ', id) AS k")


def test_every_row_arrives_once_and_in_order(spark, source):
    source.write(spark.range(0, 30_000, 1, 3).withColumn("pad", F.repeat(F.lit("x"), 300)))

    documents = source.documents()
    assert [document["id"] for document in documents] == list(range(30_000))
    assert all(isinstance(document["_id"], ObjectId) for document in documents)


def test_rows_go_in_bulk_with_the_given_concern(spark, source):
    options = {"maxBatchSize": 400, "writeConcern.w": "majority", "writeConcern.journal": True}

    _, log = source.profile(lambda: source.write(numbered(spark, 1000, 1), **options))

    inserts = [entry for entry in log if entry["op"] == "insert"]
    assert [entry["ninserted"] for entry in inserts] == [400, 400, 200]
    assert inserts[0]["command"]["writeConcern"] == {"w": "majority", "j": True}


@pytest.mark.parametrize(
    ("format", "key"),
    [("mongo", "spark.mongodb.output.uri"), ("mongodb", "spark.mongodb.write.connection.uri")],
)
def test_settings_name_the_target(spark, source, format, key):
    spark.conf.set(key, source.mongo.uri(source.namespace) + "&w=0&retryWrites=true")
    spark.conf.set("spark.mongodb.read.collection", "wrong")
    spark.conf.set("spark.mongodb.input.collection", "wrong")

    numbered(spark, 2).write.format(format).mode("append").save()

    assert len(source.documents()) == 2


def test_modes_that_refuse(spark, source):
    source.insert(OLD)

    with pytest.raises(AnalysisException, match="already exists"):
        source.write(numbered(spark, 5), 3, "error")
    with pytest.raises(AnalysisException, match="append or overwrite"):
        source.write(numbered(spark, 5), 10, "error", collection="other")

    assert source.documents() == OLD
    assert source.names() == ["items"]


@pytest.mark.parametrize(
    ("generation", "option", "value"),
    [
        (10, "operationType", "upsert"),
        (3, "operationType", "upsert"),
        (10, "convertJson", "maybe"),
        (10, "truncateMode", "wipe"),
        (10, "idFieldList", ","),
        (3, "shardKey", "{}"),
        (3, "ordered", "yes"),
    ],
)
def test_a_bad_option_is_refused_by_name(spark, source, generation, option, value):
    source.insert(OLD)

    with pytest.raises(IllegalArgumentException, match=option):
        source.write(numbered(spark, 1), generation, "overwrite", **{option: value})

    assert source.documents() == OLD


@pytest.mark.parametrize("generation", [3, 10])
def test_an_overwrite_keeps_indexes_and_options(spark, source, generation):
    validator, collation = {"k": {"$type": "string"}}, {"locale": "en", "strength": 2}
    source.database.create_collection("items", validator=validator, collation=collation)
    source.insert(OLD).collection.create_indexes(
        [
            pymongo.IndexModel("k", unique=True),
            pymongo.IndexModel([("a", -1), ("b", 1)], collation={"locale": "simple"}),
            pymongo.IndexModel("at", expireAfterSeconds=9, partialFilterExpression={"x": 1}),
            pymongo.IndexModel([("k", "text")], collation={"locale": "simple"}),
        ]
    )
    before = source.collection.options(), source.collection.index_information()

    source.write(numbered(spark, 2), generation, "overwrite")

    assert (source.collection.options(), source.collection.index_information()) == before
    assert [document["k"] for document in source.documents()] == ["new 0", "new 1"]
    assert source.names() == ["items"]


def test_an_overwrite_of_a_clustered_collection_may_be_empty(spark, source):
    source.database.create_collection("items", clusteredIndex={"key": {"_id": 1}, "unique": True})
    before = source.insert(OLD).collection.options()

    source.write(numbered(spark, 0), mode="overwrite")

    assert (source.documents(), source.collection.options()) == ([], before)


@pytest.mark.parametrize(
    ("k", "message"),
    [
        ("CAST(1 / (id - 20000) AS string)", "DIVIDE_BY_ZERO"),
        ("CAST(id % 20000 AS string)", r"duplicate key error collection: \w+\.items index: k_1"),
    ],
)
def test_a_failed_overwrite_leaves_the_old_collection_whole(spark, source, k, message):
    source.insert(OLD).collection.create_index("k", unique=True)

    with pytest.raises(PySparkException, match=message):
        source.write(spark.range(0, 21_000, 1, 2).selectExpr(f"{k} AS k"), mode="overwrite")

    assert source.documents() == OLD
    assert source.names() == ["items"]


@pytest.fixture
def endless_writer(source, tmp_path):
    source.insert(OLD)
    with started(script(tmp_path, ENDLESS), source.mongo.uri(source.namespace)) as process:
        others = lambda: [name for name in source.names() if name != "items"]  # noqa: E731
        wait_until(lambda: any(source.database[name].find_one() for name in others()))
        yield process


def test_ctrl_c_leaves_the_old_collection_whole(source, endless_writer):
    endless_writer.send_signal(signal.SIGINT)

    assert "KeyboardInterrupt" in endless_writer.communicate()[1]
    assert source.documents() == OLD
    assert source.names() == ["items"]


def test_the_next_overwrite_clears_up_after_a_killed_one(spark, source, endless_writer):
    endless_writer.kill()
    endless_writer.wait()
    on_staging = {"ns": {"$regex": f"^{source.database.name}"}}
    wait_until(lambda: not source.mongo.client.admin.command("currentOp", **on_staging)["inprog"])
    assert source.documents() == OLD

    source.write(numbered(spark, 1), mode="overwrite")

    assert source.names() == ["items"]


def test_of_two_overwrites_the_later_wins_whole(spark, source):
    def overtake(chunk):
        if b"\x02insert\x00" in chunk:
            source.write(numbered(spark, 1), mode="overwrite")

    with (
        proxy(source.mongo.port, overtake) as port,
        pytest.raises(PySparkException, match="Another job"),
    ):
        source.write(numbered(spark, 5, 1), mode="overwrite", port=port)

    assert (len(source.documents()), source.names()) == (1, ["items"])


def test_a_table_of_the_catalog_cannot_replace_a_collection(spark, source):
    options = {"connection.uri": source.insert(OLD).mongo.uri(source.namespace)}

    with pytest.raises((PySparkException, NotImplementedError), match="mongodb"):
        numbered(spark, 1).write.saveAsTable("t", "mongodb", **options)

    assert source.documents() == OLD


def test_an_append_stops_if_its_source_changes(source):
    df = source.insert(OLD).load(10).drop("_id")
    source.insert([{"late": 1}])

    with pytest.raises(DataLossError, match=r"`late`.*did not start again"):
        source.write(df, collection="copy")
    df.cache().count()
    source.write(df, collection="copy")

    assert [document["late"] for document in source.documents("copy")] == [None, None, None, 1]


def test_names_keep_their_case_and_their_dots(spark, source):
    source.write(spark.sql("SELECT 1 _id, 2 _ID, 3 `a.b`"))

    assert source.documents() == [{"_id": 1, "_ID": 2, "a.b": 3}]


def test_a_collection_may_be_overwritten_from_itself(source):
    source.write(source.insert(OLD).load(10).withColumn("k", F.upper("k")), mode="overwrite")

    assert [document["k"] for document in source.documents()] == ["OLD 0", "OLD 1", "OLD 2"]


def test_an_append_does_not_read_what_it_writes(source):
    source.insert({"n": n} for n in range(500))

    source.write(source.load(3, batchSize=10).drop("_id"), maxBatchSize=10)

    assert sorted(document["n"] for document in source.documents()) == sorted([*range(500)] * 2)


def test_what_cannot_be_replaced_is_refused(spark, source):
    source.database.create_collection("series", timeseries={"timeField": "at"})
    source.database.create_collection("view", viewOn="items")
    df = spark.createDataFrame([(datetime(2020, 1, 1),)], "at timestamp")
    source.write(df, collection="series")

    with pytest.raises(NotImplementedError, match="time series"):
        source.write(df, mode="overwrite", collection="series")
    with pytest.raises(IllegalArgumentException, match="is a view"):
        source.write(df, mode="overwrite", collection="view")
    assert source.database.series.count_documents({}) == 1


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_rows_of_one_key_do_not_collapse_unasked(spark, source, mode):
    df = numbered(spark, 9).union(numbered(spark, 8).where("_id = 7"))
    source.insert(OLD)

    with pytest.raises(DataLossError, match=r"2 rows have `_id` = 7.*operationType"):
        source.write(df, mode=mode)
    assert source.documents() == OLD

    source.write(df, mode=mode, operationType="replace")
    assert [document["k"] for document in source.documents()] == [f"new {n}" for n in range(9)]


@pytest.mark.parametrize("generation", [3, 10])
def test_rows_with_a_null_id_each_get_their_own(spark, source, generation):
    rows = [(None, "a"), (1, "b"), (None, "c")]

    source.write(spark.createDataFrame(rows, "_id int, k string"), generation)

    assert [document["k"] for document in source.documents()] == ["b", "a", "c"]


def test_an_insert_stops_at_a_duplicate_unless_told_otherwise(spark, source):
    source.insert(OLD)
    options = {"operationType": "insert", "ordered": False}

    with pytest.raises(PySparkException, match=r'document \{"_id": 0, .*duplicate key'):
        source.write(numbered(spark, 2, 1), **options)
    source.write(numbered(spark, 4), ignoreDuplicatesOnInsert=True, **options)

    assert source.documents() == [*OLD, {"_id": 3, "k": "new 3"}]


def test_a_key_is_a_value_and_never_a_query(spark, source):
    df = spark.createDataFrame([({"$ne": "x"}, 1)], "k map<string,string>, n int")

    source.insert(OLD).write(df, idFieldList="k")

    assert source.documents()[:3] == OLD
    assert source.documents()[3]["k"] == {"$ne": "x"}


def test_a_lost_reply_repeats_no_row(spark, source):
    sent, cuts = [], []

    def cut_the_second_reply(chunk):
        if len(sent) == 2 and not cuts:
            cuts.append(chunk)
            raise Cut

    def count_inserts(chunk):
        if b"\x02insert\x00" in chunk:
            sent.append(chunk)

    with proxy(source.mongo.port, count_inserts, cut_the_second_reply) as port:
        source.write(spark.range(0, 50, 1, 1), port=port, maxBatchSize=10)

    assert cuts
    assert [document["id"] for document in source.documents()] == list(range(50))


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ("timestamp'2020-01-01 00:00:00.000001'", DataLossError, "`s.v`.*`_id` = 0.*truncateTime"),
        (f"{'1' * 35}BD", DataLossError, "34 digits"),
        ("map(1, 2)", IllegalArgumentException, "keys of maps"),
        ("INTERVAL 1 DAY", IllegalArgumentException, "no type"),
        ("map(chr(0), 1)", DataLossError, "NUL"),
        ("named_struct('oid', 'xyz')", DataLossError, "no valid objectId"),
        ("repeat('x', 17000000)", IllegalArgumentException, "16 MB"),
    ],
)
def test_a_value_that_bson_cannot_hold_is_an_error(spark, source, value, error, message):
    with pytest.raises(error, match=message):
        source.write(spark.sql(f"SELECT named_struct('v', {value}) AS s, 0 AS _id"), 3)

    assert source.documents() == []


def test_values_at_the_edge_of_bson(spark, source):
    row = (datetime(1969, 1, 1, 0, 0, 0, 1999), Decimal(10**19), "x" * (15 << 20))
    df = spark.createDataFrame([row] * 2, "at timestamp, m decimal(38,18), s string")

    source.write(df.coalesce(1), truncateTimestamps=True)

    _, document = source.documents()
    assert document["at"] == datetime(1969, 1, 1, 0, 0, 0, 1000)
    assert Decimal128.to_decimal(document["m"]) == row[1]
    assert len(document["s"]) == 15 << 20


def test_the_role_readwrite_is_enough_and_read_is_not(spark, source):
    source.insert(OLD).collection.create_index("k")

    def overwrite_as(role):
        source.database.command("createUser", role, pwd="hunter22", roles=[role])
        uri = f"mongodb://{role}:hunter22@127.0.0.1:{source.mongo.port}/{source.namespace}"
        source.write(numbered(spark, 1), 3, "overwrite", uri=uri)

    with pytest.raises(PySparkException, match="not authorized to write") as raised:
        overwrite_as("read")
    overwrite_as("readWrite")

    assert "hunter22" not in str(raised.value)
    assert len(source.documents()) == 1


CLOCK_READINGS = [
    "current_timestamp() AS plain",
    "localtimestamp() AS local",
    "now() - INTERVAL 1500 MILLISECONDS AS earlier",
    "from_utc_timestamp(now(), 'Asia/Kolkata') AS shifted",
    "array(named_struct('at', coalesce(CAST(NULL AS timestamp), now()))) AS nested",
]


@pytest.mark.parametrize("is_cached", [False, True])
def test_the_clock_is_written_with_no_option(spark, source, is_cached):
    df, before = spark.range(1).selectExpr(*CLOCK_READINGS), datetime.now()
    if is_cached:
        df.cache().count()

    source.write(df)

    (document,) = source.documents()
    assert before <= document["plain"] <= datetime.now()
    assert document["nested"] == [{"at": document["plain"]}]
    assert document["plain"] - document["earlier"] == timedelta(seconds=1.5)


def test_microseconds_beside_the_clock_are_still_protected(spark, source):
    df = spark.createDataFrame([(None,), (datetime(2020, 1, 1, 0, 0, 0, 7),)], "at timestamp")

    with pytest.raises(DataLossError, match="000007"):
        source.write(df.select(F.coalesce("at", F.now()).alias("at")))
