import contextlib

import pytest

from tests.support.processes import wait_until
from tests.support.redis_server import redis_server
from tests.support.servers import HOST, free_port

FORMAT = "org.apache.spark.sql.redis"


class Store:
    """Empty servers, with a reader and a writer of the table `t`. Several form a cluster."""

    def __init__(self, spark, servers):
        self.spark, self.servers = spark, servers
        self.server, self.client = servers[0], servers[0].client
        for server in servers:
            server.client.flushall()

    def _options(self, options):
        table = {} if "keys_pattern" in options else {"table": "t"}
        dotted = {key.replace("_", "."): value for key, value in options.items()}
        return self.server.options | table | dotted

    def write(self, df, mode="append", **options):
        """An underscore in an option's name stands for a dot."""
        df.write.format(FORMAT).options(**self._options(options)).mode(mode).save()

    def read(self, schema=None, **options):
        return self.spark.read.format(FORMAT).load(schema=schema, **self._options(options))

    def rows(self, schema=None, **options):
        return sorted(map(tuple, self.read(schema, **options).collect()), key=repr)

    def keys(self, pattern="*"):
        return sorted(key for server in self.servers for key in server.client.keys(pattern))


@pytest.fixture(scope="session")
def redis():
    with redis_server() as server:
        yield server


@pytest.fixture(scope="session")
def cluster():
    with contextlib.ExitStack() as stack:
        buses, nodes = [], []
        for first, last in [(0, 4999), (5000, 10999), (11000, 16383)]:
            buses.append(free_port())
            flags = ["--cluster-enabled", "yes", "--cluster-port", str(buses[-1])]
            node = stack.enter_context(redis_server(*flags, password="one for all"))
            nodes.append(node)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, last)
            node.client.execute_command("CLUSTER", "MEET", HOST, nodes[0].port, buses[0])
        wait_until(lambda: all(n.client.cluster("info")["cluster_state"] == "ok" for n in nodes))
        yield nodes


@pytest.fixture
def store(spark, redis):
    return Store(spark, [redis])


@pytest.fixture(params=["server", "cluster"])
def any_store(spark, request):
    if request.param == "cluster":
        return Store(spark, request.getfixturevalue("cluster"))
    return Store(spark, [request.getfixturevalue("redis")])
