"""Written Parquet, as pyarrow and DuckDB read it: the values, the bounds and the encodings."""

import math
import random
import struct
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from firesteel.sql import functions as F
from tests.support.frames import rows
from tests.support.parquet_files import assert_same, random_table

CODECS = ["none", "snappy", "gzip", "zstd", "brotli", "lz4", "lz4_raw"]


@pytest.fixture
def written(spark, tmp_path):
    """Writes columns as one file, and returns its path."""

    def write(columns, **options):
        frame = spark.createDataFrame(pa.table(columns)).coalesce(1)
        frame.write.options(**options).parquet(str(tmp_path / "out"), "overwrite")
        [path] = (tmp_path / "out").glob("*.parquet")
        return str(path)

    return write


def _chunks(path, leaf=0):
    footer = pq.read_metadata(path)
    return [footer.row_group(at).column(leaf) for at in range(footer.num_row_groups)]


@pytest.mark.parametrize("seed", range(len(CODECS)))
def test_seeded_tables_keep_their_values_and_have_true_bounds(spark, written, seed):
    table = random_table(random.Random(seed), 45_000 if seed == 1 else 2500)
    options = {"compression": CODECS[seed], "parquet.block.size": "1m" if seed == 1 else "20k"}
    path = written(table, **options)

    assert_same(pq.read_table(path), table)
    assert_same(spark.read.parquet(path).toArrow(), table)
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        values, stored = file.read_row_group(group), file.metadata.row_group(group)
        for chunk in map(stored.column, range(stored.num_columns)):
            if chunk.path_in_schema in values.column_names:
                _assert_bounds(chunk.statistics, values[chunk.path_in_schema])


def _assert_bounds(statistics, values):
    assert statistics.null_count == values.null_count
    has_nan = pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()
    if has_nan or values.null_count == len(values):
        assert not statistics.has_min_max
        return
    least, greatest = pc.min_max(values).as_py().values()
    if isinstance(greatest, str) and max(len(least), len(greatest)) > 64:
        assert statistics.min <= least
        assert statistics.max >= greatest
    else:
        assert (statistics.min, statistics.max) == (least, greatest)


def _nested(rng, depth):
    """A type, and a function that draws a value of it."""
    kind = rng.choice(["list", "struct", "map"] if depth else ["number", "text"])
    if not depth:
        types = {"number": (pa.int64(), int), "text": (pa.string(), str)}
        return types[kind][
            0
        ], lambda: None if rng.random() < 0.2 else types[kind][1](rng.randrange(9))
    (inner, draw), (other, draw_other) = _nested(rng, depth - 1), _nested(rng, rng.randrange(depth))
    data_type, whole = {
        "list": (pa.list_(inner), lambda: [draw() for _ in range(rng.randrange(4))]),
        "struct": (pa.struct({"a": inner, "b": other}), lambda: {"a": draw(), "b": draw_other()}),
        "map": (pa.map_(pa.int32(), inner), lambda: [(k, draw()) for k in range(rng.randrange(3))]),
    }[kind]
    return data_type, lambda: None if rng.random() < 0.15 else whole()


@pytest.mark.parametrize("seed", range(6))
def test_seeded_nested_columns_keep_their_nulls_and_empty_lists(spark, tmp_path, seed):
    rng = random.Random(seed)
    data_type, draw = _nested(rng, 1 + seed % 4)
    values = pa.array([draw() for _ in range(1500)], data_type)
    frame = spark.createDataFrame(pa.table({"id": range(len(values)), "value": values}))
    # A null that the query makes hides the items beneath it.
    kept = F.when(F.col("id") % 7 > 0, F.col("value")).alias("value")
    frame.select("id", kept).write.option("maxRecordsPerFile", 400).parquet(str(tmp_path / "out"))

    expected = [value if at % 7 else None for at, value in enumerate(values.to_pylist())]
    assert pq.read_table(tmp_path / "out").sort_by("id")["value"].to_pylist() == expected
    query = f"SELECT value FROM '{tmp_path}/out/*.parquet' ORDER BY id"
    assert duckdb.sql(query).to_arrow_table()["value"].to_pylist() == expected


