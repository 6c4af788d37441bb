"""No field and no digit is lost, whatever a sample saw."""

from datetime import datetime
from decimal import Decimal

import pyarrow.parquet
import pytest
from bson import Binary, Decimal128, Int64, ObjectId, Timestamp, encode
from bson.raw_bson import RawBSONDocument

from firesteel.errors import AnalysisException, DataLossError
from firesteel.sql import functions as F
from tests.support.stores import LocalStore

LARGE, ODD_ID = 1800, 1200


def large(source, odd, generation=3, **options):
    """A sampled collection with one odd document, which the sample is certain to miss."""
    plain = {"n": 1, "pad": "x" * 10_000, "inner": {"a": 1}, "list": [1], "void": None}
    source.insert({"_id": n} | plain for n in range(LARGE))
    options["partitionerOptions.partitionSizeMB"] = options[
        "partitioner.options.partition.size"
    ] = 2
    df = source.load(generation, **options)
    source.collection.update_one({"_id": ODD_ID}, {"$set": odd})
    return df


@pytest.mark.parametrize("generation", [3, 10])
@pytest.mark.parametrize(
    ("odd", "column", "value"),
    [
        ({"late": "here"}, "late", "here"),
        ({"n": Int64(2**40)}, "n", 2**40),
        ({"n": 0.5}, "n", 0.5),
        ({"n": "many"}, "n", "many"),
        ({"inner.b": True}, "inner", {"a": 1, "b": True}),
        ({"list": [1, 0.5]}, "list", [1, 0.5]),
        ({"void": 7}, "void", 7),
    ],
)
def test_a_write_widens_the_schema_and_keeps_everything(
    source, tmp_path, generation, odd, column, value
):
    large(source, odd, generation).write.parquet(tmp_path / "out")

    table = pyarrow.parquet.read_table(tmp_path / "out").sort_by("_id")
    assert table["_id"].to_pylist() == list(range(LARGE))
    assert table[column][ODD_ID].as_py() == value
    assert LocalStore(tmp_path / "out").leftovers() == []


def test_the_first_attempts_uploads_do_not_outlive_a_rerun(source, s3):
    large(source, {"late": "here"}).drop("pad").write.csv(s3.path)

    assert s3.numbers() == list(range(LARGE))
    assert sum("here" in row for row in s3.rows()) == 1
    assert s3.leftovers() == []


@pytest.mark.parametrize(
    "step",
    [
        lambda df: df.drop("pad"),
        lambda df: df.withColumn("pad", F.lit(0)),
        lambda df: df.select("*").repartition(3),
        lambda df: df.where(F.col("_id") == ODD_ID).limit(1),
    ],
)
def test_a_missed_field_survives_steps_that_keep_all_columns(source, step):
    rows = step(large(source, {"late": "here"})).collect()

    assert [row._id for row in rows if row.late] == [ODD_ID]


def test_named_columns_need_no_rerun_for_another_field(source):
    df = large(source, {"late": "here"})

    assert len(list(df.select("n").toLocalIterator())) == df.count() == LARGE
    assert "late" not in repr(df)


@pytest.mark.parametrize(
    "names",
    [
        lambda df: df.columns,
        lambda df: df.schema.names,
        lambda df: dict(df.dtypes),
        lambda df: df.select("late").columns,
        lambda df: df.select(df.late).columns,
    ],
)
def test_depending_on_the_schema_infers_it_exactly(source, names):
    assert "late" in names(large(source, {"late": "here"}))


def test_a_name_that_no_document_has_is_an_error(source):
    with pytest.raises(AnalysisException, match="Did you mean `late`"):
        large(source, {"late": "here"}).select("lat")


def test_an_iterator_that_has_given_rows_stops_and_says_why(source, capfd):
    rows = large(source, {"late": "here"}).toLocalIterator()

    with pytest.raises(DataLossError, match=f"`late`.*_id {ODD_ID}.*exactSchema"):
        list(rows)
    assert "`late`" in capfd.readouterr().err


def test_the_option_for_exact_inference_lets_an_iterator_finish(source):
    large(source, {"late": "here"})

    rows = source.load(exactSchema=True).toLocalIterator()

    assert [row._id for row in rows if row.late] == [ODD_ID]


