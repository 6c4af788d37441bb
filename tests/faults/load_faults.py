"""Faults of a database while a job writes to it."""

import contextlib

import psycopg
import pymysql

from tests.faults.loads import ROWS, LoadTrial
from tests.faults.registry import fault, firing

TABLES = ("postgres_table", "mysql_table")
OVERWRITES = ("overwrite", "overwrite-keyed")
# About how many requests follow the last row, up to the end of the commit.
CLOSING_REQUESTS = {
    "postgresql": {"overwrite": 17, "overwrite-keyed": 18, "append": 2},
    "mysql": {"overwrite": 14, "overwrite-keyed": 28, "append": 6},
}


def from_some_request(trial, action):
    """Runs the action before each request from a drawn one on, until the fault has fired.

    A third of the draws fall among the rows, and the others among the requests that follow them.
    """
    closing = CLOSING_REQUESTS[trial.server.scheme][trial.way]
    is_early = trial.rng.random() < 1 / 3
    bytes_left = ROWS["text"].nbytes * (trial.rng.uniform(0.1, 0.9) if is_early else 1)
    requests_left = 0 if is_early else trial.rng.randint(0, closing)

    def count(chunk):
        nonlocal bytes_left, requests_left
        with trial.striking:
            bytes_left -= len(chunk)
            requests_left -= bytes_left <= 0
            if requests_left < 0 and not trial.fired.is_set():
                action()

    trial.on_request = count


def until_counted(trial):
    """MySQL cannot count a table and rename it in one transaction, so the fault comes no later."""
    url, hook = trial.server.url(port=trial.port, sslMode="DISABLED"), trial.on_request
    trial.options = trial.table.options_at(trial.port, trial.way) | {"url": url}

    def watch(chunk):
        hook(chunk)
        if b"COUNT(*)" in chunk:
            trial.disarm()

    trial.on_request = watch


@fault("load-server-crashes", TABLES, (*OVERWRITES, "append"), trial=LoadTrial)
def server_crashes(trial):
    """It is killed and recovers. PostgreSQL then empties every unlogged table."""
    from_some_request(trial, firing(trial, trial.table.crash))
    return trial.all_or_nothing()


@fault("load-staged-rows-lost", TABLES, OVERWRITES, trial=LoadTrial)
def staged_rows_lost(trial):
    """A row vanishes while every connection lives on, as soon as no lock protects it."""
    server = trial.server
    waits = "lock_wait_timeout = 1, innodb_lock_wait_timeout = 1"
    impatient, one = ("lock_timeout = 50", "") if server.is_postgres else (waits, "LIMIT 1")

    def lose_rows():
        refusals = psycopg.OperationalError, psycopg.ProgrammingError, pymysql.DatabaseError
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.execute(f"SET {impatient}")
            for name in trial.table.strays():
                with contextlib.suppress(*refusals):
                    cursor.execute(f"SELECT id FROM {name} LIMIT 1 FOR UPDATE SKIP LOCKED")
                    for (key,) in cursor.fetchall():
                        cursor.execute(f"DELETE FROM {name} WHERE id = {key} {one}")
                        trial.fired.set()

    from_some_request(trial, lose_rows)
    if not server.is_postgres and trial.way == "overwrite":
        until_counted(trial)
    return trial.all_or_nothing()
