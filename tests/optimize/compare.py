"""A long run of seeded random queries, against DuckDB's results: `make compare`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from firesteel.errors import PySparkException
from firesteel.sql import SparkSession
from tests.optimize.queries import register

QUERIES_PER_SEED = 100


def duckdb_answers(python, seed):
    command = [python, "-m", "tests.optimize.duckdb_answers", str(seed), str(QUERIES_PER_SEED)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def difference(spark, query, expected):
    try:
        found, expected = (
            Counter(map(tuple, spark.sql(query).collect())),
            Counter(map(tuple, expected)),
        )
    except PySparkException as error:
        return str(error)
    return None if found == expected else f"lacks {expected - found}, and adds {found - expected}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has DuckDB")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=100)
    args = parser.parse_args()
    spark = SparkSession.builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    totals = Counter()
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            register(spark, Path(folder), seed)
            for query, expected in duckdb_answers(args.python, seed):
                if expected is None:
                    totals["refused by DuckDB"] += 1
                elif problem := difference(spark, query, expected):
                    totals["different"] += 1
                    print(f"Seed {seed}: {query}\n    {problem}", flush=True)
                else:
                    totals["equal" if expected else "equal and empty"] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(totals.items())))
    return 1 if totals["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