@pytest.mark.parametrize(
    ("value", "least", "greatest"),
    [
        ("a" * 64, "a" * 64, "a" * 64),
        ("a" * 65, "a" * 64, "a" * 63 + "b"),
        ("a" * 63 + "é", "a" * 63, "a" * 62 + "b"),
        ("a" * 61 + "\ud7ff!", "a" * 61 + "\ud7ff", "a" * 61 + "\ue000"),
        ("a" * 60 + "\U0010ffff!", "a" * 60 + "\U0010ffff", "a" * 59 + "b"),
        ("\U0010ffff" * 17, None, None),
        (b"\x01" + b"\xff" * 70, b"\x01" + b"\xff" * 63, b"\x02"),
        (b"\xff" * 70, None, None),
    ],
    ids=range(8),
)
def test_a_long_value_lies_within_short_bounds(spark, written, value, least, greatest):
    path = written({"v": [value]})

    [chunk] = _chunks(path)
    assert (chunk.statistics.min, chunk.statistics.max) == (least, greatest)
    assert spark.read.parquet(path).where(F.col("v") == F.lit(value)).count() == 1


def test_a_bound_of_zero_covers_both_zeros(written):
    path = written({"negative": [-0.0], "positive": [0.0]})

    for leaf in range(2):
        [chunk] = _chunks(path, leaf)
        signs = [math.copysign(1, bound) for bound in (chunk.statistics.min, chunk.statistics.max)]
        assert signs == [-1, 1]


def test_wide_decimals_are_bounded_by_their_signed_value(written):
    values = [Decimal(number) for number in (5, -(10**25), 10**24, -1)]
    [chunk] = _chunks(written({"v": pa.array(values, pa.decimal128(30, 0))}))

    assert (chunk.statistics.min, chunk.statistics.max) == (min(values), max(values))


def test_a_dictionary_lasts_as_long_as_it_pays(spark, written):
    count = 120_000
    columns = {
        "few": [f"word {n % 50}" for n in range(count)],
        "many": [f"word {n}" for n in range(count)],
        "few_then_many": [f"word {n % 50 if n < count // 2 else n}" for n in range(count)],
        "nulls_then_many": [None if n < count // 2 else n for n in range(count)],
    }
    path = written(columns)

    has_dictionary = [_chunks(path, leaf)[0].has_dictionary_page for leaf in range(3)]
    assert has_dictionary == [True, False, True]
    assert pq.read_table(path).to_pydict() == columns
    assert duckdb.sql(f"FROM '{path}'").to_arrow_table().to_pydict() == columns
    assert spark.read.parquet(path).toArrow().to_pydict() == columns


def test_pages_that_snappy_cannot_shrink_are_stored_whole(spark, written):
    rng = random.Random(0)
    columns = {"noise": [rng.randbytes(rng.randrange(50)) for _ in range(50_000)]}
    path = written(columns)

    [chunk] = _chunks(path)
    assert 1 < chunk.total_compressed_size / chunk.total_uncompressed_size < 1.001
    assert pq.read_table(path).to_pydict() == columns
    assert duckdb.sql(f"FROM '{path}'").to_arrow_table().to_pydict() == columns
    assert spark.read.parquet(path).toArrow().to_pydict() == columns


def test_the_page_index_leads_to_each_row(spark, written):
    count = 100_000
    texts = [None if 20_000 <= n < 70_000 else f"{n:06}" for n in range(count)]
    path = written(
        {"n": range(count), "text": texts, "items": [[n] * (n % 3) for n in range(count)]}
    )
    frame = spark.read.parquet(path)

    assert all(_chunks(path, leaf)[0].has_column_index for leaf in range(3))
    for n in (0, 19_999, 70_000, count - 1):
        assert rows(frame.where(F.col("text") == f"{n:06}")) == [(n, texts[n], [n] * (n % 3))]
    assert frame.where("text IS NULL").count() == 50_000


def test_lz4_pages_come_in_parts_that_fit_hadoops_buffer(spark, written):
    text = random.Random(0).randbytes(400_000).hex()
    path = written({"text": [text]}, compression="lz4", **{"parquet.enable.dictionary": "false"})

    assert pq.read_table(path)["text"].to_pylist() == [text]
    assert spark.read.parquet(path).first().text == text
    [chunk] = _chunks(path)
    stored = Path(path).read_bytes()[: chunk.data_page_offset + chunk.total_compressed_size]
    at, lengths = stored.index(struct.pack(">I", 128 << 10)), []
    while at < len(stored):
        lengths += struct.unpack_from(">II", stored, at)
        at += 8 + lengths[-1]
    assert sum(lengths[::2]) > len(text)
    assert max(lengths) < 256 << 10
