import os
import time
import uuid

import pytest

import firesteel
from firesteel.sql import SparkSession
from tests.support import servers
from tests.support.processes import let_children_hear_signals
from tests.support.stores import S3Store

# Nothing of the developer's own AWS, Spark or Hadoop set-up may reach a test, and no test may
# reach a cloud's metadata address. Child processes inherit this.
for name in list(os.environ):
    if name.startswith(("AWS_", "SPARK_", "PYSPARK_", "HADOOP_")):
        del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
    "TZ": "UTC",
}
time.tzset()
let_children_hear_signals()
firesteel.install()


def pytest_addoption(parser):
    parser.addoption("--master", default="local[2]", help="such as local-cluster[2,1,1024]")


@pytest.fixture
def master(request):
    """The settings that say where `spark` runs its jobs."""
    return {"spark.master": request.config.getoption("--master")}


@pytest.fixture
def spark(tmp_path_factory, master):
    builder = SparkSession.builder.config(map=master).config("spark.sql.session.timeZone", "UTC")
    warehouse = tmp_path_factory.mktemp("warehouse")
    with builder.config("spark.sql.warehouse.dir", str(warehouse)).getOrCreate() as session:
        yield session


@pytest.fixture(scope="session")
def mongo():
    with servers.mongo("--setParameter", "enableTestCommands=1") as server:
        yield server


@pytest.fixture(scope="session")
def minio():
    with servers.minio() as server:
        yield server


@pytest.fixture
def s3(minio, spark):
    """The folder `s3.path` in a new bucket, for which `spark` has temporary keys."""
    store = S3Store(minio, f"bucket-{uuid.uuid4().hex[:12]}")
    for key, value in store.hadoop.items():
        spark._jsc.hadoopConfiguration().set(key, value)
    return store
