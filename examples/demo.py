"""Start MongoDB and MinIO, run mongo_to_s3.py against them, show what landed, and clean up."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks import generate
from tests.support import servers

DOCUMENTS = 20_000


def main() -> None:
    print("Starting MongoDB and MinIO on loopback", flush=True)
    with servers.mongo() as mongo, servers.minio() as minio:
        print(f"Loading {DOCUMENTS:,} documents", flush=True)
        generate.load_mongo(mongo.uri("shop.items"), DOCUMENTS)
        s3, keys = minio.client(), minio.temporary_keys()
        s3.create_bucket(Bucket="exports")

        print("Running firesteel-submit examples/mongo_to_s3.py", flush=True)
        submit = Path(sys.executable).with_name("firesteel-submit")
        job = Path(__file__).with_name("mongo_to_s3.py")
        variables = {
            "S3_ENDPOINT": minio.endpoint,
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_SESSION_TOKEN": keys["SessionToken"],
        }
        command = [submit, job, mongo.uri("shop.items"), "s3a://exports/items"]
        subprocess.run(command, env=os.environ | variables, check=True)

        print("What landed in s3a://exports:")
        for stored in s3.list_objects_v2(Bucket="exports")["Contents"]:
            lines = s3.get_object(Bucket="exports", Key=stored["Key"])["Body"].read().splitlines()
            print(f"  {stored['Key']}: {stored['Size']:,} bytes, {len(lines[1:]):,} rows")
            for line in lines[:2]:
                print(f"    {line.decode()[:90]}...")
    print("The servers are stopped and their data is removed")


if __name__ == "__main__":
    main()
