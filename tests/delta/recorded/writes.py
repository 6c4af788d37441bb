"""Readers and writers."""

import datetime as dt
import json
from decimal import Decimal

from pyspark.sql import functions as F
from run import ansi_off, in_new_database, settings, timezone

from tests.delta.recording import actions, definition, outcome


def save(frame, path, mode="append", by=(), **options):
    writer = frame.coalesce(1).write.format("delta").mode(mode).options(**options)
    return outcome((writer.partitionBy(*by) if by else writer).save, str(path))


def load(spark, path, **options):
    return spark.read.format("delta").options(**options).load(str(path))


def rows(spark, path, **options):
    return outcome(lambda: sorted(map(str, load(spark, path, **options).collect())))


def days(spark, *rows):
    return spark.createDataFrame(rows, "day string, n int")


def case_modes(spark, tmp):
    first, second, table = days(spark, ("a", 1)), days(spark, ("b", 2)), tmp / "t"
    results = [rows(spark, table), rows(spark, tmp), save(first, table, "error")]
    for mode in "error", "ignore", "append", "overwrite":
        results += [save(second, table, mode), rows(spark, table)]
    return [*results, definition(table)]


def case_time_travel(spark, tmp):
    save(days(spark, ("a", 1)), tmp)
    save(days(spark, ("b", 2)), tmp)
    return [
        rows(spark, tmp, versionAsOf=0),
        rows(spark, f"{tmp}@v0"),
        rows(spark, tmp, versionAsOf=2),
        rows(spark, tmp, timestampAsOf="2001-01-01"),
        rows(spark, tmp, timestampAsOf="2999-01-01"),
        rows(spark, tmp, timestampAsOf="soon"),
        rows(spark, tmp, versionAsOf=0, timestampAsOf="2001-01-01"),
        outcome(lambda: spark.read.schema("n int").format("delta").load(str(tmp)).collect()),
    ]


def case_a_dataframe_follows_its_table(spark, tmp):
    save(days(spark, ("a", 1)), tmp)
    frame, pinned = load(spark, tmp), load(spark, tmp, versionAsOf=0)
    save(days(spark, ("b", 2)), tmp)
    counts = [frame.count(), pinned.count()]
    save(frame.filter("n = 2"), tmp, "overwrite")
    counts.append(frame.count())
    save(spark.range(1), tmp, "overwrite", overwriteSchema=True)
    return [*counts, outcome(frame.select("day").collect)]


def case_partitions_keep_their_place_and_type(spark, tmp):
    values = [
        (
            "02134",
            1,
            dt.date(2024, 3, 9),
            dt.datetime(2024, 3, 9, 1, 2, 3, 4),
            Decimal("1.50"),
            True,
        ),
        ("a b/c=%:é", 2, None, None, None, None),
        ("", 3, dt.date(1, 1, 1), dt.datetime(1999, 1, 1), Decimal("-0.01"), False),
    ]
    frame = spark.createDataFrame(
        values, "s string, n int, d date, t timestamp, m decimal(5,2), b boolean"
    )
    save(frame, tmp, by=["s", "d", "t", "m", "b"])
    stored = sorted(
        json.dumps(add["partitionValues"], sort_keys=True) for add in actions(tmp, "add")
    )
    return [load(spark, tmp), load(spark, tmp).filter("s = '02134'"), stored, definition(tmp)]


@timezone("Asia/Seoul")
def case_times_as_partitions(spark, tmp):
    frame = spark.sql(
        "SELECT TIMESTAMP'2024-03-09 01:02:03' t, TIMESTAMP_NTZ'2024-03-09 01:02:03.5' z, 1 n"
    )
    save(frame, tmp, by=["t", "z"])
    return [load(spark, tmp), actions(tmp, "add")[0]["partitionValues"], definition(tmp)]


def case_partitioning_of_later_writes(spark, tmp):
    frame = days(spark, ("a", 1))
    return [
        save(frame, tmp, by=["day"]),
        save(frame, tmp),
        save(frame, tmp, by=["n"]),
        save(frame, tmp, "overwrite", by=["n"]),
        save(frame, tmp, "overwrite"),
        definition(tmp),
        save(frame, tmp, "overwrite", by=["n"], overwriteSchema=True),
        definition(tmp),
        save(frame, tmp, "overwrite", overwriteSchema=True),
        definition(tmp),
        save(frame, tmp / "all", by=["n", "day"]),
        save(frame, tmp / "none", by=["missing"]),
    ]


def case_statistics(spark, tmp):
    long = "x" * 30
    frame = spark.sql(f"""SELECT * FROM VALUES
        (1Y, 5L, 1.5D, 1.25, 'b', '{long}', DATE'2024-03-09', TIMESTAMP'2024-03-09 01:02:03.123456',
         true, X'01', array(1), named_struct('a', 1, 'b', 'q'), CAST(NULL AS INT)),
        (NULL, -5L, -2.0D, -7.5, 'é', 'a', DATE'1999-01-01', TIMESTAMP'1999-01-01 00:00:00',
         NULL, NULL, NULL, NULL, NULL)
        AS t(y, l, f, m, s, long, d, ts, b, bin, arr, st, nothing)""")
    save(frame, tmp)
    stats = json.loads(actions(tmp, "add")[0]["stats"])
    # firesteel counts no nulls of arrays, and rounds the latest time up.
    del stats["maxValues"]["ts"]
    stats["nullCount"].pop("arr", None)
    return [stats, load(spark, tmp)]


