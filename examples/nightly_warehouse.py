"""Load one day of MongoDB and MySQL into partitioned tables, under a view. It is plain PySpark.

    firesteel-submit --conf spark.hadoop.hive.metastore.uris=thrift://HOST:9083 \\
        nightly_warehouse.py 2024-03-01 MONGO_URI JDBC_URL

Running a day again replaces that day alone. Spark and Hive find the tables in the metastore.
"""

import datetime
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

day, mongo_uri, jdbc_url = datetime.date.fromisoformat(sys.argv[1]), *sys.argv[2:]
spark = SparkSession.builder.appName("nightly_warehouse").enableHiveSupport().getOrCreate()

spark.sql("CREATE DATABASE IF NOT EXISTS shop")
spark.sql("USE shop")
for table, columns in [("visits", "item STRING"), ("orders", "item STRING, amount INT")]:
    spark.sql(
        f"CREATE TABLE IF NOT EXISTS {table} ({columns}) PARTITIONED BY (day DATE) STORED AS PARQUET"
    )

visits = spark.read.format("mongodb").option("connection.uri", mongo_uri).load()
visits = visits.where(F.col("day") == day.isoformat()).select("item", F.lit(day).alias("day"))
visits.writeTo("visits").overwritePartitions()

spark.read.jdbc(jdbc_url, "orders").createOrReplaceTempView("live_orders")
spark.sql(
    "INSERT OVERWRITE orders PARTITION (day = :day)"
    " SELECT item, amount FROM live_orders WHERE day = :day",
    {"day": day},
)

spark.sql("""
    CREATE OR REPLACE VIEW daily AS
    SELECT * FROM (SELECT day, item, count(*) AS visits FROM visits GROUP BY day, item)
    FULL JOIN (SELECT day, item, sum(amount) AS sold FROM orders GROUP BY day, item) USING (day, item)
""")
spark.table("daily").where(F.col("day") == day).show()
spark.stop()
