"""Connecting, naming the collection, and the errors on the way."""

import traceback
from datetime import datetime

import pytest
from bson import ObjectId

from firesteel.errors import AnalysisException, IllegalArgumentException, PySparkException
from tests.support import servers


@pytest.fixture
def two(source):
    source.database.other.insert_one({"_id": "other"})
    return source.insert([{"_id": "items"}])


def which(reader):
    return reader.load().first()._id


def test_connector_3_ranks_the_uri_below_conf_keys_below_options(two, spark):
    spark.conf.set("spark.mongodb.input.uri", two.mongo.uri(two.namespace))
    assert which(spark.read.format("com.mongodb.spark.sql.DefaultSource")) == "items"

    spark.conf.set("spark.mongodb.input.collection", "other")
    assert which(two.reader()) == "other"
    assert which(two.reader().option("Spark.MongoDB.input.Collection", "items")) == "items"


def test_connector_10_ranks_conf_below_options_and_shared_keys_below_read_keys(two, spark):
    spark.conf.set("spark.mongodb.connection.uri", two.mongo.uri(two.namespace))
    assert which(spark.read.format("mongodb")) == "items"

    spark.conf.set("spark.mongodb.read.collection", "other")
    assert which(spark.read.format("mongodb")) == "other"
    assert which(two.reader(10)) == "items"


def test_options_that_the_java_driver_tolerates_are_accepted(two, spark):
    uri = (
        two.mongo.uri(two.namespace)
        + "&socketTimeoutMS=1&madeUp=1;retryWrites=False&compressors=zstd"
    )
    options = {
        "readPreference.name": "secondaryPreferred",
        "readConcern.level": "local",
        "inferSchema": True,
    }

    assert which(spark.read.format("mongo").options(uri=uri, **options)) == "items"


def test_connector_10_does_not_ignore_connector_3s_pipeline(source):
    source.insert([{"_id": 1}, {"_id": 2}])

    assert source.load(10, pipeline="{$match: {_id: 2}}").collect() == [(2,)]


def test_a_pipeline_may_be_a_python_list(source):
    wanted = {
        "_id": ObjectId(),
        "at": datetime(2020, 9, 19, 1, 2, 3, 4000),
        "on": True,
        "no": None,
        "s": "it's\xa0😀\\",
    }
    source.insert([wanted, {"_id": 1}])

    assert source.load(pipeline=[{"$match": wanted}]).count() == 1


def test_the_collation_option_applies_to_the_pipeline(source):
    source.insert([{"_id": "a"}, {"_id": "A"}, {"_id": "b"}])

    df = source.load(pipeline="{$match: {_id: 'a'}}", collation="{locale: 'en', strength: 2}")

    assert df.count() == 2


