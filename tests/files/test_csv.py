"""Where reading CSV differs from Spark on purpose."""

import gzip
from datetime import datetime
from decimal import Decimal

import pytest

from firesteel.errors import DataLossError, SparkRuntimeException
from tests.support.frames import cut_files_into, rows

TABLE = "id,name,note\n1,가나,x\n2,다,y\n"


def test_quoted_line_breaks_and_both_kinds_of_escape_need_no_option(spark, file):
    path = file('1,"two\nlines"\n2,"say ""hi"", ok"\n3,"say \\"hi\\""\n')

    assert rows(spark.read.csv(path)) == [
        ("1", "two\nlines"),
        ("2", 'say "hi", ok'),
        ("3", 'say "hi"'),
    ]


def test_multi_line_switched_off_means_a_record_on_each_line(spark, file):
    path = file('1,"two\nlines"\n')

    assert rows(spark.read.csv(path, multiLine=False, mode="PERMISSIVE")) == [
        ("1", "two"),
        ('lines"', None),
    ]


@pytest.mark.parametrize("line", ['"a"b,x', '"open,x'])
def test_quoting_that_cannot_be_read_names_the_line_and_escape(spark, file, line):
    path = file(f"a,b\n\n{line}\n")

    with pytest.raises(DataLossError, match=rf"(?s){path}, line 3: Column 1 .*option escape"):
        spark.read.csv(path).collect()


def test_a_bad_value_names_its_file_line_and_column(spark, file):
    path = file(gzip.compress(b'1,"a\nb"\r\n' + b"2,b\r\n" * 500_000 + b"x3,c\r\n"), "a.gz")

    with pytest.raises(DataLossError, match=rf"{path}, line 500003: 'x3' in the column `n` .*mode"):
        spark.read.csv(path, "n int, s string").collect()


def test_failfast_has_sparks_condition(spark, file):
    with pytest.raises(SparkRuntimeException, match="line 2") as raised:
        spark.read.csv(file("1,a\n2\n"), "n int, s string", mode="FAILFAST").collect()
    assert raised.value.getCondition().startswith("MALFORMED_RECORD_IN_PARSING")


def test_a_surplus_value_stops_even_a_count(spark, file):
    with pytest.raises(
        DataLossError, match="line 2: The record '2,b,c' has 3 columns instead of 2"
    ):
        spark.read.csv(file("1,a\n2,b,c\n"), "n int, s string").count()


@pytest.mark.parametrize("text", ["a,b\n1,2,3\n", "a,b\nx,y,z\n4,5\n"])
def test_a_long_record_is_not_taken_for_the_header_below_a_title(spark, file, text):
    with pytest.raises(DataLossError, match=r"line 2: The record .* has 3 columns"):
        spark.read.csv(file(text), header=True).collect()


def test_short_rows_empty_surplus_and_blanks_around_numbers_lose_nothing(spark, file):
    df = spark.read.csv(file("1\n 2 ,b,,\n ,c\n"), "n int, s string")

    assert rows(df) == [(1, None), (2, "b"), (None, "c")]


def test_the_corrupt_record_column_can_be_read_alone(spark, file):
    df = spark.read.csv(file("1\nx\n"), "n int, _corrupt_record string")

    assert df.where("_corrupt_record IS NOT NULL").count() == 1


def test_a_header_may_name_a_column_like_the_corrupt_record_one(spark, file):
    assert rows(spark.read.csv(file("_corrupt_record,b\nx,y\n"), header=True)) == [("x", "y")]


def test_a_decimal_comma_is_not_taken_for_a_thousands_mark(spark, file):
    path = file("3,50\n")

    with pytest.raises(DataLossError, match="'3,50'"):
        spark.read.csv(path, "price decimal(9,2)", sep=";").collect()
    assert rows(spark.read.csv(path, "price decimal(9,2)", sep=";", locale="de")) == [
        (Decimal("3.50"),)
    ]


@pytest.mark.parametrize(
    "text", ["02134", "-007", "01.5", "9:35", "12:34:56", "1d", "2F", "9" * 39]
)
def test_inference_keeps_text_that_a_type_would_change(spark, file, text):
    assert rows(spark.read.csv(file(f"{text}\n"), inferSchema=True)) == [(text,)]


def test_inference_sees_every_row_of_every_piece(spark, file):
    cut_files_into(spark, 1000)
    path = file("a,b,c\n" + "1,2024-03-09,1\n" * 2000 + "1.5,2024-03-09 10:00:00,007\n")

    df = spark.read.csv(path, header=True, inferSchema=True, samplingRatio=0.01)

    assert rows(df)[-1] == (1.5, datetime(2024, 3, 9, 10), "007")


