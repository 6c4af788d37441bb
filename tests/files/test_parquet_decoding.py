"""A scan decodes only the rows that pass its filters and joins, and gives what pyarrow gives."""

import os
import random
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import ArithmeticException, NumberFormatException, SparkRuntimeException
from firesteel.sql import functions as F
from tests.support.frames import rows
from tests.support.parquet_files import COLUMNS, assert_same, random_table, spoil, write_oddly

_ORDERED = ["id", "tiny", "small", "whole", "large", "single", "ratio", "price", "total", "fine"]
_ORDERED += ["unsigned", "day", "clock", "word"]


def _test(rng, table):
    name, other = rng.sample(_ORDERED, 2)
    column = F.col(name)

    def value():
        drawn = table[name][rng.randrange(table.num_rows)].as_py()
        return F.lit(drawn).cast("timestamp_ntz") if name == "clock" else F.lit(drawn)

    return rng.choice(
        [
            lambda: column == value(),
            lambda: column < value(),
            lambda: column >= value(),
            lambda: column != value(),
            lambda: column.isin(value(), value(), value()),
            lambda: column.isNull() | (column > value()),
            lambda: F.col(rng.choice(list(COLUMNS))).isNotNull(),
            lambda: F.pmod(F.hash(column, other), rng.choice([2, 5, 500])) == 0,
            lambda: F.col("id") % rng.choice([2, 3, 50, 3000]) == 1,
            lambda: F.col("word").like(rng.choice(["w1%", "%a%", "_"])),
            lambda: F.col("flag"),
            lambda: F.size("items") > 1,
            lambda: F.col("pair.number") % 2 == 1,
        ]
    )()


