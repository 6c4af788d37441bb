"""A MySQL table to Parquet, with no partitioning options."""

import argparse
import shutil
import tempfile
from dataclasses import replace
from functools import partial

import polars

from benchmarks import generate
from benchmarks.compare import FIRESTEEL, PEERS, WORKLOADS, Contender, compare
from benchmarks.measure import Measurement
from benchmarks.scale import Scale, expect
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


def add_copies(server: databases.Database, orders: int, copies: range) -> None:
    """Repeat the first rows under later keys, which is quicker than generating more."""
    others = "site, customer, quantity, total, score, placed_at, shipped_on, code, note"
    for copy in copies:
        server.run(
            f"INSERT INTO orders SELECT id + {copy * orders}, {others} FROM orders"
            f" WHERE id <= {orders}"
        )


def totals(output: str) -> tuple[object, ...]:
    rows = polars.scan_parquet(f"{output}/*.parquet")
    total = polars.col("total").cast(polars.Decimal(38, 2)).sum()
    return rows.select(polars.len(), polars.sum("id"), total).collect().row(0)


def run(options: argparse.Namespace) -> None:
    with (
        databases.mysql("--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=2G") as server,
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
        if "scale" in options.parts:
            scale = Scale("MySQL to Parquet")
            ours = replace(contenders[1], fingerprint=lambda _: totals(output))
            for copies in (range(0), range(1, 10)):
                add_copies(server, options.orders, copies)
                [expected] = server.run("SELECT count(*), sum(id), sum(total) FROM orders")
                expect(scale.run(f"{expected[0]:,} rows", ours), tuple(expected))
            scale.show()
