"""Row groups and partitions that a filter skips hold no row that passes it."""

import random

import pyarrow.parquet
import pytest

from tests.support import filters


@pytest.mark.parametrize("ansi", [True, False])
@pytest.mark.parametrize("zone", ["UTC", filters.ZONE])
def test_seeded_filters_on_row_groups_of_one_row(spark, tmp_path, zone, ansi):
    spark.conf.set("spark.sql.session.timeZone", zone)
    spark.conf.set("spark.sql.ansi.enabled", ansi)
    rows = spark.createDataFrame(filters.ROWS, filters.SCHEMA)
    path = str(tmp_path / "rows.parquet")
    pyarrow.parquet.write_table(
        rows.toArrow(), path, row_group_size=1, store_decimal_as_integer=True
    )
    rng = random.Random(f"{zone} {ansi}")

    drawn = [filters.random_filter(rng) for _ in range(100)]

    filters.assert_same_rows(spark.read.parquet(path), rows, drawn)


def test_a_partition_is_skipped_though_its_column_is_converted(spark, tmp_path):
    spark.sql("SELECT 1 AS id, date'2024-03-01' AS day").write.partitionBy("day").parquet(
        str(tmp_path / "t")
    )
    (tmp_path / "t/day=2024-02-29").mkdir()
    (tmp_path / "t/day=2024-02-29/damaged.parquet").write_text("not Parquet")
    table = spark.read.schema("id int, day date").parquet(str(tmp_path / "t"))

    assert [row.id for row in table.where("day > timestamp'2024-02-29 08:00:00'").collect()] == [1]
