"""The parts of `spark.sql` that concern Python: its values and its DataFrames."""

import os
import string
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel.errors import PySparkValueError
from firesteel.sql import _set_statements, _variables
from firesteel.sql.column import Column, _operand
from firesteel.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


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


def run(
    session: "SparkSession",
    text: str,
    args: Mapping[str, Any] | Sequence[Any] | None,
    values: dict[str, Any],
) -> DataFrame:
    formatter = _Formatter()
    text = formatter.format(text, **values) if values else text
    text = _variables.substitute(text, session.conf._settings)
    if (result := _set_statements.run(session, text)) is not None:
        return result
    named = args if isinstance(args, Mapping) else {str(n): v for n, v in enumerate(args or [], 1)}
    parameters = {name: _operand(value) for name, value in named.items()} | formatter.parameters
    try:
        for name, df in formatter.views.items():
            df.createTempView(name)
        return session._data_frame(_native.sql(session._engine, text, parameters))
    finally:
        for name in formatter.views:
            _native.drop_view(session._engine, name, False)
