"""Changes to rows, against a model in plain Python, and what they do to files."""

import collections
import json
import os
import random
import time

import pytest
from delta.tables import DeltaTable

from firesteel.errors import PySparkException
from firesteel.sql import functions as F
from tests.delta.tables import actions, commit_file, data_files, ids, numbers, read, versions, write

SCHEMA = "id long, v long, p long"


def change_both(spark, table, path, model, rng):
    """Makes one random change to the table, and gives the model's rows after it."""
    low, part = rng.randrange(60), rng.randrange(3)
    new = [
        (id, rng.choice([None, *range(9)]), id % 3)
        for id in rng.sample(range(60), rng.randrange(12))
    ]
    match rng.choice(
        ["append", "delete", "drop", "update", "merge", "merge", "replace", "dynamic", "optimize"]
    ):
        case "append":
            write(spark.createDataFrame(new, SCHEMA), path)
            return model + new
        case "delete":
            table.delete(f"id > {low} AND v < 4")
            return [
                row for row in model if not (row[0] > low and row[1] is not None and row[1] < 4)
            ]
        case "drop":
            table.delete(f"p = {part}")
            return [row for row in model if row[2] != part]
        case "update":
            table.update(f"id < {low}", {"v": "id", "p": "(p + 1) % 3"})
            return [(id, id, (p + 1) % 3) if id < low else (id, v, p) for id, v, p in model]
        case "replace":
            new = [row for row in new if row[0] >= low]
            write(
                spark.createDataFrame(new, SCHEMA), path, "overwrite", replaceWhere=f"id >= {low}"
            )
            return [row for row in model if row[0] < low] + new
        case "dynamic" if table.detail().first().partitionColumns:
            write(
                spark.createDataFrame(new, SCHEMA),
                path,
                "overwrite",
                partitionOverwriteMode="dynamic",
            )
            return [row for row in model if row[2] not in {p for *_, p in new}] + new
        case "merge":
            merge = table.alias("t").merge(
                spark.createDataFrame(new, SCHEMA).alias("s"), "t.id = s.id"
            )
            merge = merge.whenMatchedDelete("s.v IS NULL").whenMatchedUpdate(
                "s.v > 2", {"v": "s.v"}
            )
            merge = merge.whenNotMatchedInsertAll("v != 0").whenNotMatchedBySourceDelete(
                f"id = {low}"
            )
            merge.whenNotMatchedBySourceUpdate("v = 8", {"v": "NULL"}).execute()
            source, rows = {id: v for id, v, _ in new}, []
            for id, v, p in model:
                if id in source and source[id] is not None:
                    rows.append((id, source[id] if source[id] > 2 else v, p))
                elif id not in source and id != low:
                    rows.append((id, None if v == 8 else v, p))
            return rows + [row for row in new if row[1] and row[0] not in {id for id, *_ in model}]
    table.optimize().executeCompaction() if low % 2 else table.optimize().executeZOrderBy("id", "v")
    return model


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_and_their_feed(spark, tmp_path, seed):
    rng, model, history = random.Random(seed), [], {}
    options = {
        "delta.enableChangeDataFeed": True,
        "delta.columnMapping.mode": ["none", "name", "id", "none"][seed],
    }
    write(spark.createDataFrame([], SCHEMA), tmp_path, by=["p"][: seed % 2], **options)
    table = DeltaTable.forPath(spark, str(tmp_path))
    for _ in range(30):
        model = change_both(spark, table, tmp_path, model, rng)
        history[versions(tmp_path)[-1]] = collections.Counter(model)

    feed, replayed = (
        read(spark, tmp_path, readChangeFeed=True, startingVersion=0).collect(),
        collections.Counter(),
    )
    for version, expected in history.items():
        assert (
            collections.Counter(map(tuple, read(spark, tmp_path, versionAsOf=version).collect()))
            == expected
        )
        for row in (row for row in feed if row._commit_version == version):
            replayed[row[:3]] += 1 if row._change_type in ("insert", "update_postimage") else -1
        assert replayed == expected


