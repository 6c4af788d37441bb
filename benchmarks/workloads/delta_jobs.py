"""One job on a Delta table. Usage: delta_jobs.py JOB TABLE [SOURCE]"""

import sys

from delta.tables import DeltaTable
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

job, table, *source = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
if job == "append":
    spark.read.parquet(*source).write.format("delta").mode("append").save(table)
elif job == "merge":
    changes = spark.read.parquet(*source).alias("s")
    merge = DeltaTable.forPath(spark, table).alias("t").merge(changes, "t.id = s.id")
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
elif job == "read":
    rows = spark.read.format("delta").load(table).filter("day >= '2024-07-01' AND quantity < 10")
    totals = rows.groupBy("city").agg(F.sum("quantity"), F.max("price"))
    print(sorted(map(tuple, totals.collect())))
elif job == "open":
    print(len(spark.read.format("delta").load(table).inputFiles()))
