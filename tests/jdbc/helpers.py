"""What several files of these tests set up."""

import contextlib
import dataclasses
import threading

from tests.support.proxy import proxy

PLAIN = {"sslmode": "disable"}


def column(server, table, name="id"):
    return [value for (value,) in server.run(f"SELECT {name} FROM {table} ORDER BY 1")]


def own_tables(server):
    tables = server.run("SELECT table_name FROM information_schema.tables")
    return sorted(name for (name,) in tables if name.startswith("_firesteel"))


@contextlib.contextmanager
def account(server, *grants):
    """A new account with these rights, each given as what follows `GRANT`."""
    create = "PASSWORD 'p'" if server.is_postgres else "IDENTIFIED BY 'p'"
    server.run(f"CREATE USER limited {create}", *(f"GRANT {each} TO limited" for each in grants))
    try:
        yield dataclasses.replace(server, user="limited", password="p")
    finally:
        server.run(*(["DROP OWNED BY limited"] if server.is_postgres else []), "DROP USER limited")


@contextlib.contextmanager
def before_first(server, text, action):
    """Gives a URL through which `action` runs just before the first request with this text."""
    first, failures = threading.Lock(), []

    def on_request(chunk):
        if text in chunk and first.acquire(blocking=False):
            try:
                action()
            except Exception as failure:
                failures.append(failure)

    with proxy(server.port, on_request) as port:
        yield server.url(port=port, **PLAIN)
    assert first.locked()
    assert failures == []


@contextlib.contextmanager
def global_variable(server, name, value):
    server.run(f"SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        server.run(f"SET GLOBAL {name} = DEFAULT")
