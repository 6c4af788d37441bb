"""A document that is read and written back keeps its ObjectId and its other types."""

from datetime import datetime

import pytest
from bson import Binary, Code, Decimal128, Int64, MinKey, ObjectId, Regex, Timestamp, json_util

from firesteel.errors import DataLossError
from firesteel.sql import functions as F
from tests.support.documents import OID, SPECIAL, WHEN

HEX, OTHER = "0123456789abcdef01234567", ObjectId()
generations = pytest.mark.parametrize("generation", [3, 10])


def typed(documents):
    """Text that tells every BSON type apart."""
    options = json_util.CANONICAL_JSON_OPTIONS
    return [json_util.dumps(each, json_options=options, sort_keys=True) for each in documents]


def assert_copied(source, df, generation):
    source.write(df, generation, collection="copy")
    assert typed(source.documents("copy")) == typed(source.documents())


@generations
@pytest.mark.parametrize("writer", [3, 10])
def test_every_type_comes_back(source, generation, writer):
    nested = {"refs": [OID, OTHER], "inner": {"ref": OID, "uuids": [SPECIAL["uuid"]]}}
    plain = {"i": 1, "l": Int64(2), "m": Decimal128("1.50"), "at": WHEN, "old": Binary(b"x", 2)}
    lookalikes = {"hex": HEX, "stock": {"symbol": "ACME"}, "countries": [{"code": "KR"}]}
    source.insert([{"_id": OID, "step": Timestamp(1, 2)} | SPECIAL | nested | plain | lookalikes])

    assert_copied(source, source.load(generation), writer)


@generations
def test_mixed_values_come_back_from_their_text(source, generation):
    values = [OID, "text", 1, Int64(2**40), 1e10, float("nan"), True, WHEN, datetime(1960, 1, 1)]
    values += [Decimal128("1.50"), [1, "a"], {"a": {"b": 0.5}}, Regex("^a"), Code("f"), MinKey()]
    source.insert({"_id": n, "v": value} for n, value in enumerate(values))

    assert_copied(source, source.load(generation), generation)


def test_a_string_that_looks_like_another_type_stays_a_string(source):
    source.insert({"_id": n, "v": value} for n, value in enumerate(["12", "true", 3, OID]))

    source.write(source.load(10), collection="copy")

    assert [document["v"] for document in source.documents("copy")] == ["12", "true", "3", OID]


@generations
@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("ids", [[OID], [HEX], [HEX, OID], [7, "key", OID], [{"a": OID}], [None]])
def test_writing_back_makes_no_second_document(source, generation, mode, ids):
    source.insert({"_id": id, "n": 1} for id in ids)

    source.write(source.load(generation).withColumn("n", F.col("n") + 1), generation, mode)

    assert source.documents() == [{"_id": id, "n": 2} for id in ids]


@generations
@pytest.mark.parametrize(
    "step",
    [
        lambda df: df.union(df).distinct(),
        lambda df: df.join(df.select("_id"), "_id").sort("_id").cache(),
        lambda df: df.withColumnRenamed("_id", "x").select(F.col("x").alias("_id"), "s"),
        lambda df: df.groupBy("_id").agg(F.first("s").alias("s")),
        lambda df: df.where(F.col("s") == F.col("s")).select("_id", F.coalesce("s").alias("s")),
    ],
)
def test_ids_keep_their_type_through_steps(source, generation, step):
    source.insert([{"_id": OID, "s": {"ref": OTHER}}])

    assert_copied(source, step(source.load(generation)), generation)


def test_a_marked_struct_still_mixes_with_a_plain_one(spark, source):
    df = source.insert([{"_id": 1, "s": {"ref": OID}}]).load(10)
    plain = spark.sql("SELECT 2 AS _id, named_struct('ref', 'x') AS s")

    either = F.when(F.col("_id") > 1, F.expr("named_struct('ref', 'y')")).otherwise(F.col("s"))
    rows = df.union(plain).select(either.alias("s"), F.col("s") == either).collect()

    assert [(row[0].ref, row[1]) for row in rows] == [(str(OID), True), ("y", False)]


def test_the_target_tells_what_an_unmarked_id_is(source):
    source.insert([{"_id": HEX, "n": 1}, {"_id": OID, "n": 1}])
    df = source.reader(10).schema("_id string, n int").load()

    source.write(df.selectExpr("_id", "n + 1 AS n"))

    assert source.documents() == [{"_id": HEX, "n": 2}, {"_id": OID, "n": 2}]


def test_ids_that_cannot_be_told_apart_are_an_error(source):
    source.insert([{"_id": HEX}, {"_id": OID}])

    with pytest.raises(DataLossError, match="outputExtendedJson"):
        source.write(source.load(10), collection="copy")

    assert_copied(source, source.load(10, outputExtendedJson=True), 10)


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("drops_id", [False, True])
def test_what_a_sample_missed_is_written_once(source, mode, drops_id):
    source.insert({"_id": n, "n": n, "ref": "none", "pad": "x" * 10_000} for n in range(1800))
    df = source.load(10, **{"partitioner.options.partition.size": 2}).drop("pad")
    source.collection.update_one({"_id": 1200}, {"$set": {"late": "here"}})
    source.collection.update_one({"_id": 5}, {"$set": {"ref": OID}})

    source.write(df.drop("_id") if drops_id else df, mode=mode, collection="copy")

    copied = source.documents("copy")
    assert [document["n"] for document in copied] == list(range(1800))
    assert (copied[5]["ref"], copied[1200]["late"]) == (OID, "here")


def test_only_the_documents_in_question_are_read_for_their_types(source):
    source.insert({"_id": n, "pad": "x" * 10_000} for n in range(1800))
    df = source.load(10).where("_id < 2").drop("pad")
    source.collection.update_one({"_id": 1200}, {"$set": {"late": "here"}})

    source.write(df, collection="copy")

    assert source.documents("copy") == [{"_id": 0}, {"_id": 1}]
