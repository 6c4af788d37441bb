"""A MongoDB replica set of two members, each known to its clients by the port of a proxy."""

import contextlib
import tempfile
import time
from pathlib import Path

import pymongo

from tests.support.processes import wait_until
from tests.support.proxy import proxy
from tests.support.servers import HOST, free_port, programs, running

NAME = "pair"


class ReplicaSet:
    def __init__(self):
        # A direct client for each member, and the proxies' addresses.
        self.members, self.hosts = [], []
        self.on_reply = lambda chunk: None

    def uri(self, path):
        return f"mongodb://{','.join(self.hosts)}/{path}?replicaSet={NAME}"

    def primary(self):
        is_primary = (m for m in self.members if m.admin.command("hello")["isWritablePrimary"])
        return next(is_primary, None)

    def step_down(self, seconds):
        """The primary resigns, and after a while without one the other member takes over."""
        old = self.primary()
        (heir,) = (member for member in self.members if member is not old)
        heir.admin.command("replSetFreeze", 60)
        old.admin.command("replSetStepDown", 60, secondaryCatchUpPeriodSecs=0, force=True)
        time.sleep(seconds)
        heir.admin.command("replSetFreeze", 0)
        self.elect(heir)

    def elect(self, member):
        def has_won():
            with contextlib.suppress(pymongo.errors.OperationFailure):
                member.admin.command("replSetStepUp")
            return self.primary() is member

        wait_until(has_won)


@contextlib.contextmanager
def replica_set():
    with contextlib.ExitStack() as stack:
        servers = ReplicaSet()
        for _ in range(2):
            port = free_port()
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="firesteel-mongo-"))
            command = [programs("mongodb >=8,<9") / "mongod", "--bind_ip", HOST, "--nounixsocket"]
            command += ["--port", str(port), "--dbpath", folder, "--replSet", NAME]
            command += ["--oplogSize", "100"]
            client = pymongo.MongoClient(HOST, port, directConnection=True)
            servers.members.append(stack.enter_context(client))
            stack.enter_context(running(command, Path(folder), client.server_info))
            front = proxy(port, on_reply=lambda chunk: servers.on_reply(chunk))
            servers.hosts.append(f"{HOST}:{stack.enter_context(front)}")
        members = [{"_id": number, "host": host} for number, host in enumerate(servers.hosts)]
        # Nobody stands for election unasked.
        settings = {"electionTimeoutMillis": 600_000}
        first = servers.members[0]
        first.admin.command(
            "replSetInitiate", {"_id": NAME, "members": members, "settings": settings}
        )
        servers.elect(first)
        yield servers
