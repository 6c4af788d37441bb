"""Appends to a Delta table and merges into it in turn, and says when each step has committed.

Step N adds the rows (WRITER, N, 0 to 9). A merge also counts itself in the row (-1, 0).
"""

import sys

from delta.exceptions import DeltaConcurrentModificationException
from delta.tables import DeltaTable
from pyspark.sql import SparkSession

path, writer, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
spark = SparkSession.builder.getOrCreate()
table = DeltaTable.forPath(spark, path).alias("t")
print("ready", flush=True)
for step in range(steps):
    rows = spark.range(10).selectExpr(f"{writer} AS writer", f"{step} AS step", "id AS n")
    if step % 2 == 0:
        rows.write.save(path, "delta", "append")
    while step % 2:
        source = rows.union(spark.sql("SELECT -1, 0, 0L")).alias("s")
        merge = table.merge(source, "t.writer = s.writer AND t.step = s.step")
        try:
            merge.whenMatchedUpdate(set={"n": "t.n + 1"}).whenNotMatchedInsertAll().execute()
            break
        except DeltaConcurrentModificationException:
            continue
    print("committed", step, flush=True)
