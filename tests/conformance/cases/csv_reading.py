"""The options and the edge cases of reading CSV."""

import bz2
import gzip
import zlib

from run import put, raises, settings, timezone

BROKEN_QUOTES = '"a" b,c\n"a "b" c",d\n"a"b,c",d\n"a\\"b"c,d\n"open\nlast,row\n'


def read(spark, tmp, content, **options):
    name = f"{len(list(tmp.iterdir()))}.csv"
    return spark.read.csv(put(tmp / name, content), **options)


def case_infer_number_spellings(spark, tmp):
    row = '+1.5,-0.0, 1,1 ,1.,.5,1e-3,1.5e1,1E+20,NaN,Inf,-Inf,Infinity,nan,0x10,"1,000",1_0,-,2147483648\n'
    return read(spark, tmp, row, inferSchema=True)


def case_infer_time_spellings(spark, tmp):
    row = "2024-03,2024-3-9,2024-03-09T,2024-03-09 10,20240309,2024-03-09 ,2024-02-30,True, true\n"
    return read(spark, tmp, row, inferSchema=True)


def case_infer_merges_types(spark, tmp):
    big = "12345678901234567890"
    text = f"1,1,2024-01-01,true,3000000000,{big},2024-01-01 00:00:00,\n"
    text += f"{big},2024-01-01,1,1,1.5,3000000000,2024-01-01,7\n"
    return read(spark, tmp, text, inferSchema=True)


def case_infer_with_patterns(spark, tmp):
    text = "03/09/2024,2024-03-09,2024-03-09 10:00,2024-03-09\n12/31/2024,2024-03-10,,2024-03-09 10:00\n"
    return [
        read(spark, tmp, text, inferSchema=True, dateFormat="MM/dd/yyyy"),
        read(spark, tmp, text, inferSchema=True, timestampFormat="yyyy-MM-dd HH:mm"),
        spark.read.options(inferSchema=True, preferDate=False).csv(put(tmp / "d.csv", text)),
    ]


@settings({"spark.sql.legacy.timeParserPolicy": "LEGACY"})
def case_patterns_of_spark_2(spark, tmp):
    patterns = {"dateFormat": "MM/dd/yyyy", "timestampFormat": "MM/dd/yyyy HH:mm"}
    text = "3/9/2024,3/9/2024 1:05\n2024-03-09,2024-03-09 01:05:00\n"
    return read(spark, tmp, text, schema="d date, t timestamp", **patterns)


def case_words_for_special_numbers(spark, tmp):
    words = {"nanValue": "n/a", "positiveInf": "max", "negativeInf": "min"}
    return read(spark, tmp, "n/a,1\nmax,min\n2,Infinity\n", inferSchema=True, **words)


@timezone("Asia/Seoul")
def case_every_type_from_a_schema(spark, tmp):
    schema = "a tinyint, b smallint, c long, d float, e decimal(9,2), f boolean, g date, h timestamp, i timestamp_ntz, j binary"
    text = '-128,32767,+5,1.1,"1,000.505",TRUE,2024-3-9,2024-03-09T10:00:00.123456Z,2024-03-09 10:00,abc\n'
    return [
        read(spark, tmp, text + ",,,,1e2,,2024-03-09 10:00:00,2024-03-09,,\n", schema=schema),
        spark.read.option("timeZone", "America/New_York").csv(
            put(tmp / "z.csv", "2024-03-09 10:00:00\n"), "t timestamp"
        ),
    ]


def case_german_decimals(spark, tmp):
    text = "1.234,5;7\n-0,25;1.000\n"
    return read(spark, tmp, text, schema="a decimal(9,2), b decimal(9,0)", sep=";", locale="de-DE")


def case_null_and_empty_values(spark, tmp):
    text = 'a,"",,NA,"NA"\n'
    return [
        read(spark, tmp, text, nullValue="NA"),
        read(spark, tmp, text, emptyValue="E"),
        read(spark, tmp, text, emptyValue="E", nullValue="NA"),
        read(spark, tmp, "NA,b,\n1,2,3\n", header=True, nullValue="NA"),
    ]


def case_backslashes_and_inner_quotes(spark, tmp):
    return read(spark, tmp, 'a"b,"a" , "a,b",\\"x,a\\,b,"a\\\\b","a\\b","a\\"b","\\\\"\n')