def _condition(rng, table, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return _test(rng, table)
    left, right = (_condition(rng, table, depth - 1) for _ in range(2))
    return rng.choice([left & right, left & right, left | right, ~left & right])


def _stored_and_in_memory(spark, rng, table, folder):
    write_oddly(rng, table, folder / "a.parquet")
    stored = spark.read.parquet(str(folder / "a.parquet"))
    return stored, spark.createDataFrame(stored.toArrow())


@pytest.mark.parametrize("seed", range(8))
def test_seeded_filters_on_odd_files(spark, tmp_path, seed):
    rng = random.Random(seed)
    table = random_table(rng, 20_000 if seed == 0 else 3000)
    stored, in_memory = _stored_and_in_memory(spark, rng, table, tmp_path)
    assert_same(stored.toArrow(), table)

    for _ in range(12):
        condition = _condition(rng, table)
        names = rng.sample(table.column_names, rng.choice([1, 3, 8]))
        passing = in_memory.where(condition).select("id").toArrow()["id"]

        assert_same(
            stored.where(condition).select(names).toArrow(), table.select(names).take(passing)
        )
        assert stored.where(condition).count() == len(passing), condition


@pytest.mark.parametrize("seed", range(4))
def test_seeded_joins_on_odd_files(spark, tmp_path, seed):
    rng = random.Random(seed)
    table = random_table(rng, 8000)
    write_oddly(rng, table, tmp_path / "a.parquet")
    joined, passing = spark.read.parquet(str(tmp_path / "a.parquet")), range(table.num_rows)

    for name in rng.sample(["id", "small", "whole", "large", "price", "day", "word"], 2):
        values = table[name].to_pylist()
        keys = {values[row] for row in rng.choices(passing or [0], k=rng.choice([1, 30, 3000]))}
        joined = joined.join(
            spark.createDataFrame(pa.table({name: pa.array(keys, table[name].type)})), name
        )
        passing = [row for row in passing if values[row] is not None and values[row] in keys]

        assert_same(joined.orderBy("id").toArrow(), table.take(pa.array(passing, pa.int32())))


@pytest.fixture
def stored(spark, tmp_path):
    """Writes columns to `tmp_path/a.parquet`, and returns its path."""

    def write(columns, **options):
        pq.write_table(pa.table(columns), tmp_path / "a.parquet", **options)
        return str(tmp_path / "a.parquet")

    return write


def test_a_condition_fails_only_on_rows_that_reach_it(spark, stored):
    texts = ["1", "x", "3", "x"] * 10_000
    frame = spark.read.parquet(stored({"text": texts, "is_number": [t != "x" for t in texts]}))

    assert frame.where("is_number").where("int(text) > 2").count() == 10_000
    with pytest.raises(NumberFormatException):
        frame.where("int(text) > 2").where("is_number").count()


def test_a_limit_is_met_before_a_later_row_fails(spark, stored):
    frame = spark.read.parquet(stored({"n": range(100_000)}))
    rare = frame.where("100 / (50000 - n) < 1 AND n % 1000 = 0")

    assert rows(rare.limit(2)) == [(0,), (1000,)]
    with pytest.raises(ArithmeticException):
        rare.collect()


def test_a_dictionary_may_hold_a_value_that_only_dropped_rows_have(spark, stored):
    path = stored({"n": [1, 2**40] * 50, "is_small": [True, False] * 50})
    frame = spark.read.schema("n int, is_small boolean").parquet(path)

    assert frame.where("is_small").where("n + 1 = 2").count() == 50
    with pytest.raises(SparkRuntimeException, match="cannot be read as"):
        frame.where("n + 1 = 2").count()


def test_a_function_of_one_column_sees_only_the_rows_that_pass(spark, stored):
    texts = ["1", "x", None, "3"] * 10_000
    frame = spark.read.parquet(stored({"text": texts, "is_number": [t != "x" for t in texts]}))
    numbers = frame.where("is_number").selectExpr("coalesce(int(text), -1)")

    assert rows(numbers) == [(1,), (-1,), (3,)] * 10_000
    with pytest.raises(NumberFormatException, match="'x'"):
        frame.selectExpr("int(text)").collect()


@pytest.mark.parametrize("seed", range(4))
def test_seeded_functions_of_one_column(spark, tmp_path, seed):
    rng = random.Random(seed)
    table = random_table(rng, 40_000 if seed == 0 else 3000)
    stored, in_memory = _stored_and_in_memory(spark, rng, table, tmp_path)
    calls = ["upper(word)", "nvl(trim(word), '?')", "split(word, 'w')", "word", "hex(blob)"]
    calls += ["date_format(day, 'E')", "string(price)", "string(ratio)", "concat(word, tiny)"]

    for _ in range(6):
        chosen = [f"{call} AS c{at}" for at, call in enumerate(rng.sample(calls, 4))]
        condition = _condition(rng, table, 1) if rng.random() < 0.6 else F.lit(True)
        actual, expected = (
            each.where(condition).selectExpr(chosen) for each in (stored, in_memory)
        )
        assert_same(actual.toArrow(), expected.toArrow())


def test_a_join_on_a_column_that_the_scan_computes(spark, stored):
    frame = spark.read.parquet(stored({"word": ["a", "b", "c"] * 5000}))
    counts = frame.groupBy(F.upper("word").alias("key")).count()

    assert rows(counts.join(spark.createDataFrame([("B",)], "key string"), "key")) == [("B", 5000)]


def test_conditions_on_partitions_names_and_missing_columns(spark, tmp_path):
    for day, columns in [(1, {"n": [1, 2, 3]}), (2, {"n": [1, 2, 3], "extra": ["a", None, "b"]})]:
        (tmp_path / f"day={day}").mkdir()
        pq.write_table(pa.table(columns), tmp_path / f"day={day}/part{day}.parquet")
    frame = spark.read.parquet(str(tmp_path))

    assert sorted(rows(frame.where("n > day").select("day", "n"))) == [(1, 2), (1, 3), (2, 3)]
    assert sorted(rows(frame.where("extra IS NULL AND n = 2").select("day"))) == [(1,), (2,)]
    assert frame.where("input_file_name() LIKE '%part2%' OR n = 1").count() == 4


def test_other_columns_are_not_read_where_no_row_passes(spark, stored):
    path = stored({"n": range(200), "text": [str(n) for n in range(200)]}, row_group_size=100)
    spoil(path, 1, "text")
    frame = spark.read.parquet(path)

    assert rows(frame.where("n * n = 49")) == [(7, "7")]
    with pytest.raises(SparkRuntimeException, match="Cannot read"):
        frame.where("n * n = 22500").collect()


def test_a_count_reads_no_page(spark, stored):
    path = stored({"n": range(200)})
    spoil(path, 0, "n")

    assert spark.read.parquet(path).count() == 200


def test_the_page_index_skips_pages(spark, stored):
    options = {"max_rows_per_page": 500, "use_dictionary": False, "write_page_index": True}
    path = stored({"n": range(10_000)}, **options)
    spoil(path, 0, "n", skipped_share=0.5)
    frame = spark.read.parquet(path)

    assert rows(frame.where("n IN (3, 1200)")) == [(3,), (1200,)]
    spark.conf.set("spark.sql.parquet.filterPushdown", False)
    with pytest.raises(SparkRuntimeException, match="Cannot read"):
        spark.read.parquet(path).where("n IN (3, 1200)").collect()


@pytest.mark.parametrize("value_of", [int, str])
def test_a_bloom_filter_skips_row_groups(spark, stored, value_of):
    values = [value_of(n) for n in [*range(0, 200, 2), *range(1, 200, 2)]]
    path = stored({"key": values}, row_group_size=100, bloom_filter_options={"key": {"ndv": 1000}})
    spoil(path, 1, "key")
    frame = spark.read.parquet(path)

    assert rows(frame.where(F.col("key") == value_of(50))) == [(value_of(50),)]
    with pytest.raises(SparkRuntimeException, match="Cannot read"):
        frame.where(F.col("key") == value_of(51)).collect()


def test_a_key_outside_the_dictionary_is_an_error(spark, stored):
    path = stored({"n": [5, 6, 7] * 1000}, compression="none")
    spoil(path, 0, "n", skipped_share=0.99)

    with pytest.raises(SparkRuntimeException, match="Cannot read"):
        spark.read.parquet(path).collect()


def test_a_string_must_be_utf8_on_its_own(spark, stored):
    halves = pa.array([b"\xc3", b"\xa9"]).view(pa.string())

    with pytest.raises(SparkRuntimeException, match="not UTF-8"):
        spark.read.parquet(stored({"text": halves})).collect()


@pytest.mark.parametrize("pause", [0, 0.2])
def test_a_rewritten_file_is_read_afresh_though_its_size_and_time_stay(spark, stored, pause):
    path = stored({"a": [1, 2]})
    before = os.stat(path)
    # A footer is kept only once the file has been left alone for a moment.
    time.sleep(pause)
    assert rows(spark.read.parquet(path).where("a < 5")) == [(1,), (2,)]

    stored({"b": [8, 9]})
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(pause)

    assert os.stat(path).st_size == before.st_size
    assert rows(spark.read.parquet(path).where("b > 5")) == [(8,), (9,)]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_seeded_damage_to_pages_is_an_error_or_goes_unseen(spark, tmp_path, version):
    rng, path = random.Random(version), tmp_path / "a.parquet"
    table = random_table(rng, 300).select(["whole", "ratio", "price", "fine", "word", "blob"])
    options = {"max_rows_per_page": 100, "dictionary_pagesize_limit": 100, "compression": "none"}
    pq.write_table(table, path, data_page_version=version, write_statistics=False, **options)
    content = path.read_bytes()
    pages_end = len(content) - 8 - pq.read_metadata(path).serialized_size

    errors = []
    for _ in range(60):
        damaged = bytearray(content)
        for _ in range(rng.choice([1, 10])):
            damaged[rng.randrange(4, pages_end)] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        path.write_bytes(damaged)
        frame = spark.read.parquet(str(path))
        try:
            frame.where(rng.choice(["true", "whole % 7 = 0", "word > 'w1' OR fine < 0"])).toArrow()
        except SparkRuntimeException as error:
            errors.append(str(error))

    assert errors
    assert all("Cannot read" in error for error in errors)


@pytest.mark.parametrize("group_rows", [10_000, 3400, 100])
@pytest.mark.parametrize("splits", [2, 7, 40])
def test_splits_share_the_rows_freely_only_where_nothing_shows_it(
    spark, stored, group_rows, splits
):
    columns = {"n": range(10_000), "items": [[n] for n in range(10_000)]}
    path = stored(columns, row_group_size=group_rows, max_rows_per_page=300)
    spark.conf.set("spark.sql.files.maxPartitionBytes", os.stat(path).st_size // splits + 1)
    frame = spark.read.parquet(path)
    later = range(5001, 10_000)

    totals = frame.where("n > 5000").selectExpr("count(*)", "sum(n)", "sum(items[0] * n)")
    assert rows(totals) == [(len(later), sum(later), sum(n * n for n in later))]
    assert frame.count() == 10_000
    assert frame.agg(F.collect_list("n")).first()[0] == list(range(10_000))
    places = frame.select(F.spark_partition_id().alias("place"))
    assert places.distinct().count() == len({row.place for row in places.collect()})


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_sparks_lz4_pages_of_several_parts_are_read(spark, version):
    """Spark 4.3 wrote these rows with `parquet.enable.dictionary=false` and that page version."""
    path = Path(__file__).with_name("written_by_spark") / f"lz4-pages-{version}.parquet"
    expected = [(None if n == 7 else str(n % 10) * 6000, [["ab" * 50 * n]]) for n in range(100)]
    assert [tuple(row) for row in spark.read.parquet(str(path)).collect()] == expected
