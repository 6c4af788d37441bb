import pytest

from tests.support.stores import LocalStore


@pytest.fixture
def file_store(tmp_path):
    """A store with real folders, where files are staged and renamed."""
    return LocalStore(tmp_path / "new/out")


@pytest.fixture(params=["local", "s3"])
def store(request):
    return request.getfixturevalue("file_store" if request.param == "local" else "s3")
