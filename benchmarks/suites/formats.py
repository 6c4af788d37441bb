"""Reading Avro, ORC and XML, each beside another reader of it."""

import argparse
import sys
import tempfile

from benchmarks.compare import FIRESTEEL, WORKLOADS, Contender, compare
from firesteel.sql import SparkSession

ROWS = 3_000_000
PEERS = {"avro": "Polars", "orc": "PyArrow", "xml": "lxml"}
COLUMNS = [
    "id",
    "pmod(hash(id), 1000000) / 100D AS price",
    "concat('word', pmod(hash(id, 1), 500)) AS word",
    "concat('https://shop.example/', md5(string(id))) AS url",
]


def run(options: argparse.Namespace) -> None:
    if "speed" not in options.parts:
        return
    rows = SparkSession.builder.getOrCreate().range(ROWS, numPartitions=2).selectExpr(*COLUMNS)
    for format, peer in PEERS.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.write.save(folder, format, "overwrite", rowTag="r")
            commands = {
                peer: [sys.executable, str(WORKLOADS / "read_format_peer.py")],
                "firesteel": [FIRESTEEL, str(WORKLOADS / "read_format.py")],
            }
            contenders = [
                Contender(name, [*command, format, folder], lambda run: run.stdout)
                for name, command in commands.items()
            ]
            compare(f"Reading {format}, {ROWS:,} rows", contenders, options)
