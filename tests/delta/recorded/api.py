"""The package `delta`, and `mergeInto`."""

from delta.tables import DeltaTable
from pyspark.sql import functions as F
from pyspark.sql.types import IntegerType, StringType, StructField, StructType
from run import in_new_database, settings

from tests.delta.recording import actions, definition, outcome


def table_of(spark, path, *rows):
    frame = spark.createDataFrame(rows, "id int, v string").coalesce(1)
    frame.write.format("delta").save(str(path))
    return DeltaTable.forPath(spark, str(path))


def rows(table):
    return sorted(map(str, table.toDF().select("*").collect()))


def case_finding_tables(spark, tmp):
    table_of(spark, tmp / "t", (1, "a"))
    spark.range(1).write.parquet(f"{tmp}/p")
    with in_new_database(spark, tmp):
        spark.sql("CREATE TABLE plain (id INT) USING parquet")
        return [
            [DeltaTable.isDeltaTable(spark, f"{tmp}/{name}") for name in ("t", "p", "absent")],
            outcome(DeltaTable.forPath, spark, f"{tmp}/p"),
            outcome(DeltaTable.forName, spark, "plain"),
            outcome(DeltaTable.forName, spark, "absent"),
            rows(DeltaTable.forName(spark, f"delta.`{tmp}/t`")),
        ]


