"""A load: Parquet files written to a database through the proxy, and the verdict on its table."""

import json
import threading
from pathlib import Path

import pyarrow.parquet

from tests.faults.checker import NEW, OLD, require
from tests.faults.exports import make_rows
from tests.faults.trial import Missed, Run

SCRIPT = str(Path(__file__).with_name("load.py"))
ROWS = make_rows(2000, 2000)
FILES = 2
OLD_ROWS = [(-n, 0, "earlier") for n in (3, 2, 1)]
NEW_ROWS = [tuple(row.values()) for row in ROWS.to_pylist()]


class SqlTable:
    """Where a load writes. Another kind of database needs the same members, but for `crash`."""

    format, name = "jdbc", "loaded"

    def __init__(self, server, crash):
        self.server, self.crash = server, crash

    def options_at(self, port, way):
        url = self.server.url(port=port)
        return self.server.options() | {"url": url, "dbtable": self.name}

    def reset(self, way):
        """Puts the old rows there. An overwrite keeps a table with a key, and replaces any other."""
        key = "" if way == "overwrite" else "PRIMARY KEY"
        rows = (repr(row).strip("()") for row in OLD_ROWS)
        self.server.create(self.name, f"id BIGINT {key}, amount BIGINT, text TEXT", *rows)

    def rows(self):
        return self.server.run(f"SELECT id, amount, text FROM {self.name} ORDER BY id")

    def strays(self):
        """The names of the tables in which rows are staged."""
        tables = "SELECT table_name FROM information_schema.tables"
        found = self.server.run(f"{tables} WHERE table_name LIKE '!_firesteel%' ESCAPE '!'")
        return [name for (name,) in found]


class LoadTrial(Run):
    """`way` is a save mode, and after a hyphen whatever else the table is to know."""

    def __init__(self, lab, table, way, rng):
        super().__init__(lab, table.server, rng)
        self.table, self.way, self.mode = table, way, way.split("-")[0]
        self.striking = threading.Lock()

    def __enter__(self):
        super().__enter__()
        self.input, share = self.subfolder("input"), len(ROWS) // FILES
        for n in range(FILES):
            pyarrow.parquet.write_table(ROWS.slice(n * share, share), self.input / f"{n}.parquet")
        self.table.reset(self.way)
        self.callback(self.ended.set)
        return self

    def start(self):
        options = self.options or self.table.options_at(self.port, self.way)
        # Each file is then a partition.
        apart = f"--conf=spark.sql.files.maxPartitionBytes={ROWS.nbytes // FILES + (1 << 16)}"
        arguments = [self.input, self.table.format, json.dumps(options), self.mode]
        return self.submit([apart, SCRIPT, *arguments])

    def state(self):
        rows, kept = self.table.rows(), OLD_ROWS if self.mode == "append" else []
        is_whole = rows in (OLD_ROWS, kept + NEW_ROWS)
        require(is_whole, f"the table's {len(rows)} rows are neither the old ones nor the new")
        return OLD if rows == OLD_ROWS else NEW

    def strays(self):
        return self.table.strays()

    def all_or_nothing(self):
        """The verdict on a fault that a load may or may not outlast.

        A job that fails leaves the old rows, unless it says that it cannot tell. The next one
        must succeed, and remove what was staged.
        """
        job = self.start()
        has_failed = job.wait() != 0
        # A hook may still be at work, such as to start the server again.
        with self.striking:
            self.disarm()
        state = self.state()
        if has_failed:
            require(self.fired.is_set(), f"the job failed by itself:\n{job.output()}")
            is_told = state == OLD or "may have" in job.output()
            require(is_told, f"the job failed, and its rows are there:\n{job.output()}")
        else:
            require(state == NEW, "the job succeeded, and its rows are not there")
        if has_failed or self.strays():
            self.table.reset(self.way)
            self.require_success(self.start())
        if not self.fired.is_set():
            raise Missed
        return state if has_failed else "ridden out"
