"""Functions of dates, times and intervals."""

from decimal import Decimal

from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column, ColumnOrName, _call, _of_columns, _operand, _reference
from firesteel.sql.functions._math import _of_numbers


def _with_values(name: str, col: ColumnOrName, *values: Column | str | None) -> Column:
    """A column, followed by those of the values that are given."""
    return _call(name, Column(_reference(col)), *(value for value in values if value is not None))


def _interval(name: str, *counts: "Column | str | None", secs: "Column | str | None") -> Column:
    whole = (0 if count is None else count for count in counts)
    return _of_numbers(name, *whole, Column(_operand(Decimal(0))) if secs is None else secs)


def _timestamp(
    name: str,
    fields: "list[Column | str | None]",
    timezone: "Column | str | None",
    date: "Column | str | None",
    time: "Column | str | None",
) -> Column:
    given = [field for field in fields if field is not None]
    if len(given) != (len(fields) if date is None else 0) or (date is None and time is not None):
        message = f"{name} takes either a date, or every field from the year to the second."
        raise PySparkValueError(message, "CANNOT_SET_TOGETHER")
    if date is not None and time is None and timezone is not None:
        time = _call("to_time", "00:00")
    return _of_numbers(name, *given, date, time, timezone)


def current_date() -> Column:
    return _call("current_date")


def curdate() -> Column:
    return _call("curdate")


def current_timestamp() -> Column:
    return _call("current_timestamp")


def now() -> Column:
    return _call("now")


def localtimestamp() -> Column:
    return _call("localtimestamp")


def current_timezone() -> Column:
    return _call("current_timezone")


def to_date(col: ColumnOrName, format: str | None = None) -> Column:
    return _with_values("to_date", col, format)


def try_to_date(col: ColumnOrName, format: str | None = None) -> Column:
    return _with_values("try_to_date", col, format)


def to_timestamp(col: ColumnOrName, format: str | None = None) -> Column:
    return _with_values("to_timestamp", col, format)


def try_to_timestamp(col: ColumnOrName, format: "Column | str | None" = None) -> Column:
    return _of_numbers("try_to_timestamp", col, format)


def to_timestamp_ltz(timestamp: ColumnOrName, format: "Column | str | None" = None) -> Column:
    return _of_numbers("to_timestamp_ltz", timestamp, format)


def to_timestamp_ntz(timestamp: ColumnOrName, format: "Column | str | None" = None) -> Column:
    return _of_numbers("to_timestamp_ntz", timestamp, format)


def to_unix_timestamp(timestamp: ColumnOrName, format: "Column | str | None" = None) -> Column:
    return _of_numbers("to_unix_timestamp", timestamp, format)


def date_format(date: ColumnOrName, format: str) -> Column:
    return _with_values("date_format", date, format)


def unix_timestamp(
    timestamp: "Column | str | None" = None, format: str = "yyyy-MM-dd HH:mm:ss"
) -> Column:
    return _with_values(
        "unix_timestamp", current_timestamp() if timestamp is None else timestamp, format
    )


def from_unixtime(timestamp: ColumnOrName, format: str = "yyyy-MM-dd HH:mm:ss") -> Column:
    return _with_values("from_unixtime", timestamp, format)


def unix_date(col: ColumnOrName) -> Column:
    return _of_columns("unix_date", col)


def unix_seconds(col: ColumnOrName) -> Column:
    return _of_columns("unix_seconds", col)


def unix_millis(col: ColumnOrName) -> Column:
    return _of_columns("unix_millis", col)


def unix_micros(col: ColumnOrName) -> Column:
    return _of_columns("unix_micros", col)


def timestamp_seconds(col: ColumnOrName) -> Column:
    return _of_columns("timestamp_seconds", col)


def timestamp_millis(col: ColumnOrName) -> Column:
    return _of_columns("timestamp_millis", col)


def timestamp_micros(col: ColumnOrName) -> Column:
    return _of_columns("timestamp_micros", col)


def date_from_unix_date(days: ColumnOrName) -> Column:
    return _of_columns("date_from_unix_date", days)


def year(col: ColumnOrName) -> Column:
    return _of_columns("year", col)


def quarter(col: ColumnOrName) -> Column:
    return _of_columns("quarter", col)


def month(col: ColumnOrName) -> Column:
    return _of_columns("month", col)


def day(col: ColumnOrName) -> Column:
    return _of_columns("day", col)


def dayofmonth(col: ColumnOrName) -> Column:
    return _of_columns("dayofmonth", col)


def dayofyear(col: ColumnOrName) -> Column:
    return _of_columns("dayofyear", col)


def hour(col: ColumnOrName) -> Column:
    return _of_columns("hour", col)


