"""Judges an output folder with pyarrow and boto3 alone."""

import io

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

OLD, NEW, UNMARKED = "old", "new", "no _SUCCESS"


class Violation(AssertionError):
    """A promise that firesteel broke."""


def require(condition, message):
    if not condition:
        raise Violation(message)


def encode(table, kind):
    content = io.BytesIO()
    {"csv": pyarrow.csv.write_csv, "parquet": pyarrow.parquet.write_table}[kind](table, content)
    return content.getvalue()


def decode(content, kind):
    read = {"csv": pyarrow.csv.read_csv, "parquet": pyarrow.parquet.read_table}[kind]
    return read(pa.BufferReader(content))


def old_files(kind, count):
    """An earlier run's output."""
    return {
        f"part-{n:05}-earlier.{kind}": encode(pa.table({"id": [-1 - n]}), kind)
        for n in range(count)
    }


def state(store, old, export):
    """`OLD`, `NEW` or `UNMARKED`. `_SUCCESS` beside anything else is a violation."""
    if "_SUCCESS" not in store.files():
        return UNMARKED
    files = {name: store.read(name) for name in store.data_files()}
    if files == old:
        return OLD
    require(files, "_SUCCESS stands beside no data")
    require(not files.keys() & old.keys(), f"_SUCCESS stands beside a mixture: {sorted(files)}")
    try:
        table = pa.concat_tables(decode(content, export.output) for content in files.values())
    except (pa.ArrowException, OSError) as error:
        raise Violation(f"_SUCCESS stands beside a broken file: {error}") from error
    require(export.holds(table.sort_by("id")), f"_SUCCESS stands beside {len(table)} wrong rows")
    return NEW
