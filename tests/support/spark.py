"""Real Spark, for recording results and for benchmarks. Few tests run beside it."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

# Each generation of MongoDB's connector. Both run on the Spark 3.5 of the environment `spark3`.
CONNECTORS = {
    10: "org.mongodb.spark:mongo-spark-connector_2.12:10.5.0",
    3: "org.mongodb.spark:mongo-spark-connector_2.12:3.0.2",
}
AVRO = "org.apache.spark:spark-avro_2.13:4.3.0"
# No Delta runs on Spark 4.3, so these flags are for the Spark 4.1 of the environment `delta`.
DELTA = [
    *("--packages", "io.delta:delta-spark_4.1_2.13:4.4.1"),
    *("--conf", "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension"),
    *("--conf", "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog"),
    *("--conf", "spark.databricks.delta.snapshotPartitions=1"),
]
JDBC_DRIVERS = "com.mysql:mysql-connector-j:9.1.0,org.postgresql:postgresql:42.7.7"


def spark_submit(environment, *flags):
    """The start of a command that runs a script on Spark."""
    programs = Path(__file__).parents[2] / ".venv" / environment / "bin"
    variables = ["SPARK_LOCAL_IP=127.0.0.1", f"PYSPARK_PYTHON={programs / 'python'}"]
    variables += [f"PYSPARK_DRIVER_PYTHON={programs / 'python'}"]
    quiet = ["--conf", "spark.ui.enabled=false", "--conf", "spark.log.level=ERROR"]
    return ["env", *variables, str(programs / "spark-submit"), *quiet, *flags]


@contextmanager
def spark_sql(environment, settings, folder, *flags):
    """Gives a function that runs one statement on Spark, and returns its rows as sorted text."""
    given = [flag for pair in settings.items() for flag in ("--conf", "=".join(pair))]
    command = spark_submit(environment, "--master", "local[1]", *flags, *given)
    # spark-submit does not pass its input on to the script.
    os.mkfifo(pipe := folder / "statements")
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [*command, Path(__file__).with_name("spark_shell.py"), pipe],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=folder,
        ) as shell,
        pipe.open("w") as statements,
    ):

        def run(statement):
            print(json.dumps(statement), file=statements, flush=True)
            answer = next(line for line in shell.stdout if line.startswith("answer "))
            answer = json.loads(answer.removeprefix("answer "))
            assert "error" not in answer, f"{statement}: {answer['error']}"
            return answer["rows"]

        yield run
