"""The parts of `spark.sql` that concern Python: its values, its DataFrames and its settings."""

import os
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

from firesteel import _native
from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column, _operand
from firesteel.sql.dataframe import DataFrame

SET = re.compile(r"\s*SET\s+([\w.-]+)\s*(?:=\s*(.*?))?[\s;]*", re.IGNORECASE | re.DOTALL)


class _Formatter(string.Formatter):
    """Fills in `{name}`. A value becomes a parameter, so text never becomes SQL."""

    def __init__(self) -> None:
        self.views: dict[str, DataFrame] = {}
        self.parameters: dict[str, _native.Expr] = {}

    def format_field(self, value: Any, format_spec: str) -> str:
        name = f"_formatted_{os.urandom(16).hex()}"
        if isinstance(value, DataFrame):
            name = next((known for known, df in self.views.items() if df is value), name)
            self.views[name] = value
            return name
        if isinstance(value, list | tuple):
            return f"({', '.join(self.format_field(item, format_spec) for item in value)})"
        if format_spec and not isinstance(value, Column):
            raise PySparkValueError("A value in a SQL template takes no format specification.")
        self.parameters[name] = _operand(value)
        return f":{name}"


def shown_setting(settings: dict[str, str], key: str, value: str | None) -> str:
    """Beside the secrets, Spark hides whatever speaks of a URL."""
    if "url" in f"{key}={value}".lower():
        return "*********(redacted)"
    return _native.hide_secrets(settings | {key: value or "<undefined>"})[key]


def run(
    engine: _native.Session,
    text: str,
    args: Mapping[str, Any] | Sequence[Any] | None,
    values: dict[str, Any],
) -> _native.Frame:
    formatter = _Formatter()
    text = formatter.format(text, **values) if values else text
    named = args if isinstance(args, Mapping) else {str(n): v for n, v in enumerate(args or [], 1)}
    parameters = {name: _operand(value) for name, value in named.items()} | formatter.parameters
    try:
        for name, df in formatter.views.items():
            df.createTempView(name)
        return _native.sql(engine, text, parameters)
    finally:
        for name in formatter.views:
            _native.drop_view(engine, name, False)