def minute(col: ColumnOrName) -> Column:
    return _of_columns("minute", col)


def second(col: ColumnOrName) -> Column:
    return _of_columns("second", col)


def weekofyear(col: ColumnOrName) -> Column:
    return _of_columns("weekofyear", col)


def dayname(col: ColumnOrName) -> Column:
    return _of_columns("dayname", col)


def monthname(col: ColumnOrName) -> Column:
    return _of_columns("monthname", col)


def dayofweek(col: ColumnOrName) -> Column:
    """From 1 for Sunday."""
    return _of_columns("dayofweek", col)


def weekday(col: ColumnOrName) -> Column:
    """From 0 for Monday."""
    return _of_columns("weekday", col)


def extract(field: Column, source: ColumnOrName) -> Column:
    return _of_columns("extract", field, source)


def date_part(field: Column, source: ColumnOrName) -> Column:
    return _of_columns("date_part", field, source)


def datepart(field: Column, source: ColumnOrName) -> Column:
    return _of_columns("datepart", field, source)


def date_add(start: ColumnOrName, days: "Column | str | int") -> Column:
    return _of_numbers("date_add", start, days)


def dateadd(start: ColumnOrName, days: "Column | str | int") -> Column:
    return _of_numbers("dateadd", start, days)


def date_sub(start: ColumnOrName, days: "Column | str | int") -> Column:
    return _of_numbers("date_sub", start, days)


def add_months(start: ColumnOrName, months: "Column | str | int") -> Column:
    return _of_numbers("add_months", start, months)


def datediff(end: ColumnOrName, start: ColumnOrName) -> Column:
    return _of_columns("datediff", end, start)


def date_diff(end: ColumnOrName, start: ColumnOrName) -> Column:
    return _of_columns("date_diff", end, start)


def months_between(date1: ColumnOrName, date2: ColumnOrName, roundOff: bool = True) -> Column:
    return _of_numbers("months_between", date1, date2, roundOff)


def timestamp_add(unit: str, quantity: ColumnOrName, ts: ColumnOrName) -> Column:
    return _of_columns("timestampadd", Column(_operand(unit)), quantity, ts)


def timestamp_diff(unit: str, start: ColumnOrName, end: ColumnOrName) -> Column:
    return _of_columns("timestampdiff", Column(_operand(unit)), start, end)


def last_day(date: ColumnOrName) -> Column:
    return _of_columns("last_day", date)


def next_day(date: ColumnOrName, dayOfWeek: str) -> Column:
    return _with_values("next_day", date, dayOfWeek)


def trunc(date: ColumnOrName, format: str) -> Column:
    return _with_values("trunc", date, format)


def date_trunc(format: str, timestamp: ColumnOrName) -> Column:
    return _of_columns("date_trunc", Column(_operand(format)), timestamp)


def from_utc_timestamp(timestamp: ColumnOrName, tz: Column | str) -> Column:
    return _with_values("from_utc_timestamp", timestamp, tz)


def to_utc_timestamp(timestamp: ColumnOrName, tz: Column | str) -> Column:
    return _with_values("to_utc_timestamp", timestamp, tz)


def convert_timezone(sourceTz: Column | None, targetTz: Column, sourceTs: ColumnOrName) -> Column:
    return _of_numbers("convert_timezone", sourceTz, targetTz, sourceTs)


def make_time(hour: ColumnOrName, minute: ColumnOrName, second: ColumnOrName) -> Column:
    """A time of day. The seconds may have a fraction."""
    return _of_columns("make_time", hour, minute, second)


def to_time(str: ColumnOrName, format: "ColumnOrName | None" = None) -> Column:
    """Text as a time of day, by a pattern or else as `HH:mm:ss`."""
    return _of_numbers("to_time", str, format)


def try_to_time(str: ColumnOrName, format: "ColumnOrName | None" = None) -> Column:
    """Like `to_time`, with null for other text."""
    return _of_numbers("try_to_time", str, format)


def time_trunc(unit: ColumnOrName, time: ColumnOrName) -> Column:
    """A time of day, cut to a unit from `HOUR` to `MICROSECOND`."""
    return _of_columns("time_trunc", unit, time)


def time_diff(unit: ColumnOrName, start: ColumnOrName, end: ColumnOrName) -> Column:
    """The whole units from one time of day to another."""
    return _of_columns("time_diff", unit, start, end)


def make_date(year: ColumnOrName, month: ColumnOrName, day: ColumnOrName) -> Column:
    return _of_columns("make_date", year, month, day)


