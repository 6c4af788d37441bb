"""Calendar arithmetic and intervals, at their edges."""

from datetime import date, datetime, timedelta
from decimal import Decimal as D

from pyspark.sql import functions as F
from run import ansi_off, printed, probe, raises, timezone

A, B = F.col("a"), F.col("b")
SPANS = [timedelta(days=1, hours=2, microseconds=500), timedelta(seconds=-90), timedelta(0), None]
PAIRS = [
    (datetime(2024, 1, 31, 1), datetime(2024, 2, 29, 1)),
    (datetime(2024, 3, 15, 1), datetime(2023, 3, 15, 2)),
    (datetime(1969, 12, 31, 23, 59, 59, 999000), datetime(1970, 3, 31)),
]
UNITS = ["year", "quarter", "month", "week", "day", "hour", "second", "millisecond"]


def as_text(*columns):
    return [column.cast("string") for column in columns]


def case_iso_weeks_around_new_year(spark):
    days = [date(2021, 1, 3), date(2021, 1, 4), date(2024, 12, 30), date(1900, 1, 1)]
    fields = ["week", "yearofweek", "dow_iso", "doy", "qtr"]
    return probe(spark, "a date", days, *(F.date_part(F.lit(field), "a") for field in fields))


def case_whole_units_between(spark):
    columns = (F.timestamp_diff(unit, "a", "b") for unit in UNITS)
    return probe(spark, "a timestamp, b timestamp", PAIRS, *columns, F.months_between("a", "b"))


def case_adding_units(spark):
    columns = (F.timestamp_add(unit, F.lit(-13), "a") for unit in UNITS)
    return probe(spark, "a timestamp, b timestamp", PAIRS, *columns)


def case_truncating_before_1970(spark):
    columns = (F.date_trunc(unit, "a") for unit in [*UNITS, "fortnight"])
    return probe(spark, "a timestamp, b timestamp", PAIRS, *columns, F.unix_seconds("a"))


@timezone("America/New_York")
def case_repeated_hour_keeps_its_offset(spark):
    t = F.timestamp_seconds("a")
    moved = [F.date_trunc("hour", t), t + timedelta(minutes=1), t - timedelta(days=1)]
    return probe(spark, "a long", [1730611800, 1730615400, 1730701800], *map(F.unix_seconds, moved))


@timezone("America/Sao_Paulo")
def case_day_without_a_midnight(spark):
    t = F.to_timestamp("a")
    texts = as_text(t, F.date_trunc("day", t), t - F.to_timestamp(F.lit("2018-11-03")))
    return probe(spark, "a string", ["2018-11-04", "2018-11-04 12:00:00"], *texts)


def case_zone_from_a_column(spark):
    rows = [(datetime(2024, 7, 1), zone) for zone in ["Asia/Kathmandu", "-03:00", "EST", None]]
    shifts = F.from_utc_timestamp("a", B), F.to_utc_timestamp("a", B)
    return probe(spark, "a timestamp, b string", rows, *shifts)


def case_timedeltas_in_and_out(spark):
    return spark.createDataFrame([(span, [span]) for span in SPANS])


def case_showing_intervals(spark):
    df = probe(spark, "a interval day to second", SPANS, F.make_ym_interval(F.lit(-1), F.lit(2)))
    return printed(df.show, truncate=False) + printed(df.printSchema)


def case_interval_casts(spark):
    types = ["interval day", "interval hour to minute", "long", "decimal(12,3)", "string"]
    return probe(spark, "a interval day to second", SPANS, *(A.cast(to) for to in types))


def case_text_to_intervals(spark):
    texts = ["1 02:03", "-0 23:59", "INTERVAL '2 00:01' DAY TO MINUTE", "1 24:00", "1-11", "1"]
    types = ["interval day to minute", "interval year to month", "interval second"]
    return probe(spark, "a string", texts, *as_text(*(A.try_cast(to) for to in types)))


def case_scaling_intervals(spark):
    scaled = [A * 3, A * 0.5, A / 7, A / D("0.3"), -A, F.abs(A), F.try_divide(A, F.lit(0)), A + A]
    return probe(spark, "a interval day to second", SPANS, *scaled, timedelta(0) < A)


def case_fields_of_intervals(spark):
    fields = (F.extract(F.lit(unit), "a") for unit in ["day", "hour", "minute", "second"])
    return probe(spark, "a interval day to second", SPANS, *fields, F.hash("a"), F.xxhash64("a"))


def case_calendar_intervals(spark):
    interval = F.make_interval(months="b", days="b")
    moved = [A + interval, A - interval, A + F.make_ym_interval(months="b")]
    rows = [(date(2024, 1, 31), 1), (date(2024, 3, 31), -13), (date(2024, 1, 1), None)]
    return probe(spark, "a date, b int", rows, *moved, *as_text(interval, interval * 1.5))


def case_names_of_date_arithmetic(spark):
    df = spark.createDataFrame([(date(2024, 1, 31), datetime(2024, 1, 1))], "a date, b timestamp")
    return df.select(A + 1, A - A, B - A, B + timedelta(1), A - timedelta(1), F.unix_timestamp("b"))


@ansi_off
def case_impossible_fields_are_null(spark):
    rows = [(2023, 2, 29, 0), (2024, 2, 29, 60), (2024, 0, 1, 0), (2024, 1, 1, 61)]
    made = "make_date(y, m, d)", "make_timestamp(y, m, d, 23, 59, s)"
    return probe(spark, "y int, m int, d int, s int", rows, *made)


def case_window_with_an_offset(spark):
    window = F.window("a", "1 week", startTime="4 days")
    return spark.createDataFrame(PAIRS, "a timestamp, b timestamp").select(window)


@timezone("Europe/Berlin")
def case_time_buckets(spark):
    sizes = [F.lit(timedelta(minutes=25)), F.lit(timedelta(days=7)), F.make_ym_interval(F.lit(1))]
    rows = [*PAIRS, (datetime(2024, 7, 3, 22, 30), None)]
    return probe(spark, "a timestamp, b timestamp", rows, *(F.time_bucket(s, "a") for s in sizes))


@raises
def case_days_must_fit_an_int(spark):
    return probe(spark, "a date, b long", [], A + B)


@raises
def case_interval_divided_by_zero(spark):
    return probe(spark, "a interval day to second", SPANS, A / 0)


@raises
def case_unknown_zone(spark):
    return probe(spark, "a timestamp, b timestamp", PAIRS, F.from_utc_timestamp("a", "asia/seoul"))
