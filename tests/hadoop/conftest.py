import uuid

import pytest

from tests.support.hadoop import hadoop
from tests.support.stores import HdfsStore


@pytest.fixture(scope="session")
def cluster():
    with hadoop() as daemons:
        yield daemons


@pytest.fixture
def store(cluster, spark):
    """The folder `store.path`, which does not exist yet, on a name service that `spark` knows."""
    store = HdfsStore(cluster, f"/{uuid.uuid4().hex[:12]}/new/out")
    for key, value in store.hadoop.items():
        spark._jsc.hadoopConfiguration().set(key, value)
    return store


@pytest.fixture
def file_store(store):
    return store
