"""Start, show a small DataFrame and stop."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("start_and_stop").getOrCreate()
spark.createDataFrame([(1, "a"), (2, "b")], "id int, name string").where("id > 1").show()
spark.stop()
