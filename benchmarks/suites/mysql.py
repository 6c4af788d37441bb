"""A MySQL table to Parquet, with no partitioning options."""

import argparse
import shutil
import tempfile
from functools import partial

import polars

from benchmarks import generate
from benchmarks.compare import FIRESTEEL, PEERS, WORKLOADS, Contender, compare
from benchmarks.measure import Measurement
from tests.support import databases
from tests.support.servers import HOST
from tests.support.spark import JDBC_DRIVERS, spark_submit

# The tools choose different widths and units for the same values.
COMMON_TYPES = {
    "customer": polars.Int64,
    "quantity": polars.Int64,
    "total": polars.Decimal(12, 2),
    "placed_at": polars.Datetime("us"),
}


def run(options: argparse.Namespace) -> None:
    with (
        databases.mysql("--innodb-buffer-pool-size=2G") as server,
        tempfile.TemporaryDirectory() as tmp,
    ):
        uri = f"mysql://{server.user}:{server.password}@{HOST}:{server.port}/{databases.DATABASE}"
        generate.load_mysql(uri, options.orders)
        output = f"{tmp}/out"

        def fingerprint(_: Measurement) -> object:
            rows = polars.read_parquet(f"{output}/*.parquet").cast(COMMON_TYPES)
            if len(rows) != options.orders:
                raise SystemExit(f"{len(rows)} rows were written, not {options.orders}.")
            return rows.hash_rows().sum()

        # ConnectorX uses no TLS unless it is asked to.
        job = [str(WORKLOADS / "mysql_to_parquet.py"), server.url(useSSL="false")]
        job += [server.user, server.password]
        spark = spark_submit("spark", "--packages", JDBC_DRIVERS, "--driver-memory", "8g")
        commands = {
            "ConnectorX, partitioned by hand": [*PEERS, "mysql_connectorx", uri],
            "firesteel": [FIRESTEEL, *job],
            "Spark": [*spark, *job],
        }
        clear = partial(shutil.rmtree, output, ignore_errors=True)
        contenders = [
            Contender(name, [*command, output], fingerprint, prepare=clear)
            for name, command in commands.items()
        ]
        compare(f"MySQL to Parquet, {options.orders:,} rows", contenders, options)
