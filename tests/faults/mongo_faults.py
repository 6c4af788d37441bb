"""MongoDB's own hazards: shards, indexes under updates, and elections during a load."""

import threading

from pymongo import WriteConcern

from tests.faults.exports import NAMESPACE, MongoExport
from tests.faults.loads import OLD_ROWS, ROWS, LoadTrial
from tests.faults.registry import fault, firing, in_scan
from tests.support.proxy import Cut, CutAfter
from tests.support.sharded_cluster import SHARDS

COLUMNS = ("id", "amount", "text")
BATCHES = 20
# How often a load sends each command that changes something.
COMMANDS = {
    "append": {"insert": BATCHES},
    "overwrite": {"create": 1, "insert": BATCHES, "update": 1, "renameCollection": 1},
}


class ShardedExport(MongoExport):
    """The regions 0 and 1 have the same ids on two shards. Only the region 2 can therefore move."""

    def fill(self, collection):
        self.server.shard(collection)
        rows = enumerate(self.rows.to_pylist())
        documents = (
            {"_id": n // 3 + (0, 0, 0.5)[n % 3], "region": n % 3, **row} for n, row in rows
        )
        collection.insert_many(documents)
        self.owner = 1

    def options(self, uri, parameters=()):
        # The odd size ends batches between two documents with one `_id`.
        return super().options(uri, parameters) | {"batchSize": 99}

    def move_chunk(self):
        move = {"min": {"region": 2}, "toShard": SHARDS[1 - self.owner], "waitForDelete": True}
        self.server.client.admin.command("moveRange", NAMESPACE, **move)
        self.owner = 1 - self.owner


class MongoCollection:
    """Where a load writes."""

    format, name = "mongo", "loaded"

    def __init__(self, server):
        self.server = server

    @property
    def database(self):
        return self.server.client.get_database("shop", write_concern=WriteConcern(w="majority"))

    def options_at(self, port, way):
        return {
            "uri": self.server.uri(f"shop.{self.name}", port) + "&w=1",
            "maxBatchSize": len(ROWS) // BATCHES,
        }

    def reset(self, way):
        self.database[self.name].delete_many({})
        self.database[self.name].insert_many(
            dict(zip(COLUMNS, row, strict=True)) for row in OLD_ROWS
        )

    def rows(self):
        documents = self.database[self.name].find()
        return sorted(tuple(document[name] for name in COLUMNS) for document in documents)

    def strays(self):
        return [name for name in self.database.list_collection_names() if "staging" in name]


@fault("shards-share-ids-and-cut", ("sharded",))
def cut_between_equal_ids(trial):
    def cut():
        raise Cut

    in_scan(trial, firing(trial, cut))
    return trial.ridden_out()


@fault("chunk-moves", ("sharded",))
def chunk_moves(trial):
    """The move ends only when the cursors on the old shard have, so it runs beside the job."""

    def move_chunk():
        trial.export.move_chunk()
        trial.fired.set()

    move = threading.Thread(target=move_chunk)
    in_scan(trial, move.start, until=0.3)
    job = trial.start()
    job.wait()
    if move.ident:
        move.join()
    return trial.ridden_out(job)


@fault("indexed-keys-move", ("mongo",))
def indexed_keys_move(trial):
    """The export goes through an index, in which some documents move ahead and others behind."""
    export, rng = trial.export, trial.rng
    collection = export.collection
    collection.update_many({}, [{"$set": {"rank": "$id"}}])
    trial.callback(collection.update_many, {}, {"$unset": {"rank": 1}})
    trial.callback(collection.drop_index, collection.create_index("rank"))

    def move_keys():
        for key in rng.sample(export.rows["id"].to_pylist(), 100):
            collection.update_one({"_id": key}, {"$set": {"rank": rng.choice([-1, 10**6])}})

    in_scan(trial, firing(trial, move_keys), until=0.6)
    ranked = "[{$match: {rank: {$gte: -1}}}, {$unset: 'rank'}]"
    trial.options = export.options_at(trial.port) | {"partitioner": "Single", "pipeline": ranked}
    return trial.ridden_out()


@fault(
    "mongo-load-reply-lost",
    ("collection", "routed_collection"),
    ("overwrite", "append"),
    trial=LoadTrial,
)
def reply_lost(trial):
    """The server gets a request, and the job never hears of it again."""

    def cut():
        raise CutAfter

    due = trial.rng.choice(list(COMMANDS[trial.way]))
    add = trial.once(trial.rng.randint(1, COMMANDS[trial.way][due]), firing(trial, cut))
    trial.on_request = lambda chunk: add(f"\x02{due}\x00".encode() in chunk)
    return trial.ridden_out()


@fault(
    "mongo-staged-documents-lost",
    ("collection", "routed_collection"),
    ("overwrite",),
    trial=LoadTrial,
)
def staged_documents_lost(trial):
    """As when an election rolls back what one member had acknowledged."""
    table = trial.table

    def lose_one():
        for name in table.strays():
            if table.database[name].delete_one({}).deleted_count:
                trial.fired.set()

    add = trial.once(int(trial.rng.uniform(0.3, 0.9) * ROWS.nbytes), lose_one)
    trial.on_request = lambda chunk: add(len(chunk))
    return trial.all_or_nothing()


class ReplicatedCollection(MongoCollection):
    """It is reached through the replica set's own proxies."""

    def __init__(self, server, replicas):
        super().__init__(server)
        self.replicas = replicas

    @property
    def database(self):
        return self.replicas.primary().shop

    def options_at(self, port, way):
        return {"uri": self.replicas.uri(f"shop.{self.name}"), "maxBatchSize": len(ROWS) // BATCHES}


@fault(
    "mongo-load-primary-steps-down",
    ("replicated_collection",),
    ("overwrite", "append"),
    trial=LoadTrial,
)
def primary_steps_down(trial):
    replicas = trial.table.replicas
    add = trial.once(trial.rng.randint(1, BATCHES), firing(trial, lambda: replicas.step_down(0)))
    # The reply to a write starts with its count.
    replicas.on_reply = lambda chunk: add(chunk[25:28] == b"\x10n\x00")
    return trial.ridden_out()
