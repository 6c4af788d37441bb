"""Each kind of fault once. `make faults` runs them all, many times."""

import random

import pytest

from tests.faults import checker
from tests.faults.lab import Lab
from tests.faults.loads import LoadTrial
from tests.faults.run import run_once
from tests.faults.trial import Trial
from tests.support import databases

# A fault, and the number of its run, which chooses the export and the target.
QUICK = {
    "source-cut": 1,
    "source-away": 0,
    "source-stall": 0,
    "source-cut-every-time": 0,
    "cursor-killed": 0,
    "rows-changed": 0,
    "primary-steps-down": 0,
    "s3-500": 0,
    "s3-503": 1,
    "s3-reply-to-opening-lost": 1,
    "s3-reply-to-part-lost": 0,
    "s3-reply-to-completion-lost": 1,
    "s3-stall": 1,
    "keys-expire": 1,
    "SIGKILL": 2,
    "SIGKILL-in-commit": 1,
    "SIGTERM-in-commit": 3,
    "SIGHUP": 0,
    "terminal-closed": 1,
    "pipe-closed": 0,
    "output-disk-full": 0,
    "spill-disk-full": 1,
    "two-writers": 1,
    "indexed-keys-move": 0,
    "mongo-load-primary-steps-down": 0,
    "pooler-busy": 0,
    "recovery-conflict": 0,
    "partition-reloaded": 0,
    "partition-attached": 1,
    "partition-detached": 0,
    "redis-memory-fills": 0,
    "redis-fails-over": 2,
    "load-pooler-busy": 0,
    "load-server-crashes": 0,
    "load-staged-rows-lost": 1,
    "delta-SIGKILL": 0,
    "delta-reply-to-commit-lost": 0,
}


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        yield lab


@pytest.mark.parametrize(("name", "number"), QUICK.items())
def test_a_job_finishes_or_fails_cleanly(lab, name, number):
    if "pooler" in name and not databases.pgbouncer_program():
        pytest.skip("pgbouncer is not installed")

    outcome = run_once(lab, name, number, seed=1)

    assert outcome != checker.UNMARKED or name.startswith(("SIGKILL", "keys"))


def test_the_checker_refuses_damaged_output(lab):
    with Trial(lab, lab.mongo, "disk", random.Random()) as trial:
        trial.require_success(trial.start())
        store, (name, *_) = trial.store, trial.store.data_files()
        whole = store.read(name)
        last_row = whole[whole.rindex(b"\n", 0, -1) + 1 :]
        damages = [whole.removesuffix(last_row), whole + last_row, whole[:-9] + b"!" + whole[-8:]]
        for damaged in [*damages, whole[: len(whole) - len(last_row) + 3]]:
            store.put(name, damaged)
            with pytest.raises(checker.Violation, match="_SUCCESS stands beside"):
                trial.state()

        store.put(name, whole)
        store.put("_firesteel/dead.replace.lease", b"")
        with pytest.raises(checker.Violation, match=r"dead\.replace\.lease"):
            trial.require_success(trial.jobs[0])

        store.put(*next(iter(trial.old.items())))
        with pytest.raises(checker.Violation, match="mixture"):
            trial.state()


def test_the_checker_refuses_a_damaged_table(lab):
    table = lab.postgres_table
    with LoadTrial(lab, table, "append", random.Random()) as trial:
        trial.require_success(trial.start())
        table.server.run("DELETE FROM loaded WHERE id = 2")

        with pytest.raises(checker.Violation, match="neither"):
            trial.state()
