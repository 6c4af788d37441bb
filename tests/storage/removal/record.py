"""Records what real Spark does in the first scenarios of a family, on local disk.

.venv/spark/bin/python -m tests.storage.removal.record paths|tables|hive
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

from tests.storage.removal.play import Disk, play
from tests.storage.removal.scenarios import generate

COUNTS = {"paths": 240, "tables": 140, "hive": 40}


def start_session(family, folder):
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.sql.catalogImplementation": "hive" if family == "hive" else "in-memory",
        "spark.driver.extraJavaOptions": f"-Dderby.system.home={folder}",
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.hadoop.hive.exec.scratchdir": f"{folder}/scratch",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:tables;create=true",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def main(family):
    with (
        tempfile.TemporaryDirectory() as folder,
        start_session(family, folder) as spark,
        (Path(__file__).parent / f"recorded/{family}.jsonl").open("w") as recording,
    ):
        for seed in range(COUNTS[family]):
            changes, _ = play(spark, generate(family, seed), Disk(f"{folder}/{seed}"), Exception)
            print(json.dumps(changes), file=recording, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
