import pytest

from tests.support import databases


@pytest.fixture(scope="session")
def mysql():
    with databases.mysql() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    if not databases.mariadb_program():
        pytest.skip("mariadbd is not installed")
    with databases.mariadb() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with databases.postgres() as server:
        yield server


@pytest.fixture(scope="session", params=["mysql", "mariadb", "postgres"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session", params=["mysql", "mariadb"])
def family(request):
    """MySQL, and then MariaDB."""
    return request.getfixturevalue(request.param)
