"""Real Redis servers, on loopback."""

import contextlib
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

import redis

from tests.support.processes import wait_until
from tests.support.proxy import proxy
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

    def leave_room(self, spare_bytes, policy="allkeys-lru"):
        self.client.config_set("maxmemory-policy", policy)
        self.client.config_set("maxmemory", self.client.info()["used_memory"] + spare_bytes)

    def lift_limit(self):
        self.client.config_set("maxmemory", 0)
        self.client.config_set("maxmemory-policy", "noeviction")

    def evicted(self):
        return self.client.info("stats")["evicted_keys"]

    def login_with(self, *rules):
        """The options for a user who has every right, and then these rules of an ACL."""
        everything = ["reset", "on", f">{self.password}", "~*", "+@all"]
        self.client.execute_command("ACL", "SETUSER", "limited", *everything, *rules)
        return {"user": "limited"}

    def follow(self, primary):
        """Becomes its replica."""
        primary.client.config_set("repl-diskless-sync-delay", 0)
        self.client.config_set("masterauth", primary.password)
        self.client.replicaof(HOST, primary.port)
        wait_until(lambda: self.client.info()["master_link_status"] == "up")

    def cluster(self, *arguments):
        return self.client.execute_command("CLUSTER", *arguments)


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


class Cluster(contextlib.ExitStack):
    """A primary for each range of slots. They send clients to proxies, which call `on_request`."""

    def __init__(self, *ranges):
        super().__init__()
        self.ranges, self.nodes, self.on_request = ranges, [], lambda chunk: None

    def __enter__(self):
        for first, last in self.ranges:
            self.add_node().cluster("ADDSLOTSRANGE", first, last)
        self.wait_for_agreement()
        return self

    def add_node(self):
        bus = free_port()
        flags = ["--cluster-enabled", "yes", "--cluster-port", str(bus)]
        flags += ["--repl-diskless-sync-delay", "0", "--masterauth", "one for all"]
        node = self.enter_context(redis_server(*flags, password="one for all"))
        front = self.enter_context(proxy(node.port, lambda chunk: self.on_request(chunk)))
        node.client.config_set("cluster-announce-port", front)
        node.cluster("SET-CONFIG-EPOCH", len(self.nodes) + 1)
        for other in self.nodes:
            other.cluster("MEET", HOST, node.port, bus)
        self.nodes.append(node)
        return node

    def wait_for_agreement(self):
        def is_agreed():
            views = {repr(node.cluster("SLOTS")) for node in self.nodes}
            states = {node.client.cluster("info")["cluster_state"] for node in self.nodes}
            return len(views) == 1 and states == {"ok"}

        wait_until(is_agreed)

    def holder(self, key):
        return next(node for node in self.nodes if key in node.client.keys("*"))

    def begin_move(self, slot, source, target):
        """Moves the slot's keys, and leaves the slot open."""
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))
        keys = source.cluster("GETKEYSINSLOT", slot, 100_000)
        source.client.migrate(HOST, target.port, keys, 0, 60_000, auth=target.password)

    def end_move(self, slot, target):
        for node in sorted(self.nodes, key=lambda node: node is not target):
            node.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
        self.wait_for_agreement()
