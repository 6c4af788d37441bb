"""What a suite is made of."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Case(NamedTuple):
    # SQL, or a function of the session that gives a DataFrame or rows, or writes files.
    spark: str | Callable[[Any], Any]
    # The same in DuckDB's SQL, which Polars tries too, or a function of its connection that gives
    # rows. `None` if only Spark's API has the step.
    duckdb: str | Callable[[Any], list] | None
