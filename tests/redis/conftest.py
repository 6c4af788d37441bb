import pytest

from tests.support.redis_server import Cluster, redis_server
from tests.support.redis_store import Store


@pytest.fixture(scope="session")
def redis():
    with redis_server() as server:
        yield server


@pytest.fixture(scope="session")
def cluster():
    with Cluster((0, 4999), (5000, 10999), (11000, 16383)) as cluster:
        yield cluster


@pytest.fixture
def store(spark, redis):
    yield Store(spark, [redis])
    redis.lift_limit()


@pytest.fixture
def scriptless_store(store):
    """As on a managed server that forbids scripts and CONFIG."""
    store.defaults |= store.server.login_with("-@scripting", "-@dangerous", "+info")
    return store


@pytest.fixture
def cluster_store(spark, cluster):
    yield Store(spark, cluster.nodes, cluster)
    for node in cluster.nodes:
        node.lift_limit()


@pytest.fixture(params=["store", "scriptless_store", "cluster_store"])
def any_store(request):
    """One for each way in which an overwrite is published."""
    return request.getfixturevalue(request.param)
