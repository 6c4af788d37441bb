"""Dates, timestamps, Java patterns and time zones."""

from datetime import date, datetime

from pyspark.sql import functions as F
from run import ansi_off, probe, settings, timezone

DAYS = [date(2024, 1, 31), date(2024, 2, 29), date(2021, 1, 3), date(2024, 12, 30), None]
TIMES = [datetime(2024, 3, 9, 0, 5, 7, 123456), datetime(1969, 12, 31, 23, 59, 59, 500000), None]


def case_reformat_through_unix_time(spark):
    return probe(
        spark,
        "s string",
        ["09/11/2021", "12/31/1999", None],
        F.unix_timestamp("s", "MM/dd/yyyy"),
        F.from_unixtime(F.unix_timestamp("s", "MM/dd/yyyy"), "yyyy/MM/dd"),
    )


def case_parse_date_patterns(spark):
    row = ("20240309", "9/3/2024", "09-MAR-99", "March 9, 2024")
    return probe(
        spark,
        "a string, b string, c string, d string",
        [row],
        F.to_date("a", "yyyyMMdd"),
        F.to_date("b", "d/M/yyyy"),
        F.to_date("c", "dd-MMM-yy"),
        F.to_date("d", "MMMM d, yyyy"),
    )


def case_parse_twelve_hour_clock(spark):
    return probe(
        spark,
        "s string",
        ["03/09/2024 12:05 AM", "03/09/2024 12:05 PM", "03/09/2024 1:05 pm"],
        F.to_timestamp("s", "MM/dd/yyyy h:mm a"),
    )


def case_parse_offsets_and_optional_fraction(spark):
    return probe(
        spark,
        "s string",
        ["2024-03-09T10:00:00Z", "2024-03-09T10:00:00.5+09:00", "2024-03-09T10:00:00.123-03:30"],
        F.to_timestamp("s", "yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX"),
        F.to_timestamp("s"),
    )


@ansi_off
def case_unparseable_is_null(spark):
    return probe(
        spark,
        "s string",
        ["2023-02-29", "soon", "", "2024-13-01", "2024-1-5", "2024-01-05 10:00"],
        F.to_date("s"),
        F.to_date("s", "yyyy-MM-dd"),
        F.unix_timestamp("s"),
    )


def case_try_several_formats(spark):
    attempts = [
        F.try_to_timestamp("s", F.lit(p)) for p in ("yyyy-MM-dd", "dd.MM.yyyy", "MM/dd/yyyy")
    ]
    return probe(
        spark,
        "s string",
        ["2024-03-09", "09.03.2024", "03/09/2024", "?"],
        F.coalesce(*attempts).cast("date"),
    )


def case_format_numeric_patterns(spark):
    return probe(
        spark,
        "t timestamp",
        TIMES,
        F.date_format("t", "yyyyMMdd'T'HHmmss.SSS"),
        F.date_format("t", "d/M/yy h:mm a"),
        F.date_format("t", "D Q k SSSSSS"),
    )


def case_format_text_patterns(spark):
    return probe(
        spark,
        "d date",
        DAYS,
        F.date_format("d", "EEE, dd MMM yyyy"),
        F.date_format("d", "EEEE MMMM QQQ"),
        F.date_format("d", "yyyy년 M월 HH:mm"),
    )


def case_date_parts(spark):
    return probe(
        spark,
        "d date",
        DAYS,
        F.year("d"),
        F.quarter("d"),
        F.month("d"),
        F.dayofmonth("d"),
        F.dayofyear("d"),
        F.dayofweek("d"),
        F.weekday("d"),
        F.weekofyear("d"),
    )


def case_time_parts(spark):
    return probe(
        spark,
        "t timestamp",
        TIMES,
        F.hour("t"),
        F.minute("t"),
        F.second("t"),
        "extract(second from t)",
        "date_part('dow', t)",
    )


def case_functions_accept_strings(spark):
    return probe(
        spark,
        "s string",
        ["2024-03-09", "2024-03-09 23:10:00"],
        F.year("s"),
        F.hour("s"),
        F.date_add("s", 1),
        F.date_format("s", "yyyyMM"),
        F.datediff("s", F.lit("2024-01-01")),
    )


def case_add_days_and_months(spark):
    return probe(
        spark,
        "d date",
        DAYS,
        F.date_add("d", 30),
        F.date_sub("d", 31),
        F.col("d") + 1,
        F.add_months("d", 1),
        F.add_months("d", -12),
    )


def case_months_between(spark):
    return probe(
        spark,
        "d date",
        DAYS,
        F.months_between(F.lit("2024-04-30"), "d"),
        F.months_between(F.lit("2024-04-15 12:00:00"), "d", False),
    )


