"""The servers that all runs share. Each starts when it is first needed."""

import contextlib
from functools import cached_property

from pymongo import WriteConcern

from tests.faults.exports import TABLE, MongoExport, MySqlExport
from tests.support import databases, servers
from tests.support.replica_set import replica_set


class Lab(contextlib.ExitStack):
    @cached_property
    def minio(self):
        return self.enter_context(servers.minio())

    @cached_property
    def mongo(self):
        return MongoExport(self.enter_context(servers.mongo()))

    @cached_property
    def mysql(self):
        return MySqlExport(self.enter_context(databases.mysql()))

    @cached_property
    def replicas(self):
        """A replica set with the documents of `mongo`."""
        replicas = self.enter_context(replica_set())
        both = WriteConcern(w=2)
        self.mongo.fill(replicas.primary().shop.get_collection(TABLE, write_concern=both))
        return replicas