def test_only_files_with_a_changed_row_are_written_again(spark, tmp_path):
    write(
        spark.range(0, 100, 1, 1).selectExpr("id % 10 * 10 + id div 10 AS id", "0 AS v"),
        tmp_path,
        maxRecordsPerFile=10,
    )
    merge = (
        DeltaTable.forPath(spark, str(tmp_path))
        .alias("t")
        .merge(spark.range(43, 46).alias("s"), "t.id = s.id")
    )

    merge.whenMatchedUpdate("s.id < 45", {"v": "1"}).execute()

    assert len(actions(tmp_path, 1, "remove")) == 2
    assert ids(read(spark, tmp_path).filter("v = 1")) == [43, 44]


def test_a_partition_goes_without_being_read(spark, tmp_path):
    table = numbers(spark, tmp_path)
    data_files(tmp_path)[0].unlink()

    assert spark.sql(f"DELETE FROM delta.`{tmp_path}` WHERE p + 1 < 2").first()[0] == 3
    assert ids(table.toDF()) == [1, 3, 5]


def test_the_source_and_each_new_value_are_computed_once(spark, tmp_path):
    table = numbers(spark, tmp_path, **{"delta.enableChangeDataFeed": True})
    calls = spark.sparkContext.accumulator(0)
    counted = F.udf(lambda id: calls.add(1) or id, "long")
    merge = table.alias("t").merge(
        spark.range(4, 8).select(counted("id").alias("id")).alias("s"), "t.id = s.id"
    )
    merge = merge.whenMatchedUpdate(set={"v": "uuid()"}).whenNotMatchedInsert(
        values={"id": "id", "v": "uuid()"}
    )

    merge.whenNotMatchedBySourceUpdate(set={"v": "uuid()"}).execute()

    feed = read(spark, tmp_path, readChangeFeed=True, startingVersion=1).filter("v != 'old'")
    assert calls.value == 4
    assert sorted(feed.select("id", "v").collect()) == sorted(
        table.toDF().select("id", "v").collect()
    )


def test_conditions_and_values_may_have_subqueries(spark, tmp_path):
    table = numbers(spark, tmp_path)
    table.toDF().createTempView("t")

    spark.sql("DELETE FROM t WHERE id IN (SELECT max(id) FROM t GROUP BY p)")
    spark.sql(
        "WITH n AS (SELECT 1 id, 'x' w) UPDATE t SET v = (SELECT max(w) FROM n WHERE n.id = t.id) WHERE id < 2"
    )

    assert sorted(map(tuple, table.toDF().drop("p").collect())) == [
        (0, None),
        (1, "x"),
        (2, "old"),
        (3, "old"),
    ]


@pytest.mark.parametrize("by_merge", [False, True])
def test_a_field_that_a_sample_missed_is_not_lost(spark, mongo, tmp_path, by_merge):
    items = mongo.client.delta_sampled.items
    items.drop()
    items.insert_many({"_id": n, "s": {"a": n}} for n in range(3000))
    items.update_one({"_id": 1500}, {"$set": {"rare": "x", "s.b": 1}})

    def documents():
        options = {"connection.uri": mongo.uri("delta_sampled.items"), "sampleSize": 1}
        return spark.read.load(format="mongodb", **options)

    write(spark.sql("SELECT -1 _id, named_struct('a', 0) s"), tmp_path)
    if by_merge:
        merge = (
            DeltaTable.forPath(spark, str(tmp_path))
            .alias("t")
            .merge(documents().alias("u"), "t._id = u._id")
        )
        merge.withSchemaEvolution().whenNotMatchedInsertAll().execute()
    else:
        with pytest.raises(PySparkException, match="mergeSchema"):
            write(documents(), tmp_path)
        write(documents(), tmp_path, mergeSchema=True)

    table = read(spark, tmp_path)
    assert table.count() == 3001
    assert table.filter("rare = 'x' AND s.b = 1").count() == 1
    assert len(data_files(tmp_path)) == len(table.inputFiles())


