import pytest

from tests.support.stores import LocalStore


@pytest.fixture(params=["local", "s3"])
def store(request, tmp_path):
    is_local = request.param == "local"
    return LocalStore(tmp_path / "new/out") if is_local else request.getfixturevalue("s3")
