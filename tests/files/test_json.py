"""Where reading JSON and text differs from Spark on purpose."""

import json

import pytest

from firesteel.errors import DataLossError
from tests.support.frames import cut_files_into, rows


def test_a_malformed_line_stops_inference(spark, file):
    path = file('{"id":1}\n\n{id:2}\n')

    with pytest.raises(DataLossError, match=f"{path}, line 3: .*allowUnquotedFieldNames.*mode"):
        spark.read.json(path)


def test_naming_the_corrupt_record_column_keeps_malformed_lines(spark, file):
    df = spark.read.json(file('{"id":1}\noops\n'), columnNameOfCorruptRecord="bad")

    assert rows(df.select("bad")) == [(None,), ("oops",)]


def test_a_pretty_printed_file_names_multi_line(spark, file):
    with pytest.raises(DataLossError, match=r"line 1: .*option multiLine"):
        spark.read.json(file(json.dumps([{"id": 1}], indent=2)))


def test_a_bad_value_names_its_line_and_nested_column(spark, file):
    path = file('{"u":{"n":1}}\n{"u":{"n":"one"}}\n')

    with pytest.raises(DataLossError, match=r'line 2: "one" in the column `u.n` is no INT'):
        spark.read.json(path, "u struct<n:int>").collect()


@pytest.mark.parametrize("multi_line", [True, False])
def test_every_document_is_read(spark, file, multi_line):
    path = file('{"n":1} {"n":2}\n[{"n":3}]\n')

    assert rows(spark.read.json(path, multiLine=multi_line)) == [(1,), (2,), (3,)]


@pytest.mark.parametrize("multi_line", [True, False])
@pytest.mark.parametrize("text", ['{"n":1} x', '[{"n":1},', '[{"n":1} {"n":2}]', "[1]", "[" * 5000])
def test_text_that_holds_no_record_is_an_error(spark, file, text, multi_line):
    with pytest.raises(DataLossError, match="line 1"):
        spark.read.json(file(text), "n int", multiLine=multi_line).collect()


def test_inference_keeps_a_nameless_field_and_a_huge_number(spark, file):
    assert rows(spark.read.json(file(f'{{"":1,"n":{"9" * 39}}}'))) == [(1, "9" * 39)]


def test_very_deep_values_are_kept_as_text(spark, file):
    [(value,)] = rows(spark.read.json(file('{"a":' + "[" * 900 + "]" * 900 + "}")))

    while isinstance(value, list):
        [value] = value
    assert value == "[" * 837 + "]" * 837


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_that_is_larger_than_a_chunk(spark, file, indent):
    records = [{"id": n, "s": "é😀\\" * (n % 90), "x": [n / 7, None]} for n in range(12_000)]
    path = file(json.dumps(records, indent=indent, ensure_ascii=indent is None))

    assert [row.asDict() for row in spark.read.json(path, multiLine=True).collect()] == records


@pytest.mark.parametrize("size", [1, 7, 64])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_pieces_give_each_line_once(spark, file, line_end, size):
    cut_files_into(spark, size)
    lines = [f'{{"n":{n},"é":"{"ü" * n}"}}' if n % 4 else "" for n in range(12)]
    path = file("\ufeff" + line_end.join(lines))

    assert rows(spark.read.text(path)) == [(line,) for line in lines]
    assert rows(spark.read.json(path)) == [(n, "ü" * n) for n in range(12) if n % 4]


def test_text_is_never_garbled(spark, file):
    path = file("a\ncafé\n".encode("cp1252"))

    with pytest.raises(DataLossError, match=r"line 2: .*option encoding"):
        spark.read.text(path).collect()
    assert rows(spark.read.option("encoding", "windows-1252").text(path)) == [("a",), ("café",)]
