"""The settings that bring back what a function did in another version of Spark."""

from pyspark.sql import functions as F
from run import ansi_off, printed, probe, raises, settings, timezone

LEGACY_PATTERNS = settings({"spark.sql.legacy.timeParserPolicy": "LEGACY"})
CHECKED_PATTERNS = settings({"spark.sql.legacy.timeParserPolicy": "EXCEPTION"})


@ansi_off
@settings({"spark.sql.legacy.sizeOfNull": "false"})
def case_size_of_null(spark):
    return probe(spark, "a array<int>", [([4],), None], "size(a)", "cardinality(a)")


@settings({"spark.sql.legacy.statisticalAggregate": "true"})
def case_statistics_of_few_rows(spark):
    rows = [(0, None), (1, 4.0), (2, 4.0), (2, 4.0), (3, 4.0), (3, 9.0)]
    calls = ["stddev(x)", "variance(x)", "var_pop(x)", "skewness(x)", "kurtosis(x)"]
    calls += ["corr(x, x)", "covar_samp(x, x)", "covar_pop(x, x)", "regr_slope(x, x)"]
    return spark.createDataFrame(rows, "k int, x double").groupBy("k").agg(*map(F.expr, calls))


@settings({"spark.sql.legacy.castComplexTypesToString.enabled": "true"})
def case_bracketed_casts(spark):
    values = ["array(s, s, 'z ', s)", "map('k ', s, 'l', s)", "struct(s, map(1, array(s)), s)"]
    df = probe(spark, "s string", ["a", None], *(f"string({value})" for value in values))
    return df, printed(df.select(F.struct("s")).show)


@ansi_off
@settings({"spark.sql.legacy.typeCoercion.datetimeToString.enabled": "true"})
def case_times_compared_as_text(spark):
    calls = ["date'2021-05-06' = s", "timestamp'2021-05-06' > s", "s < date'2021-05-06'"]
    return probe(spark, "s string", ["2021-5-6", "2021-05-06", "2021", "x"], *calls)


@settings({"spark.sql.function.concatBinaryAsString": "true"})
def case_concat_of_bytes(spark):
    return probe(spark, "b binary", [b"pq"], "concat(b, b)", "elt(2, b, b)")


@settings({"spark.sql.function.eltOutputAsString": "true"})
def case_elt_of_bytes(spark):
    return probe(spark, "b binary", [b"pq"], "concat(b, b)", "elt(2, b, b)")


@settings({"spark.sql.legacy.allowHashOnMapType": "true"})
def case_hashes_of_maps(spark):
    calls = ["hash(map('p', n, 'q', 2))", "xxhash64(array(map(5, n)), 1)", "hash(map())"]
    return probe(spark, "n int", [8, None], *calls)


@settings({"spark.sql.chunkBase64String.enabled": "false"})
def case_unbroken_base64(spark):
    return probe(spark, "n int", [57, 58, 130], "base64(repeat('x', n))")


@settings({"spark.sql.legacy.negativeIndexInArrayInsert": "true"})
def case_negative_insert(spark):
    calls = ["array_insert(array(4, 5, 6), n, 0)", "array_append(array(4, 5), n)"]
    return probe(spark, "n int", [1, 5, -1, -3, -4, -6], *calls)


@settings({"spark.sql.legacy.javaCharsets": "true"})
def case_more_charsets(spark):
    rows = [("한글 1", "EUC-KR"), ("똠", "MS949"), ("5 €", "windows-1252"), ("é", "latin1")]
    rows += [("日本", "Shift_JIS"), ("中文", "GBK"), ("да", "Cp1251"), ("é", "utf8")]
    return probe(spark, "s string, c string", rows, "encode(s, c)", "decode(encode(s, c), c)")


@raises
@settings({"spark.sql.legacy.javaCharsets": "true"})
def case_character_that_a_charset_lacks(spark):
    return probe(spark, "s string", ["한"], "encode(s, 'windows-1252')")


def parsed(spark, rows):
    call = "try_to_timestamp(s, p)"
    return probe(spark, "s string, p string", rows, f"string({call})", f"unix_seconds({call})")


@LEGACY_PATTERNS
@timezone("Europe/Berlin")
def case_legacy_changes_of_the_clocks(spark):
    times = ["2021-03-28 01:59", "2021-03-28 02:15", "2021-10-31 02:15", "2021-10-30 02:15"]
    return parsed(spark, [(time, "yyyy-MM-dd HH:mm") for time in times])


@LEGACY_PATTERNS
def case_legacy_repeated_fields(spark):
    patterns = ["yyyy-mm-dd HH:mm", "yyyy-MM-dd HH:MM"]
    return parsed(spark, [("2021-05-06 07:08", pattern) for pattern in patterns])


@LEGACY_PATTERNS
def case_legacy_blanks(spark):
    rows = [(text, "yyyyMMdd") for text in ("2021 506", "202105 6", "2021  06", " 2021 5 6")]
    return parsed(spark, [*rows, ("6  May 2021", "d MMM yyyy"), ("6 May  2021", "d MMM yyyy")])


@LEGACY_PATTERNS
@timezone("America/New_York")
def case_legacy_offset_in_an_old_time(spark):
    times = ["0001-01-03 00:00Z", "1850-06-01 12:00+02:00", "1899-06-01 12:00Z"]
    return parsed(spark, [(time, "yyyy-MM-dd HH:mmXXX") for time in times])


@LEGACY_PATTERNS
def case_legacy_calendar_is_julian(spark):
    days = ["1300-02-29", "1301-02-29", "1582-10-04", "1582-10-05", "1582-10-14", "1582-10-15"]
    return parsed(spark, [(day, "yyyy-MM-dd") for day in days])


@LEGACY_PATTERNS
@timezone("America/New_York")
def case_legacy_printing_of_old_dates(spark):
    days = ["0001-01-01", "1300-02-28", "1300-03-01", "1582-10-04", "1700-03-01", "1880-07-01"]
    return probe(spark, "s string", days, "date_format(s, 'yyyy-MM-dd EEE u D Z')")


@ansi_off
@LEGACY_PATTERNS
def case_local_timestamps_have_no_legacy(spark):
    return probe(spark, "s string", ["5/6/71", "05/06/71"], "to_timestamp_ntz(s, 'dd/MM/yy')")


@raises
@CHECKED_PATTERNS
def case_text_that_only_spark_2_read(spark):
    return parsed(spark, [("5/6/2021", "dd/MM/yyyy")])


@CHECKED_PATTERNS
def case_text_that_no_spark_read(spark):
    return parsed(spark, [("31/06/2021", "dd/MM/yyyy"), ("30/06/2021", "dd/MM/yyyy")])
