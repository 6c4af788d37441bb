import uuid

import pytest

from tests.support.sharded_cluster import sharded_cluster


class Source:
    """A new collection, with readers for it in either generation of the connector."""

    def __init__(self, spark, mongo):
        self.spark, self.mongo = spark, mongo
        self.database = mongo.client[f"db_{uuid.uuid4().hex[:12]}"]
        self.collection = self.database.items
        self.namespace = self.collection.full_name

    def insert(self, documents):
        self.collection.insert_many(documents)
        return self

    def reader(self, generation=3, port=None, **options):
        source, key = {3: ("mongo", "uri"), 10: ("mongodb", "connection.uri")}[generation]
        uri = self.mongo.uri(self.namespace, port)
        return self.spark.read.format(source).option(key, uri).options(**options)

    def load(self, generation=3, **options):
        return self.reader(generation, **options).load()

    def write(self, df, generation=10, mode="append", port=None, **options):
        source, key = {3: ("mongo", "uri"), 10: ("mongodb", "connection.uri")}[generation]
        uri = self.mongo.uri(self.namespace, port)
        df.write.format(source).option(key, uri).options(**options).mode(mode).save()

    def documents(self, collection="items"):
        return list(self.database[collection].find().sort("_id"))

    def in_splits(self, count=4, **options):
        """Divided like a large collection."""
        options["partitionerOptions.numberOfPartitions"] = count
        return self.load(partitioner="MongoPaginateByCountPartitioner", **options)

    def names(self):
        return sorted(self.database.list_collection_names())

    def profile(self, action):
        """The action's result, and the reads of this collection that the server logged."""
        self.database.system.profile.drop()
        self.database.command("profile", 2)
        try:
            result = action()
        finally:
            self.database.command("profile", 0)
        return result, list(self.database.system.profile.find({"ns": self.namespace}))


@pytest.fixture
def source(spark, mongo):
    source = Source(spark, mongo)
    yield source
    mongo.client.drop_database(source.database)


@pytest.fixture(scope="session")
def cluster():
    with sharded_cluster() as servers:
        yield servers


@pytest.fixture
def routed(spark, cluster):
    """A source behind a router. Its database goes with the cluster, since a drop there is slow."""
    source = Source(spark, cluster)
    cluster.create(source.database)
    return source


@pytest.fixture
def sharded(routed, cluster):
    """The same, with the region 0 on one shard and the region 1 on the other."""
    cluster.shard(routed.collection)
    return routed
