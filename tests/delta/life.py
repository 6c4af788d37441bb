"""A table's whole life, for each store to run."""

import json

from delta.tables import DeltaTable

from tests.delta.tables import ids, read, write


def live_through(spark, store):
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", False)
    rows = spark.range(8).selectExpr("id", "'old' AS v", "concat('a b/', id % 2, '%') AS p")
    options = {"delta.enableChangeDataFeed": True, "delta.checkpointInterval": 3}
    write(rows, store.path, by=["p"], **options)
    table = DeltaTable.forPath(spark, store.path)
    table.delete("id = 0")
    source = rows.filter("id > 5").selectExpr("id + 1 AS id", "'new' AS v", "p").alias("s")
    merge = table.alias("t").merge(source, "t.id = s.id")
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    table.optimize().executeCompaction()

    assert ids(read(spark, store.path, versionAsOf=0)) == list(range(8))
    feed = read(spark, store.path, readChangeFeed=True, startingVersion=1)
    assert sorted((row.id, row._change_type) for row in feed.collect()) == [
        (0, "delete"), (7, "update_postimage"), (7, "update_preimage"), (8, "insert"),
    ]  # fmt: skip
    assert json.loads(store.read("_delta_log/_last_checkpoint"))["version"] == 3

    table.vacuum(0)

    assert ids(read(spark, store.path)) == list(range(1, 9))
    assert ids(read(spark, store.path).filter("v = 'new'")) == [7, 8]
    assert len([name for name in store.files() if not name.startswith("_delta_log/")]) == 2
    assert all(name.split("/")[1][0] in "0_" for name in store.files() if name[0] == "_")
    assert store.open_uploads() == []
