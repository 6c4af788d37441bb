"""Read every column of some files, and print totals: read_format.py FORMAT FOLDER."""

import sys

from pyspark.sql import SparkSession

format, folder = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
rows = spark.read.load(folder, format, "id long, price double, word string, url string", rowTag="r")
print(*rows.selectExpr("sum(id)", "max(price)", "max(word)", "max(url)").first())
