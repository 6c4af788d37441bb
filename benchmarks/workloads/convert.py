"""Copy data into another format: convert.py FORMAT SOURCE FORMAT OUTPUT [SORT_COLUMN]."""

import sys

from pyspark.sql import SparkSession

source_format, source, output_format, output, *order = sys.argv[1:]
spark = SparkSession.builder.appName("convert").getOrCreate()
reader = spark.read.format(source_format)
if source_format == "mongodb":
    rows = reader.option("connection.uri", source).load()
else:
    rows = reader.load(source, header=True, inferSchema=True)
(rows.orderBy(*order) if order else rows).write.save(output, output_format, header=True)
spark.stop()
