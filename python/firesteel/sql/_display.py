"""What a shell or a notebook shows for a DataFrame: its schema, or its rows if settings say so."""

import re
from typing import TYPE_CHECKING

from firesteel.errors import IllegalArgumentException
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


def _known_schema(df: "DataFrame") -> StructType:
    schema: StructType = _parse_json(df._frame.known_schema())
    return schema


def text(df: "DataFrame") -> str:
    if not df._shows_html and (limits := _limits(df)):
        return df._frame.show(*limits, False)
    fields = (f"{field.name}: {field.dataType.simpleString()}" for field in _known_schema(df))
    return f"DataFrame[{', '.join(fields)}]"


def html(df: "DataFrame") -> str | None:
    from firesteel import _html

    df._shows_html = True
    if (limits := _limits(df)) is None:
        return None
    # The vertical form has each cell on a line of its own, and then a line if rows are left out.
    *lines, last = df._frame.show(*limits, True).split("\n")
    names = _known_schema(df).names
    rows = (
        [
            line[1 + len(name) :].partition(" | ")[2].rstrip(" ")
            for name, line in zip(names, lines[start:], strict=False)
        ]
        for start in range(1, len(lines) + 1, len(names) + 1)
    )
    if limits[0] == 0 and not df.isEmpty():
        last = "only showing top 0 rows"
    return _html.table(names, rows) + (f"{last}\n" if last.startswith("only") else "")
