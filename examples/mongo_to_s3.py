"""Export one day of a MongoDB collection to CSV on S3. It is plain PySpark.

    firesteel-submit mongo_to_s3.py MONGO_URI s3a://bucket/folder

The temporary keys come from AWS's usual variables, and S3_ENDPOINT names the server.
"""

import os
import sys

from pyspark.sql import SparkSession

uri, output = sys.argv[1:]
spark = SparkSession.builder.appName("mongo_to_s3").getOrCreate()

hadoop = spark._jsc.hadoopConfiguration()
hadoop.set("fs.s3a.endpoint", os.environ["S3_ENDPOINT"])
hadoop.set("fs.s3a.access.key", os.environ["AWS_ACCESS_KEY_ID"])
hadoop.set("fs.s3a.secret.key", os.environ["AWS_SECRET_ACCESS_KEY"])
hadoop.set("fs.s3a.session.token", os.environ["AWS_SESSION_TOKEN"])

items = (
    spark.read.format("mongo")
    .option("uri", uri)
    .option("pipeline", "{'$match': {'start_day': '20200919'}}")
    .load()
)
items.select("_id", "title", "price_0", "created_at").show(5)
items.write.csv(output, mode="overwrite", header=True)
spark.stop()