def make_timestamp(
    years: "Column | str | None" = None,
    months: "Column | str | None" = None,
    days: "Column | str | None" = None,
    hours: "Column | str | None" = None,
    mins: "Column | str | None" = None,
    secs: "Column | str | None" = None,
    timezone: "Column | str | None" = None,
    date: "Column | str | None" = None,
    time: "Column | str | None" = None,
) -> Column:
    return _timestamp(
        "make_timestamp", [years, months, days, hours, mins, secs], timezone, date, time
    )


def make_timestamp_ltz(
    years: ColumnOrName,
    months: ColumnOrName,
    days: ColumnOrName,
    hours: ColumnOrName,
    mins: ColumnOrName,
    secs: ColumnOrName,
    timezone: "Column | str | None" = None,
) -> Column:
    return _of_numbers("make_timestamp_ltz", years, months, days, hours, mins, secs, timezone)


def make_timestamp_ntz(
    years: "Column | str | None" = None,
    months: "Column | str | None" = None,
    days: "Column | str | None" = None,
    hours: "Column | str | None" = None,
    mins: "Column | str | None" = None,
    secs: "Column | str | None" = None,
    date: "Column | str | None" = None,
    time: "Column | str | None" = None,
) -> Column:
    return _timestamp(
        "make_timestamp_ntz", [years, months, days, hours, mins, secs], None, date, time
    )


def make_interval(
    years: "Column | str | None" = None,
    months: "Column | str | None" = None,
    weeks: "Column | str | None" = None,
    days: "Column | str | None" = None,
    hours: "Column | str | None" = None,
    mins: "Column | str | None" = None,
    secs: "Column | str | None" = None,
) -> Column:
    return _interval("make_interval", years, months, weeks, days, hours, mins, secs=secs)


def try_make_timestamp(
    years: "Column | str | None" = None,
    months: "Column | str | None" = None,
    days: "Column | str | None" = None,
    hours: "Column | str | None" = None,
    mins: "Column | str | None" = None,
    secs: "Column | str | None" = None,
    timezone: "Column | str | None" = None,
    date: "Column | str | None" = None,
    time: "Column | str | None" = None,
) -> Column:
    return _timestamp(
        "try_make_timestamp", [years, months, days, hours, mins, secs], timezone, date, time
    )


def try_make_timestamp_ltz(
    years: ColumnOrName,
    months: ColumnOrName,
    days: ColumnOrName,
    hours: ColumnOrName,
    mins: ColumnOrName,
    secs: ColumnOrName,
    timezone: "Column | str | None" = None,
) -> Column:
    return _of_numbers("try_make_timestamp_ltz", years, months, days, hours, mins, secs, timezone)


def try_make_timestamp_ntz(
    years: "Column | str | None" = None,
    months: "Column | str | None" = None,
    days: "Column | str | None" = None,
    hours: "Column | str | None" = None,
    mins: "Column | str | None" = None,
    secs: "Column | str | None" = None,
    date: "Column | str | None" = None,
    time: "Column | str | None" = None,
) -> Column:
    return _timestamp(
        "try_make_timestamp_ntz", [years, months, days, hours, mins, secs], None, date, time
    )


def try_make_interval(
    years: "Column | str | None" = None,
    months: "Column | str | None" = None,
    weeks: "Column | str | None" = None,
    days: "Column | str | None" = None,
    hours: "Column | str | None" = None,
    mins: "Column | str | None" = None,
    secs: "Column | str | None" = None,
) -> Column:
    return _interval("try_make_interval", years, months, weeks, days, hours, mins, secs=secs)


def make_dt_interval(
    days: "Column | str | None" = None,
    hours: "Column | str | None" = None,
    mins: "Column | str | None" = None,
    secs: "Column | str | None" = None,
) -> Column:
    return _interval("make_dt_interval", days, hours, mins, secs=secs)


def make_ym_interval(
    years: "Column | str | None" = None, months: "Column | str | None" = None
) -> Column:
    return _of_numbers("make_ym_interval", 0 if years is None else years, months)


def window(
    timeColumn: ColumnOrName,
    windowDuration: str,
    slideDuration: str | None = None,
    startTime: str | None = None,
) -> Column:
    """A struct of the start and the end of the stretch that holds each time."""
    return _with_values(
        "window", timeColumn, windowDuration, slideDuration or windowDuration, startTime
    )


def session_window(timeColumn: ColumnOrName, gapDuration: Column | str) -> Column:
    """As a grouping key, the stretch in which rows follow each other with no longer gap."""
    return _with_values("session_window", timeColumn, gapDuration)


def window_time(windowColumn: ColumnOrName) -> Column:
    return _of_columns("window_time", windowColumn)


def time_bucket(bucket_size: Column, ts: ColumnOrName, origin: Column | None = None) -> Column:
    return _of_numbers("time_bucket", bucket_size, ts, origin)
