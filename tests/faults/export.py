"""The job under test: export.py FORMAT OPTIONS OUTPUT_FORMAT PATH [sorted]."""

import json
import sys

from pyspark.sql import SparkSession

source, options, output, path, *is_sorted = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
rows = spark.read.format(source).options(**json.loads(options)).load()
if is_sorted:
    rows = rows.orderBy("id")
rows.write.format(output).option("header", True).mode("overwrite").save(path)
spark.stop()
