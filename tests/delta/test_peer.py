"""firesteel and the package `deltalake` take turns on one table."""

import datetime as dt
import json
import random
import struct
import zlib
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest
from delta.tables import DeltaTable

from firesteel.sql import functions as F
from tests.delta.tables import actions, commit, commit_file, ids, numbers, read, write
from tests.support.delta_peer import peers_rows

VALUES = {
    "y tinyint": [-128, 0, 127],
    "l bigint": [-(2**63), 2**53 + 1, 2**63 - 1],
    "f float": [1.1, -0.0, 0.0, float("inf")],
    "d double": [0.1, -1e300, 5e-324, float("nan")],
    "m decimal(9,2)": [Decimal("-0.05"), Decimal("1234567.89"), Decimal(0)],
    "w decimal(38,10)": [
        Decimal("-1e-10"),
        Decimal("12345678901234567890.0123456789"),
        Decimal("12345678901234567890.0123456788"),
    ],
    "s string": ["", 'a"\\', "x" * 70 + "a", "x" * 70 + "b", "\U0010ffff" * 20, "é" * 40],
    "day date": [dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(9999, 12, 31)],
    "at timestamp": [
        dt.datetime(1969, 12, 31, 23, 59, 59, 999999),
        dt.datetime(2024, 3, 9, 1, 2, 3, 1),
        dt.datetime(2024, 3, 9, 1, 2, 3, 999),
    ],
    "z timestamp_ntz": [
        dt.datetime(2024, 3, 9, 1, 2, 3, 1),
        dt.datetime(9999, 12, 31, 23, 59, 59, 999999),
    ],
    "b boolean": [False, True],
}


def random_rows(spark):
    rng = random.Random(1)
    rows = [(n, *(rng.choice([None, *values]) for values in VALUES.values())) for n in range(40)]
    return spark.createDataFrame(rows, ", ".join(["id int", *VALUES])).coalesce(1)


@pytest.mark.parametrize("writer", ["firesteel", "deltalake"])
def test_statistics_hide_no_row(spark, tmp_path, writer):
    frame = random_rows(spark)
    if writer == "firesteel":
        write(frame, tmp_path, maxRecordsPerFile=2)
    else:
        for batch in frame.toArrow().to_batches(4):
            deltalake.write_deltalake(tmp_path, pa.table(batch), mode="append")
    table = read(spark, tmp_path)

    for declared, values in VALUES.items():
        name, kind = declared.split()
        column, literals = F.col(name), [F.lit(value).cast(kind) for value in values]
        tests = [column.isNull(), column.isNotNull()]
        tests += [
            test for value in literals for test in (column == value, column > value, column < value)
        ]
        for test in tests:
            assert ids(table.filter(test)) == ids(frame.filter(test)), test


def test_the_peer_skips_no_row_by_our_statistics(spark, tmp_path):
    frame = random_rows(spark)
    write(frame, tmp_path, maxRecordsPerFile=2)
    frame.createTempView("t")
    tests = [
        "l = 9007199254740993",
        "m = -0.05",
        f"s = '{'x' * 70}b'",
        "s > 'y'",
        "s = ''",
        "day < DATE '1970-01-01'",
    ]
    tests += [
        "at > TIMESTAMP '2024-03-09 01:02:03.0005'",
        "at < TIMESTAMP '1970-01-01 00:00:00'",
        "f > 2",
        "y IS NULL",
    ]

    for test in tests:
        found = [row["id"] for row in peers_rows(tmp_path, f"SELECT id FROM t WHERE {test}")]
        assert sorted(found) == ids(frame.filter(test)) != [], test


def test_files_that_cannot_match_are_not_opened(spark, tmp_path):
    frame = spark.range(0, 100, 1, 1).selectExpr(
        "id", "concat('k', id + 100) AS s", "id div 50 AS p"
    )
    write(frame, tmp_path, by=["p"], maxRecordsPerFile=10)
    for add in actions(tmp_path, 0, "add"):
        if json.loads(add["stats"])["minValues"]["id"] != 70:
            (tmp_path / add["path"]).unlink()

    for test in "id BETWEEN 70 AND 79", "s LIKE 'k17%'", "p = 1 AND id < 80 AND s >= 'k170'":
        assert ids(read(spark, tmp_path).filter(test)) == list(range(70, 80))
    DeltaTable.forPath(spark, str(tmp_path)).update("id = 75", {"id": "-1"})