@pytest.mark.parametrize(
    ("pipeline", "column", "problem"),
    [
        ("{'$match': {'$and': [{'day':'1'}}, {'_id':{'$lte': 4}}]}", 33, r"expected a value or \]"),
        ("{$match: {a: 1}}}, {$limit: 1}", 17, "should end"),
        ("{$match: {a: 1}}, {$limit: 1}", 17, "must be a list"),
        ("{$match: {a: {$gt: 1}, a: {$lt: 5}}}", 24, "key a is repeated"),
        ("{$match: {at: Date()}}", 15, "without new"),
        ("{$match: {at: ISODate('2020-01-01T00:00:00')}}", 15, "ISODate are invalid"),
        ("{$match: {a.b: 1}}", 12, "needs quotes"),
        ("{$match: {a: apple}}", 14, "text needs quotes"),
        (r"{$match: {a: '\d'}}", 15, "not an escape"),
        ("{$match: {a: 'open}}", 14, "not closed"),
        ("{$match: {a: 99999999999999999999}}", 14, "64 bits"),
        ("[" * 100_000, 201, "nest 200 deep"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_pipeline_shows_the_position(source, pipeline, column, problem):
    with pytest.raises(
        IllegalArgumentException, match=f"line 1, column {column} .*{problem}"
    ) as raised:
        source.load(pipeline=pipeline)

    assert str(raised.value).endswith(" ^")


def test_a_pipeline_that_writes_is_refused(two):
    with pytest.raises(IllegalArgumentException, match=r"\$out"):
        two.load(pipeline="{$out: 'other'}")
    assert two.database.other.find_one() == {"_id": "other"}


def test_the_servers_objection_to_a_pipeline_is_passed_on(two):
    with pytest.raises(PySparkException, match=r"Unrecognized pipeline stage name: '\$mach'"):
        two.load(pipeline="{$mach: {}}")


def test_a_missing_collection_lists_near_names(two):
    with pytest.raises(
        AnalysisException, match=r"`itmes` does not exist.*Did you mean `items`, `other`"
    ):
        two.load(collection="itmes")


def test_a_missing_database_lists_near_names(two):
    with pytest.raises(AnalysisException, match=f"nearest databases are `{two.database.name}`"):
        two.load(database=two.database.name + "x")


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        (
            "mongodb://{user}:hunter2@{host}/db.c?authSource=admin",
            "refused the login.*authSource.*uri",
        ),
        ("mongodb://{user}:{password}@{host}/db.c", "refused the login.*authSource"),
        ("mongodb://{host}/db.c", "requires authentication.*uri"),
        (
            "mongodb://{user}:hunter2@{closed}/db.c",
            r"Cannot reach MongoDB at 127\.0\.0\.1.*refused.*uri",
        ),
        ("mongodb://{user}:hunter2/x@{host}/db.c", "percent-encoded"),
        ("mongodb://{user}:hunter2?x@{host}/db.c", "percent-encoded"),
        ("mongodb://{user}:hunter2@x@{host}/db.c", "percent-encoded"),
        ("mongodb://{user}:hunter2%zz@{host}/db.c", "option uri"),
        ("mongo://{user}:hunter2@{host}/db.c", "must start with mongodb://"),
        ("mongodb+srv://{user}:hunter2@{host}/db.c", "option uri is invalid.*port"),
        ("mongodb://{user}:hunter2@{host}/db", "No MongoDB collection is given"),
    ],
)
def test_a_connection_error_names_the_cause_and_hides_the_password(spark, mongo, uri, message):
    hosts = {"host": f"127.0.0.1:{mongo.port}", "closed": f"127.0.0.1:{servers.free_port()}"}
    reader = spark.read.format("mongo").option(
        "uri", uri.format(user=mongo.user, password=mongo.password, **hosts)
    )

    with pytest.raises(PySparkException, match=message) as raised:
        reader.load()

    shown = "".join(traceback.format_exception(raised.value)) + repr(raised.value)
    assert "hunter2" not in shown
    assert mongo.password not in shown


def test_no_password_is_in_a_plan_or_a_repr(two, spark, capsys):
    spark.conf.set("spark.mongodb.input.uri", two.mongo.uri(two.namespace))
    df = spark.read.format("mongo").load().where("_id > ''")

    df.explain(True)

    shown = f"{capsys.readouterr().out} {df!r} {spark!r} {spark.sparkContext!r} {spark.conf!r}"
    assert two.namespace in shown
    assert two.mongo.password not in shown


def test_a_user_who_may_only_find_can_read(two, spark):
    privilege = {"resource": {"db": two.database.name, "collection": "items"}, "actions": ["find"]}
    two.database.command("createRole", "finder", privileges=[privilege], roles=[])
    two.database.command("createUser", "finder", pwd="p@ss/word", roles=["finder"])
    uri = f"mongodb://finder:p%40ss%2Fword@127.0.0.1:{two.mongo.port}/{two.namespace}"
    two.insert({"_id": f"more-{n}"} for n in range(99))

    df = two.in_splits(uri=uri, pipeline="{$match: {_id: {$ne: 'items'}}}")

    assert df.count() == 99
