"""A sharded MongoDB: a config server, two shards of one member each, and a router."""

import contextlib
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pymongo

from tests.support.servers import HOST, free_port, programs, running

# The first holds what is not sharded.
SHARDS = ("east", "west")


@dataclass
class ShardedCluster:
    port: int
    # Of the router.
    client: pymongo.MongoClient
    # A direct client for each shard, by its name.
    shards: dict[str, pymongo.MongoClient]

    def uri(self, path="", port=None):
        return f"mongodb://{HOST}:{port or self.port}/{path}?directConnection=true"

    def create(self, database):
        self.client.admin.command("enableSharding", database.name, primaryShard=SHARDS[0])

    def shard(self, collection, field="region", middle=1):
        """Values of the field below `middle` go to the first shard, and the rest to the second."""
        name, admin = collection.full_name, self.client.admin
        self.create(collection.database)
        admin.command("shardCollection", name, key={field: 1}, collation={"locale": "simple"})
        admin.command("moveRange", name, min={field: middle}, toShard=SHARDS[1], waitForDelete=True)


def _start(stack, program, port, *arguments):
    """A client of the server, once that answers."""
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="firesteel-mongo-"))
    command = [programs("mongodb >=8,<9") / program, "--bind_ip", HOST, "--port", str(port)]
    command += ["--nounixsocket", "--setParameter", "enableTestCommands=1", *arguments]
    if program == "mongod":
        command += ["--dbpath", folder, "--oplogSize", "50"]
        command += ["--setParameter", "orphanCleanupDelaySecs=0"]
    client = pymongo.MongoClient(HOST, port, directConnection=True, heartbeatFrequencyMS=500)
    stack.enter_context(running(command, Path(folder), client.server_info))
    return stack.enter_context(client)


@contextlib.contextmanager
def sharded_cluster():
    ports = {name: free_port() for name in ("config", *SHARDS, "router")}
    address = {name: f"{name}/{HOST}:{port}" for name, port in ports.items()}

    with contextlib.ExitStack() as stack:

        def start_member(name):
            role = "--shardsvr" if name in SHARDS else "--configsvr"
            member = _start(stack, "mongod", ports[name], role, "--replSet", name)
            members = [{"_id": 0, "host": f"{HOST}:{ports[name]}"}]
            member.admin.command("replSetInitiate", {"_id": name, "members": members})
            return member

        with ThreadPoolExecutor() as pool:
            _, *shards = pool.map(start_member, ("config", *SHARDS))
        router = _start(stack, "mongos", ports["router"], "--configdb", address["config"])
        for name in SHARDS:
            router.admin.command("addShard", address[name], name=name)
        router.admin.command("balancerStop")
        yield ShardedCluster(ports["router"], router, dict(zip(SHARDS, shards, strict=True)))