@pytest.mark.parametrize("properties", [{}, {"delta.enableChangeDataFeed": "true"}])
def test_they_take_turns(spark, tmp_path, properties):
    def rows(*pairs):
        return pa.table(
            {
                "id": [id for id, _ in pairs],
                "v": [v for _, v in pairs],
                "p": [f"a {id % 2}" for id, _ in pairs],
            }
        )

    def agreed():
        ours = sorted((row.id, row.v) for row in read(spark, tmp_path).collect())
        assert ours == sorted((row["id"], row["v"]) for row in peers_rows(tmp_path))
        return ours

    configuration = properties | {"delta.checkpointInterval": "2"}
    deltalake.write_deltalake(
        tmp_path, rows((1, "a"), (2, "b"), (3, "c")), partition_by="p", configuration=configuration
    )
    table = DeltaTable.forPath(spark, str(tmp_path))
    merge = table.alias("t").merge(
        spark.createDataFrame(rows((2, "B"), (4, "d"))).alias("s"), "t.id = s.id"
    )
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    assert agreed() == [(1, "a"), (2, "B"), (3, "c"), (4, "d")]

    merge = deltalake.DeltaTable(tmp_path).merge(rows((4, "D"), (5, "e")), "t.id = s.id", "s", "t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    table.delete("id = 1")
    deltalake.DeltaTable(tmp_path).optimize.compact()
    write(
        spark.createDataFrame(rows((7, "g"))),
        tmp_path,
        "overwrite",
        partitionOverwriteMode="dynamic",
    )
    deltalake.DeltaTable(tmp_path).update({"v": "'b'"}, predicate="id = 2")
    assert agreed() == [(2, "b"), (4, "D"), (7, "g")]
    assert table.history().count() == len([*deltalake.DeltaTable(tmp_path).history()])

    if properties:
        names = ["id", "v", "_change_type", "_commit_version"]
        ours = read(spark, tmp_path, readChangeFeed=True, startingVersion=0).select(names).collect()
        theirs = pa.table(deltalake.DeltaTable(tmp_path).load_cdf(0)).select(names).to_pylist()
        assert sorted(map(tuple, ours)) == sorted(tuple(row.values()) for row in theirs)


@pytest.mark.parametrize(
    "change",
    [
        "SET TBLPROPERTIES (note = 'plain')",
        "ADD CONSTRAINT small CHECK (id < 100)",
        "SET TBLPROPERTIES (delta.minWriterVersion = 4, delta.enableChangeDataFeed = true)",
        "SET TBLPROPERTIES (delta.minWriterVersion = 6, delta.columnMapping.mode = 'name')",
        "SET TBLPROPERTIES (delta.checkpointPolicy = 'v2', delta.enableInCommitTimestamps = true)",
        "SET TBLPROPERTIES (delta.checkpoint.writeStatsAsStruct = true, delta.checkpoint.writeStatsAsJson = false)",
    ],
)
def test_a_checkpoint_stands_for_the_commits_before_it(spark, tmp_path, change):
    folder = tmp_path / "t"
    table = numbers(spark, folder)
    spark.sql(f"ALTER TABLE delta.`{folder}` {change}")
    table.delete("id = 0")
    for n in range(3, 12):
        write(spark.sql(f"SELECT {n + 10}L id, 0L p"), folder, txnAppId="job", txnVersion=n)
    detail = table.detail().drop("location", "lastModified").collect()

    for version in range(10):
        commit_file(folder, version).unlink()
    folder = folder.rename(tmp_path / "moved")

    expected = [*range(1, 6), *range(13, 22)]
    assert ids(read(spark, folder)) == expected
    assert ids(read(spark, folder).filter("id > 19")) == [20, 21]
    assert len(deltalake.DeltaTable(folder).file_uris()) == 11
    assert (
        DeltaTable.forPath(spark, str(folder)).detail().drop("location", "lastModified").collect()
        == detail
    )
    write(spark.sql("SELECT 99L id, 0L p"), folder, txnAppId="job", txnVersion=11)
    assert ids(read(spark, folder)) == expected


def with_deleted(folder, add, rows):
    """The actions that give a file a deletion vector, for rows below 65,536."""
    bitmap = struct.pack(f"<IIHHI{len(rows)}H", 12346, 1, 0, len(rows) - 1, 16, *rows)
    vector = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    file = folder / f"vector{len(rows)}.bin"
    file.write_bytes(
        struct.pack(">BI", 1, len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    )
    noted = {
        "storageType": "p",
        "pathOrInlineDv": file.as_uri(),
        "offset": 1,
        "sizeInBytes": len(vector),
        "cardinality": len(rows),
    }
    return {"remove": add | {"deletionTimestamp": 1}}, {"add": add | {"deletionVector": noted}}


def test_deletion_vectors_apply_to_every_read_and_rewrite(spark, tmp_path):
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", False)
    options = {
        "delta.enableDeletionVectors": True,
        "delta.enableChangeDataFeed": True,
        "parquet.block.size": 50_000,
    }
    write(spark.range(0, 60_000, 1, 1).selectExpr("id", "string(id) AS s"), tmp_path, **options)
    deleted = [0, 7, *range(20_000, 59_000, 13), 59_999]
    commit(tmp_path, *with_deleted(tmp_path, actions(tmp_path, 0, "add")[0], deleted))
    table, left = (
        DeltaTable.forPath(spark, str(tmp_path)),
        sorted(set(range(60_000)) - set(deleted)),
    )
    table.vacuum(0)

    assert ids(table.toDF()) == left == sorted(row["id"] for row in peers_rows(tmp_path))
    assert table.toDF().count() == len(left)
    assert ids(table.toDF().filter("id >= 20000 AND 1 / (id - 20013) < 9")) == [
        n for n in left if n >= 20_000
    ]
    assert ids(read(spark, tmp_path, readChangeFeed=True, startingVersion=1)) == deleted

    table.delete("id < 10")

    assert ids(table.toDF()) == left[8:] == sorted(row["id"] for row in peers_rows(tmp_path))
    assert ids(read(spark, tmp_path, readChangeFeed=True, startingVersion=2)) == left[:8]
