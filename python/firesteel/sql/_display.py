"""What a shell or a notebook shows for a DataFrame: its schema, or its rows if settings say so."""

import re
from typing import TYPE_CHECKING

from firesteel.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from firesteel.sql.types import StructType, _parse_json

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

_PREFIX = "spark.sql.repl.eagerEval."


def _limits(df: "DataFrame") -> tuple[int, int] | None:
    """The most rows and the most characters of a cell, if rows are to be shown."""

    def setting(name: str, default: str) -> str:
        return str(df.sparkSession.conf.get(_PREFIX + name, default)).strip()

    def number(name: str) -> int:
        if not re.fullmatch(r"[+-]?\d{1,10}", text := setting(name, "20")):
            raise IllegalArgumentException(f"{_PREFIX}{name} must be an integer, not {text!r}.")
        return max(int(text), 0)

    is_eager = setting("enabled", "false").lower() == "true"
    return (number("maxNumRows"), number("truncate")) if is_eager else None


def text(df: "DataFrame") -> str:
    if not df._shows_html and (limits := _limits(df)):
        return df._frame.show(*limits, False)
    schema: StructType = _parse_json(df._frame.known_schema())
    fields = (f"{field.name}: {field.dataType.simpleString()}" for field in schema)
    return f"DataFrame[{', '.join(fields)}]"


def html(df: "DataFrame") -> str | None:
    from firesteel import _html

    df._shows_html = True
    if (limits := _limits(df)) is None:
        return None
    header, rows, has_more = df._frame.cells(*limits)
    rest = f"only showing top {len(rows)} row{'' if len(rows) == 1 else 's'}\n"
    return _html.table(header, rows) + (rest if has_more else "")


def explain_mode(extended: object, mode: object) -> str:
    """The mode that the two arguments of `explain` ask for."""
    if extended is not None and mode is not None:
        raise PySparkValueError("Give `extended` or `mode`, not both.", "CANNOT_SET_TOGETHER")
    if isinstance(extended, bool):
        return "extended" if extended else "simple"
    chosen = next((given for given in (extended, mode) if given is not None), "simple")
    if not isinstance(chosen, str):
        wanted = "`mode` takes a str" if extended is None else "`extended` takes a bool or a str"
        raise PySparkTypeError(f"{wanted}, not {type(chosen).__name__}.", "NOT_EXPECTED_TYPE")
    return chosen