@pytest.mark.parametrize("infer", [True, False])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_pieces_that_start_inside_quotes_give_each_record_once(
    spark, file, tmp_path, infer, line_end
):
    cut_files_into(spark, 97)
    note = f'{line_end}5,looks like a record{line_end}6,""é""{line_end}' * 3
    lines = ["\ufeffid,note", *(f'{n},"{note * (n % 3)}."' for n in range(200))]
    df = spark.read.csv(file(line_end.join(lines)), header=True, inferSchema=infer)

    value = note.replace('""', '"')
    assert rows(df) == [(n if infer else str(n), value * (n % 3) + ".") for n in range(200)]
    df.write.json(str(tmp_path / "out"))
    assert len(list(tmp_path.glob("out/part-*"))) > 50


def test_files_whose_headers_are_in_another_order_are_not_mixed_up(spark, file, tmp_path):
    file("a,b\n1,2\n3,4\n", "first.csv")
    file("b,a\n6,5\n", "second.csv")

    with pytest.raises(DataLossError, match=r"second\.csv, line 1: .*enforceSchema"):
        spark.read.csv(str(tmp_path), header=True).collect()
    assert rows(spark.read.csv(str(tmp_path), header=True, enforceSchema=True))[-1] == ("6", "5")


def test_a_header_is_checked_against_the_schema_on_request(spark, file):
    with pytest.raises(SparkRuntimeException, match="The header names b, a, not a, b"):
        spark.read.csv(file("b,a\n"), "a int, b int", header=True, enforceSchema=False).collect()


@pytest.mark.parametrize(
    "encoding", ["EUC-KR", "CP949", "UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32LE", "GB18030"]
)
def test_charsets(spark, file, encoding):
    cut_files_into(spark, 1000)
    df = spark.read.csv(file((TABLE * 9000).encode(encoding)), encoding=encoding)

    assert rows(df) == [tuple(line.split(",")) for line in TABLE.splitlines()] * 9000


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_gives_the_charset(spark, file, encoding):
    cut_files_into(spark, 8)
    df = spark.read.csv(file(TABLE.encode(encoding)), header=True, inferSchema=True)

    assert df.where("id = 1").collect()[0].name == "가나"


@pytest.mark.parametrize(
    ("content", "options", "line"),
    [
        (TABLE.encode("cp949"), {}, 2),
        ("id\n1\n".encode("utf-16-le"), {}, 1),
        (b"id\n1\n\xb0\n", {"encoding": "EUC-KR"}, 3),
    ],
)
def test_bytes_of_another_charset_name_the_line_and_the_option(spark, file, content, options, line):
    with pytest.raises(DataLossError, match=f"line {line}: .*option encoding"):
        spark.read.csv(file(content), header=True, **options).collect()


@pytest.mark.parametrize("schema", [None, "id string, price string"])
@pytest.mark.parametrize(
    "text", ["id;price\n1;3,50\n", "id\tprice\n1\t2\n", '"id"|"price"\n"1"|"2"\n']
)
def test_another_separator_is_named_at_the_read_call(spark, file, text, schema):
    with pytest.raises(DataLossError, match=r"separated by .*option sep"):
        spark.read.csv(file(text), schema, header=True)


@pytest.mark.parametrize("text", ["Sales\nid;price\n1;3\n", "id;price;note\n1;3;x\n2;4\n3;5;y\n"])
def test_another_separator_is_seen_past_a_title_or_a_short_row(spark, file, text):
    with pytest.raises(DataLossError, match="separated by ';'"):
        spark.read.csv(file(text), header=True)


def test_headings_above_the_header_are_named_at_the_read_call(spark, file):
    with pytest.raises(DataLossError, match="skipRows to 1"):
        spark.read.csv(file("Who,,What,\nid,name,n,day\n1,a,2,b\n"), header=True)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("tags\na|b\nc|d\n", 2),
        (",a,b\n0,x,y\n", 1),
        ("id,a;b\n1,x;y\n", 1),
        ("a,b,c\n1\nx,y,z\n", 2),
    ],
)
def test_ordinary_files_raise_no_suspicion(spark, file, text, count):
    assert spark.read.csv(file(text), header=True).count() == count


def test_naming_the_comma_reads_such_a_file_as_one_column(spark, file):
    assert rows(spark.read.csv(file("a;b\n1;2\n"), sep=",")) == [("a;b",), ("1;2",)]


@pytest.mark.parametrize(
    "title", ["Sales report\n\n", "Sales report,,\n,,\n", "Sales\nMade,today\n"]
)
def test_a_title_is_named_at_the_read_call_and_can_be_skipped(spark, file, title):
    path = file(title + TABLE)

    with pytest.raises(DataLossError, match="If it is a title, set the option skipRows to 2"):
        spark.read.csv(path, header=True)
    df = spark.read.option("skipRows", 2).csv(path, header=True)
    assert (df.columns, df.count()) == (["id", "name", "note"], 2)


def test_a_truncated_archive_is_an_error(spark, file):
    path = file(gzip.compress(TABLE.encode() * 1000)[:-20], "a.csv.gz")

    with pytest.raises(SparkRuntimeException, match=r"a\.csv\.gz.*ignoreCorruptFiles"):
        spark.read.csv(path).collect()
