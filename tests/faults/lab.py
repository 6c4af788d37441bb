"""The servers that all runs share. Each starts when it is first needed."""

import contextlib
from functools import cached_property, partial

from pymongo import WriteConcern

from tests.faults.exports import TABLE, MongoExport, MySqlExport, PostgresExport, StandbyExport
from tests.faults.loads import SqlTable
from tests.faults.mongo_faults import MongoCollection, ReplicatedCollection, ShardedExport
from tests.faults.redis_faults import RedisTable
from tests.support import databases, servers
from tests.support.redis_server import redis_server
from tests.support.replica_set import replica_set
from tests.support.sharded_cluster import sharded_cluster


class Lab(contextlib.ExitStack):
    @cached_property
    def minio(self):
        return self.enter_context(servers.minio())

    @cached_property
    def mongo(self):
        return MongoExport(self.enter_context(servers.mongo()))

    @cached_property
    def crashing_mysql(self):
        # With this, what it has committed outlives a kill.
        return self.enter_context(databases.crashing_mysql("--innodb-flush-log-at-trx-commit=2"))

    @cached_property
    def mysql(self):
        server, _ = self.crashing_mysql
        return MySqlExport(server)

    @cached_property
    def mysql_table(self):
        return SqlTable(*self.crashing_mysql)

    @cached_property
    def postgres_server(self):
        return self.enter_context(databases.postgres())

    @cached_property
    def postgres(self):
        export = PostgresExport(self.postgres_server)
        export.create()
        return export

    @cached_property
    def postgres_table(self):
        server = self.postgres_server
        return SqlTable(server, partial(databases.crash_postgres, server))

    @cached_property
    def pooler(self):
        """It has fewer connections than an export has splits."""
        return self.enter_context(databases.pgbouncer(self.postgres_server, default_pool_size=3))

    @cached_property
    def pooled(self):
        return PostgresExport(self.pooler, self.postgres.server)

    @cached_property
    def pooled_table(self):
        return SqlTable(self.pooler, self.postgres_table.crash)

    @cached_property
    def standby(self):
        primary, impatient = self.postgres.server, "--max_standby_streaming_delay=50ms"
        return StandbyExport(self.enter_context(databases.standby(primary, impatient)), primary)

    @cached_property
    def redis_table(self):
        return RedisTable(self.enter_context(redis_server("--enable-debug-command", "local")))

    @cached_property
    def replicas(self):
        """A replica set with the documents of `mongo`."""
        replicas = self.enter_context(replica_set())
        both = WriteConcern(w=2)
        self.mongo.fill(replicas.primary().shop.get_collection(TABLE, write_concern=both))
        return replicas

    @cached_property
    def cluster(self):
        cluster = self.enter_context(sharded_cluster())
        cluster.create(cluster.client.shop)
        return cluster

    @cached_property
    def sharded(self):
        return ShardedExport(self.cluster)

    @cached_property
    def collection(self):
        return MongoCollection(self.mongo.server)

    @cached_property
    def routed_collection(self):
        return MongoCollection(self.cluster)

    @cached_property
    def replicated_collection(self):
        return ReplicatedCollection(self.mongo.server, self.replicas)
