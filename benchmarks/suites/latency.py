"""MinIO with a delay on every request, as if it were far away, and the same with none.

DuckDB is left out, since it reaches S3 only with an extension that it downloads.
"""

import argparse
import contextlib
import io
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars

from benchmarks.compare import FIRESTEEL, WORKLOADS, Contender, compare
from benchmarks.measure import Measurement
from tests.support import servers
from tests.support.proxy import proxy

BUCKET = "latency"
DELAYS = {"30 ms": 0.03, "no delay": 0.0}
TOOLS = {
    "firesteel": [FIRESTEEL, str(WORKLOADS / "object_store.py")],
    "Polars": [sys.executable, str(WORKLOADS / "object_store_polars.py")],
}
REQUEST_LINE = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) /")
SMALL_FILE_ROWS = 10_000


@contextlib.contextmanager
def delayed(minio: servers.Minio, seconds: float) -> Iterator[dict[str, str]]:
    """Yields the environment that sends a tool through the delay."""

    def delay(chunk: bytes) -> None:
        if REQUEST_LINE.match(chunk):
            time.sleep(seconds)

    with proxy(minio.port, delay) as port:
        yield {
            "AWS_ENDPOINT_URL": f"http://{servers.HOST}:{port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": minio.region,
            "AWS_ACCESS_KEY_ID": minio.access_key,
            "AWS_SECRET_ACCESS_KEY": minio.secret_key,
        }


def parquet(rows: int) -> bytes:
    """About 8 bytes a row, nearly all of them noise."""
    ids, content = polars.int_range(rows).alias("id"), io.BytesIO()
    noise = (ids.hash(1) // 2).cast(polars.Int64).alias("noise")
    polars.select(ids % 1000, noise).write_parquet(content)
    return content.getvalue()


class Bucket:
    """Reached with no delay."""

    def __init__(self, minio: servers.Minio) -> None:
        self.client = minio.client()
        self.client.create_bucket(Bucket=BUCKET)

    def fill(self, keys: list[str], content: bytes) -> None:
        def put(key: str) -> None:
            self.client.put_object(Bucket=BUCKET, Key=key, Body=content)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(put, keys))

    def keys(self, folder: str) -> list[str]:
        listing = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{folder}/")
        return [each["Key"] for each in listing.get("Contents", [])]

    def clear(self, folder: str) -> None:
        for key in self.keys(folder):
            self.client.delete_object(Bucket=BUCKET, Key=key)

    def rows(self, folder: str, _: Measurement) -> object:
        parts = (key for key in self.keys(folder) if key.endswith(".parquet"))
        bodies = (self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in parts)
        return tuple(row for body in bodies for row in polars.read_parquet(body).rows())


def printed(run: Measurement) -> object:
    return run.stdout


def run(options: argparse.Namespace) -> None:
    if "speed" not in options.parts:
        return
    files, rows = options.objects, options.object_rows
    with servers.minio() as minio, contextlib.ExitStack() as stack:
        links = {name: stack.enter_context(delayed(minio, each)) for name, each in DELAYS.items()}
        bucket = Bucket(minio)
        bucket.fill([f"days/{n}/part-0.parquet" for n in range(files)], parquet(10))
        bucket.fill([f"small/part-{n}.parquet" for n in range(files)], parquet(SMALL_FILE_ROWS))
        bucket.fill(["large.parquet"], parquet(rows))
        steps = {
            "write one row": ("write", "out"),
            f"a glob of {files:,} folders": ("read", "days/*/*.parquet"),
            f"{files:,} small Parquet files": ("read", "small/"),
            f"one Parquet file of {rows:,} rows": ("read", "large.parquet"),
        }
        for title, (step, path) in steps.items():
            contenders = [
                Contender(
                    f"{tool}, {link}",
                    [*command, step, f"s3://{BUCKET}/{path}"],
                    partial(bucket.rows, path) if step == "write" else printed,
                    environment,
                    partial(bucket.clear, "out"),
                )
                for link, environment in links.items()
                for tool, command in TOOLS.items()
            ]
            compare(f"S3 far away: {title}", contenders, options)
