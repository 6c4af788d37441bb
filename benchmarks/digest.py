"""A fingerprint of CSV output that ignores the order of rows and each tool's way of printing."""

from collections.abc import Iterable
from typing import BinaryIO

import polars
import pyarrow
import pyarrow.csv

from benchmarks.generate import items

_TYPES = {int: polars.Int64, float: polars.Float64}


def _value(name: str, example: object) -> polars.Expr:
    text = polars.col(name)
    if hasattr(example, "isoformat"):
        return text.str.strip_suffix("Z").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us")
    return text.cast(_TYPES.get(type(example), polars.String))


def digest(files: Iterable[BinaryIO], backslash_escapes: bool) -> tuple[int, int]:
    """The number of rows of exported `items`, and the sum of their hashes."""
    _, example = items(2)
    parse = pyarrow.csv.ParseOptions(
        escape_char="\\" if backslash_escapes else False, double_quote=not backslash_escapes
    )
    convert = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(example, pyarrow.string()),
        strings_can_be_null=True,
        null_values=[""],
    )
    rows = total = 0
    for file in files:
        with file:
            for batch in pyarrow.csv.open_csv(file, parse_options=parse, convert_options=convert):
                table = polars.DataFrame(batch)
                if set(table.columns) != set(example):
                    raise ValueError(f"The output has the columns {table.columns}.")
                values = table.select(_value(name, example[name]) for name in sorted(example))
                rows += len(values)
                total += values.hash_rows().sum()
    return rows, total % 2**64
