"""One step on an object store: object_store.py STEP PATH."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

step, path = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
if step == "write":
    spark.range(1, numPartitions=1).write.parquet(path, mode="overwrite")
else:
    print(*spark.read.parquet(path).agg(F.count("id"), F.sum("id"), F.max("noise")).first())
