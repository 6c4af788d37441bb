"""Run firesteel and its peers in turn, as whole processes, and check that their outputs agree."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars

from benchmarks import generate
from benchmarks.digest import digest
from benchmarks.measure import Measurement, measure
from tests.support import servers
from tests.support.spark import CONNECTORS, spark_submit

HERE = Path(__file__).parent
FIRESTEEL = str(Path(sys.executable).with_name("firesteel-submit"))
SAIL = [str(HERE.parent / ".venv/sail/bin/python"), str(HERE / "on_sail.py")]
PEERS = [sys.executable, str(HERE / "peers.py")]
BUCKET = "bench"


@dataclass
class Contender:
    name: str
    command: list[str]
    # Fingerprints what the run wrote, if it wrote anything.
    fingerprint: Callable[[Measurement], object] | None = None
    environment: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] = lambda: None


def compare(title: str, contenders: list[Contender], options: argparse.Namespace) -> None:
    """Print medians, and times as multiples of the first contender's."""
    contenders = [
        each for each in contenders if not any(word in each.name for word in options.skip)
    ]
    runs, fingerprints = defaultdict(list), {}
    for turn in range(options.runs):
        for each in contenders:
            each.prepare()
            os.sync()
            runs[each.name].append(run := measure(each.command, each.environment))
            if each.fingerprint and turn == 0:
                fingerprints[each.name] = each.fingerprint(run)
    if len(set(fingerprints.values())) > 1:
        raise SystemExit(f"{title}: the outputs disagree: {fingerprints}")

    print(f"\n## {title}\n\n| Tool | Median | Range | Ratio | Peak memory |\n|{' --- |' * 5}")
    baseline = statistics.median(run.seconds for run in runs[contenders[0].name])
    for name, measured in runs.items():
        times = [run.seconds for run in measured]
        median, peak = statistics.median(times), max(run.peak_bytes for run in measured)
        spread = f"{min(times):.2f} to {max(times):.2f} s"
        print(
            f"| {name} | {median:.2f} s | {spread} | {median / baseline:.2f} | {peak / 1e6:,.0f} MB |"
        )
    print(f"\n{len(fingerprints)} outputs were compared, and agree.", flush=True)


def start_and_stop(options: argparse.Namespace) -> None:
    script = str(HERE / "workloads/start_and_stop.py")
    commands = {"Sail": SAIL, "firesteel": [FIRESTEEL], "Spark": spark_submit("spark")}
    contenders = [
        Contender(
            name, [*command, script], lambda run: run.stdout[run.stdout.index("+--") :].strip()
        )
        for name, command in commands.items()
    ]
    compare("Start, show a small DataFrame, stop", contenders, options)


def mongo_contenders(mongo: servers.Mongo, minio: servers.Minio, output: Path) -> list[Contender]:
    job = [str(HERE / "workloads/mongo_to_csv.py"), mongo.uri("shop.items")]
    s3, keys = minio.client(), minio.temporary_keys(DurationSeconds=43_200)
    expected = mongo.client.shop.items.count_documents({"start_day": "20200919"})

    def checked(rows_and_hash: tuple[int, int]) -> tuple[int, int]:
        if rows_and_hash[0] != expected:
            raise SystemExit(f"{rows_and_hash[0]} rows were written, not {expected}.")
        return rows_and_hash

    def on_disk(backslashes: bool) -> Callable[[Measurement], object]:
        return lambda _: checked(digest((p.open("rb") for p in output.glob("*.csv")), backslashes))

    def stored_keys() -> list[str]:
        return [each["Key"] for each in s3.list_objects_v2(Bucket=BUCKET).get("Contents", [])]

    def on_s3(_: Measurement) -> object:
        names = (key for key in stored_keys() if key.endswith(".csv"))
        return checked(digest((s3.get_object(Bucket=BUCKET, Key=k)["Body"] for k in names), True))

    def clear() -> None:
        shutil.rmtree(output, ignore_errors=True)
        for key in stored_keys():
            s3.delete_object(Bucket=BUCKET, Key=key)

    s3_settings = {
        "S3_ENDPOINT": minio.endpoint,
        "S3_ACCESS_KEY": keys["AccessKeyId"],
        "S3_SECRET_KEY": keys["SecretAccessKey"],
        "S3_SESSION_TOKEN": keys["SessionToken"],
    }
    folder, spark = str(output), spark_submit("spark3", "--packages", CONNECTORS[10])
    return [
        Contender("PyMongo, fetch only", [*PEERS, "mongo_fetch", mongo.uri(), folder]),
        Contender("firesteel", [FIRESTEEL, *job, folder], on_disk(True), prepare=clear),
        Contender("firesteel, over its last output", [FIRESTEEL, *job, folder], on_disk(True)),
        Contender(
            "firesteel, to S3", [FIRESTEEL, *job, f"s3a://{BUCKET}/out"], on_s3, s3_settings, clear
        ),
        Contender(
            "PyMongoArrow and Polars",
            [*PEERS, "mongo_pymongoarrow", mongo.uri(), folder],
            on_disk(False),
            prepare=clear,
        ),
        Contender(
            "Spark 3.5, connector 10.5", [*spark, *job, folder, "10"], on_disk(True), prepare=clear
        ),
    ]