def case_update_and_delete(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"), (3, "c"), (4, None))
    results = [table.update("id = 1", {"v": "'one'"}), rows(table)]
    table.update(F.col("id") == 2, {"v": F.upper("v"), "id": F.lit(20)})
    table.alias("t").update(set={"t.id": "t.id + 1"})
    results += [rows(table), table.delete(table.toDF().v == "c"), rows(table)]
    table.delete()
    return [*results, rows(table)]


def case_merge(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"), (3, "c"), (4, "d"))
    source = spark.createDataFrame([(1, "x"), (2, None), (5, "y"), (6, "z")], "id int, v string")
    metrics = (
        table.alias("t")
        .merge(source.alias("s"), "t.id = s.id")
        .whenMatchedDelete("s.v IS NULL")
        .whenMatchedUpdate(set={"v": F.concat("t.v", "s.v")})
        .whenNotMatchedInsert(F.col("s.id") == 5, {"id": "s.id * 10"})
        .whenNotMatchedInsertAll()
        .whenNotMatchedBySourceUpdate("t.id = 3", {"v": "'gone'"})
        .whenNotMatchedBySourceDelete()
        .execute()
    )
    recorded = table.history(1).first().operationMetrics
    wanted = "numSourceRows numTargetRowsInserted numTargetRowsUpdated numTargetRowsDeleted numTargetFilesRemoved numTargetRowsCopied"
    return [metrics, rows(table), [recorded[name] for name in wanted.split()]]


def case_merge_by_bound_columns(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"))
    source, target = spark.createDataFrame([(1, "x"), (3, "y")], "id int, v string"), table.toDF()
    merge = table.merge(source, target.id == source.id).whenMatchedUpdate(set={"v": source.v})
    merge.whenNotMatchedInsertAll().execute()
    return rows(table)


def case_merge_from_itself(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"))
    source = table.toDF().selectExpr("id + 1 AS id", "v")
    merge = table.alias("t").merge(source.alias("s"), "t.id = s.id")
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    return rows(table)


def case_merge_with_schema_evolution(spark, tmp):
    table = table_of(spark, tmp, (1, "a"))
    merge = table.alias("t").merge(spark.sql("SELECT 2 id, true new").alias("s"), "t.id = s.id")
    merge.withSchemaEvolution().whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    return DeltaTable.forPath(spark, str(tmp)).toDF()


@settings({"spark.databricks.delta.schema.autoMerge.enabled": "true"})
def case_merge_with_auto_merge(spark, tmp):
    table = table_of(spark, tmp, (1, "a"))
    merge = table.alias("t").merge(spark.sql("SELECT 1 id, true new").alias("s"), "t.id = s.id")
    merge.whenMatchedUpdateAll().execute()
    return DeltaTable.forPath(spark, str(tmp)).toDF()


def case_a_view_of_a_table_as_the_target(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"))
    spark.read.format("delta").load(str(tmp)).createOrReplaceTempView("seen")
    spark.sql(
        "MERGE INTO seen USING (SELECT 2 id, 'x' v) s ON seen.id = s.id WHEN MATCHED THEN UPDATE SET *"
    )
    spark.sql("DELETE FROM seen WHERE id = 1")
    return rows(table)


def case_caches_follow_changes(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"))
    cached = spark.read.format("delta").load(str(tmp)).cache()
    counts = [cached.count()]
    table.delete("id = 1")
    counts.append(cached.count())
    cached.unpersist()
    return counts


def case_merge_into(spark, tmp):
    with in_new_database(spark, tmp):
        spark.sql(
            "CREATE TABLE t USING delta AS SELECT * FROM VALUES (1, 'a'), (2, 'b'), (3, 'c') t(id, v)"
        )
        source = spark.createDataFrame([(1, "x"), (2, "y"), (4, "z")], "id int, v string").alias(
            "s"
        )
        writer = source.mergeInto("t", F.expr("t.id = s.id"))
        writer = writer.whenMatched(F.col("s.id") == 1).update({"v": F.upper("s.v")})
        writer = writer.whenMatched().updateAll().whenNotMatched().insertAll()
        writer.whenNotMatchedBySource().delete().merge()
        return sorted(map(str, spark.table("t").collect()))


def case_builder(spark, tmp):
    more = StructType([StructField("v", StringType()), StructField("p", IntegerType())])
    builder = DeltaTable.createIfNotExists(spark).location(f"{tmp}/t").comment("things")
    builder = builder.addColumn("id", "INT", nullable=False, comment="key").addColumns(more)
    table = builder.partitionedBy("p").property("team", "data").execute()
    results = [table.toDF(), definition(tmp / "t"), rows(builder.execute())]
    with in_new_database(spark, tmp):
        DeltaTable.create(spark).tableName("named").addColumn("a", IntegerType()).execute()
        results.append(
            outcome(DeltaTable.create(spark).tableName("named").addColumn("a", "INT").execute)
        )
        table = (
            DeltaTable.createOrReplace(spark).tableName("named").addColumn("b", "DATE").execute()
        )
        return [*results, table.toDF().columns]


def case_the_shapes_of_reports(spark, tmp):
    table = table_of(spark, tmp, (1, "a"))
    table.delete("id = 1")
    reports = table.history(), table.detail(), table.restoreToVersion(0), table.vacuum()
    metrics = table.optimize().executeZOrderBy("id")
    shapes = [frame.schema.simpleString() for frame in (*reports, metrics)]
    return [shapes, rows(table), table.detail().select("numFiles", "properties")]


def case_history(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"), (3, "c"))
    table.update("id = 1", {"v": "'x'"})
    table.delete("id = 2")
    wanted = [
        "numOutputRows",
        "numFiles",
        "numUpdatedRows",
        "numDeletedRows",
        "numCopiedRows",
        "numRemovedFiles",
        "numAddedFiles",
    ]
    metrics = [F.col("operationMetrics")[name].alias(name) for name in wanted]
    mode = F.col("operationParameters.mode")
    return table.history().select("version", "operation", "isolationLevel", mode, *metrics)


@settings({"spark.databricks.delta.retentionDurationCheck.enabled": "false"})
def case_vacuum(spark, tmp):
    table = table_of(spark, tmp, (1, "a"), (2, "b"))
    table.delete("id = 1")
    for name in "stray.txt", "_hidden/kept", ".kept", "folder/stray":
        (tmp / name).parent.mkdir(exist_ok=True)
        (tmp / name).write_text("x")
    table.vacuum(0)
    files = [it for it in tmp.rglob("*") if it.is_file() and it.suffix not in (".crc", ".json")]
    names = sorted("data" if it.suffix == ".parquet" else it.name for it in files)
    return [
        [it for it in names if it != "_last_vacuum_info"],
        rows(table),
        outcome(table.restoreToVersion, 0),
    ]


def case_convert(spark, tmp):
    spark.sql("SELECT 1 id, '03' p").write.partitionBy("p").parquet(f"{tmp}/t")
    name = f"parquet.`{tmp}/t`"
    refused = outcome(DeltaTable.convertToDelta, spark, name)
    table = DeltaTable.convertToDelta(spark, name, "p STRING")
    return [
        refused,
        table.toDF(),
        definition(tmp / "t"),
        actions(tmp / "t", "commitInfo")[0]["operation"],
    ]


def case_protocols(spark, tmp):
    table = table_of(spark, tmp, (1, "a"))
    table.upgradeTableProtocol(1, 3)
    results = [definition(tmp)[0]]
    table.addFeatureSupport("deletionVectors")
    return [*results, definition(tmp)[0]]
