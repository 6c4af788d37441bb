"""A MongoDB collection to CSV, on local disk and on S3."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks import generate
from benchmarks.compare import FIRESTEEL, PEERS, WORKLOADS, Contender, compare
from benchmarks.digest import digest
from benchmarks.measure import Measurement
from benchmarks.scale import Scale
from tests.support import servers
from tests.support.spark import CONNECTORS, spark_submit

BUCKET = "bench"


def mongo_contenders(mongo: servers.Mongo, minio: servers.Minio, output: Path) -> list[Contender]:
    job = [str(WORKLOADS / "mongo_to_csv.py"), mongo.uri("shop.items")]
    s3, keys = minio.client(), minio.temporary_keys(DurationSeconds=43_200)
    expected = mongo.client.shop.items.count_documents({"start_day": "20200919"})

    def checked(rows_and_hash: tuple[int, int]) -> tuple[int, int]:
        if rows_and_hash[0] != expected:
            raise SystemExit(f"{rows_and_hash[0]} rows were written, not {expected}.")
        return rows_and_hash

    def on_disk(backslashes: bool) -> Callable[[Measurement], object]:
        return lambda _: checked(digest((p.open("rb") for p in output.glob("*.csv")), backslashes))

    def stored_keys() -> list[str]:
        pages = s3.get_paginator("list_objects_v2").paginate(Bucket=BUCKET)
        return [each["Key"] for page in pages for each in page.get("Contents", [])]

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


def to_s3(contenders: list[Contender]) -> Contender:
    return next(each for each in contenders if each.name == "firesteel, to S3")


def on_clusters(contenders: list[Contender]) -> list[Contender]:
    """The job to S3 in one process, and on executors of one core, whose start is included."""
    alone = to_s3(contenders)

    def on(name: str, executors: int) -> Contender:
        master = f"--master=local-cluster[{executors},1,1024]"
        return replace(alone, name=name, command=[FIRESTEEL, master, *alone.command[1:]])

    return [replace(alone, name="One process"), on("One executor", 1), on("Two executors", 2)]


def add_copies(mongo: servers.Mongo, documents: int, copies: range) -> None:
    """Repeat the first documents under later keys, which is quicker than generating more."""
    items = mongo.client.shop.items
    end = items.find_one(sort=[("_id", 1)])["_id"] + 3 * documents
    for copy in copies:
        shifted = {"$set": {"_id": {"$add": ["$_id", 3 * documents * copy]}}}
        merge = {"$merge": {"into": "items", "whenMatched": "fail"}}
        items.aggregate([{"$match": {"_id": {"$lt": end}}}, shifted, merge])


def run(options: argparse.Namespace) -> None:
    documents, scale = options.documents, Scale("MongoDB to CSV on S3")
    with servers.mongo() as mongo, servers.minio() as minio, tempfile.TemporaryDirectory() as tmp:
        minio.client().create_bucket(Bucket=BUCKET)

        def contenders() -> list[Contender]:
            mongo.client.admin.command("fsync")
            return mongo_contenders(mongo, minio, Path(tmp, "out"))

        generate.load_mongo(mongo.uri("shop.items"), documents)
        compare(f"MongoDB to CSV, {documents:,} documents", contenders(), options)
        compare("The same to S3, on a cluster", on_clusters(contenders()), options)
        if "scale" in options.parts:
            scale.run(f"{documents:,} documents", to_s3(contenders()))
        add_copies(mongo, documents, range(1, 3))
        quick = [each for each in contenders() if each.name.startswith(("PyMongo,", "firesteel"))]
        compare(f"MongoDB to CSV, {3 * documents:,} documents", quick, options)
        if "scale" in options.parts:
            add_copies(mongo, documents, range(3, 10))
            scale.run(f"{10 * documents:,} documents", to_s3(contenders()))
            scale.show()