def case_last_day_and_next_day(spark):
    return probe(
        spark, "d date", DAYS, F.last_day("d"), F.next_day("d", "Mon"), F.next_day("d", "sunday")
    )


def case_trunc_and_date_trunc(spark):
    return probe(
        spark,
        "t timestamp",
        TIMES,
        F.trunc("t", "MM"),
        F.trunc("t", "day"),
        F.date_trunc("week", "t"),
        F.date_trunc("HOUR", "t"),
        F.date_trunc("quarter", F.to_date("t")),
    )


def case_subtraction_gives_intervals(spark):
    rows = [(datetime(2024, 3, 2, 1, 0), datetime(2024, 2, 28, 23, 30))]
    return probe(
        spark,
        "a timestamp, b timestamp",
        rows,
        F.col("a") - F.col("b"),
        F.to_date("a") - F.to_date("b"),
        F.datediff("a", "b"),
        "timestampdiff(DAY, b, a)",
        "cast(a - b as string)",
    )


def case_interval_arithmetic(spark):
    return probe(
        spark,
        "d date",
        DAYS,
        "d + interval 1 month",
        "d - interval 7 days",
        "d + interval 36 hours",
        "timestampadd(MINUTE, 90, d)",
    )


def case_epoch_conversions(spark):
    return probe(
        spark,
        "t timestamp",
        TIMES,
        F.unix_timestamp("t"),
        F.col("t").cast("long"),
        F.col("t").cast("double"),
        F.unix_millis("t"),
    )


def case_from_epoch_milliseconds(spark):
    return probe(
        spark,
        "ms long",
        [1709942707123, 0],
        F.from_unixtime(F.col("ms") / 1000),
        (F.col("ms") / 1000).cast("timestamp"),
        F.timestamp_millis("ms"),
    )


def case_utc_conversions(spark):
    return probe(
        spark,
        "t timestamp",
        [datetime(2024, 1, 15, 20), datetime(2024, 7, 15, 20)],
        F.from_utc_timestamp("t", "Asia/Seoul"),
        F.to_utc_timestamp("t", "America/New_York"),
        F.from_utc_timestamp("t", "PST"),
        F.from_utc_timestamp("t", "+05:30"),
    )


@timezone("Asia/Seoul")
def case_session_zone_decides_the_day(spark):
    return probe(
        spark,
        "t timestamp",
        [datetime(2024, 3, 9, 16)],
        F.to_date("t"),
        F.hour("t"),
        F.date_trunc("day", "t"),
        F.date_format("t", "HH:mm XXX z"),
        F.from_unixtime(F.lit(0)),
    )


@timezone("America/New_York")
def case_dst_gap_and_overlap(spark):
    return probe(
        spark,
        "s string",
        ["2024-03-10 02:30:00", "2024-11-03 01:30:00"],
        F.unix_timestamp("s"),
        F.to_timestamp("s").cast("string"),
    )


@timezone("Europe/Berlin")
def case_adding_a_day_across_dst(spark):
    return probe(
        spark,
        "s string",
        ["2024-03-30 12:00:00"],
        "timestamp(s) + interval 1 day",
        "timestamp(s) + interval 24 hours",
        "timestamp(s) + interval 23 hours",
        "timestampdiff(HOUR, timestamp(s), timestamp'2024-03-31 12:00:00')",
    )


@timezone("America/Los_Angeles")
def case_timestamp_ntz(spark):
    return probe(
        spark,
        "s string",
        ["2024-03-10 02:30:00"],
        F.col("s").cast("timestamp_ntz"),
        F.col("s").cast("timestamp_ntz").cast("timestamp"),
        "convert_timezone('UTC', 'Asia/Tokyo', to_timestamp_ntz(s))",
    )


def case_make_date_and_sequence(spark):
    return probe(
        spark,
        "y int, m int, d int",
        [(2024, 1, 31)],
        F.make_date("y", "m", "d"),
        "make_timestamp(y, m, d, 1, 2, 3.5)",
        "sequence(make_date(y, m, d), date'2024-04-30', interval 1 month)",
    )


def case_far_dates(spark):
    return probe(
        spark,
        "s string",
        ["9999-12-31", "1900-01-01", "1582-10-10"],
        F.to_date("s"),
        F.to_timestamp("s").cast("string"),
        F.datediff("s", F.lit("1970-01-01")),
    )


def case_tumbling_window(spark):
    df = probe(spark, "t timestamp", [datetime(2024, 1, 1, 10, m) for m in (0, 14, 15, 59)])
    return df.groupBy(F.window("t", "15 minutes")).count()


@settings({"spark.sql.legacy.timeParserPolicy": "LEGACY"})
def case_legacy_parser_ignores_trailing_text(spark):
    return probe(spark, "s string", ["3/9/2024", "03/09/2024 10:15"], F.to_date("s", "MM/dd/yyyy"))
