"""The rarer options of CSV and JSON, and what given ones do to awkward text."""

from pyspark.sql import functions as F
from run import put, raises, settings, written


def case_sorted_keys_and_ascii_output(spark, tmp):
    df = spark.range(1).selectExpr(
        "map('z', 1, 'é😀', 2, 'A', 3) b", "array(named_struct('y', 'é', 'x', 1.50)) a"
    )
    options = {"sortKeys": "true", "writeNonAsciiCharacterAsCodePoint": "true"}
    df.write.options(**options).json(str(tmp / "out"))
    pretty = F.to_json(F.struct("*"), {"sortKeys": "true", "pretty": "true"})
    return [written(tmp / "out"), df.select(pretty.alias("pretty"))]


def case_limits_of_the_json_parser(spark, tmp):
    text = '{"s":"abc","n":-123}\n{"s":"abcd"}\n{"n":1234}\n{"l":[1]}\n{"x":[[1]]}\n'
    reader = spark.read.options(maxStringLen=3, maxNumLen=3, maxNestingDepth=2)
    schema = "s string, n long, l array<int>, _corrupt_record string"
    return reader.json(put(tmp / "a.json", text), schema)


def case_keys_that_are_not_strings(spark):
    return spark.range(1).selectExpr(
        "to_json(map(struct(1, 'x', null, date'2020-01-01', 1.50, array(1, 2)), 1)) a",
        "to_json(map(array('a', null), 1)) b",
        "to_json(map(interval 1 day, 1)) c",
        "to_json(map(interval 2 years, 1)) d",
    )


def case_stray_quotes_under_a_mode(spark, tmp):
    path = put(tmp / "a.csv", '1,"Ashes,1980\n2,Kid A,2000\n3,Remix 7",1991\n')
    schema = "id int, title string, year int"
    return [spark.read.csv(path, schema, mode=mode) for mode in ("PERMISSIVE", "DROPMALFORMED")]


def case_a_given_escape(spark, tmp):
    path = put(tmp / "a.csv", '"\\\\nas\\x","a\\\\b"\n')
    return [spark.read.csv(path, escape=escape) for escape in '\\"']


def case_without_column_pruning_fields_are_counted(spark, tmp):
    path, results = put(tmp / "a.csv", "1,a\nx,b\n3\n4,d,e\n"), []
    for options in [
        {"multiLine": True},
        {"columnPruning": False},
        {"multiLine": True, "columnPruning": True},
    ]:
        df = spark.read.options(**options).csv(path, "n int, s string", mode="DROPMALFORMED")
        results += [df.select("s"), df.count()]
    return results


def case_permissive_changes_values(spark, tmp):
    path = put(tmp / "a.csv", "1e400,30d,2024-03-09 10:00:00.123456789,[41]\n")
    return spark.read.csv(path, "a double, b float, t timestamp, x binary", mode="PERMISSIVE")


def case_nul_is_text(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "abc\0d,\0,e\n\0x,y,z\n"))


def case_a_given_line_end_is_kept_inside_quotes(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", 'a,"b\r\nc"\r\n'), lineSep="\r\n", multiLine=True)


def case_dates_without_the_fallback(spark, tmp):
    path = put(tmp / "a.csv", "2024-03-09,2024-3-9,2024-03-09 10:00:00,2024-03-09 10:00:00\n")
    reader = spark.read.options(enableDateTimeParsingFallback=False, mode="PERMISSIVE")
    return reader.csv(path, "a date, b date, c date, d timestamp")


@raises
@settings({"spark.sql.legacy.timeParserPolicy": "EXCEPTION"})
def case_a_date_in_csv_that_only_spark_2_reads(spark):
    return spark.sql("SELECT from_csv('3/9/2024', 'd date', map('dateFormat', 'MM/dd/yyyy'))")


@raises
@settings({"spark.sql.legacy.timeParserPolicy": "EXCEPTION"})
def case_a_time_in_json_that_only_spark_2_reads(spark):
    text, options = F.lit('{"t":"3/9/2024"}'), {"timestampFormat": "MM/dd/yyyy"}
    return spark.range(1).select(F.from_json(text, "t timestamp", options))