@pytest.mark.parametrize("generation", [3, 10])
@pytest.mark.parametrize(
    ("values", "data_type", "expected"),
    [
        ([Int64(2**53 + 1), 0.5], "decimal(21,1)", [2**53 + 1, Decimal("0.5")]),
        ([Decimal128("0.25"), 7], "decimal(12,2)", [Decimal("0.25"), 7]),
        ([Decimal128("1E+3"), Decimal128("-0.001")], "decimal(7,3)", [1000, Decimal("-0.001")]),
        (
            [Decimal128("0.1234567890123456789"), 0.5],
            "decimal(20,19)",
            [Decimal("0.1234567890123456789"), Decimal("0.5")],
        ),
        (
            [Decimal128("1" * 30), Decimal128("0." + "1" * 30)],
            "string",
            ["1" * 30, "0." + "1" * 30],
        ),
        ([Decimal128("Infinity"), Decimal128("1.5")], "double", [float("inf"), 1.5]),
        ([Timestamp(5, 7)], "struct<time:int,inc:int>", [(5, 7)]),
        (
            [b"a", Binary(b"b", 128)],
            "struct<subType:tinyint,data:binary>",
            [(0, b"a"), (-128, b"b")],
        ),
    ],
)
def test_inference_picks_a_type_that_changes_no_value(
    source, generation, values, data_type, expected
):
    df = source.insert({"_id": n, "v": v} for n, v in enumerate(values)).load(generation)

    assert dict(df.dtypes)["v"] == data_type
    found = [row.v for row in df.collect()]
    assert found == expected or all(e in f for e, f in zip(expected, found, strict=True))


def test_connector_3_keeps_fields_that_are_always_empty(source):
    assert source.insert([{"_id": 1, "a": [], "o": {}}]).load().collect() == [(1, [], {})]


def test_connector_10_notes_a_binarys_subtype(source):
    df = source.insert([{"_id": Binary(bytes(16), 4)}]).load(10)

    assert df.schema["_id"].metadata == {"bsonSubType": 4}


@pytest.mark.parametrize("generation", [3, 10])
@pytest.mark.parametrize(
    ("value", "data_type"),
    [
        (Int64(2**40), "int"),
        (1.5, "long"),
        (300, "byte"),
        (Int64(2**53 + 1), "double"),
        (Decimal128("1.25"), "decimal(5,1)"),
        ("x", "int"),
    ],
)
def test_a_value_that_a_declared_type_would_change_is_an_error(
    source, generation, value, data_type
):
    reader = source.insert([{"_id": "key-7", "v": value}]).reader(generation)

    with pytest.raises(DataLossError, match=r"`v`.*key-7.*Widen"):
        reader.schema(f"v {data_type}").load().collect()


def test_a_field_declared_not_null_drops_no_document(source):
    reader = source.insert([{"_id": 1, "v": 1}, {"_id": 2}]).reader()

    assert reader.schema("v int not null").load().collect() == [(1,), (None,)]


def test_text_that_is_not_utf8_is_an_error_and_reads_as_binary(source):
    source.insert(
        [
            {"_id": 1, "s": "é"},
            RawBSONDocument(encode({"_id": 2, "s": "@@"}).replace(b"@@", b"\xff\xfe")),
        ]
    )

    with pytest.raises(DataLossError, match=r"`s`.*_id 2.*not valid UTF-8"):
        source.load().collect()
    assert source.reader().schema("s binary").load().collect()[1].s == b"\xff\xfe"
    assert source.load(10, mode="PERMISSIVE").collect() == [(1, "é"), (2, None)]


def test_csv_has_ids_as_hex_and_nested_values_as_json(source, tmp_path):
    oid = ObjectId()
    source.insert(
        [{"_id": oid, "in": {"at": datetime(2020, 1, 2), "by": oid, "no": None}, "tags": ["a,b"]}]
    )

    source.load().write.csv(tmp_path / "out")

    inner = f'{{"at":"2020-01-02T00:00:00.000Z","by":"{oid}","no":null}}'
    assert LocalStore(tmp_path / "out").rows() == [[str(oid), inner, '["a,b"]']]


def test_an_empty_collection_has_no_rows(source):
    source.database.create_collection("items")

    assert source.load().collect() == []


@pytest.mark.parametrize("generation", [3, 10])
def test_documents_that_are_always_empty_can_be_exported(spark, source, tmp_path, generation):
    document = {"_id": 1, "a": [], "in": {"o": {}}, "list": [{}], "o": {}}
    df = source.insert([document]).load(generation)

    df.write.parquet(str(tmp_path / "out"))
    source.write(df, generation, collection="copy")

    assert dict(df.dtypes)["o"] == "map<string,string>"
    assert spark.read.parquet(str(tmp_path / "out")).first().asDict(True) == document
    assert source.documents("copy") == [document]


@pytest.mark.parametrize("generation", [3, 10])
def test_members_of_a_document_that_was_sampled_empty_keep_their_types(source, generation):
    df = source.insert([{"_id": 1, "o": {}}]).load(generation)
    source.insert([{"_id": 2, "o": {"n": 7}}])

    assert [row.o.n for row in df.collect()] == [None, 7]
