"""Spark 2's date patterns, and the error that points to them."""

from datetime import date

from pyspark.sql import functions as F
from run import probe, raises, settings

legacy = settings({"spark.sql.legacy.timeParserPolicy": "LEGACY"})
DAYS = [date(2020, 12, 26), date(2020, 12, 27), date(2022, 1, 1), date(2024, 3, 3)]


@legacy
def case_loose_widths(spark):
    texts = ["1/2/99", "01/02/1999", "1/ 2/2024 at noon", "13/1/2024", "2/30/2024"]
    patterns = ["MM/dd/yy", "M/d/yyyy"]
    return probe(spark, "s string", texts, *(F.try_to_date("s", p) for p in patterns))


@legacy
def case_weekdays_and_zone_names(spark):
    texts = [f"Wed Jul 01 10:00:00 {zone} 2020" for zone in ("PST", "UTC", "+0900", "GMT+02:00")]
    texts.append("Thu July 1 10:00:00 UTC 2020")
    return probe(spark, "s string", texts, "try_to_timestamp(s, 'EEE MMM dd HH:mm:ss zzz yyyy')")


@legacy
def case_american_weeks(spark):
    return probe(spark, "d date", DAYS, F.date_format("d", "YYYY-ww-u W F"))


@raises
def case_week_year_needs_the_legacy_policy(spark):
    return probe(spark, "d date", DAYS, F.date_format("d", "YYYY"))