def case_other_quote_characters(spark, tmp):
    return [
        read(spark, tmp, "'a,b',\"c\",'it\\'s'\n", quote="'"),
        read(spark, tmp, '"a,b",c\n', quote=""),
        read(spark, tmp, "þa¶bþ¶c\n", quote="þ", sep="¶"),
        read(spark, tmp, '"a\\","""","x""y"\n', escape='"'),
        read(spark, tmp, '"a~"b","c~~d"\n', escape="~"),
    ]


def case_broken_quotes_under_a_mode(spark, tmp):
    schema = "a string, b string, c string"
    return read(spark, tmp, BROKEN_QUOTES, schema=schema, mode="PERMISSIVE")


def case_unescaped_quote_handling(spark, tmp):
    text = '"a "b" c",d\n"x"y",z\n'
    ways = ["STOP_AT_DELIMITER", "STOP_AT_CLOSING_QUOTE", "SKIP_VALUE"]
    return [
        read(spark, tmp, text, schema="a string, b string", unescapedQuoteHandling=way)
        for way in ways
    ]


def case_blank_lines_and_empty_rows(spark, tmp):
    return [
        read(spark, tmp, "\n\na,b\n   \n\t\n,\n1,2\na,b\n3", header=True),
        read(spark, tmp, "a\n   \n\n1\n", header=True, multiLine=True),
    ]


def case_line_ends(spark, tmp):
    return [
        read(spark, tmp, "a,b\r1,2\r"),
        read(spark, tmp, "a,b\r\n1,2\n3,4"),
        read(spark, tmp, "a,b;1,2;", lineSep=";"),
        read(spark, tmp, '"a\r\nb",c\r\n', multiLine=True),
    ]


def case_trimming_and_comments(spark, tmp):
    text = '  " a ", b  ,\tc\n #x,y,z\n#skipped\n'
    return [
        read(spark, tmp, text, comment="#", ignoreLeadingWhiteSpace=True),
        read(spark, tmp, text, comment="#", ignoreTrailingWhiteSpace=True),
    ]


def case_empty_files(spark, tmp):
    return [
        read(spark, tmp, "", header=True),
        read(spark, tmp, "a,b\n", header=True, inferSchema=True),
        read(spark, tmp, "", schema="a int"),
    ]


def case_modes_see_only_the_columns_in_use(spark, tmp):
    text = "1,a\nx,b\n3\n4,d,e\n"
    dropping = read(spark, tmp, text, schema="n int, s string", mode="DROPMALFORMED")
    keeping = read(spark, tmp, text, schema="n int, _corrupt_record string, s string")
    return [
        dropping.select("s"),
        dropping.select("n"),
        dropping.count(),
        keeping,
        keeping.select("n", "_corrupt_record"),
    ]


def case_permissive_gives_nulls(spark, tmp):
    text = "300, 1,yes,2024-13-01,1000.5,2024-03-09T10:00:00Z\n"
    schema = "a tinyint, b int, c boolean, d date, e decimal(4,2), f timestamp_ntz"
    return read(spark, tmp, text, schema=schema, mode="permissive")


def case_compressed_files(spark, tmp):
    put(tmp / "a.csv.gz", gzip.compress(b"n\n1\n") + gzip.compress(b"2\n"))
    put(tmp / "b.csv.bz2", bz2.compress(b"n\n3\n"))
    put(tmp / "c.csv.deflate", zlib.compress(b"n\n4\n"))
    return spark.read.csv(str(tmp), header=True, inferSchema=True)


def case_utf16(spark, tmp):
    text = "이름,n\n가,1\n".encode("utf-16")
    return read(spark, tmp, text, header=True, encoding="UTF-16", multiLine=True)


@raises
def case_array_column(spark, tmp):
    return read(spark, tmp, "1\n", schema="a array<int>")


@raises
def case_repeated_column(spark, tmp):
    return read(spark, tmp, "1,2\n", schema="a int, A int")


@raises
def case_corrupt_record_column_of_another_type(spark, tmp):
    return read(spark, tmp, "1\n", schema="a int, _corrupt_record int")


@raises
def case_unknown_charset(spark, tmp):
    return read(spark, tmp, "1\n", encoding="klingon")


@raises
def case_too_long_a_value(spark, tmp):
    return read(spark, tmp, "abc,d\n", maxCharsPerColumn=2)
