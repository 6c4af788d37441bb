"""What cannot be done safely is refused by name, before a file is written."""

import json
import os

import pytest

from firesteel.errors import AnalysisException, PySparkException, PySparkNotImplementedError
from tests.delta.tables import actions, commit, commit_file, data_files, ids, numbers, read, write
from tests.support.processes import script, submit


def protocol(writer=(), reader=()):
    features = {"readerFeatures": list(reader), "writerFeatures": [*writer, *reader]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features}


@pytest.mark.parametrize("feature", ["rowTracking", "icebergCompatV2", "ofTheFuture"])
def test_a_feature_for_writers_stops_every_change(spark, tmp_path, feature):
    table = numbers(spark, tmp_path)
    commit(tmp_path, protocol(writer=[feature]))
    before = sorted(tmp_path.rglob("*"))
    changes = [
        lambda: write(table.toDF(), tmp_path),
        lambda: table.delete("id = 1"),
        lambda: table.optimize().executeZOrderBy("id"),
        lambda: table.restoreToVersion(0),
        table.vacuum,
    ]

    for change in changes:
        with pytest.raises(PySparkNotImplementedError, match=feature):
            change()

    assert sorted(tmp_path.rglob("*")) == before
    assert ids(table.toDF()) == list(range(6))


def test_a_feature_for_readers_stops_reads(spark, tmp_path):
    table = numbers(spark, tmp_path)
    commit(tmp_path, protocol(reader=["ofTheFuture"]))

    with pytest.raises(PySparkNotImplementedError, match="ofTheFuture"):
        table.toDF().count()


def test_identity_columns_are_read_and_not_written(spark, tmp_path):
    table = numbers(spark, tmp_path)
    [metadata] = actions(tmp_path, 0, "metaData")
    schema = json.loads(metadata["schemaString"])
    schema["fields"][0]["metadata"] = {
        "delta.identity.start": 1,
        "delta.identity.step": 1,
        "delta.identity.allowExplicitInsert": False,
    }
    legacy = {"protocol": {"minReaderVersion": 1, "minWriterVersion": 6}}
    commit(tmp_path, legacy, {"metaData": metadata | {"schemaString": json.dumps(schema)}})

    assert ids(read(spark, tmp_path)) == list(range(6))
    with pytest.raises(PySparkNotImplementedError, match="identityColumns"):
        table.delete("id = 1")


def test_an_older_tables_invariants_hold(spark, tmp_path):
    table = numbers(spark, tmp_path)
    [metadata] = actions(tmp_path, 0, "metaData")
    schema = json.loads(metadata["schemaString"])
    schema["fields"][0]["metadata"] = {
        "delta.invariants": json.dumps({"expression": {"expression": "id < 10"}})
    }
    commit(tmp_path, {"metaData": metadata | {"schemaString": json.dumps(schema)}})

    with pytest.raises(PySparkException, match=r"breaks an invariant, id < 10\. `id` is 11"):
        table.update("id = 1", {"id": "11"})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.delta.logStore.s3a.impl", "io.delta.storage.S3DynamoDBLogStore"),
        ("spark.delta.logStore.class", "com.example.Store"),
        ("spark.io.delta.storage.S3DynamoDBLogStore.ddb.tableName", "log"),
        ("spark.databricks.delta.properties.defaults.enableRowTracking", "true"),
        ("spark.databricks.delta.constraints.allowUnenforcedNotNull.enabled", "true"),
    ],
)
def test_a_setting_that_is_not_honoured(spark, tmp_path, key, value):
    spark.conf.set(key, value)

    with pytest.raises(PySparkNotImplementedError, match=f"(?i){key}|rowTracking"):
        write(spark.range(1), tmp_path / "t")

    assert list(tmp_path.iterdir()) == []
    spark.range(1).write.parquet(str(tmp_path / "plain"))


@pytest.mark.parametrize("inside", ["", "p=0"])
def test_plain_files_keep_out_of_a_table(spark, tmp_path, inside):
    table, path = numbers(spark, tmp_path), str(tmp_path / inside)
    before = sorted(tmp_path.rglob("*"))
    attempts = [
        lambda: spark.read.parquet(path),
        lambda: spark.range(1).write.mode("append").parquet(path),
        lambda: spark.range(1).write.mode("overwrite").csv(path),
    ]

    for attempt in attempts:
        with pytest.raises(AnalysisException, match=r"DELTA_INVALID_FORMAT.*ignoreTableLogs"):
            attempt()

    assert sorted(tmp_path.rglob("*")) == before
    assert (
        spark.read.option("ignoreTableLogs", True).parquet(str(tmp_path)).count()
        == table.toDF().count()
    )
    assert spark.read.json(str(commit_file(tmp_path, 0))).count() == 5


def test_plain_files_keep_out_of_a_table_on_s3(spark, s3):
    numbers(spark, s3.path)
    before = s3.files()

    for path in s3.path, f"{s3.path}/p=0":
        with pytest.raises(AnalysisException, match="DELTA_INVALID_FORMAT"):
            spark.range(1).write.mode("overwrite").parquet(path)

    assert s3.files() == before


