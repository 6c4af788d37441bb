"""The job under test: load.py PATH FORMAT OPTIONS MODE."""

import json
import sys

from pyspark.sql import SparkSession

path, destination, options, mode = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
spark.read.parquet(path).write.format(destination).options(**json.loads(options)).mode(mode).save()
spark.stop()