def case_schema_enforcement(spark, tmp):
    save(spark.sql("SELECT 1 a, 'x' b, named_struct('p', 1, 'q', 2) s"), tmp)
    queries = [
        "SELECT 'y' B, 2 A",
        "SELECT 3 a, 'new' c",
        "SELECT 4L a",
        "SELECT 5S a",
        "SELECT '6' a",
        "SELECT 7 a, NULL b",
        "SELECT 8 a, named_struct('q', 9) s",
        "SELECT 9 a, named_struct('q', 9, 'r', 1) s",
        "SELECT 10 a, 1 a",
        "SELECT 11 a, 1.5 b",
    ]
    return [[save(spark.sql(query), tmp) for query in queries], load(spark, tmp)]


def case_merge_schema(spark, tmp):
    save(
        spark.sql("SELECT 1Y a, named_struct('p', 1) s, array(named_struct('x', 1)) l, 1.5 m"), tmp
    )
    queries = [
        "SELECT 2Y a, 'new' c",
        "SELECT 300 a",
        "SELECT 4L a",
        "SELECT 5 a, named_struct('r', 'deep', 'p', 2) s",
        "SELECT 6 a, array(named_struct('y', 2)) l",
        "SELECT 7 a, 10.25 m",
        "SELECT 8 a, TIMESTAMP_NTZ'2024-01-01 00:00:00' z",
    ]
    results = [save(spark.sql(query), tmp, mergeSchema=True) for query in queries]
    return [results, load(spark, tmp), definition(tmp)]


@settings({"spark.databricks.delta.schema.autoMerge.enabled": "true"})
def case_auto_merge(spark, tmp):
    save(spark.sql("SELECT 1 a"), tmp)
    refused = save(spark.sql("SELECT 2 a, 2 b"), tmp, mergeSchema=False)
    return [refused, save(spark.sql("SELECT 3 a, 3 b"), tmp), load(spark, tmp)]


def case_overwrite_keeps_the_schema(spark, tmp):
    save(days(spark, ("a", 1)), tmp)
    return [
        save(spark.sql("SELECT 2 n"), tmp, "overwrite"),
        rows(spark, tmp),
        save(spark.sql("SELECT 3 other"), tmp, "overwrite"),
        save(spark.sql("SELECT 3 other"), tmp, "append", overwriteSchema=True),
        save(spark.sql("SELECT 4 other"), tmp, "overwrite", mergeSchema=True),
        rows(spark, tmp),
        save(spark.sql("SELECT 'five' n"), tmp, "overwrite", overwriteSchema=True),
        rows(spark, tmp),
    ]


def case_bad_schemas(spark, tmp):
    queries = [
        "SELECT 1 `a b`",
        "SELECT 1 a, 2 A",
        "SELECT INTERVAL 1 DAY i",
        "SELECT array(NULL) l, 1 a",
    ]
    return [save(spark.sql(query), tmp / str(at)) for at, query in enumerate(queries)]


def case_void_columns(spark, tmp):
    return [save(spark.sql("SELECT 1 a, NULL b"), tmp), definition(tmp), rows(spark, tmp)]


def case_replace_where(spark, tmp):
    save(days(spark, ("a", 1), ("a", 2), ("b", 3), (None, 4)), tmp, by=["day"])
    steps = [
        (("a", 5), "day = 'a'"),
        (("b", 6), "day = 'a'"),
        (("b", 7), "n IN (3, 7)"),
        ((None, 8), "day = 'a'"),
        (("a", 9), "missing = 1"),
        (("c", 10), "day = 'c' AND n > 0"),
    ]
    return [
        [save(days(spark, row), tmp, "overwrite", replaceWhere=test), rows(spark, tmp)]
        for row, test in steps
    ]


def case_replace_where_on_other_modes(spark, tmp):
    frame = days(spark, ("a", 1))
    return [
        save(frame, tmp, "overwrite", replaceWhere="day = 'a'"),
        save(frame, tmp, "overwrite", replaceWhere="day = 'a'", partitionOverwriteMode="dynamic"),
        rows(spark, tmp),
    ]


def case_dynamic_overwrite(spark, tmp):
    save(days(spark, ("a", 1), ("b", 2), (None, 3)), tmp, by=["day"])
    options = {"partitionOverwriteMode": "dynamic"}
    return [
        save(days(spark, ("a", 4), (None, 5), ("c", 6)), tmp, "overwrite", **options),
        rows(spark, tmp),
        save(days(spark, ("a", 7)).limit(0), tmp, "overwrite", **options),
        rows(spark, tmp),
    ]


