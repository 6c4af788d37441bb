"""Writes for the cases that both generations of MongoDB's connector are recorded on."""

import os
import uuid
from datetime import date, datetime
from decimal import Decimal

import pymongo
from bson import ObjectId, json_util

TYPES = (
    "_id int, s string, b boolean, y byte, h short, l long, f float, d double, m decimal(12,3), "
    "day date, at timestamp, bin binary, list array<int>, map map<string,int>, "
    "inner struct<x:int,y:string>"
)
VALUES = [
    (
        *(1, "é", True, -1, 2, 2**40, 0.1, float("inf"), Decimal("-12.5"), date(1969, 7, 20)),
        *(datetime(2020, 9, 19, 1, 2, 3, 450_000), b"\x00\xff", [1, None], {"a": None}, (1, None)),
    ),
    (2, *[None] * 14),
]
STORED = [{"_id": 1, "k": "a", "old": True}, {"_id": 2, "k": "b", "old": True}]


def written(generation, df, stored=(), mode="append", **options):
    """A new collection's documents after a write, as Extended JSON, without generated ids."""
    uri, name = os.environ["MONGO_URI"], uuid.uuid4().hex
    source, key = {3: ("mongo", "uri"), 10: ("mongodb", "connection.uri")}[generation]
    with pymongo.MongoClient(uri) as client:
        if stored:
            client.cases[name].insert_many(stored)
        writer = df.write.format(source).option(key, uri).mode(mode)
        writer.options(database="cases", collection=name, **options).save()
        documents = list(client.cases[name].find())
    for document in documents:
        if isinstance(document["_id"], ObjectId) and "_id" not in df.columns:
            del document["_id"]
    canonical = json_util.CANONICAL_JSON_OPTIONS
    return sorted(json_util.dumps(document, json_options=canonical) for document in documents)
