"""The schema of Parquet files that differ from each other."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import AnalysisException, SparkRuntimeException
from firesteel.sql import functions as F
from tests.support.frames import rows

# More than are all looked at when the DataFrame is made.
MANY_FILES = 1010


@pytest.fixture
def folder(tmp_path):
    """Makes a file of each set of columns, and returns their folder."""

    def make(*files):
        for number, columns in enumerate(files):
            pq.write_table(pa.table({"id": [number], **columns}), tmp_path / f"{number}.parquet")
        return tmp_path

    return make


def values(df, column="v"):
    return [row[column] for row in df.orderBy("id").collect()]


def test_the_schema_has_every_files_columns_and_fields(spark, folder):
    path = folder({"s": [{"a": 1}]}, {"l": [[{"x": 1}]], "S": [{"b": "b"}]}, {"l": [[{"y": 2}]]})

    df = spark.read.parquet(path)

    assert df.schema.simpleString() == (
        "struct<id:bigint,s:struct<a:bigint,b:string>,l:array<struct<x:bigint,y:bigint>>>"
    )
    assert sorted(rows(df)) == [
        (0, (1, None), None),
        (1, (None, "b"), [(1, None)]),
        (2, None, [(None, 2)]),
    ]


def test_turning_the_union_off_gives_the_first_files_schema(spark, folder):
    path = folder({}, {"v": [1]})

    assert spark.read.parquet(path, mergeSchema=False).columns == ["id"]
    spark.conf.set("spark.sql.parquet.mergeSchema", "false")
    assert spark.read.parquet(path).columns == ["id"]


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        (pa.array([1], pa.int8()), pa.array([2**40]), "bigint"),
        (pa.array([-1]), pa.array([2**64 - 1], pa.uint64()), "decimal(20,0)"),
        (pa.array([2**53]), pa.array([0.5]), "double"),
        (pa.array([0.5], pa.float32()), pa.array([0.1]), "double"),
        (pa.array([Decimal("123.4")]), pa.array([Decimal("0.125")]), "decimal(6,3)"),
        (pa.array([7], pa.int32()), pa.array([Decimal("0.5")]), "decimal(11,1)"),
        (pa.array([None]), pa.array(["a"]), "string"),
        (pa.array([[]]), pa.array([["a"]]), "array<string>"),
    ],
)
def test_types_widen_in_either_order(spark, folder, first, second, common):
    for a, b in (first, second), (second, first):
        df = spark.read.parquet(folder({"v": a}, {"v": b}))

        assert (dict(df.dtypes)["v"], values(df)) == (common, a.to_pylist() + b.to_pylist())


def test_dates_widen_to_local_times(spark, folder):
    path = folder({"v": [date(2024, 3, 9)]}, {"v": [datetime(2024, 3, 9, 1)]})

    assert values(spark.read.parquet(path)) == [datetime(2024, 3, 9), datetime(2024, 3, 9, 1)]


def test_a_long_is_not_rounded_to_fit_another_files_double(spark, folder):
    df = spark.read.parquet(folder({"v": [0.5]}, {"v": [2**53 + 1]}))

    with pytest.raises(SparkRuntimeException, match=r"`v` of .*1\.parquet holds BIGINT"):
        df.collect()


@pytest.mark.parametrize("other", [["a"], [datetime(2024, 3, 9)], [[1]]])
def test_types_with_nothing_in_common_fail_the_queries_that_use_them(spark, folder, other):
    path = folder({"v": [1]}, {"v": other})
    both_files = r"`v` is BIGINT in .*0\.parquet and .* in .*1\.parquet"

    assert values(spark.read.parquet(path).select("id"), "id") == [0, 1]
    with pytest.raises(SparkRuntimeException, match=both_files):
        spark.read.parquet(path).collect()
    with pytest.raises(SparkRuntimeException, match=both_files):
        spark.read.parquet(path, mergeSchema=True)


def test_local_times_and_instants_mix_only_in_utc(spark, folder):
    noon = datetime(2024, 3, 9, 12)
    path = folder({"v": pa.array([noon], pa.timestamp("us", "UTC"))}, {"v": [noon]})

    spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert rows(spark.read.parquet(path).select(F.hour("v"))) == [(12,), (12,)]
    spark.conf.set("spark.sql.session.timeZone", "Asia/Seoul")
    with pytest.raises(SparkRuntimeException, match=r"TIMESTAMP in .* TIMESTAMP_NTZ in"):
        spark.read.parquet(path).collect()


def test_a_void_column_never_blanks_other_files(spark, tmp_path):
    for day, value in enumerate([None, "a"]):
        df = spark.range(day, day + 1).select("id", F.struct(F.lit(value).alias("x")).alias("v"))
        df.write.parquet(tmp_path / f"day={day}")

    assert values(spark.read.parquet(tmp_path)) == [(None,), ("a",)]
    with pytest.raises(SparkRuntimeException, match="holds STRING, which cannot be read as VOID"):
        spark.read.parquet(tmp_path, mergeSchema=False).collect()


def test_names_that_differ_only_in_case_are_not_mixed_up(spark, folder):
    path = folder({"v": [{"ab": 1}]}, {"v": [{"AB": 2, "ab": 3}]})
    assert values(spark.read.parquet(path)) == [(1, None), (3, 2)]
    with pytest.raises(SparkRuntimeException, match="Both `AB` and `ab`"):
        spark.read.schema("v struct<Ab:long>").parquet(path).collect()

    path = folder({"v": [1]}, {"v": [2], "V": [3]})
    with pytest.raises(AnalysisException, match="`V` appears twice"):
        spark.read.parquet(path)
    spark.conf.set("spark.sql.caseSensitive", "true")
    assert values(spark.read.parquet(path), "V") == [None, 3]


def test_sparks_schema_in_a_rewritten_file_hides_no_column(spark, tmp_path):
    spark.sql("SELECT 1 id, 2 gone, 3 v").write.parquet(tmp_path / "old")
    [old] = (tmp_path / "old").glob("*.parquet")
    table = pa.table({"id": [1], "v": ["text"], "added": [True]})
    notes = pq.read_metadata(old).metadata
    pq.write_table(table.replace_schema_metadata(notes), tmp_path / "new")

    assert [row.asDict() for row in spark.read.parquet(tmp_path / "new").collect()] == (
        table.to_pylist()
    )


def test_a_damaged_file_fails_only_the_queries_that_need_it(spark, tmp_path, file):
    file("not Parquet", "k=1/a.parquet")
    spark.range(1).write.parquet(tmp_path / "k=2")
    df = spark.read.parquet(tmp_path)

    assert rows(df.where("k = 2")) == [(0, 2)]
    with pytest.raises(SparkRuntimeException, match=r"k=1/a\.parquet: it is not Parquet"):
        df.collect()


def fill(path, usual, second):
    """Makes many files. No sample holds the second."""
    pq.write_table(pa.table(usual), path / "0000")
    pq.write_table(pa.table(second), path / "0001")
    for number in range(2, MANY_FILES):
        (path / f"{number:04}").hardlink_to(path / "0000")
    return path


@pytest.fixture(scope="module")
def many_files(tmp_path_factory):
    usual = {"n": pa.array([1], pa.int32()), "v": ["b"]}
    second = {"n": [2**40], "v": ["a"], "rare": [True]}
    return fill(tmp_path_factory.mktemp("many"), usual, second)


def test_a_sampled_schema_widens_for_a_write(spark, many_files, tmp_path):
    spark.read.parquet(many_files).write.parquet(tmp_path / "out")

    table = pq.read_table(tmp_path / "out")
    assert table.num_rows == MANY_FILES
    assert table.drop_null().to_pylist() == [{"n": 2**40, "v": "a", "rare": True}]


def test_a_sampled_schema_widens_for_whoever_needs_more(spark, many_files):
    def read():
        return spark.read.parquet(many_files)

    assert read().columns == ["n", "v", "rare"]
    assert rows(read().where("rare").select("v")) == [("a",)]
    assert rows(read().agg(F.max("n"))) == [(2**40,)]


def test_a_column_that_is_void_in_the_sample_is_looked_up(spark, tmp_path):
    fill(tmp_path, usual={"v": [None]}, second={"v": [["a"]]})

    assert spark.read.parquet(tmp_path).where(F.array_contains("v", "a")).count() == 1