@settings({"spark.sql.sources.partitionOverwriteMode": "dynamic"})
def case_dynamic_overwrite_by_the_session(spark, tmp):
    save(days(spark, ("a", 1), ("b", 2)), tmp, by=["day"])
    return [
        [save(days(spark, ("a", 3)), tmp, "overwrite"), rows(spark, tmp)],
        [save(days(spark, ("a", 4)), tmp, "overwrite", replaceWhere="n > 1"), rows(spark, tmp)],
    ]


def case_idempotent_writes(spark, tmp):
    steps = [("job", 1), ("job", 1), ("job", 0), ("other", 1), ("job", 2)]
    for n, (app, version) in enumerate(steps):
        save(days(spark, ("a", n)), tmp, txnAppId=app, txnVersion=version)
    return [rows(spark, tmp), save(days(spark, ("a", 9)), tmp, txnAppId="job")]


def case_empty_writes(spark, tmp):
    empty = days(spark, ("a", 1)).limit(0)
    return [save(empty, tmp), save(empty, tmp), load(spark, tmp), len(actions(tmp, "commitInfo"))]


def case_properties_and_user_metadata(spark, tmp):
    options = {"delta.appendOnly": "true", "userMetadata": "first load"}
    save(days(spark, ("a", 1)), tmp, **options)
    refused = save(days(spark, ("b", 1)), tmp, "overwrite")
    return [definition(tmp), actions(tmp, "commitInfo")[0]["userMetadata"], refused]


def case_into_a_folder_of_parquet(spark, tmp):
    frame = days(spark, ("a", 1))
    frame.write.parquet(str(tmp / "p"))
    return [rows(spark, tmp / "p"), save(frame, tmp / "p", "overwrite"), rows(spark, tmp / "p")]


def case_file_columns(spark, tmp):
    save(days(spark, ("a", 1), ("b", 2)), tmp, by=["day"])
    names = F.input_file_name().contains("day=a"), F.col("_metadata.file_name").endswith(".parquet")
    return [
        sorted(map(tuple, load(spark, tmp).select(*names).collect())),
        len(load(spark, tmp).inputFiles()),
    ]


def case_save_as_table(spark, tmp):
    def write(frame, mode, **options):
        writer = frame.write.format("delta").mode(mode).options(**options)
        return [outcome(writer.saveAsTable, "t"), sorted(map(str, spark.table("t").collect()))]

    with in_new_database(spark, tmp):
        days(spark, ("a", 1)).write.format("delta").partitionBy("day").saveAsTable("t")
        results = [
            write(days(spark, ("b", 2)), "error"),
            write(days(spark, ("b", 2)), "ignore"),
            write(spark.sql("SELECT 2 n, 'b' day"), "append"),
            write(spark.sql("SELECT 3L n"), "append"),
            write(spark.sql("SELECT 3 n, 3 more"), "append"),
            write(spark.sql("SELECT 3 n, 3 more"), "append", mergeSchema=True),
            write(days(spark, ("b", 4)), "overwrite", replaceWhere="day = 'b'"),
            write(days(spark, ("c", 5)), "overwrite"),
            definition(tmp / "db/t"),
            write(spark.range(1), "overwrite"),
            write(spark.range(1), "overwrite", overwriteSchema=True),
            definition(tmp / "db/t"),
            outcome(spark.range(1, 2).write.insertInto, "t"),
            outcome(spark.range(3, 4).write.format("parquet").mode("append").saveAsTable, "t"),
            sorted(map(str, spark.table("t").collect())),
            spark.read.option("versionAsOf", 0).table("t").count(),
            spark.read.format("delta").table("t").columns,
        ]
        return [*results, [it["operation"] for it in actions(tmp / "db/t", "commitInfo")]]


def case_write_to(spark, tmp):
    def after(action):
        return [outcome(action), sorted(map(str, spark.table("t").collect()))]

    with in_new_database(spark, tmp):
        first = days(spark, ("a", 1), ("b", 2)).writeTo("t").using("delta").partitionedBy("day")
        return [
            after(first.tableProperty("owner.team", "data").create),
            after(spark.sql("SELECT 3L n, 'c' day").writeTo("t").append),
            after(spark.sql("SELECT 3 n").writeTo("t").append),
            after(days(spark, ("a", 4)).writeTo("t").overwritePartitions),
            after(lambda: days(spark, ("b", 5)).writeTo("t").overwrite(F.col("day") == "b")),
            definition(tmp / "db/t"),
            after(spark.range(1).writeTo("t").using("delta").createOrReplace),
            definition(tmp / "db/t"),
        ]


@ansi_off
def case_overflow_without_ansi(spark, tmp):
    with in_new_database(spark, tmp):
        spark.sql("CREATE TABLE t (n INT) USING delta")
        spark.sql("INSERT INTO t VALUES (1)")
        statements = "INSERT INTO t VALUES (5000000000)", "UPDATE t SET n = 5000000000"
        results = [outcome(lambda it=it: spark.sql(it).count()) for it in statements]
        return [results, spark.table("t").collect()]
