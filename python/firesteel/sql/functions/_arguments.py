"""Arguments that may be left out, or given as a plain value."""

import random
from typing import Any

from firesteel.sql.column import Column, _of_columns
from firesteel.sql.functions._basic import lit


def _of_given(name: str, *columns: Column | str | None) -> Column:
    """A call without the optional arguments at the end that were left out."""
    given = list(columns)
    while given and given[-1] is None:
        given.pop()
    return _of_columns(name, *given)


def _optional_value(value: Any) -> Column | None:
    return None if value is None else lit(value)


def _seed(seed: Column | int | None) -> Column:
    """A random `Column` has its seed from the start, and so one value wherever it is used."""
    return lit(random.getrandbits(63) if seed is None else seed)


def _column_or_int(value: Column | str | int) -> Column | str:
    """A string here names a column."""
    return value if isinstance(value, Column | str) else lit(value)
