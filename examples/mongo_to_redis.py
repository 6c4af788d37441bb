"""Copy a MongoDB collection into Redis for a day, one hash for each document. It is plain PySpark.

    firesteel-submit --conf spark.redis.host=HOST mongo_to_redis.py MONGO_URI TABLE

The URI's path is database.collection. A document becomes the hash TABLE:_id.
"""

import sys

from pyspark.sql import SparkSession

uri, table = sys.argv[1:]
spark = SparkSession.builder.appName("mongo_to_redis").getOrCreate()

items = spark.read.format("mongodb").option("connection.uri", uri).load()
(
    items.write.format("org.apache.spark.sql.redis")
    .option("table", table)
    .option("key.column", "_id")
    .option("ttl", 24 * 60 * 60)
    .mode("overwrite")
    .save()
)

spark.read.format("org.apache.spark.sql.redis").option("table", table).load().show(5)
spark.stop()
