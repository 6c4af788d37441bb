"""Records what spark-redis writes and reads, into tests/redis/spark_redis.json.

Run it from the project's root, with spark-redis on Spark 3.5:

    TZ=UTC PYTHONPATH=. spark-submit --jars JARS tests/support/spark_redis.py
"""

import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

RECORD = Path(__file__).parents[1] / "redis/spark_redis.json"
FORMAT = "org.apache.spark.sql.redis"
SCHEMA = (
    "id int, `이름😀` string, b boolean, y byte, h short, l long, f float, d double, "
    "m decimal(12,10), day date, at timestamp, local timestamp_ntz"
)
ROWS = [
    (
        *(1, "é", True, -1, 2, 2**40, 0.5, 1e10, Decimal("0.00000001"), date(1969, 7, 20)),
        *(datetime(2020, 1, 2, 3, 4, 5), datetime(2020, 1, 2, 3, 4)),
    ),
    (
        *(2, "", False, 0, 0, 0, float("-inf"), 1e-5, Decimal("-12.5"), date(2020, 2, 29)),
        *(datetime(2020, 1, 2, 3, 4, 5, 120_000), datetime(2020, 1, 2, 3, 4, 5, 120_000)),
    ),
    (3, *[None] * 9, datetime(2020, 1, 2, 3, 4, 5, 6), datetime(2020, 1, 2, 3, 4, 5, 6)),
]
NESTED = "SELECT 'a' AS k, array(1, 2) list, map('a', 1) map, struct(1, 'x') inner"


def reads(load):
    """The key column under each way to name the keys. `load` takes options."""
    patterns = ["t:*", "t?*", "t*:*", "t:1"]
    frames = [load(**{"keys.pattern": each, "key.column": "k"}) for each in patterns]
    frames.append(load(table="t"))
    return [[df.columns[-1], *sorted(row[-1] for row in df.collect())] for df in frames]


def main():
    import redis
    from pyspark.sql import SparkSession

    from tests.support.redis_server import redis_server

    spark = SparkSession.builder.getOrCreate()
    with redis_server() as server, redis.from_url(server.url) as raw:
        tables = {"t": (spark.createDataFrame(ROWS, SCHEMA), "id"), "n": (spark.sql(NESTED), "k")}
        for table, (df, key) in tables.items():
            options = server.options | {"table": table, "key.column": key}
            df.write.format(FORMAT).options(**options).save()
        inferring = server.options | {"infer.schema": True}
        record = {
            "hashes": {
                key: server.client.hgetall(key) for key in sorted(server.client.keys("?:*"))
            },
            "schemas": {table: raw.get(f"_spark:{table}:schema").hex() for table in tables},
            "reads": reads(lambda **given: spark.read.format(FORMAT).load(**inferring, **given)),
        }
    RECORD.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
