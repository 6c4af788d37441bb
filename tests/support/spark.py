"""Real Spark, for recording results and for benchmarks. Only `tests/catalogs` runs beside it."""

from pathlib import Path

# Each generation of MongoDB's connector. Both run on the Spark 3.5 of the environment `spark3`.
CONNECTORS = {
    10: "org.mongodb.spark:mongo-spark-connector_2.12:10.5.0",
    3: "org.mongodb.spark:mongo-spark-connector_2.12:3.0.2",
}
AVRO = "org.apache.spark:spark-avro_2.13:4.3.0"
JDBC_DRIVERS = "com.mysql:mysql-connector-j:9.1.0,org.postgresql:postgresql:42.7.7"


def spark_submit(environment, *flags):
    """The start of a command that runs a script on Spark."""
    programs = Path(__file__).parents[2] / ".venv" / environment / "bin"
    variables = ["SPARK_LOCAL_IP=127.0.0.1", f"PYSPARK_PYTHON={programs / 'python'}"]
    variables += [f"PYSPARK_DRIVER_PYTHON={programs / 'python'}"]
    quiet = ["--conf", "spark.ui.enabled=false", "--conf", "spark.log.level=ERROR"]
    return ["env", *variables, str(programs / "spark-submit"), *quiet, *flags]
