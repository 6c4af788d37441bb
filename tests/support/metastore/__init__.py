"""Hive's metastore on loopback, from the jars of the PySpark in `.venv/spark`. It needs a JDK."""

import contextlib
import os
import socket
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.hadoop import JVM_FLAGS, write_site
from tests.support.servers import HOST, free_port, running

SPARK = Path(__file__).parents[3] / ".venv/spark"


@dataclass
class Metastore:
    port: int
    warehouse: Path

    @property
    def uri(self):
        return f"thrift://{HOST}:{self.port}"

    @property
    def settings(self):
        return {
            "spark.sql.catalogImplementation": "hive",
            "spark.hadoop.hive.metastore.uris": self.uri,
            "spark.sql.warehouse.dir": str(self.warehouse),
        }


@contextlib.contextmanager
def metastore(**properties):
    [jars] = SPARK.glob("lib/*/site-packages/pyspark/jars")
    with tempfile.TemporaryDirectory(prefix="firesteel-metastore-") as name:
        folder = Path(name)
        server = Metastore(free_port(), folder / "warehouse")
        site = {
            "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            # The default pool's jar does not come with PySpark.
            "datanucleus.connectionPoolingType": "HikariCP",
            "hive.metastore.schema.verification": "false",
            "hive.metastore.warehouse.dir": server.warehouse,
        }
        write_site(folder / "hive-site.xml", site | properties)
        command = ["java", *JVM_FLAGS, "-Xmx1g", f"-Dderby.system.home={folder}"]
        command += ["-cp", os.pathsep.join([name, f"{jars}/*"])]
        command += [Path(__file__).with_name("Launcher.java"), str(server.port)]
        with running(
            command, folder, lambda: socket.create_connection((HOST, server.port)).close()
        ):
            yield server
