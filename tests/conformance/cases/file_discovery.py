"""Which files a read finds, their partition columns, and Parquet from other writers."""

import os
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F
from run import layout, ordered, parts, put, raises, settings, timezone, written


def tree(tmp, *names):
    """Text files that hold their own names."""
    for name in names:
        put(tmp / name, name)
    return str(tmp)


def case_globs(spark, tmp):
    tree(tmp, "a1.txt", "a2.txt", "b1.txt", "c.log", "_x.txt", "d/e.txt", "d/f/g.txt", "[x].txt")
    globs = [
        "?1.txt",
        "{a,b}[12].txt",
        "[^a]*.txt",
        "*",
        "*/*",
        "{d/e,a1}.txt",
        "**.log",
        "[a-b]2*",
    ]
    return [spark.read.text(f"{tmp}/{glob}") for glob in globs]


def case_subfolders_need_recursive_lookup(spark, tmp):
    path = tree(tmp, "a.txt", "sub/b.txt", "sub/c.log", "_temporary/d.txt", "k=1/.e.txt")
    return [
        spark.read.text(path),
        spark.read.text(path, recursiveFileLookup=True),
        spark.read.text(path, recursiveFileLookup=True, pathGlobFilter="*.{log,csv}"),
    ]


@ordered
def case_largest_file_comes_first(spark, tmp):
    return spark.read.text(tree(tmp, "a", "bbb", "cc")).coalesce(1)


def case_modification_times(spark, tmp):
    path = tree(tmp, "old", "new")
    os.utime(tmp / "old", (1e9, 1e9))
    return [
        spark.read.text(path, modifiedBefore="2010-01-01T00:00:00"),
        spark.read.text(f"file://{path}/", modifiedAfter="2010-01-01T00:00:00"),
    ]


@timezone("Asia/Seoul")
def case_types_of_partitions(spark, tmp):
    null = "__HIVE_DEFAULT_PARTITION__"
    put(
        tmp
        / f"a=1.5/b=3000000000/c=2024-01-01 10%3A00%3A00/d=true/e={10**19}/f={null}/g=1/h=2024-01-01/i=1.5/_k=a+b/x",
        "1",
    )
    put(
        tmp / f"a=1/b=-1/c=2024-01-01/d=false/e=1/f={null}/g=x/h={null}/i=3000000000/_k=a%20b/x",
        "2",
    )
    return spark.read.text(str(tmp))


@settings({"spark.sql.sources.partitionColumnTypeInference.enabled": "false"})
def case_partitions_as_strings(spark, tmp):
    return spark.read.text(tree(tmp, "k=1/a", "k=2/b"))


def case_partition_column_inside_the_files_too(spark, tmp):
    put(tmp / "k=1/a.csv", "k,v\n9,a\n")
    return spark.read.csv(str(tmp), header=True)


def case_globs_and_base_path(spark, tmp):
    path = tree(tmp, "y=1/m=1/a", "y=1/m=2/b", "y=2/m=1/c")
    return [
        spark.read.text(f"{path}/y=1/*"),
        spark.read.option("basePath", path).text(f"{path}/*/m=1"),
        spark.read.option("basePath", path).text([f"{path}/y=1/m=2/b", f"{path}/y=2"]),
    ]


def case_filters_on_partitions(spark, tmp):
    names = ["n=1/s=ab/x", "n=2/s=b/x", "n=10/s=__HIVE_DEFAULT_PARTITION__/x"]
    df = spark.read.text(tree(tmp, *names))
    tests = [
        "n > 1",
        "n <= 2 AND s != 'b'",
        "s IS NULL OR n = 1",
        "n IN (2, 10)",
        "n < 1.5",
        "NOT s >= 'b'",
        "n = 3000000000",
        "s <=> NULL",
        "NOT s <=> 'b'",
    ]
    return [df.where(test).select("n") for test in tests] + [df.where(F.col("s").startswith("a"))]


@raises
def case_missing_path(spark, tmp):
    return spark.read.csv([tree(tmp, "a"), str(tmp / "b*")]).columns


@raises
def case_empty_folder(spark, tmp):
    return spark.read.json(str(tmp)).columns


@raises
def case_conflicting_partition_names(spark, tmp):
    return spark.read.text(tree(tmp, "a=1/x", "b=1/x"))


@raises
def case_two_tables_in_one_read(spark, tmp):
    return spark.read.text(tree(tmp, "t/a=1/x", "u/a=2/x"))


def case_text_options(spark, tmp):
    path = put(tmp / "a", "\ufeffa||b\rc\n\n||")
    return [
        spark.read.text(path),
        spark.read.text(path, lineSep="||"),
        spark.read.schema("line string").text(path),
    ]


@raises
def case_text_of_a_number(spark, tmp):
    return spark.range(1).write.text(str(tmp / "out"))


@timezone("Asia/Seoul")
def case_folders_of_every_type(spark, tmp):
    row = (
        1,
        1e7,
        Decimal("1.50"),
        True,
        datetime(2020, 1, 2, 3, 4, 5, 500000),
        b"ab",
        "\"#'*?[\\]^{}+\n",
    )
    df = spark.createDataFrame(
        [row], "v int, a double, b decimal(4,2), c boolean, d timestamp, e binary, `f g` string"
    )
    df.write.partitionBy("A", "b", "c", "d", "e", "f g").json(str(tmp / "out"))
    [part] = parts(tmp / "out")
    return [layout(tmp / "out"), part.name[-10:], spark.read.json(str(tmp / "out"))]


