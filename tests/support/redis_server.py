"""Real Redis servers, on loopback."""

import contextlib
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

import redis

from tests.support.servers import HOST, free_port, programs, running


@dataclass
class Redis:
    port: int
    password: str
    client: redis.Redis

    @property
    def options(self):
        """The options of a reader or a writer. A busy machine may miss the default timeout."""
        return {"host": HOST, "port": self.port, "auth": self.password, "timeout": 120_000}

    @property
    def url(self):
        return f"redis://:{self.password}@{HOST}:{self.port}"


@contextlib.contextmanager
def redis_server(*arguments, password=None):
    """Redis with a password and no persistence. The arguments go to redis-server."""
    port, password = free_port(), password or secrets.token_hex(12)
    with (
        tempfile.TemporaryDirectory(prefix="firesteel-redis-") as folder,
        redis.Redis(HOST, port, password=password, decode_responses=True) as client,
    ):
        command = [programs("redis-server") / "redis-server", "--bind", HOST, "--port", str(port)]
        command += ["--requirepass", password, "--dir", folder, "--save", "", *arguments]
        with running(command, Path(folder), client.ping):
            yield Redis(port, password, client)
