"""Runs on real Spark, and answers each line of a pipe, a statement in JSON, with "answer" and JSON."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.shuffle.partitions", 1)
for line in Path(sys.argv[1]).open():  # noqa: SIM115
    try:
        # firesteel may have changed any table since the last statement.
        spark._jsparkSession.sessionState().catalog().invalidateAllCachedTables()
        answer = {"rows": sorted(map(repr, spark.sql(json.loads(line)).collect()))}
    except Exception as error:
        answer = {"error": str(error)[:2000]}
    print("answer", json.dumps(answer), flush=True)
