"""Keep a Delta table in step with a MongoDB collection. It is plain PySpark.

    firesteel-submit mongo_to_delta.py MONGO_URI s3a://bucket/items

The URI's path is database.collection. Each document has an `updated_at` that grows with every change.
"""

import sys

from delta.tables import DeltaTable
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

uri, path = sys.argv[1:]
spark = SparkSession.builder.appName("mongo_to_delta").getOrCreate()
items = spark.read.format("mongodb").option("connection.uri", uri).load()

if DeltaTable.isDeltaTable(spark, path):
    table = DeltaTable.forPath(spark, path).alias("old")
    latest = table.toDF().agg(F.max("updated_at")).first()[0]
    # MongoDB applies the filter, so only the changed documents are read.
    changed = items if latest is None else items.filter(F.col("updated_at") >= latest)
    (
        table.merge(changed.alias("new"), "old._id = new._id")
        .withSchemaEvolution()
        .whenMatchedUpdateAll()
        .whenNotMatchedInsertAll()
        .execute()
        .show()
    )
    # A deleted document leaves no trace, so the ids are compared.
    present = items.select("_id").alias("new")
    table.merge(present, "old._id = new._id").whenNotMatchedBySourceDelete().execute()
else:
    items.write.format("delta").save(path)

spark.stop()
