"""Pipeline text and BSON decoding, against a real server and PyMongo."""

import contextlib
import functools
import json
import struct
from datetime import datetime, timedelta
from decimal import Decimal

import pymongo
from bson import (
    Binary,
    Code,
    DatetimeMS,
    Decimal128,
    Int64,
    MaxKey,
    MinKey,
    ObjectId,
    Regex,
    Timestamp,
    json_util,
)

from firesteel.errors import IllegalArgumentException
from firesteel.sql import Row
from tests.fuzz.mutate import ODD, Grammar
from tests.fuzz.target import Target, outcome, printed, valid
from tests.support import servers

CANONICAL = json_util.CANONICAL_JSON_OPTIONS
KEYS = ["a", "b", "c", "A", "oid", "code", "é😀", "two words", "0"]
PIPELINE = Grammar(
    pipeline="«stage»|[«stage»]|[«stage», «stage»,]|[«stage» «stage»]",
    stage="{$match: «document»}|{'$project': «document»}|{\"$set\": «document»}|{$limit: «value»}",
    document="{}|{«member»}|{«member», «member»}",
    member="a: «value»|'b.c': «value»|\"\\u00e9\": «value»|$in: [«value»]|$or: [«document»]",
    value="1|«edge»|«string»|«document»|[«value», «value»]|«word»|«call»|«call»|«wrapper»|«wrapper»|/a\\/[b]/im",
    word="null|True|None|undefined|NaN|-Infinity|inf|MinKey|MaxKey()",
    string=r"""'a'|"\ud83d\ude00"|'\x41\U0001F600\n'|'\ud83d'|«time»|«id»|'AQI='|'«edge»'""",
    time="'2020-09-19'|'2020-09-19T01:02:03.450Z'|'«edge»-01-01T00:00+09:00'|'Sat Sep 19 2020 01:02:03 UTC'",
    id="'5f6554000000000000000001'|'00112233-4455-6677-8899-aabbccddeeff'",
    call="ObjectId(«id»)|ISODate(«time»)|new Date(«value»)|new Date(«edge», 1, 1, «edge»)"
    "|datetime.datetime(2020, «edge», «edge», 1, 2, 3, «edge», tzinfo=datetime.timezone.utc)"
    "|NumberInt(«value»)|NumberLong('«edge»')|NumberDecimal('«edge»')|BinData(«edge», «string»)"
    "|HexData(2, '0a')|UUID(«id»)|Timestamp(«edge», «edge»)|RegExp(«string», 'i')",
    wrapper="{$oid: «id»}|{$date: «value»}|{$date: {$numberLong: '«edge»'}}|{$numberDouble: «string»}"
    "|{$binary: {base64: «string», subType: '80'}}|{$binary: «string», $type: '2'}|{$uuid: «id»}"
    "|{$timestamp: {t: «edge», i: 1}}|{$regularExpression: {pattern: «string», options: ''}}"
    "|{$code: «string», $scope: «document»}|{$dbPointer: {$ref: «string», $id: {$oid: «id»}}}",
)


@contextlib.contextmanager
def server():
    with servers.mongo() as mongo:
        mongo.client.fuzz.one.insert_one({"_id": 1})
        # The default mechanism's key stretching takes most of a read's time in a dev build.
        yield mongo.uri() + "&authMechanism=SCRAM-SHA-1"


@functools.cache
def database(uri):
    return pymongo.MongoClient(uri, datetime_conversion="DATETIME_AUTO").fuzz


def reader(bench, collection, generation=10):
    source, key = {3: ("mongo", "uri"), 10: ("mongodb", "connection.uri")}[generation]
    options = {key: bench.address, "database": "fuzz", "collection": collection}
    return bench.spark.read.format(source).options(**options)


def text(random):
    return "".join(random.choices([*ODD, *"abc"], k=random.choice([0, 1, 3, 20])))


def signed(random, bits):
    return random.choice([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, random.randint(-99, 99)])


def decimal(random):
    digits = random.randrange(10 ** random.choice([1, 5, 16, 34]))
    number = f"{random.choice('+-')}{digits}E{random.choice([0, -2, -20, 5, -6176, 6111])}"
    return Decimal128(random.choice([number] * 8 + ["NaN", "-Infinity"]))


SCALARS = [
    text,
    decimal,
    lambda random: None,
    lambda random: random.random() < 0.5,
    lambda random: signed(random, 32),
    lambda random: Int64(signed(random, 64)),
    lambda random: random.choice(
        [0.5, -0.0, float("inf"), *struct.unpack("d", random.randbytes(8))]
    ),
    lambda random: datetime(1970, 1, 1) + timedelta(milliseconds=random.randint(-(10**13), 10**14)),
    lambda random: DatetimeMS(random.choice([-(2**63), 2**63 - 1])),
    lambda random: ObjectId(random.randbytes(12)),
    lambda random: Binary(random.randbytes(16), random.choice([0, 0, 2, 3, 4, 5, 128])),
    lambda random: Timestamp(random.randrange(1, 2**32), random.choice([0, 1, 2**32 - 1])),
    lambda random: Regex(text(random).replace("\0", ""), random.choice(["", "i", "msx"])),
    lambda random: Code(text(random), random.choice([None, {"x": 1}])),
    lambda random: random.choice([MinKey(), MaxKey()]),
]


