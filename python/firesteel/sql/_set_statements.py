"""SQL's `SET` and `RESET`. A value there is raw text, so they do not go through the parser."""

import datetime
import re
from typing import TYPE_CHECKING

from firesteel import _native
from firesteel.context import TIME_ZONE
from firesteel.errors import ParseException
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

_FLAGS = re.IGNORECASE | re.DOTALL
_COMMENTS = r"(?:\s|--[^\n]*\n|/\*(?:(?!\*/).)*\*/)*"
# The parser refuses these by name.
_OTHER_STATEMENTS = r"(?:CATALOG|PATH|ROLE|VAR|VARIABLE)\s+[^\s=]|-v\b"
_STATEMENT = re.compile(rf"{_COMMENTS}(SET|RESET)\b(?!\s*(?:{_OTHER_STATEMENTS}))(.*)", _FLAGS)
_PAIR = re.compile(r"(?:`([^`]+)`|([\w.:-]+))\s*(?:=\s*(?:`(.*)`|([^;]*)))?", _FLAGS)
_ZONE = re.compile(r"TIME\s+ZONE\s+(.+)", _FLAGS)
_OLD_NAMES = dict.fromkeys(
    ("mapred.reduce.tasks", "mapreduce.job.reduces"), "spark.sql.shuffle.partitions"
)
_HIDDEN = "*********(redacted)"


def is_one(text: str) -> bool:
    return bool(_STATEMENT.fullmatch(text))


def run(session: "SparkSession", text: str) -> "DataFrame | None":
    """The statement's result, or None if it is of another kind."""
    if not (statement := _STATEMENT.fullmatch(text)):
        return None
    rest = statement[2].rstrip("; \t\r\n").lstrip()
    if statement[1].upper() == "RESET":
        _reset(session, _pair(rest)[0] if rest else None)
        return session.createDataFrame([], StructType())
    rows = [_set(session, rest)] if rest else _listing(session)
    return session.createDataFrame(rows, "key string not null, value string not null")


def _pair(text: str) -> tuple[str, str | None]:
    if not (pair := _PAIR.fullmatch(text)):
        # The text is left out, as it may hold a password.
        message = "Write SET key or SET key=value. A key or value with a `;` goes in backquotes."
        raise ParseException(message, "INVALID_SET_SYNTAX")
    return pair[1] or pair[2], pair[4] if pair[3] is None else pair[3]


def _set(session: "SparkSession", text: str) -> tuple[str, str]:
    zone = _ZONE.fullmatch(text)
    key, value = (TIME_ZONE, _zone_id(session, zone[1])) if zone else _pair(text)
    key = _OLD_NAMES.get(key, key)
    if value is None:
        value = session._engine.setting(key)
    else:
        session.conf.set(key.removeprefix("hivevar:"), value)
    if value is None:
        return key, "<undefined>"
    # Beside the secrets, Spark hides whatever speaks of a URL.
    if "url" in f"{key}={value}".lower():
        return key, _HIDDEN
    return key, _native.hide_if_secret(session.conf.getAll | {key: value}, key) or ""


def _zone_id(session: "SparkSession", text: str) -> str:
    if text.upper() == "LOCAL":
        return session.sparkContext._settings.local_zone
    ((zone,),) = session.range(1).selectExpr(text).collect()
    if isinstance(zone, datetime.timedelta):
        return datetime.timezone(zone).tzname(None).removeprefix("UTC") or "Z"
    return str(zone)


def _listing(session: "SparkSession") -> list[tuple[str, str]]:
    return sorted(_native.hide_secrets(session.conf.getAll).items())


def _reset(session: "SparkSession", key: str | None) -> None:
    """Back to the values with which the session began."""
    keys = [key] if key else list(session.conf.getAll | session._first_settings)
    session.conf._settings.update({key: session._first_settings.get(key) for key in keys})
