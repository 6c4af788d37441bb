"""Quotes, backslashes and line breaks in CSV, when no option says what they mean."""

import csv
import io
import json
import random

import pytest

from firesteel.errors import DataLossError
from tests.support.frames import cut_files_into, rows

SONGS = 'id|title|year\n1|"Ashes|1980\n2|Kid A|2000\n\n3|Remix 7"|1991\n4|Low|1977\n'
BACKSLASHED = [
    r"\\nas\photos, 2024",
    "C:\\temp, old\\",
    r"^\d{1,3}\\\w+$",
    json.dumps({"path": "C:\\new", "said": 'a "b"', "lines": "x\ny"}),
    r"ends in \"",
    "\\,",
]


def standard(records, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(records)
    return text.getvalue()


def random_records(seed, alphabet, count, width):
    draw = random.Random(seed)
    return [
        tuple("".join(draw.choices(alphabet, k=draw.randint(1, 7))) for _ in range(width))
        for _ in range(count)
    ]


@pytest.mark.parametrize("value", BACKSLASHED)
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_standard_csv_keeps_its_backslashes(spark, file, value, quoting):
    records = [("1", value, "x"), ("2", "a,b", value)]

    assert rows(spark.read.csv(file(standard(records, quoting=quoting)))) == records


def test_a_value_that_fits_both_ways_is_read_like_the_rest_of_its_file(spark, file):
    cut_files_into(spark, 50)
    doubtful = '1,"a\\\\b"\n' * 40

    for other, value in [('2,"12"" pipe"', r"a\\b"), ('2,"a \\"b\\" c"', r"a\b"), ("2,x", r"a\b")]:
        df = spark.read.csv(file(f"{doubtful}{other}\n{doubtful}"))
        assert rows(df.where("_c0 = 1")) == [("1", value)] * 80


def test_so_is_a_header(spark, file):
    df = spark.read.csv(file('"\\\\a",b\n"c\\d",e\n'), header=True)

    assert (df.columns, rows(df)) == ([r"\\a", "b"], [(r"c\d", "e")])


def test_a_given_escape_means_what_it_does_in_spark(spark, file):
    assert rows(spark.read.csv(file(r'"\\nas\photos"'), escape="\\")) == [(r"\nas\photos",)]


def test_escaped_quotes_beside_plain_backslashes(spark, file):
    assert rows(spark.read.csv(file(r'"\\nas\x \"y\"",z'))) == [(r'\\nas\x "y"', "z")]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_pythons_writer_wrote(spark, file, seed, quoting):
    cut_files_into(spark, 300 * (seed + 1))
    records = random_records(seed, ["a", "é", ",", '"', "\\", "\\", "\n", " "], 300, 3)
    # Up to its first such value, a file could also be Spark's.
    records.insert(0, ("x", 'say "hi"', "y"))

    assert rows(spark.read.csv(file(standard(records, quoting=quoting)))) == records


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("options", [{}, {"quoteAll": True}, {"lineSep": "\r\n"}])
def test_what_our_writer_wrote(spark, tmp_path, width, options):
    cut_files_into(spark, 2000)
    records = random_records(width, ["a", ",", ",", '"', "\\", "\n", "\r\n", "\r"], 1000, width)
    schema = ", ".join(f"c{n} string" for n in range(width))
    spark.createDataFrame(records, schema).coalesce(1).write.csv(tmp_path, "overwrite", **options)

    assert rows(spark.read.csv(tmp_path, schema)) == records


@pytest.mark.parametrize("mode", [None, "FAILFAST"])
@pytest.mark.parametrize("piece_size", [7, 20, 1000])
@pytest.mark.parametrize("infer", [False, True])
def test_stray_quotes_around_rows_stop_even_a_count(spark, file, mode, piece_size, infer):
    cut_files_into(spark, piece_size)

    with pytest.raises(DataLossError, match=r"(?s)line 2: Column 2 .*option quote.*multiLine"):
        spark.read.csv(file(SONGS), sep="|", header=True, mode=mode, inferSchema=infer).count()


@pytest.mark.parametrize(
    "text",
    [
        'a,b,c\n1,"x,y\n2,z,12"\n',
        'a,b,c\n1,x,"y\n2,12",z\n',
        'a,b,c\r\n1,"x,y\r\n2,"",w\r\n3,12",z',
        '1,"x,y\n2,12",z\n',
        'a,b,c\n1,"x,y\n2,p,q\n3,short\n4,r,s\n5,12",z\n',
    ],
)
def test_stray_quotes_in_other_places(spark, file, text):
    with pytest.raises(DataLossError, match="look like whole rows of 3 columns"):
        spark.read.csv(file(text)).collect()


def test_options_settle_stray_quotes(spark, file):
    def ids(**options):
        df = spark.read.csv(file(SONGS), sep="|", header=True, **options)
        return [row.id for row in df.collect()]

    cut_files_into(spark, 20)
    assert ids(quote="") == ids(mode="PERMISSIVE") == ["1", "2", "3", "4"]
    assert ids(mode="DROPMALFORMED") == ["2", "3", "4"]
    assert ids(multiLine=True) == ["1", "4"]


@pytest.mark.parametrize(
    ("record", "dialect"),
    [
        (("1", "two\nlines"), {}),
        (("two\nlines",), {}),
        (("1", "5 Main St\nSpringfield, IL"), {}),
        (("1", "Dear Ann,\nthanks, Bo", "x"), {}),
        (("1", 'say "a"\nb,c'), {}),
        (("1", "a\nb,c"), {"quoting": csv.QUOTE_ALL}),
        (("1", "a\nb,c"), {"lineterminator": "\r\n"}),
        (("1", "a\r\nb"), {"lineterminator": "\r\n"}),
        (("1", "2", "a\nb", "4", "5"), {}),
    ],
)
def test_real_values_of_several_lines_are_read(spark, file, record, dialect):
    text = standard([record] * 2, **{"lineterminator": "\n"} | dialect)

    assert rows(spark.read.csv(file(text))) == [record] * 2


@pytest.mark.parametrize("piece_size", [9, 1000])
@pytest.mark.parametrize(
    ("line", "cause", "option"),
    [
        ("2|up\\\nstairs|b", "a backslash", "escape"),
        ("2|b|up\\\nstairs", "a backslash", "escape"),
        ("2|up\rstairs|b", "a carriage return", "lineSep"),
    ],
)
def test_a_row_that_a_line_break_may_have_cut(spark, file, piece_size, line, cause, option):
    cut_files_into(spark, piece_size)
    path = file(f"1|a|a\n{line}\n3|c|c\n")

    with pytest.raises(DataLossError, match=f"line 2: .* ends in {cause}.*option {option}"):
        spark.read.csv(path, sep="|").count()
    assert spark.read.csv(path, sep="|", multiLine=False).count() == 4
    assert spark.read.csv(path, sep="|", mode="PERMISSIVE").count() == 4


def test_an_escaped_separator_does_not_shift_values_into_an_empty_column(spark, file):
    with pytest.raises(DataLossError, match=r"line 2: .* has 4 columns instead of 3"):
        spark.read.csv(file("1|a|b\n2|c\\|d|\n"), sep="|").collect()


def test_a_carriage_return_is_a_value_once_the_line_end_is_given(spark, file):
    assert rows(spark.read.csv(file("1,a\rb,c\n"), lineSep="\n")) == [("1", "a\rb", "c")]


@pytest.mark.parametrize(
    "text", ["1,C:\\\n2,D:\\\n", "C:\\\nD:\\", '1,C:\\\n"a\nb",x\n', "1,a\r2\r", "1,a\r\r\n2\r\r\n"]
)
def test_whole_rows_may_end_in_a_backslash_or_a_carriage_return(spark, file, text):
    assert spark.read.csv(file(text)).count() == 2
