"""What PostgreSQL adds: a pooler, a hot standby, and partitions that change under a read."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

from tests.faults.checker import require
from tests.faults.exports import TABLE
from tests.faults.load_faults import OVERWRITES
from tests.faults.loads import LoadTrial
from tests.faults.registry import fault, firing, in_scan
from tests.faults.trial import Missed
from tests.support.processes import wait_until

# How long a request is held up for another client, which may itself be waiting for the job.
PATIENCE_SECONDS = 0.3
# PgBouncer sets these itself, for each client in turn.
TRACKED = (
    "application_name",
    "client_encoding",
    "DateStyle",
    "TimeZone",
    "standard_conforming_strings",
)
LEFT_ON_CONNECTION = """
    SELECT name FROM pg_settings WHERE source = 'session' AND name <> ALL(%s)
    UNION ALL SELECT 'the statement ' || name FROM pg_prepared_statements
    UNION ALL SELECT 'an advisory lock' FROM pg_locks
        WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


@contextlib.contextmanager
def other_clients(trial):
    """One takes a turn before each short request of the job, and must find nothing of the job's."""
    turns, left = [], set()

    def take_turn():
        with trial.server.connect() as other:
            left.update(other.execute(LEFT_ON_CONNECTION, [list(TRACKED)], binary=True))
        trial.fired.set()

    def let_one_in(chunk):
        if len(chunk) < 4096 and all(turn.done() for turn in turns[-2:]):
            turns.append(clients.submit(take_turn))
            wait(turns[-1:], PATIENCE_SECONDS)

    with ThreadPoolExecutor(2) as clients:
        trial.on_request = let_one_in
        try:
            yield
        finally:
            trial.end_jobs()
    for turn in turns:
        turn.result()
    require(not left, f"the job left these to other clients: {sorted(left)}")


@fault("pooler-busy", ("pooled",), ("disk",))
def pooler_busy(trial):
    """The rows change as well, which shows whether the splits still share a snapshot."""
    trial.callback(trial.export.restore)
    in_scan(trial, lambda: trial.export.change(trial.rng), until=0.4)
    with other_clients(trial):
        return trial.ridden_out()


@fault("load-pooler-busy", ("pooled_table",), (*OVERWRITES, "append"), trial=LoadTrial)
def pooler_busy_in_load(trial):
    with other_clients(trial):
        return trial.ridden_out()


@fault("recovery-conflict", ("standby",), ("disk",))
def recovery_conflict(trial):
    """The primary removes rows that the read still needs, or locks their table."""
    export, locks = trial.export, trial.rng.random() < 0.5
    before = export.conflicts()

    def conflict():
        if locks:
            export.primary.run(f"BEGIN; LOCK TABLE {TABLE}; COMMIT")
        export.change(trial.rng)
        export.primary.run(f"VACUUM {TABLE}", "CHECKPOINT")
        # The standby cannot end a query that is blocked in sending, so this does not wait for it.
        time.sleep(PATIENCE_SECONDS)

    trial.callback(export.restore)
    in_scan(trial, firing(trial, conflict), until=0.4)
    outcome = trial.ridden_out()
    try:
        wait_until(lambda: export.conflicts() > before, seconds=2)
    except AssertionError:
        raise Missed from None
    return outcome


def as_a_split_begins(trial, action):
    """Runs the action as some split takes up the snapshot, while the others wait."""
    trial.parameters, turn = [("sslmode", "disable")], threading.Lock()
    count = trial.once(trial.rng.choice([1, trial.rng.randint(1, trial.export.splits)]), action)

    def watch(chunk):
        with turn:
            count(b"SET TRANSACTION SNAPSHOT" in chunk)

    trial.on_request = watch


def beside_read(trial, statements):
    """Another client runs them during the read. It may wait for the read's locks, in their queue."""
    is_done = threading.Event()

    def change():
        trial.export.primary.run(statements)
        is_done.set()

    def begin():
        threading.Thread(target=change).start()
        is_done.wait(PATIENCE_SECONDS)

    arm = as_a_split_begins if trial.rng.random() < 0.75 else in_scan
    arm(trial, firing(trial, begin))
    try:
        return trial.ridden_out()
    finally:
        trial.end_jobs()
        require(not trial.fired.is_set() or is_done.wait(30), "the other client failed")


@fault("partition-reloaded", ("postgres",), ("disk",))
def partition_reloaded(trial):
    """After a TRUNCATE, an older snapshot sees neither the old rows nor the new ones."""
    last = trial.export.LAST_PARTITION
    return beside_read(
        trial,
        f"CREATE TEMPORARY TABLE copied AS TABLE {last}; TRUNCATE {last};"
        f" INSERT INTO {last} TABLE copied",
    )


@fault("partition-attached", ("postgres",), ("disk",), attaches=True)
@fault("partition-detached", ("postgres",), ("disk",), attaches=False)
def partition_comes_or_goes(trial, attaches):
    """A snapshot does not cover the list of partitions, and neither change waits for readers."""
    export = trial.export

    def restore():
        export.may_lack_partition = False
        is_attached = (
            f"SELECT relispartition FROM pg_class WHERE relname = '{export.LAST_PARTITION}'"
        )
        if export.primary.run(is_attached) != [(True,)]:
            export.primary.run(export.ATTACH)

    trial.callback(restore)
    export.may_lack_partition = True
    if attaches:
        export.primary.run(export.DETACH)
    return beside_read(trial, export.ATTACH if attaches else f"{export.DETACH} CONCURRENTLY")