def test_a_new_table_does_not_hide_a_folders_rows(spark, tmp_path):
    spark.range(3).write.parquet(str(tmp_path / "t"))

    with pytest.raises(AnalysisException, match="CONVERT TO DELTA"):
        write(spark.range(1), tmp_path / "t")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (
            "MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id)",
            "t.id",
        ),
        (
            "MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN UPDATE SET id = s.id",
            "s.id",
        ),
        ("MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *", "no column `v`"),
        ("MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET w = 1", "no column `w`"),
        ("DELETE FROM plain", "not a Delta table"),
        ("SELECT * FROM plain VERSION AS OF 0", "not a Delta table"),
        ("INSERT INTO plain REPLACE WHERE id = 1 VALUES (1)", "not a Delta table"),
        ("ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = true)", "rowTracking"),
        ("ALTER TABLE t SET TBLPROPERTIES (delta.constraints.c = 'id < 0')", "delta.constraints.c"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (absent > 0)", "absent"),
        ("ALTER TABLE t ADD PARTITION (p = 3)", "partitions"),
        ("ALTER TABLE t DROP FEATURE invariants", "DROP"),
        ("CREATE TABLE u (id INT) USING delta CLUSTER BY (id)", "CLUSTER BY"),
        ("CREATE TABLE u SHALLOW CLONE t", "CLONE"),
        ("GENERATE symlink_format_manifest FOR TABLE t", "GENERATE"),
        ("REORG TABLE t APPLY (PURGE)", "REORG"),
        ("ALTER TABLE t CLUSTER BY (id)", "CLUSTER"),
        ("ALTER TABLE t ALTER COLUMN p TYPE STRING", "cannot become"),
        ("VACUUM t LITE", "LITE"),
        ("VACUUM t RETAIN 1 HOURS", "retentionDurationCheck"),
        ("ANALYZE TABLE t COMPUTE STATISTICS", "Delta table"),
        ("CREATE TABLE u (n BIGINT GENERATED ALWAYS AS IDENTITY) USING delta", "IDENTITY"),
        ("CREATE TABLE u (a INT, b INT GENERATED ALWAYS AS (a)) USING parquet", "GENERATED"),
        ("ALTER TABLE t ADD COLUMN b INT GENERATED ALWAYS AS (id)", "GENERATED"),
    ],
)
def test_a_statement_that_cannot_be_carried_out(spark, tmp_path, statement, cause):
    numbers(spark, tmp_path)
    spark.sql(f"CREATE TABLE t USING delta LOCATION '{tmp_path}'")
    spark.sql("CREATE TABLE plain (id INT) USING parquet")
    spark.range(4, 8).createTempView("s")
    before = sorted(tmp_path.rglob("*"))

    with pytest.raises(PySparkException) as raised:
        spark.sql(statement)

    # A syntax error would only repeat the statement.
    assert cause in str(raised.value).replace(statement, "")
    assert raised.value.getCondition() != "PARSE_SYNTAX_ERROR"
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("mode", "options", "cause"),
    [
        (
            "overwrite",
            {"overwriteSchema": True, "partitionOverwriteMode": "dynamic"},
            "overwriteSchema",
        ),
        (
            "overwrite",
            {"replaceWhere": "p = 0", "partitionOverwriteMode": "dynamic"},
            "replaceWhere",
        ),
        ("append", {"delta.appendOnly": True}, "ALTER TABLE"),
        ("append", {"dataChange": False}, "dataChange"),
    ],
)
def test_options_that_contradict_a_write(spark, tmp_path, mode, options, cause):
    table = numbers(spark, tmp_path)

    with pytest.raises(PySparkException, match=cause):
        write(table.toDF(), tmp_path, mode, **options)


def test_a_damaged_or_missing_commit_is_named(spark, tmp_path):
    for n in range(3):
        write(spark.range(n, n + 1), tmp_path / "t")
    os.rename(tmp_path / "t", tmp_path / "cut")
    commit = commit_file(tmp_path / "cut", 1)
    commit.write_bytes(commit.read_bytes()[:-20])
    with pytest.raises(PySparkException, match=r"01\.json is damaged"):
        read(spark, tmp_path / "cut").count()

    commit.unlink()
    with pytest.raises(PySparkException, match=r"(?i)version 1"):
        read(spark, tmp_path / "cut").count()


def test_a_read_may_pass_over_a_lost_file_but_a_change_never(spark, tmp_path):
    table = numbers(spark, tmp_path)
    data_files(tmp_path)[0].unlink()
    with pytest.raises(PySparkException, match="VACUUM"):
        table.toDF().collect()

    spark.conf.set("spark.sql.files.ignoreMissingFiles", True)

    assert len(read(spark, tmp_path).collect()) == 3
    with pytest.raises(PySparkException, match="VACUUM"):
        table.optimize().executeZOrderBy("id")
    with pytest.raises(PySparkException, match="VACUUM"):
        table.update(set={"id": "id + 1"})


def test_a_programs_own_module_named_delta_stays_its_own(tmp_path):
    (tmp_path / "delta.py").write_text("OWN = True")
    submit(script(tmp_path, "import delta; assert delta.OWN"))

    (tmp_path / "delta.py").unlink()
    submit(
        script(
            tmp_path,
            "from delta import *; configure_spark_with_delta_pip(SparkSession.builder); DeltaTable",
        )
    )
