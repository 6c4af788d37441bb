"""Corners of the parsers that random input seldom reaches. The values are Spark's."""

from decimal import Decimal

import pytest
from bson import ObjectId

from firesteel.errors import ParseException
from firesteel.sql.types import DataType


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-8 >>> 1 + 1 & 5", 4),
        ("~2 * 3", -9),
        ("true IS DISTINCT FROM false AND false", False),
        ("1 IS NOT /* note */ DISTINCT FROM 2 OR 1 = 1", True),
        ("7 div 2 * 2", 6),
        ("div(7, 2)", 3),
        ("array(array(array(1)))::array<array<array<long>>>", [[[1]]]),
        (r"'\ud83d\ude00'", "😀"),
        (r"'\u+041'", "u+041"),
        ("1e2BD", Decimal("100")),
        ("1.5e-2BD", Decimal("0.015")),
    ],
)
def test_expressions(spark, text, expected):
    assert repr(spark.sql(f"SELECT {text}").first()[0]) == repr(expected)


def test_a_first_field_named_table_with_an_escaped_comment():
    (field,) = DataType.fromDDL(r"table string comment 'it\'s\n'")

    assert (field.name, field.metadata) == ("table", {"comment": "it's\n"})


def test_a_syntax_error_does_not_show_the_options_of_a_source(spark):
    with pytest.raises(ParseException, match="Line: 1, Column: 49") as caught:
        spark.sql("CREATE TEMP VIEW v USING jdbc OPTIONS (password , 'secret')")

    assert "secret" not in str(caught.value)


def test_a_db_pointer_in_a_pipeline_and_in_a_copy(spark, mongo):
    mongo.client.pointers.one.insert_one({})
    pointer = f"{{$dbPointer: {{$ref: 'a.b', $id: {{$oid: '{ObjectId()}'}}}}}}"
    reader = spark.read.format("mongo").option("uri", mongo.uri("pointers.one"))

    df = reader.load(pipeline=f"{{$set: {{p: {{$literal: {pointer}}}}}}}")
    df.write.format("mongo").option("uri", mongo.uri("pointers.copy")).save()

    assert mongo.client.pointers.copy.count_documents({"p": {"$type": "dbPointer"}}) == 1