def triple(mongo: servers.Mongo, documents: int) -> None:
    """Add two copies under later keys, which is quicker than generating them."""
    items = mongo.client.shop.items
    last = items.find_one(sort=[("_id", -1)])["_id"]
    for copy in (1, 2):
        shifted = {"$set": {"_id": {"$add": ["$_id", 3 * documents * copy]}}}
        merge = {"$merge": {"into": "items", "whenMatched": "fail"}}
        items.aggregate([{"$match": {"_id": {"$lte": last}}}, shifted, merge])


def mongo_to_csv(options: argparse.Namespace) -> None:
    with servers.mongo() as mongo, servers.minio() as minio, tempfile.TemporaryDirectory() as tmp:
        minio.client().create_bucket(Bucket=BUCKET)

        def contenders() -> list[Contender]:
            mongo.client.admin.command("fsync")
            return mongo_contenders(mongo, minio, Path(tmp, "out"))

        generate.load_mongo(mongo.uri("shop.items"), options.documents)
        compare(f"MongoDB to CSV, {options.documents:,} documents", contenders(), options)
        triple(mongo, options.documents)
        quick = [each for each in contenders() if each.name.startswith(("PyMongo,", "firesteel"))]
        compare(f"MongoDB to CSV, {3 * options.documents:,} documents", quick, options)


def crashes_to_parquet(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as tmp:
        source, output = f"{tmp}/crashes.csv", f"{tmp}/out"
        generate.write_crashes(source, options.crashes)

        def fingerprint(_: Measurement) -> object:
            rows = polars.read_parquet(f"{output}/*/*.parquet", hive_partitioning=True).cast(
                polars.String
            )
            return tuple(sorted(rows.select("day", "time", "injured", "killed").rows()))

        job = str(HERE / "workloads/crashes_to_parquet.py")
        commands = {
            "Sail": [*SAIL, job],
            "firesteel": [FIRESTEEL, job],
            "DuckDB": [*PEERS, "crashes_duckdb"],
            "Spark": [*spark_submit("spark"), job],
        }
        clear = partial(shutil.rmtree, output, ignore_errors=True)
        contenders = [
            Contender(name, [*command, source, output], fingerprint, prepare=clear)
            for name, command in commands.items()
        ]
        compare(f"CSV to partitioned Parquet, {options.crashes:,} rows", contenders, options)


def main() -> None:
    workloads = {"start": start_and_stop, "mongo": mongo_to_csv, "crashes": crashes_to_parquet}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=workloads)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--crashes", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--skip", nargs="*", default=[], metavar="TOOL", help="such as Spark")
    options = parser.parse_args()
    if not shutil.which("java"):
        print("Spark is left out, since there is no java on the PATH.")
        options.skip.append("Spark")
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC"}
    for name, workload in workloads.items():
        if options.only in (None, name):
            workload(options)


if __name__ == "__main__":
    main()
