import uuid

import pytest

from firesteel.sql import SparkSession
from tests.support import glue as moto
from tests.support.metastore import metastore
from tests.support.spark import spark_sql


@pytest.fixture(scope="session")
def hive():
    with metastore() as server:
        yield server


@pytest.fixture(scope="session")
def glue():
    with moto.glue() as server:
        yield server


@pytest.fixture
def connect(monkeypatch, tmp_path):
    """Starts a session under a server's settings, in a new database whose folder is `tmp_path`/db."""
    for key, value in moto.KEYS.items():
        monkeypatch.setenv(key, value)
    database = f"db_{uuid.uuid4().hex[:8]}"

    def start(settings):
        builder = SparkSession.builder.master("local[2]").enableHiveSupport()
        builder.config("spark.sql.warehouse.dir", str(tmp_path / "warehouse"))
        session = (
            builder.config("spark.sql.session.timeZone", "UTC").config(map=settings).getOrCreate()
        )
        session.sql(f"CREATE DATABASE IF NOT EXISTS {database} LOCATION '{tmp_path}/db'")
        session.sql(f"USE {database}")
        return session

    yield start
    if session := SparkSession.getActiveSession():
        session.stop()


@pytest.fixture(scope="session")
def real_spark(hive, tmp_path_factory):
    """Spark on the same metastore."""
    settings = hive.settings | {"spark.sql.session.timeZone": "UTC"}
    settings |= {"spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict"}
    with spark_sql("spark", settings, tmp_path_factory.mktemp("spark")) as run:
        yield run