def kind_of_value(random, depth=3):
    """A function that makes values of one shape, as a field of real documents has."""
    match random.randrange(8) if depth else None:
        case 0:
            element = kind_of_value(random, depth - 1)
            return lambda random: [element(random) for _ in range(random.randrange(4))]
        case 1:
            return kind_of_document(random, depth - 1)
        case 2:
            kinds = [kind_of_value(random, depth - 1) for _ in range(2)]
            return lambda random: random.choice(kinds)(random)
        case _:
            return random.choice(SCALARS)


def kind_of_document(random, depth):
    kinds = {key: kind_of_value(random, depth) for key in random.sample(KEYS, 4)}
    return lambda random: {
        key: kind(random) for key, kind in kinds.items() if random.random() < 0.8
    }


def canonical(value):
    return json_util.dumps(value, json_options=CANONICAL)


def respelt(extended_json):
    """Java prints a double's digits otherwise than Python."""

    def respell(members):
        is_double = list(members) == ["$numberDouble"]
        return repr(float(members["$numberDouble"])) if is_double else list(members.items())

    return json.loads(extended_json, object_hook=respell)


def agrees(ours, theirs):
    """Whether a value of an inferred type is the one that PyMongo read."""
    match ours, theirs:
        case (None, _) | (_, None):
            return ours is theirs
        case Row(), dict():
            members = ours.asDict()
            return theirs.keys() <= members.keys() and all(
                agrees(member, theirs.get(key)) for key, member in members.items()
            )
        case dict(), dict():
            return ours.keys() == theirs.keys() and all(agrees(ours[k], theirs[k]) for k in ours)
        case list(), list():
            return len(ours) == len(theirs) and all(map(agrees, ours, theirs))
        case (str(), ObjectId() | str()) if not isinstance(theirs, Code):
            return ours == str(theirs)
        case datetime(), Timestamp():
            return ours.timestamp() == theirs.time and theirs.inc == 0
        case bytes(), bytes():
            return ours == bytes(theirs)
        case (str() | Row(), _):
            # Text and the structs of BSON's own types are checked as Extended JSON.
            return True
        case (float() | Decimal(), Decimal128() | float()):
            exact = theirs.to_decimal() if isinstance(theirs, Decimal128) else Decimal(repr(theirs))
            return Decimal(str(ours)) == exact or (exact.is_nan() and ours != ours)
        case _:
            return ours == theirs


def make_documents(random):
    kind = kind_of_document(random, 3)
    return [{"_id": n, "v": kind(random)} for n in range(12)], random.choice([3, 10])


def check_documents(bench, case):
    (documents, generation), collection = case, database(bench.address).documents
    collection.delete_many({})
    collection.insert_many(documents)
    expected = list(collection.find())
    with valid():
        as_text = reader(bench, "documents").option("outputExtendedJson", True).schema("v string")
        texts = [respelt(row.v) for row in as_text.load().collect()]
        rows = reader(bench, "documents", generation).load().collect()
    assert texts == [respelt(canonical(document["v"])) for document in expected]
    for row, document in zip(rows, expected, strict=True):
        assert agrees(row, document), (row, document)


def make_declared(random):
    kinds = [kind_of_value(random, 1) for _ in range(6)]
    documents = [{f"c{n}": kind(random) for n, kind in enumerate(kinds)} for _ in range(12)]
    types = "byte int long float double decimal(38,10) decimal(1,1) date timestamp timestamp_ntz"
    types += " binary boolean void array<long> map<string,date> struct<a:int> struct<oid:string>"
    schema = ", ".join(f"c{n} {random.choice(types.split())}" for n in range(6))
    return (
        documents,
        schema,
        random.choice(["PERMISSIVE", "PERMISSIVE", "DROPMALFORMED", "FAILFAST"]),
    )


def check_declared(bench, case):
    (documents, schema, mode), collection = case, database(bench.address).documents
    collection.delete_many({})
    collection.insert_many(documents)
    rows = printed(reader(bench, "documents").schema(schema).option("mode", mode).load())
    assert mode == "DROPMALFORMED" or len(rows) == len(documents)


def make_pipeline(random):
    if random.random() < 0.01:
        return "echo", canonical(kind_of_document(random, 3)(random))
    return "run" if random.random() < 0.01 else "parse", PIPELINE.fuzz(random, "pipeline", 9)


def check_pipeline(bench, case):
    (way, text), one = case, reader(bench, "one")
    if way == "echo":
        one = one.option("pipeline", f"{{$replaceWith: {{v: {{$literal: {text}}}}}}}")
        with valid():
            echo = one.option("outputExtendedJson", True).schema("v string").load().first().v
        assert respelt(echo) == respelt(text)
    elif way == "run":
        outcome(lambda: printed(one.option("pipeline", text).load()))
    else:
        # The option after the pipeline stops the read before it connects.
        try:
            one.options(**{"pipeline": text, "aggregation.allowDiskUse": "stop"}).load()
        except IllegalArgumentException as error:
            if "not 'stop'" not in str(error):
                raise


TARGETS = {
    "pipeline": Target(make_pipeline, check_pipeline, server),
    "bson": Target(make_documents, check_documents, server),
    "bson-schema": Target(make_declared, check_declared, server),
}
