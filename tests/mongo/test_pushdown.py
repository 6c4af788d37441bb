"""What the server applies never changes a result, and spares work where it can."""

from datetime import datetime

import pytest
from bson import Decimal128, Int64, ObjectId

from firesteel.sql import functions as F

OID = ObjectId("5f6554000000000000000001")
VALUES = {
    "s": ["a", "A", "b", "", "a.c", "abc", "é", None],
    "mixed": ["5", 5, True, OID, str(OID), [1, 9], [None], {"k": 1}, None],
    "i": [1, 2, 3, None],
    "d": [0.0, -0.0, 1.5, 2, Int64(3), Decimal128("1.5"), float("nan"), float("-inf"), None],
    "t": [datetime(2020, 1, 1, 0, 0, 0, micro) for micro in (0, 1000, 2000)] + [None],
    "b": [True, False, None],
    "list": [[1], [None], [], None],
    "in": [{"x": 1}, {"x": None}, {}, None],
    "a.b": [1, 2],
    "oid": [OID, ObjectId(), None],
}
FILTERS = [
    *(
        "s = 'a'",
        "s != 'a'",
        "s > 'B'",
        "s <= 'a'",
        "s in ('a', 'b')",
        "s not in ('a')",
        "s <=> 'a'",
    ),
    *("not (s <=> 'a')", "startswith(s, 'a.')", "startswith(s, '')", "not startswith(s, 'a')"),
    *("mixed = '5'", f"mixed = '{OID}'", "mixed = '[1, 9]'", "mixed > '6'", "mixed != '5'"),
    *("mixed is null", "mixed is not null", "startswith(mixed, '[')", "mixed = 'true'"),
    *(
        "i > 1",
        "not (i > 1)",
        "i = 2L",
        "i < 2.5D",
        "i < 2.5",
        "2 >= i",
        "i in (1, null)",
        "i != 2",
    ),
    *("d > 1", "d < 1", "d = 0", "d = 1.5D", "d != 1.5D", "d = double('nan')", "not (d <= 2)"),
    *(f"t {op} '2020-01-01 00:00:00.0015'" for op in ("<", "<=", "=", "!=", ">", ">=")),
    *("t >= '2020-01-01 00:00:00.001'", "b", "not b", "b is not true"),
    *("list is null", "list is not null", "`in`.x = 1", "`in`.x is null", "`in` is not null"),
    *("`a.b` = 1", f"oid.oid = '{OID}'", "oid.oid is null", "s = '$i'", "s = '{$ne: null}'"),
    *("s = 'a' or i = 3", "not (s = 'a' or i = 3)", "not (s = 'a' and length(s) = i)"),
]


@pytest.mark.parametrize("collation", [{}, {"collation": {"locale": "en", "strength": 1}}])
def test_a_pushed_filter_gives_what_the_engine_gives(source, spark, collation):
    source.database.create_collection("items", **collation)
    source.insert(
        {"_id": n} | {name: each[n % len(each)] for name, each in VALUES.items()} for n in range(72)
    )
    source.insert([{"_id": 72}])
    df = source.load()
    local = spark.createDataFrame(df.collect(), df.schema)

    def ids(frame):
        return {
            text: [row._id for row in frame.where(text).select("_id").collect()] for text in FILTERS
        }

    assert ids(df) == ids(local)


def test_connector_10_finds_an_object_id_by_its_hex(source):
    df = source.insert([{"_id": OID}, {"_id": ObjectId()}]).load(10)

    assert df.where(F.col("_id") == str(OID)).collect() == [(str(OID),)]


def returned(reads):
    return sum(read.get("nreturned", 0) for read in reads)


@pytest.fixture
def many(source):
    return source.insert({"_id": n, "n": n, "s": f"s{n}", "pad": "x" * 1000} for n in range(20_000))


def test_a_limit_on_a_large_collection_reads_little(many):
    _, reads = many.profile(lambda: many.load().limit(100).show())

    assert returned(reads) < 2500


def test_filters_and_columns_reach_the_server(many):
    df = many.load().where("n < 50 and s != 's7'").select("n")

    rows, reads = many.profile(df.collect)

    assert len(rows) == 49
    assert returned(reads) < 60
    assert sum(read["responseLength"] for read in reads) < 10_000


def test_a_filter_on_an_indexed_field_uses_the_index(many):
    many.collection.create_index("s")
    df = many.in_splits().where(F.col("s") == "s77")

    rows, reads = many.profile(df.collect)

    assert [row.n for row in rows] == [77]
    assert sum(read.get("docsExamined", 0) for read in reads) < 500


def test_a_limit_above_a_filter_that_stays_behind_is_not_cut_short(many):
    rows = many.load().where("n % 5000 = 1").limit(3).collect()

    assert [row.n for row in rows] == [1, 5001, 10_001]


def test_a_filter_above_a_limit_stays_above_it(many):
    assert many.load().limit(10).where("n >= 8").count() == 2


def test_pruning_does_not_bring_back_a_malformed_document(source):
    source.insert([{"_id": 1, "n": 1}, {"_id": 2, "n": "two"}])

    df = source.reader(10, mode="DROPMALFORMED").schema("_id int, n int").load()

    assert df.select("_id").collect() == [(1,)]
