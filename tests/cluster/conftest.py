import pytest

from tests.support import cluster as clusters


@pytest.fixture(scope="package")
def cluster():
    with clusters.cluster() as running:
        yield running


@pytest.fixture
def master(cluster):
    return cluster.settings
