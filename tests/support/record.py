"""Record the expected results of case files from real Spark: record.py [FILE ...]."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import databases, servers
from tests.support.spark import AVRO, CONNECTORS, DELTA, JDBC_DRIVERS, spark_submit

TESTS = Path(__file__).parents[1]
GENERATIONS = {f"connector{generation}.py": generation for generation in CONNECTORS}


def record(command, files, **variables):
    variables["PYTHONPATH"] = str(TESTS.parent)
    command = [*command, TESTS / "conformance/run.py", "--record", *files]
    subprocess.run(command, env=os.environ | variables | {"TZ": "UTC"}, check=True)


def main():
    everything = [*TESTS.glob("conformance/cases/*.py"), *TESTS.glob("mongo/recorded/*.py")]
    everything += [*TESTS.glob("jdbc/recorded/*.py"), *TESTS.glob("delta/recorded/*.py")]
    files = [Path(name) for name in sys.argv[1:]] or everything
    if jdbc := [file for file in files if file.resolve().parents[1] == TESTS / "jdbc"]:
        with databases.mysql() as mysql, databases.postgres() as postgres:
            command = spark_submit("spark", "--packages", JDBC_DRIVERS)
            record(command, jdbc, **databases.describe(mysql=mysql, postgres=postgres))
        files = [file for file in files if file not in jdbc]
    if delta := [file for file in files if file.resolve().parents[1] == TESTS / "delta"]:
        record(spark_submit("delta", *DELTA), delta)
        files = [file for file in files if file not in delta]
    if avro := [file for file in files if file.name.startswith("avro")]:
        record(spark_submit("spark", "--packages", AVRO), avro)
        files = [file for file in files if file not in avro]
    if plain := [file for file in files if file.name not in GENERATIONS]:
        record(spark_submit("spark"), plain)
    for file in set(files) - set(plain):
        with servers.mongo() as mongo:
            command = spark_submit("spark3", "--packages", CONNECTORS[GENERATIONS[file.name]])
            record(command, [file], MONGO_URI=mongo.uri())


if __name__ == "__main__":
    main()