@ordered
def case_partitions_keep_their_order_and_count_their_files(spark, tmp):
    df = spark.range(10, 0, -1, 1).select((F.col("id") % 2).alias("k"), F.col("id").cast("string"))
    df.write.option("maxRecordsPerFile", 3).partitionBy("k").text(str(tmp / "out"))
    return [[part.parent.name, part.name[-9:], part.read_text()] for part in parts(tmp / "out")]


def case_no_rows_and_no_partitions(spark, tmp):
    spark.createDataFrame([], "k int, v int").write.partitionBy("k").parquet(str(tmp / "out"))
    return [path.name for path in (tmp / "out").iterdir() if path.name[0] != "."]


def case_dynamic_overwrite_of_nested_partitions(spark, tmp):
    def write(*rows):
        writer = spark.createDataFrame(list(rows), "y int, m int, v string").write
        writer.option("partitionOverwriteMode", "Dynamic").partitionBy("y", "m")
        writer.csv(str(tmp / "out"), mode="overwrite")

    write((1, 1, "a"), (1, 10, "b"), (2, 1, "c"))
    write((1, 1, "new"), (3, None, "d"))
    write()
    return [layout(tmp / "out"), written(tmp / "out")]


@raises
def case_partition_by_every_column(spark, tmp):
    return spark.range(1).write.partitionBy("id").json(str(tmp / "out"))


@raises
def case_partition_by_an_array(spark, tmp):
    df = spark.range(1).withColumn("a", F.array("id"))
    return df.write.partitionBy("a").json(str(tmp / "out"))


def case_intervals_in_every_format(spark, tmp):
    df = spark.createDataFrame(
        [(1, timedelta(1, 2, 3)), (2, None)], "n int, i interval day to second"
    )
    for kind in ("csv", "json", "parquet"):
        df.write.format(kind).save(str(tmp / kind))
    back = [
        spark.read.load(str(tmp / kind), kind, df.schema) for kind in ("csv", "json", "parquet")
    ]
    return [written(tmp / "csv"), written(tmp / "json"), *back]


def case_parquet_int96_at_any_depth(spark, tmp):
    times = [datetime(2024, 3, 9, 1, 2, 3, 4), datetime(2500, 1, 1), None]
    table = pa.table(
        {"t": times, "l": [[t] for t in times], "s": [{"n": 1, "t": t} for t in times]}
    )
    pq.write_table(table, tmp / "a.parquet", use_deprecated_int96_timestamps=True)
    return spark.read.parquet(str(tmp))


def case_parquet_widens_to_the_schema(spark, tmp):
    columns = {
        "i": pa.array([1], pa.int32()),
        "j": pa.array([2], pa.int32()),
        "f": pa.array([0.5], pa.float32()),
        "m": [Decimal("1.5")],
        "d": [date(2024, 3, 9)],
        "s": [{"a": 1, "B": "x"}],
        "b": [b"text"],
    }
    pq.write_table(pa.table(columns), tmp / "a.parquet")
    schema = "i double, j decimal(12,2), f double, m decimal(9,3), d timestamp_ntz, s struct<b:string,c:int>, b string"
    return spark.read.schema(schema).parquet(str(tmp))


def case_parquet_odd_types(spark, tmp):
    columns = {
        "null": [None],
        "fixed": pa.array([b"a"], pa.binary(1)),
        "map": pa.array([[(1, "a")]], pa.map_(pa.int16(), pa.string())),
        "lists": pa.array([[[1], None, []]], pa.large_list(pa.list_(pa.uint16()))),
        "duration": pa.array([1], pa.duration("s")),
    }
    pq.write_table(pa.table(columns), tmp / "a.parquet", compression="zstd")
    return spark.read.parquet(str(tmp))


def case_parquet_merges_nested_fields(spark, tmp):
    pq.write_table(pa.table({"s": [{"a": 1}], "l": [[{"x": 1}]]}), tmp / "a.parquet")
    pq.write_table(pa.table({"s": [{"b": "x"}], "l": [[{"y": 2.5}]]}), tmp / "b.parquet")
    return spark.read.parquet(str(tmp), mergeSchema=True)


def case_parquet_filters_over_row_groups(spark, tmp):
    columns = {
        "n": [1, 2, None, None, 5, 6],
        "s": [*"aébzZ", None],
        "f": [1.0, float("nan")] * 3,
    }
    pq.write_table(pa.table(columns), tmp / "a.parquet", row_group_size=2)
    df = spark.read.parquet(str(tmp))
    tests = ["n > 2", "n IS NULL", "n != 5", "s > 'z'", "s < 'a' OR n = 1", "f < 2", "s IS NULL"]
    return [df.where(test) for test in tests] + [df.count()]


def case_parquet_skips_corrupt_files_on_request(spark, tmp):
    put(tmp / "a.parquet", "this is not a Parquet file")
    pq.write_table(pa.table({"n": [1]}), tmp / "b.parquet")
    return spark.read.options(ignoreCorruptFiles=True, mergeSchema=True).parquet(str(tmp))
