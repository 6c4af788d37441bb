"""An output folder on local disk, MinIO or HDFS, read without firesteel."""

import csv
import io
import json
import urllib.error


class Store:
    def data_files(self):
        return [name for name in self.files() if not name.startswith(("_", "."))]

    def rows(self):
        """The rows of the CSV files, in the order of the files."""
        texts = (self.read(name).decode() for name in self.data_files())
        dialect = {"escapechar": "\\", "doublequote": False}
        return [
            row for text in texts for row in csv.reader(io.StringIO(text, newline=""), **dialect)
        ]

    def numbers(self):
        return sorted(int(row[0]) for row in self.rows())

    def snapshot(self):
        return {name: self.read(name) for name in self.files()}

    def leftovers(self):
        """Whatever is neither output nor `_SUCCESS`."""
        hidden = set(self.files()) - set(self.data_files()) - {"_SUCCESS"}
        return sorted(hidden) + self.open_uploads()

    def flags(self):
        """What firesteel-submit needs to write here."""
        return [f"--conf=spark.hadoop.{key}={value}" for key, value in self.hadoop.items()]


class LocalStore(Store):
    def __init__(self, folder):
        self.folder, self.path, self.hadoop = folder, str(folder), {}

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.folder).as_posix() for path in paths)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def put(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)

    def open_uploads(self):
        return []


class HdfsStore(Store):
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.path = cluster, folder, f"hdfs://mycluster{folder}"
        self.hadoop = cluster.name_service()

    def entries(self, inside=""):
        """The names at any depth. Those of folders end in a slash."""
        try:
            listing = json.loads(self.cluster.web("LISTSTATUS", f"{self.folder}/{inside}"))
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return
        for entry in listing["FileStatuses"]["FileStatus"]:
            name = inside + entry["pathSuffix"] + ("/" if entry["type"] == "DIRECTORY" else "")
            yield name
            if name.endswith("/"):
                yield from self.entries(name)

    def files(self):
        return sorted(name for name in self.entries() if not name.endswith("/"))

    def read(self, name):
        return self.cluster.web("OPEN", f"{self.folder}/{name}")

    def put(self, name, content):
        self.cluster.put(f"{self.folder}/{name}", content)

    def open_uploads(self):
        return [name for name in self.entries() if name.endswith("_firesteel/")]


class S3Store(Store):
    def __init__(self, minio, bucket):
        # MinIO lists the open uploads of all buckets together, so the keys must differ too.
        prefix = f"exports/{bucket}"
        self.client, self.bucket, self.prefix = minio.client(), bucket, f"{prefix}/"
        self.client.create_bucket(Bucket=bucket)
        self.path = f"s3a://{bucket}/{prefix}"
        keys = minio.temporary_keys()
        self.hadoop = {
            "fs.s3a.endpoint": minio.endpoint,
            "fs.s3a.access.key": keys["AccessKeyId"],
            "fs.s3a.secret.key": keys["SecretAccessKey"],
            "fs.s3a.session.token": keys["SessionToken"],
        }

    def files(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=self.prefix
        )
        return sorted(
            each["Key"].removeprefix(self.prefix)
            for page in pages
            for each in page.get("Contents", [])
        )

    def read(self, name):
        return self.client.get_object(Bucket=self.bucket, Key=self.prefix + name)["Body"].read()

    def put(self, name, content):
        self.client.put_object(Bucket=self.bucket, Key=self.prefix + name, Body=content)

    def open_uploads(self):
        uploads = self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])
        return [upload["Key"] for upload in uploads if upload["Key"].startswith(self.prefix)]