def test_z_order_gives_each_file_a_small_range_of_both_columns(spark, tmp_path):
    write(
        spark.range(40_000).selectExpr(
            "pmod(hash(id), 1000) AS x", "string(pmod(hash(id, 1), 1000) + 1000) AS y"
        ),
        tmp_path,
    )
    size = sum(file.stat().st_size for file in data_files(tmp_path))
    spark.conf.set("spark.databricks.delta.optimize.maxFileSize", size // 16 + 1)

    DeltaTable.forPath(spark, str(tmp_path)).optimize().executeZOrderBy("x", "y")

    stats = [json.loads(add["stats"]) for add in actions(tmp_path, 1, "add")]
    assert (len(stats), sum(it["numRecords"] for it in stats)) == (16, 40_000)
    for column, value in ("x", 100), ("y", "1100"):
        assert sum(it["minValues"][column] <= value <= it["maxValues"][column] for it in stats) <= 8
    assert not any(
        it["dataChange"] for kind in ("add", "remove") for it in actions(tmp_path, 1, kind)
    )


def test_travel_by_time(spark, tmp_path):
    for day in range(3):
        write(spark.range(day, day + 1), tmp_path / "t", **{"delta.enableChangeDataFeed": True})
        os.utime(commit_file(tmp_path / "t", day), (0, 1704067200 + day * 86400))
    path = (tmp_path / "t").rename(tmp_path / "dated")

    assert ids(read(spark, path, timestampAsOf="2024-01-02 23:00:00")) == [0, 1]
    assert ids(read(spark, f"{path}@20240101120000000")) == [0]
    assert ids(
        spark.sql(f"SELECT * FROM delta.`{path}` TIMESTAMP AS OF date_add(DATE'2024-01-01', 1) t")
    ) == [0, 1]
    times = {"startingTimestamp": "2024-01-01 12:00:00", "endingTimestamp": "2024-01-02 12:00:00"}
    assert ids(read(spark, path, readChangeFeed=True, **times)) == [1]
    DeltaTable.forPath(spark, str(path)).restoreToTimestamp("2024-01-01")
    assert ids(read(spark, path)) == [0]


def test_vacuum_spares_what_is_recent_or_not_the_tables(spark, tmp_path):
    folder, outside = tmp_path / "t", tmp_path / "outside"
    table = numbers(spark, folder)
    table.delete("id = 0")
    write(spark.range(1), folder / "inner")
    outside.mkdir()
    (folder / "link").symlink_to(outside)
    for file in outside / "kept", folder / "p=0/stray":
        file.write_text("x")
    for file in [*folder.rglob("*"), outside / "kept"]:
        os.utime(file, (0, time.time() - 30 * 86400))
    (folder / "fresh").write_text("x")
    before = set(folder.rglob("*"))

    assert [row.path for row in spark.sql(f"VACUUM '{folder}' DRY RUN").collect()] == [
        f"file:{folder}/p=0/stray"
    ]
    table.vacuum()

    assert before - set(folder.rglob("*")) == {folder / "p=0/stray"}
    assert (outside / "kept").exists()
    assert ids(read(spark, folder, versionAsOf=0)) == list(range(6))


def test_a_merge_may_assign_defaults(spark):
    spark.sql(
        """CREATE TABLE t (id INT, n INT DEFAULT 3, next INT GENERATED ALWAYS AS (id + 1)) USING delta
        TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')"""
    )
    spark.sql("INSERT INTO t (id, n) VALUES (1, 10)")

    spark.sql(
        """MERGE INTO t USING range(1, 3) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = DEFAULT
        WHEN NOT MATCHED THEN INSERT (id, n, next) VALUES (s.id, DEFAULT, DEFAULT)"""
    )

    assert sorted(map(tuple, spark.table("t").collect())) == [(1, 3, 2), (2, 3, 3)]
    spark.sql(
        "MERGE INTO t USING (SELECT 7 AS default) ON id = 1 WHEN MATCHED THEN UPDATE SET n = default"
    )
    assert spark.table("t").filter("id = 1").first().n == 7


def test_a_table_like_another_has_its_rules(spark):
    spark.sql(
        """CREATE TABLE t (id INT, next INT GENERATED ALWAYS AS (id + 1)) USING delta
        TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableInCommitTimestamps = true)"""
    )
    spark.sql("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 5)")

    spark.sql("CREATE TABLE u LIKE t")

    spark.sql("INSERT INTO u (id) VALUES (1)")
    assert tuple(spark.table("u").first()) == (1, 2)
    assert "next INT GENERATED ALWAYS AS" in spark.sql("SHOW CREATE TABLE u").first()[0]
    with pytest.raises(PySparkException, match="small"):
        spark.sql("INSERT INTO u (id) VALUES (5)")
