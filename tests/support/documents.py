"""Collections for the cases that both generations of MongoDB's connector are recorded on."""

import os
import uuid
from datetime import datetime

import pymongo
from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp

OID = ObjectId("5f6554000000000000000001")
WHEN = datetime(2020, 9, 19, 1, 2, 3, 450_000)

COMMON = [
    {"_id": OID, "s": "a", "b": True, "i": 1, "l": Int64(2), "d": 1.5, "t": WHEN, "Z": None},
    {"_id": ObjectId("5f6554000000000000000002"), "bin": b"\x01\xff", "m": Decimal128("12.50")},
]
SPECIAL = {
    "regex": Regex("^a", "i"),
    "code": Code("f()"),
    "scoped": Code("f(x)", {"x": 1}),
    "least": MinKey(),
    "most": MaxKey(),
    "uuid": Binary(bytes(range(16)), 4),
    "stamp": Timestamp(1_600_000_000, 0),
}
NESTED = [
    {
        "_id": 1,
        "same": {"z": 1, "a": "x"},
        "varied": {"z": 1, "a": 2},
        "list": [{"k": 1}, {"j": 2}],
    },
    {
        "_id": 2,
        "same": {"z": 2, "a": None},
        "varied": {"m": [1.5]},
        "list": [],
        "deep": [[1], [None]],
    },
]
WIDENED = [
    {"_id": 1, "long": 1, "double": 1, "decimals": Decimal128("1.5"), "mixed": Decimal128("0.25")},
    {
        "_id": 2,
        "long": Int64(2**40),
        "double": 0.5,
        "decimals": Decimal128("123.456"),
        "mixed": 0.5,
    },
]
AS_TEXT = [
    {"_id": index, "v": value}
    for index, value in enumerate(
        [
            *("text", 1, Int64(2), 1e10, float("nan"), True, OID, WHEN, datetime(1960, 1, 1)),
            *(Decimal128("1.50"), b"\x01", [1, "a", Int64(2), 0.5, None], {}, *SPECIAL.values()),
            {"id": OID, "at": WHEN, "n": {"q": 'say "hi"\n'}},
        ]
    )
]
MANY_KEYS = [{"_id": 1, "counts": {f"k{n}": n for n in range(260)}}]
ITEMS = [
    {
        "_id": n,
        "day": f"2020091{n % 2}",
        "at": datetime(2020, 9, n),
        "name": f"Item {n}",
        "tags": ["a"] * (n % 3),
    }
    for n in range(1, 7)
]
PIPELINES = [
    "{'$match': {'day': '20200911'}}",
    "[{$match: {_id: {$gt: NumberLong(2)}}}, {$project: {name: 1,},},]",
    '{"$match": {"at": {"$gte": ISODate("2020-09-03T00:00:00Z"), "$lt": {"$date": 1599264000000}}}}',
    "{$match: {at: {$lt: new Date(2020, 8, 3)}}}",
    "{$match: {name: /^item [12]/i}}",
    "{$match: {name: {$regex: '5$', $options: 'i'}}}",
    "[{$unwind: '$tags'} {$group: {_id: '$day', n: {$sum: 1}}}]",
    "[]",
]


def reader(spark, generation, documents):
    """A reader of a new collection that holds the documents."""
    uri, name = os.environ["MONGO_URI"], uuid.uuid4().hex
    with pymongo.MongoClient(uri) as client:
        client.cases[name].insert_many(documents)
    source, key = {3: ("mongo", "uri"), 10: ("mongodb", "connection.uri")}[generation]
    return spark.read.format(source).option(key, uri).options(database="cases", collection=name)
