"""What the server applies never changes a result, and spares work where it can."""

from datetime import datetime, timedelta

import pytest
from bson import Code, Decimal128, Int64, ObjectId
from pymongo import IndexModel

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
    "old": ["a", "z", Code("a"), None],
    "single": ["2019", "2021", ["2019"], []],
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
    *(
        "s >= 'a' and s < 'b'",
        "s > '' and s > 'a' and s <= 'é'",
        "d >= 0 and d < 2",
        "d in (1.5, 3)",
    ),
    *(
        "mixed >= '5' and mixed < '6'",
        "mixed >= '[' and mixed < '^'",
        "mixed >= 'u'",
        "mixed < 'A'",
    ),
    *(f"mixed >= '{OID}'", f"oid.oid > '{OID}'", f"oid.oid < '{str(OID).upper()}'", "old > 'y'"),
    *(
        "s not in ('a', 'b', '')",
        "i not in (1, 2)",
        "mixed not in ('5', 'true')",
        "d not in (0, 2)",
    ),
    *("single not in ('2019', '[]')", "i != 1 and i > 0"),
    *("old < 'b'", "old = 'a'", "(i > 1 and i < 3) or (s >= 'b' and b)", "single >= '2020'"),
    *("s = 'a' or i = 3", "not (s = 'a' or i = 3)", "not (s = 'a' and length(s) = i)"),
]


def check_against_the_engine(spark, df, filters):
    local = spark.createDataFrame(df.collect(), df.schema)

    def ids(frame):
        rows = lambda text: frame.where(text).select("_id").collect()  # noqa: E731
        return {text: [row._id for row in rows(text)] for text in filters}

    assert ids(df) == ids(local)


@pytest.mark.parametrize("collation", [{}, {"collation": {"locale": "en", "strength": 1}}])
def test_a_pushed_filter_gives_what_the_engine_gives(source, spark, collation):
    source.database.create_collection("items", **collation)
    source.collection.create_indexes([IndexModel(name) for name in ("s", "mixed", "old", "single")])
    source.insert(
        {"_id": n} | {name: each[n % len(each)] for name, each in VALUES.items()} for n in range(72)
    )
    source.insert([{"_id": 72}])

    check_against_the_engine(spark, source.load(), FILTERS)


DAY = datetime(2020, 3, 8)
TENTH = [0.1, Decimal128("0.1"), Decimal128("0.10000000000000000001"), "0.1", 0.1000001, 1]
HOURS = [DAY + timedelta(hours=hours) for hours in range(-30, 60, 5)]
LONG_LIST = ", ".join(f"{n / 10}D" for n in range(100))
# A declared type, stored values that convert to it, and a constant.
CONVERSIONS = [
    ("short", [1, 2, 2.0, Int64(2), Decimal128("2.00"), "2", 3], "2"),
    ("long", [2**53, 2**53 + 1, Decimal128(str(2**53 + 1)), 2.0**53], str(2**53 + 1)),
    ("double", [*TENTH, Decimal128("NaN")], "0.1D"),
    ("float", [*TENTH, 0.100000002, float("nan")], "0.1F"),
    ("decimal(30,20)", TENTH, "0.1"),
    ("date", HOURS, "date'2020-03-08'"),
    ("timestamp_ntz", HOURS, "timestamp_ntz'2020-03-08 07:00:00'"),
]


@pytest.mark.parametrize(("declared", "values", "constant"), CONVERSIONS)
def test_a_filter_sees_converted_values(source, spark, declared, values, constant):
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    source.insert({"_id": n, "v": value} for n, value in enumerate(values))
    filters = [f"v {operator} {constant}" for operator in ("<", "<=", "=", "!=", ">", ">=")]
    filters += [f"v in ({LONG_LIST})"] * (declared == "double")

    df = source.reader(10).schema(f"_id int, v {declared}").load()

    check_against_the_engine(spark, df, filters)


INDEXED = {
    "n short": ["n in (1, 2, 3)", "n >= 1 and n < 4", "n between 1 and 3"],
    "n long": ["n in (1, 2, 3)", "n > 996", "n = 5 or n < 2"],
    "n double": ["n in (1, 2, 3)", "n > 0.5 and n < 3.5"],
    "n decimal(9,2)": ["n in (1, 2, 3)"],
    "s string": ["s >= '0001' and s < '0004'", "s > '0996'", "s in ('0001', '0002', '0003')"],
    "at date": ["at >= '2020-03-09' and at < '2020-03-12'"],
}


@pytest.mark.parametrize("generation", [3, 10])
def test_lists_and_ranges_use_an_index(source, generation):
    source.insert({"n": n, "s": f"{n:04}", "at": DAY + timedelta(days=n)} for n in range(1000))
    source.collection.create_indexes([IndexModel(name) for name in ("n", "s", "at")])

    for schema, conditions in INDEXED.items():
        df = source.reader(generation).schema(schema).load()
        for condition in conditions:
            rows, reads = source.profile(df.where(condition).collect)

            scans = [read for read in reads if "$bsonSize" not in str(read)]
            assert len(rows) == 3, condition
            assert sum(scan.get("docsExamined", 0) for scan in scans) < 20, condition


def test_connector_10_finds_an_object_id_by_its_hex(source):
    df = source.insert([{"_id": OID}, {"_id": ObjectId()}]).load(10)

    assert df.where(F.col("_id") == str(OID)).collect() == [(str(OID),)]


def returned(reads):
    return sum(read.get("nreturned", 0) for read in reads)


@pytest.fixture
def many(source):
    return source.insert({"_id": n, "n": n, "s": f"s{n}", "pad": "x" * 1000} for n in range(20_000))


def test_the_optimizer_knows_how_many_documents_there_are(many, capsys):
    many.load().explain()

    assert "about 20,000 rows" in capsys.readouterr().out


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


def test_a_filter_finds_a_value_that_the_sampled_type_cannot_hold(spark, source):
    """Only a collection of over 16 MB is sampled."""
    source.insert({"_id": n, "n": 2 + n % 5, "pad": "x" * 1500} for n in range(12_000))
    cases = [
        (5_000_000_000, "n > 3000000000"),
        (5_000_000_000, "n = '5000000000'"),
        (1.5, "n in (1.5, 2.5)"),
        (1.7, "cast(n as long) = 1"),
        (0.96, "cast(n as decimal(12, 1)) = 1"),
    ]
    spark.conf.set("spark.sql.ansi.enabled", "false")
    for value, condition in cases:
        source.collection.update_one({"_id": 7777}, {"$set": {"n": value}})
        frame = source.load(10, sampleSize=10).where(condition)
        assert frame.select("_id").collect() == [(7777,)], condition
