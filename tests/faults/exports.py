"""The exports: their data, their options, and what counts as their complete output.

Each has several splits, and each split fills more than one part of an upload.
"""

import base64
import contextlib
import random

import pyarrow as pa
import pyarrow.compute as pc
from bson import Int64

from tests.support import databases

TABLE = "items"
NAMESPACE = f"shop.{TABLE}"


def make_rows(count, text_bytes):
    """The ids are even. The text hardly compresses."""
    rng = random.Random(0)
    texts = [base64.b64encode(rng.randbytes(text_bytes * 3 // 4)).decode() for _ in range(count)]
    return pa.table({"id": range(0, 2 * count, 2), "amount": [0] * count, "text": texts})


def same(table, rows, columns=("id", "amount", "text")):
    return all(table[name].equals(rows[name]) for name in columns)


class MongoExport:
    source, output = "mongo", "csv"
    # A stall is called after four heartbeats.
    QUICK_TO_NOTICE = (("heartbeatFrequencyMS", 500),)

    def __init__(self, server):
        self.server, self.rows = server, make_rows(3000, 8800)
        self.collection = server.client.shop[TABLE]
        self.fill(self.collection)
        self.updated, self.inserted = set(), set()

    def fill(self, collection):
        collection.insert_many({"_id": row["id"], **row} for row in self.rows.to_pylist())

    def options(self, uri, parameters=()):
        return {
            "uri": uri + "".join(f"&{key}={value}" for key, value in parameters),
            "sampleSize": 20,
            "batchSize": 100,
            "partitioner": "MongoPaginateByCountPartitioner",
            "partitionerOptions.numberOfPartitions": 3,
        }

    def options_at(self, port, parameters=()):
        return self.options(self.server.uri(NAMESPACE, port), parameters)

    def holds(self, table):
        """Every document that was there throughout, once, as it was before or after its update."""
        is_original = pc.equal(pc.bit_wise_and(table["id"], 1), 0)
        added = table.filter(pc.invert(is_original))["id"].to_pylist()
        original = table.filter(is_original)
        notes = original["note"].to_pylist() if "note" in table.column_names else None
        versions = zip(
            original["id"].to_pylist(),
            original["amount"].to_pylist(),
            notes or [None] * len(original),
            strict=True,
        )
        return (
            same(original, self.rows, ("id", "text"))
            and len(set(added)) == len(added)
            and set(added) <= self.inserted
            and all(
                (amount, note) == (0, None) or (key in self.updated and (amount, note) == (1, 7))
                for key, amount, note in versions
            )
        )

    def change(self, rng):
        """Inserts documents all over the index, and gives others a field that no sample has seen."""
        self.updated = {2 * n for n in rng.sample(range(len(self.rows)), 200)}
        self.inserted = {key + 1 for key in self.updated}
        self.collection.insert_many(
            {"_id": key, "id": key, "amount": 0, "text": "late"} for key in self.inserted
        )
        self.collection.update_many(
            {"_id": {"$in": list(self.updated)}}, {"$set": {"amount": 1, "note": 7}}
        )

    def restore(self):
        self.collection.delete_many({"_id": {"$in": list(self.inserted)}})
        undo = {"$set": {"amount": 0}, "$unset": {"note": 1}}
        self.collection.update_many({"_id": {"$in": list(self.updated)}}, undo)
        self.updated, self.inserted = set(), set()

    def kill_readers(self):
        """Returns whether there were any."""
        stages = [{"$currentOp": {"idleCursors": True}}, {"$match": {"ns": NAMESPACE}}]
        operations = self.server.client.admin.aggregate(stages)
        cursors = [Int64(each["cursor"]["cursorId"]) for each in operations if "cursor" in each]
        database = self.collection.database
        return cursors and database.command("killCursors", TABLE, cursors=cursors)["cursorsKilled"]


class SqlExport:
    source, output, splits = "jdbc", "parquet", 2
    QUICK_TO_NOTICE = (("stallTimeout", 2), ("connectTimeout", 3000))

    def __init__(self, server, primary=None):
        # Changes go to `primary`, which is another server if the export reads through a second.
        self.server, self.primary, self.rows = server, primary or server, make_rows(4000, 4400)
        self.last, self.moved = 2 * len(self.rows) - 2, 0

    def fill(self):
        with self.primary.connect() as connection, connection.cursor() as cursor:
            rows = [tuple(row.values()) for row in self.rows.to_pylist()]
            cursor.executemany(f"INSERT INTO {TABLE} VALUES (%s, %s, %s)", rows)

    def options_at(self, port, parameters=()):
        strides = {"partitionColumn": "id", "lowerBound": 0, "upperBound": self.last}
        url = self.server.url(port=port, **dict(parameters))
        table = {"url": url, "dbtable": TABLE, "numPartitions": self.splits}
        return self.server.options() | strides | table

    def holds(self, table):
        """One state of the table: the one before the change, or the one after it."""
        amounts = set(table["amount"].to_pylist())
        return same(table, self.rows, ("id", "text")) and amounts in ({0}, {self.moved})

    def change(self, rng):
        self.moved = rng.randrange(1, 1000)
        self.primary.run(f"UPDATE {TABLE} SET amount = {self.moved}")

    def restore(self):
        self.primary.run(f"UPDATE {TABLE} SET amount = 0")
        self.moved = 0


class MySqlExport(SqlExport):
    def __init__(self, server):
        super().__init__(server)
        server.create(TABLE, "id BIGINT PRIMARY KEY, amount BIGINT, text TEXT")
        self.fill()

    def kill_readers(self):
        """Returns whether there were any."""
        readers = "SELECT id FROM information_schema.processlist WHERE command = 'Execute'"
        with self.server.connect() as connection, connection.cursor() as cursor:
            found = cursor.execute(readers)
            for (number,) in cursor.fetchall():
                with contextlib.suppress(connection.OperationalError):
                    cursor.execute(f"KILL {number}")
        return found


class PostgresExport(SqlExport):
    """A table of four partitions, each of which has rows in every split.

    There are more splits than cores, so that some begin long after the snapshot.
    """

    splits, PARTITIONS = 4, 4
    LAST_PARTITION = f"{TABLE}_{PARTITIONS - 1}"
    ATTACH = (
        f"ALTER TABLE {TABLE} ATTACH PARTITION {LAST_PARTITION} FOR VALUES IN ({PARTITIONS - 1})"
    )
    DETACH = f"ALTER TABLE {TABLE} DETACH PARTITION {LAST_PARTITION}"

    def __init__(self, server, primary=None):
        super().__init__(server, primary)
        self.may_lack_partition = False

    def create(self):
        self.primary.run(
            f"CREATE TABLE {TABLE} (id BIGINT, amount BIGINT, text TEXT)"
            f" PARTITION BY LIST ((id / 2 % {self.PARTITIONS}))",
            *(
                f"CREATE TABLE {TABLE}_{n} PARTITION OF {TABLE} FOR VALUES IN ({n})"
                for n in range(self.PARTITIONS)
            ),
        )
        self.fill()

    def holds(self, table):
        """While the last partition comes or goes, a state has all of its rows or none."""
        kept = [n % self.PARTITIONS != self.PARTITIONS - 1 for n in range(len(self.rows))]
        is_without = self.may_lack_partition and same(table, self.rows.filter(kept))
        return is_without or super().holds(table)


class StandbyExport(PostgresExport):
    def restore(self):
        super().restore()
        databases.catch_up(self.server, self.primary)

    def conflicts(self):
        """How many queries the standby has ended in order to replay its primary's changes."""
        return self.server.run("SELECT sum(conflicts) FROM pg_stat_database")[0][0]
