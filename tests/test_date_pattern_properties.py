"""Date patterns and calendar fields, checked against Python's own calendar."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from firesteel.sql import SparkSession
from firesteel.sql import functions as F
from tests.support.properties import X, evaluate, seeded

# Java's fields, and those of strftime that print alike.
DATES = [
    {"yyyy": "%Y", "MM": "%m", "dd": "%d"},
    {"yyyy": "%Y", "MMM": "%b", "d": "%-d"},
    {"yyyy": "%Y", "MMMM": "%B", "dd": "%d"},
    {"yyyy": "%Y", "DDD": "%j"},
]
TIMES = [
    {"HH": "%H", "mm": "%M", "ss": "%S", "SSSSSS": "%f"},
    {"h": "%-I", "a": "%p", "m": "%-M", "s": "%-S", "SSSSSS": "%f"},
]
MOMENTS = st.lists(st.datetimes(datetime(1000, 1, 1)))
ZONES = st.sampled_from(["UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe"])


@st.composite
def patterns(draw: st.DrawFn) -> tuple[str, str]:
    """A pattern that holds every field of a time, for Java and for strftime."""
    fields = draw(st.sampled_from(DATES)) | draw(st.sampled_from(TIMES))
    order = draw(st.permutations(list(fields)))
    separator = draw(st.sampled_from(["-", "/", " ", ", ", "년"]))
    return separator.join(order), separator.join(fields[name] for name in order)


@seeded
@given(MOMENTS, patterns())
def test_patterns_print_and_read_as_strftime_does(
    spark: SparkSession, moments: list[datetime], pattern: tuple[str, str]
) -> None:
    java, c = pattern
    texts = [moment.strftime(c) for moment in moments]
    assert evaluate(spark, "timestamp_ntz", moments, F.date_format(X, java)) == texts
    assert evaluate(spark, "string", texts, F.to_timestamp_ntz(X, F.lit(java))) == moments


@seeded
@given(st.lists(st.integers(6 * 10**8, 2 * 10**9)), ZONES)
def test_an_offset_makes_the_text_name_one_instant(
    spark: SparkSession, seconds: list[int], zone: str
) -> None:
    spark.conf.set("spark.sql.session.timeZone", zone)
    pattern = "yyyyMMddHHmmssxx"
    texts = [f"{datetime.fromtimestamp(n, ZoneInfo(zone)):%Y%m%d%H%M%S%z}" for n in seconds]
    assert evaluate(spark, "long", seconds, F.from_unixtime(X, pattern)) == texts
    assert evaluate(spark, "string", texts, F.unix_timestamp(X, pattern)) == seconds


@seeded
@given(st.lists(st.tuples(st.integers(1000, 2400), st.integers(0, 13), st.integers(0, 32))))
def test_only_real_dates_are_read(spark: SparkSession, fields: list[tuple[int, int, int]]) -> None:
    def real(year: int, month: int, day: int) -> date | None:
        try:
            return date(year, month, day)
        except ValueError:
            return None

    texts = [f"{year}{month:02}{day:02}" for year, month, day in fields]
    days = evaluate(spark, "string", texts, F.try_to_date(X, "yyyyMMdd"))
    assert days == [real(*parts) for parts in fields]


@seeded
@given(st.datetimes(datetime(1000, 1, 1)), patterns(), st.text("é%", min_size=1))
def test_stray_characters_are_never_skipped(
    spark: SparkSession, moment: datetime, pattern: tuple[str, str], stray: str
) -> None:
    java, c = pattern
    text = moment.strftime(c)
    texts = [text[:at] + stray + text[at:] for at in range(len(text) + 1)]
    assert set(evaluate(spark, "string", texts, F.try_to_timestamp(X, F.lit(java)))) == {None}


@seeded
@given(st.lists(st.dates()))
def test_calendar_fields(spark: SparkSession, days: list[date]) -> None:
    fields = F.concat_ws(" ", F.weekofyear(X), F.weekday(X), F.dayofyear(X), F.trunc(X, "week"))
    expected = [
        f"{day.isocalendar().week} {day.weekday()} {day:%-j} {day - timedelta(day.weekday())}"
        for day in days
    ]
    assert evaluate(spark, "date", days, fields) == expected


@seeded
@given(st.data())
def test_a_pattern_of_fixed_width_agrees_with_its_optional_form(
    spark: SparkSession, data: st.DataObject
) -> None:
    """Only the first is read and printed by a template."""
    fields = data.draw(st.permutations(["yyyy", "MM", "dd", "HH", "mm", "ss", "SSS"]))
    separators = st.sampled_from(["", "-", ":", "'T'"])
    pattern = "".join(
        field + data.draw(separators) for field in fields[: data.draw(st.integers(1, 7))]
    )
    optional, moments = f"{pattern}[]", data.draw(MOMENTS)

    texts = evaluate(spark, "timestamp_ntz", moments, F.date_format(X, pattern))
    assert texts == evaluate(spark, "timestamp_ntz", moments, F.date_format(X, optional))
    texts += [text.replace("1", data.draw(st.sampled_from("0369 t+"))) for text in texts]
    read = [F.try_to_timestamp(X, F.lit(each)).cast("string") for each in (pattern, optional)]
    assert evaluate(spark, "string", texts, read[0]) == evaluate(spark, "string", texts, read[1])
