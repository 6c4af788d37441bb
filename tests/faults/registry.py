"""The list of faults, and the moments at which one strikes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.faults.trial import Trial

# A lower bound on what an export sends, within which a fault's moment is drawn.
SOURCE_REQUESTS = 30


@dataclass
class Fault:
    run: Callable
    # Properties of the lab: what a job reads, or for a load what it writes to.
    subjects: tuple[str, ...]
    # Where an export writes, or how a load does.
    targets: tuple[str, ...]
    # It waits for long, so it runs once for each subject and is left out of the quick part.
    is_slow: bool
    trial: type


FAULTS: dict[str, Fault] = {}


def fault(
    name,
    subjects=("mongo", "mysql"),
    targets=("disk", "S3"),
    is_slow=False,
    trial=Trial,
    **arguments,
):
    def register(run):
        FAULTS[name] = Fault(partial(run, **arguments), subjects, targets, is_slow, trial)
        return run

    return register


def firing(trial, action):
    def fire():
        trial.fired.set()
        action()

    return fire


def in_scan(trial, action, until=0.9):
    """Runs the action, in the proxy, at some byte of the rows."""
    add = trial.once(int(trial.rng.uniform(0.1, until) * trial.export.rows.nbytes), action)
    trial.on_reply = lambda chunk: add(len(chunk))


def in_read(trial, action, first_request=1):
    """The same, or else at one of the requests that log in and plan the read."""
    if trial.rng.random() < 0.5:
        in_scan(trial, action)
    else:
        add = trial.once(trial.rng.randint(first_request, SOURCE_REQUESTS), action)
        trial.on_request = lambda chunk: add()
