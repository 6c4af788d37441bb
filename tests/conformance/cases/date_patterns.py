"""Reading and printing by Java's patterns, at their edges."""

from datetime import datetime

from pyspark.sql import functions as F
from run import ansi_off, probe, raises, timezone

MOMENTS = [datetime(2024, 1, 1), datetime(2023, 7, 9, 12, 30, 5, 60700), None]


def read(spark, texts, *patterns):
    return probe(spark, "s string", texts, *(F.try_to_timestamp("s", F.lit(p)) for p in patterns))


def case_widths_of_numbers(spark):
    texts = ["2024-3-9", "2024-03-09", "24-03-09", "2024-003-09", "02024-03-09", "2024-03-09 "]
    return read(spark, texts, "yyyy-MM-dd", "yyyy-M-d", "yy-MM-dd", "yyy-MM-dd")


def case_adjacent_numbers(spark):
    texts = ["20240309", "2024039", "930", "1230", "20240309010203", "20240309010203456", "2024069"]
    patterns = ["yyyyMMdd", "Hmm", "yyyyMMddHHmmss", "yyyyMMddHHmmssSSS", "yyyyDDD", "yyyyMd"]
    return read(spark, texts, *patterns)


def case_missing_fields_default(spark):
    return read(spark, ["12", "02", "00", "24", "31"], "MM", "dd", "HH", "hh", "kk", "KK", "ss")


def case_names_ignore_case_but_not_length(spark):
    return read(spark, ["mar", "MARCH", "May", "Sept", "sep"], "MMM", "MMMM", "LLL")


def case_fields_must_agree(spark):
    texts = ["13 PM", "13 AM", "00 AM", "03 060", "02 060", "12 366"]
    return read(spark, texts, "HH a", "hh a", "MM DDD")


def case_fractions(spark):
    texts = ["01.5", "01.123", "01.1234", "01.123456789", "01.", "01"]
    return read(spark, texts, "ss.SSS", "ss.SSSSSSSSS", "ss[.SSSSSS]", "ss.S")


def case_offsets(spark):
    texts = ["10 Z", "10 +09", "10 -0330", "10 +05:30", "10 +05:30:15", "10 GMT+9", "10 +1900"]
    return read(spark, texts, "HH X", "HH XX", "HH XXX", "HH XXXXX", "HH x", "HH Z", "HH O")


def case_zone_names_and_regions(spark):
    zones = ["UTC", "GMT", "PST", "EDT", "CET", "KST", "Asia/Seoul", "+09:00", "GMT-03:00", "Mars"]
    texts = [f"2024-07-01 10:00 {zone}" for zone in zones]
    return read(spark, texts, "yyyy-MM-dd HH:mm z")


def case_optional_sections(spark):
    texts = ["2024", "2024-03", "2024-03-09", "2024-03-09T01", "2024-03-09 01", "2024-"]
    return read(spark, texts, "yyyy[-MM[-dd]]", "yyyy-MM-dd['T'][ ][HH]")


def case_pattern_from_a_column(spark):
    rows = [("09/03/24", "dd/MM/yy"), ("2024", "yyyy"), ("10/03/24", "dd/MM/yy"), ("1", None)]
    return probe(
        spark, "s string, p string", rows, "to_date(s, p)", "date_format(to_date(s, p), p)"
    )


@ansi_off
def case_numbers_are_read_as_text(spark):
    return probe(spark, "n int", [20240309, 20240230, None], F.to_date("n", "yyyyMMdd"))


@timezone("America/Los_Angeles")
def case_printing_zones(spark):
    patterns = ["z zzzz VV", "O OOOO", "X XX XXX", "Z ZZZZ ZZZZZ"]
    return probe(spark, "t timestamp", MOMENTS, *(F.date_format("t", p) for p in patterns))


def case_printing_clocks_and_quotes(spark):
    patterns = ["h K k H a", "S SSS SSSSSSSSS", "'o''clock' ''", "G y yy yyyyy", "DDD F QQQQ"]
    return probe(spark, "t timestamp", MOMENTS, *(F.date_format("t", p) for p in patterns))


@raises
def case_unparseable_text(spark):
    return probe(spark, "s string", ["2023-02-29"], F.to_date("s", "yyyy-MM-dd"))


@raises
def case_unknown_letter(spark):
    return probe(spark, "t timestamp", MOMENTS, F.date_format("t", "yyyy-MM-ddTHH"))
