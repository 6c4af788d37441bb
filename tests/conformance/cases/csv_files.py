"""Reading and writing CSV."""

import gzip
from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import functions as F
from run import ordered, parts, put, timezone, written


def case_defaults_are_unnamed_strings(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", 'id,name\n1,"a, b"\n\n2,\n3,""\n4, x \n'))


def case_infer_numbers_and_booleans(spark, tmp):
    text = "i,l,d,big,b,mixed,empty\n1,3000000000,1,12345678901234567890,true,1,\n-2,4,2.5e3,1,FALSE,x,\n"
    return (
        spark.read.format("csv")
        .option("header", "true")
        .option("inferschema", "true")
        .load(put(tmp / "a.csv", text))
    )


def case_infer_dates_and_timestamps(spark, tmp):
    text = "d,t,iso,both,us\n2024-03-09,2024-03-09 10:00:00,2024-03-09T10:00:00+09:00,2024-03-09,03/09/2024\n2024-12-31,2024-03-09 10:00:00.5,2024-03-09T10:00:00Z,2024-03-09 01:00:00,12/31/2024\n"
    return spark.read.csv(put(tmp / "a.csv", text), header=True, inferSchema=True)


def case_duplicate_and_blank_headers(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "id,Name,,name,a b\n1,2,3,4,5\n"), header=True)


def case_schema_is_positional(spark, tmp):
    return spark.read.csv(
        put(tmp / "a.csv", "b,a,c\n1,2.345,true\n,,\n"),
        header=True,
        schema="a int, b decimal(4,2), c boolean",
    )


def case_separator_comment_and_null_value(spark, tmp):
    return spark.read.options(
        sep="||", comment="#", nullValue="NA", header=True, inferSchema=True
    ).csv(put(tmp / "a.csv", "# export\na||b\n1||NA\n# note\nNA||x|y\n"))


def case_multi_line_with_doubled_quotes(spark, tmp):
    return spark.read.csv(
        put(tmp / "a.csv", 'id,note\n1,"two\nlines"\n2,"say ""hi"", ok"\n'),
        header=True,
        multiLine=True,
        escape='"',
    )


def case_bom_crlf_and_trimming_options(spark, tmp):
    return spark.read.csv(
        put(tmp / "a.tsv", "\ufeffid\t name\r\n1\t  a b  \r\n"),
        sep="\t",
        header=True,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
    )


def case_latin1_encoding(spark, tmp):
    return spark.read.csv(
        put(tmp / "a.csv", "ville;prix\nOrléans;3,50\n".encode("latin-1")),
        sep=";",
        header=True,
        encoding="ISO-8859-1",
    )


@timezone("Asia/Seoul")
def case_read_date_formats(spark, tmp):
    return (
        spark.read.schema("d date, t timestamp")
        .options(dateFormat="MM/dd/yyyy", timestampFormat="dd.MM.yyyy HH:mm")
        .csv(put(tmp / "a.csv", "03/09/2024,09.03.2024 08:15\n"))
    )


def case_permissive_keeps_corrupt_record(spark, tmp):
    return spark.read.csv(
        put(tmp / "a.csv", "1,a\nx,b\n3\n4,d,extra\n"),
        schema="n int, s string, bad string",
        mode="PERMISSIVE",
        columnNameOfCorruptRecord="bad",
    )


def case_drop_malformed(spark, tmp):
    return spark.read.csv(
        put(tmp / "a.csv", "1,a\n2.5,b\n3\n4,d,extra\n5,\n"),
        schema="n int, s string",
        mode="DROPMALFORMED",
    )


def case_folder_glob_and_list(spark, tmp):
    first, second = put(tmp / "a1.csv", "n\n1\n"), put(tmp / "a2.csv.gz", gzip.compress(b"n\n2\n"))
    for name in ("b.csv", "_ignored.csv", ".hidden.csv"):
        put(tmp / name, "n\n3\n")
    named = spark.read.csv(str(tmp), header=True).withColumn(
        "file", F.substring_index(F.input_file_name(), "/", -1)
    )
    return [
        named,
        spark.read.csv(str(tmp / "a*"), header=True),
        spark.read.csv([first, second], header=True),
    ]


def case_write_null_empty_and_quoting(spark, tmp):
    df = spark.createDataFrame(
        [(1, None), (2, ""), (3, "a,b"), (4, "a b"), (5, "한글")], "id int, s string"
    )
    df.coalesce(1).write.format("com.databricks.spark.csv").option("header", "true").save(
        str(tmp / "out")
    )
    return sorted(written(tmp / "out"))


def case_write_value_formats(spark, tmp):
    row = (
        1e7,
        2.0,
        float("nan"),
        Decimal("1.5"),
        True,
        date(2024, 3, 9),
        datetime(2024, 3, 9, 1, 2, 3),
    )
    spark.createDataFrame(
        [row], "a double, b float, c double, m decimal(6,3), f boolean, d date, t timestamp"
    ).coalesce(1).write.csv(str(tmp / "out"))
    return written(tmp / "out")


def case_write_options(spark, tmp):
    df = spark.createDataFrame(
        [(1, 'say "hi"', None, date(2024, 3, 9))], "n int, s string, z string, d date"
    ).coalesce(1)
    df.write.csv(
        str(tmp / "a"), sep=";", header=True, quoteAll=True, escape='"', dateFormat="dd/MM/yy"
    )
    df.write.csv(str(tmp / "b"), sep="|", nullValue="NULL", escape="\\")
    return [written(tmp / "a"), written(tmp / "b")]


@ordered
def case_write_sorted_single_gzip_file(spark, tmp):
    spark.range(4).coalesce(1).sortWithinPartitions(F.desc("id")).write.csv(
        str(tmp / "out"), compression="gzip", header=True
    )
    [part] = parts(tmp / "out")
    return [
        part.name[:10],
        part.name[-7:],
        (tmp / "out/_SUCCESS").exists(),
        gzip.decompress(part.read_bytes()).decode(),
    ]


def case_write_empty_frame_keeps_header(spark, tmp):
    spark.createDataFrame([], "a int, b string").coalesce(1).write.csv(
        str(tmp / "out"), header=True
    )
    return written(tmp / "out")
