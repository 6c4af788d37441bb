import contextlib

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


@pytest.fixture
def drop_afterwards():
    """`drop_afterwards(server, "VIEW v", "TABLE t")` drops them before the test and after it."""
    with contextlib.ExitStack() as stack:

        def register(server, *objects):
            cascade = " CASCADE" if server.is_postgres else ""
            drops = [f"DROP {each.replace(' ', ' IF EXISTS ', 1)}{cascade}" for each in objects]
            server.run(*drops)
            stack.callback(server.run, *drops)

        yield register
