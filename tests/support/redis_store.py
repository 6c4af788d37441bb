"""Tables on Redis servers, and hooks into the requests of the jobs that use them."""

import contextlib
import threading

from firesteel.sql import functions as F
from tests.support.proxy import proxy
from tests.support.spark_redis import FORMAT


def numbered(spark, start, end, text="new"):
    return spark.range(start, end, 1, 3).withColumn("v", F.lit(text))


def rows(start, end, text="new"):
    return sorted(((n, text) for n in range(start, end)), key=repr)


class Store:
    """Empty servers, with a reader and a writer of the table `t`. Several form a cluster."""

    def __init__(self, spark, servers, cluster=None):
        self.spark, self.servers, self.cluster = spark, servers, cluster
        self.defaults = {}
        self.server, self.client = servers[0], servers[0].client
        for server in servers:
            server.client.flushall()

    def _options(self, options):
        table = {} if "keys_pattern" in options else {"table": "t"}
        dotted = {key.replace("_", "."): value for key, value in options.items()}
        return self.server.options | table | self.defaults | dotted

    def write(self, df, mode="append", **options):
        """An underscore in an option's name stands for a dot."""
        df.write.format(FORMAT).options(**self._options(options)).mode(mode).save()

    def read(self, schema=None, **options):
        return self.spark.read.format(FORMAT).load(schema=schema, **self._options(options))

    def rows(self, schema=None, **options):
        return sorted(map(tuple, self.read(schema, **options).collect()), key=repr)

    def keys(self, pattern="*"):
        return sorted(key for server in self.servers for key in server.client.keys(pattern))

    def client_for(self, key):
        """That of the server which holds the key."""
        return self.cluster.holder(key).client if self.cluster else self.client

    @contextlib.contextmanager
    def watching(self, on_request):
        """Within the block, the hook sees each chunk that a job sends before a server does."""
        if self.cluster:
            before, self.cluster.on_request = self.cluster.on_request, on_request
            try:
                yield
            finally:
                self.cluster.on_request = before
        else:
            with proxy(self.server.port, on_request) as self.defaults["port"]:
                yield
            del self.defaults["port"]

    @contextlib.contextmanager
    def before(self, word, action, skip=0):
        """Runs the action once, ahead of a request that holds the word, and requires that it ran."""
        lock, seen = threading.Lock(), []

        def on_request(chunk):
            with lock:
                seen.extend([word] * (word in chunk))
                is_due = word in chunk and len(seen) == skip + 1
            if is_due:
                action()

        with self.watching(on_request):
            yield
        assert len(seen) > skip
