"""moto's stand-in for the Glue Data Catalog, on loopback. No real one can be run."""

import contextlib
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import boto3

from tests.support.servers import HOST, free_port, running

FACTORY = "com.amazonaws.glue.catalog.metastore.AWSGlueDataCatalogHiveClientFactory"
KEYS = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}


@dataclass
class Glue:
    endpoint: str

    @property
    def settings(self):
        return {
            "spark.hadoop.hive.metastore.client.factory.class": FACTORY,
            "spark.hadoop.aws.glue.endpoint": self.endpoint,
            "spark.hadoop.aws.region": "eu-north-1",
        }

    def client(self):
        keys = {key.lower(): value for key, value in KEYS.items()}
        return boto3.client("glue", "eu-north-1", endpoint_url=self.endpoint, **keys)


@contextlib.contextmanager
def glue():
    port = free_port()
    server = Glue(f"http://{HOST}:{port}")
    command = [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(command, Path(folder), server.client().get_databases),
    ):
        yield server
