"""Seeded tables, written by pyarrow in every layout that a reader must cope with."""

import datetime
import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

_WORDS = ["", "a", "ab", "é", "naïve", "x" * 16, "y" * 17, "z" * 64, "w" * 65, "12", "-7"]
_FLOATS = [math.nan, -0.0, 0.0, math.inf, -1.5]
_EPOCH = datetime.datetime(2020, 1, 1)
# For each column, its type and the value that a number stands for.
COLUMNS = {
    "tiny": (pa.int8(), lambda n: n % 256 - 128),
    "small": (pa.int16(), lambda n: n % 50_000 - 25_000),
    "whole": (pa.int32(), lambda n: n - 3),
    "large": (pa.int64(), lambda n: (n - 3) * 2**33),
    "unsigned": (pa.uint16(), lambda n: n % 65_536),
    "single": (pa.float32(), lambda n: _FLOATS[n] if n < len(_FLOATS) else n / 4),
    "ratio": (pa.float64(), lambda n: _FLOATS[n] if n < len(_FLOATS) else n / 8),
    "price": (pa.decimal128(9, 2), lambda n: Decimal(n - 5) / 100),
    "total": (pa.decimal128(18, 2), lambda n: Decimal(n - 5) * 10**8),
    "fine": (pa.decimal128(38, 10), lambda n: Decimal(n - 5) * 10**20),
    "day": (pa.date32(), lambda n: _EPOCH.date() + datetime.timedelta(days=n)),
    "clock": (pa.timestamp("ms"), lambda n: _EPOCH + datetime.timedelta(seconds=n)),
    "flag": (pa.bool_(), lambda n: n % 3 == 0),
    "word": (pa.string(), lambda n: _WORDS[n] if n < len(_WORDS) else f"w{n}" * (n % 5)),
    "blob": (pa.binary(), lambda n: bytes([n % 256]) * (n % 7)),
    "items": (pa.list_(pa.int32()), lambda n: [n, None, n + 1][: n % 4]),
    "words": (
        pa.list_(pa.field("item", pa.string(), False)),
        lambda n: [_WORDS[(n + k) % len(_WORDS)] for k in range(n % 5 if n % 97 else 300)],
    ),
    "pair": (
        pa.struct({"number": pa.int64(), "text": pa.string()}),
        lambda n: {"number": n if n % 4 else None, "text": str(n)},
    ),
}


def _numbers(rng, rows):
    """Few or many different ones, in any order, in runs or sorted."""
    different, run = rng.choice([1, 2, 9, 300, 70_000]), rng.choice([1, 1, 5, 200])
    numbers = []
    while len(numbers) < rows:
        numbers += [rng.randrange(different)] * rng.randint(1, run)
    return sorted(numbers[:rows]) if rng.random() < 0.3 else numbers[:rows]


def _column(rng, rows, kind, value_of, may_be_null):
    values = [value_of(n) for n in _numbers(rng, rows)]
    share, run = rng.choice([0, 0.001, 0.05, 0.5, 1]), rng.choice([1, 1, 70, 900])
    for start in range(0, rows if may_be_null else 0, run):
        if rng.random() < share:
            values[start : start + run] = [None] * len(values[start : start + run])
    return pa.array(values, kind)


def random_table(rng, rows):
    """It has `COLUMNS` after `id`, which numbers the rows."""
    fields = [pa.field(name, kind, rng.random() < 0.8) for name, (kind, _) in COLUMNS.items()]
    columns = [_column(rng, rows, *COLUMNS[field.name], field.nullable) for field in fields]
    schema = pa.schema([("id", pa.int32()), *fields])
    return pa.table([pa.array(range(rows), pa.int32()), *columns], schema=schema)


def assert_same(actual, expected):
    """NaN equals NaN here."""
    for name in expected.column_names:
        got, wanted = actual[name], expected[name].cast(actual[name].type)
        assert got.equals(wanted) or repr(got.to_pylist()) == repr(wanted.to_pylist()), name


def write_oddly(rng, table, path):
    options = {
        "row_group_size": rng.choice([table.num_rows, table.num_rows // 2 + 1, 701]),
        "max_rows_per_page": rng.choice([13, 64, 1000, 10**6]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "compression": rng.choice(["none", "snappy", "zstd"]),
        # A small limit makes a column turn from keys to plain values part of the way.
        "dictionary_pagesize_limit": rng.choice([200, 5000, 10**7]),
        "write_statistics": rng.random() < 0.8,
        "write_page_index": rng.random() < 0.6,
        "store_decimal_as_integer": rng.random() < 0.5,
        "use_dictionary": rng.random() < 0.7,
    }
    if rng.random() < 0.4:
        filtered = ["id", "whole", "large", "day", "word"]
        options["bloom_filter_options"] = {name: {"ndv": 2000} for name in filtered}
    if not options["use_dictionary"] and rng.random() < 0.5:
        options["column_encoding"] = {
            "whole": "DELTA_BINARY_PACKED",
            "ratio": "BYTE_STREAM_SPLIT",
            "word": rng.choice(["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]),
        }
    pq.write_table(table, path, **options)


def spoil(path, group, column, skipped_share=0.0):
    """Overwrites the pages of a leaf in a row group, apart from a share at their start."""
    stored = pq.read_metadata(path).row_group(group)
    chunks = (stored.column(at) for at in range(stored.num_columns))
    [chunk] = [chunk for chunk in chunks if chunk.path_in_schema == column]
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    skipped = int(chunk.total_compressed_size * skipped_share)
    with open(path, "r+b") as file:
        file.seek(start + skipped)
        file.write(b"\xff" * (chunk.total_compressed_size - skipped))
