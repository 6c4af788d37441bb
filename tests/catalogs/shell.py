"""Runs on real Spark, and answers each line, a statement in JSON, with a line of JSON."""

import json
import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.shuffle.partitions", 1)
for line in sys.stdin:
    try:
        # firesteel may have changed any table since the last statement.
        spark._jsparkSession.sessionState().catalog().invalidateAllCachedTables()
        answer = {"rows": sorted(map(repr, spark.sql(json.loads(line)).collect()))}
    except Exception as error:
        answer = {"error": str(error)[:2000]}
    print(json.dumps(answer), flush=True)
