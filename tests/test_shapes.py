"""Very many columns, and very many small files."""

import pyarrow.parquet
import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F

ROWS = 300


@pytest.fixture
def wide(spark):
    """Nested and plain columns, with more leaves than are encoded at once."""
    kinds = [
        lambda n: F.when(n % 3 > 0, n),
        lambda n: n.cast("string"),
        lambda n: F.struct(n.alias("a"), F.array(n, F.lit(None)).alias("b")),
        lambda n: F.create_map(n % 2, n / 4),
    ]
    columns = [kinds[at % 4](F.col("id") + at).alias(f"c{at}") for at in range(200)]
    return spark.range(ROWS, numPartitions=1).select("id", *columns)


def test_wide_parquet_in_several_row_groups(spark, wide, tmp_path):
    wide.repartition(3).coalesce(1).write.option("parquet.block.size", "16k").parquet(
        str(tmp_path), mode="overwrite"
    )

    [file] = map(pyarrow.parquet.ParquetFile, tmp_path.glob("*.parquet"))
    assert file.metadata.num_columns > 256
    assert file.metadata.num_row_groups > 1
    assert file.read().sort_by("id").to_pylist() == wide.toArrow().to_pylist()
    back = spark.read.parquet(str(tmp_path)).where("id = 7")
    assert back.select("C199", "c2", "id").collect() == [({0: 51.5}, (9, [9, None]), 7)]


def test_arrays_do_not_shrink_the_row_groups_of_wide_parquet(spark, tmp_path):
    members = F.struct(*[(F.col("id") + at).alias(f"c{at}") for at in range(300)])
    rows = spark.range(3000, numPartitions=1).select(F.array_repeat(members, 3).alias("items"))

    rows.write.parquet(str(tmp_path), mode="overwrite")

    [file] = map(pyarrow.parquet.ParquetFile, tmp_path.glob("*.parquet"))
    assert (file.metadata.num_rows, file.metadata.num_row_groups) == (3000, 1)


def test_wide_parquet_without_rows(spark, wide, tmp_path):
    wide.limit(0).write.parquet(str(tmp_path), mode="overwrite")

    back = spark.read.parquet(str(tmp_path))
    assert (back.columns, back.count()) == (wide.columns, 0)


def test_many_computed_columns_keep_every_row_in_order(spark):
    columns = [(F.col("id") + at).alias(f"c{at}") for at in range(1000)]

    table = pyarrow.table(spark.range(3000, numPartitions=1).select(*columns))

    assert table["c999"].to_pylist() == list(range(999, 3999))
    assert max(map(len, table["c0"].chunks)) < 3000


@pytest.fixture
def small_files(tmp_path):
    for number in range(100, 200):
        (tmp_path / f"{number}.csv").write_text(f"{number}\n")
    return tmp_path


def test_small_files_are_read_in_order(spark, small_files):
    rows = spark.read.csv(str(small_files), "n int").collect()

    assert [row.n for row in rows] == list(range(100, 200))


def test_a_bad_file_that_is_read_ahead_fails_only_in_its_turn(spark, small_files):
    (small_files / "101.csv").write_text("bad\n")
    rows = spark.read.csv(str(small_files), "n int")

    assert rows.first() == (100,)
    with pytest.raises(PySparkException, match=r"101\.csv"):
        rows.collect()
