"""Eight processes append to one Delta table and merge into it at once."""

import collections
import re
import threading
import time
import uuid
from pathlib import Path

import deltalake
import pyarrow as pa

from tests.faults.checker import NEW, require
from tests.faults.registry import fault
from tests.faults.trial import Missed, Run
from tests.support.delta_peer import peers_rows, storage_options
from tests.support.processes import wait_until
from tests.support.proxy import Cut
from tests.support.s3_proxy import Request, s3_proxy
from tests.support.stores import LocalStore, S3Store

SCRIPT = str(Path(__file__).with_name("delta_writer.py"))
WRITERS = 8
STEPS = 4
SCHEMA = pa.schema([("writer", pa.int32()), ("step", pa.int32()), ("n", pa.int64())])


class DeltaTrial(Run):
    def __init__(self, lab, minio, target, rng):
        super().__init__(lab, minio, rng)
        self.target, self.on_s3 = target, Request.forward

    def __enter__(self):
        super().__enter__()
        is_local = self.target == "disk"
        bucket = f"faults-{uuid.uuid4().hex[:12]}"
        self.store = (
            LocalStore(self.subfolder("table")) if is_local else S3Store(self.server, bucket)
        )
        self.peers_options = storage_options(self.store)
        if not is_local:
            front = s3_proxy(self.server.port, lambda request: self.on_s3(request))
            self.store.hadoop["fs.s3a.endpoint"] = self.enter_context(front)
        counter = pa.table([[-1], [0], [0]], schema=SCHEMA)
        options = {
            "storage_options": self.peers_options,
            "configuration": {"delta.checkpointInterval": "7"},
        }
        deltalake.write_deltalake(self.store.path, counter, **options)
        return self

    def start(self, count=WRITERS):
        arguments = [*self.store.flags(), SCRIPT, self.store.path]
        return [self.submit([*arguments, str(len(self.jobs)), str(STEPS)]) for _ in range(count)]

    def acknowledged(self):
        found = (re.findall(r"committed (\d+)", job.log.read_text()) for job in self.jobs)
        return {(writer, int(step)) for writer, steps in enumerate(found) for step in steps}

    def steps_in(self, version):
        """Each step must be there whole and once, and each merge be counted."""
        rows = peers_rows(self.store.path, version=version, options=self.peers_options)
        steps = collections.defaultdict(list)
        for row in rows:
            steps[row["writer"], row["step"]].append(row["n"])
        counted = steps.pop((-1, 0))
        is_whole = all(sorted(numbers) == list(range(10)) for numbers in steps.values())
        require(is_whole, f"version {version} has a step in part, or twice")
        require(
            counted == [sum(step % 2 for _, step in steps)], f"version {version} has lost an update"
        )
        return set(steps)

    def judge(self, killed=()):
        """Every version must open in `deltalake`, and add one step to the one before."""
        for job in self.jobs:
            require(job.wait() == 0 or job in killed, f"a writer failed:\n{job.output()}")
        steps = set()
        for version in range(
            1, deltalake.DeltaTable(self.store.path, None, self.peers_options or None).version() + 1
        ):
            earlier, steps = steps, self.steps_in(version)
            require(
                earlier < steps and len(steps) == version, f"version {version} is not one more step"
            )
        require(self.acknowledged() <= steps, f"these were lost: {self.acknowledged() - steps}")
        require(len(steps - self.acknowledged()) <= len(killed), "a step that failed is there")


def delta_fault(name, targets=("disk", "S3")):
    return fault(name, subjects=("minio",), targets=targets, trial=DeltaTrial)


@delta_fault("delta-eight-writers")
def eight_writers(trial):
    trial.start()
    trial.judge()
    return "ridden out"


@delta_fault("delta-SIGKILL")
def kills(trial):
    killed = trial.rng.sample(trial.start(), WRITERS // 2)
    for job in killed:
        wait_until(lambda job=job: "ready" in job.output() or job.process.poll() is not None)
        time.sleep(trial.rng.uniform(0, 0.3))
        job.end()
    if all(job.wait() == 0 for job in killed):
        raise Missed
    trial.start(1)
    trial.judge(killed)
    return NEW


@delta_fault("delta-reply-to-commit-lost", targets=("S3",))
def lost_replies(trial):
    lock = threading.Lock()

    def hook(request):
        reply = request.forward()
        with lock:
            is_lost = "If-None-Match" in request.headers and trial.rng.random() < 0.3
        if is_lost:
            trial.fired.set()
            raise Cut
        return reply

    trial.on_s3 = hook
    trial.start()
    trial.judge()
    if not trial.fired.is_set():
        raise Missed
    return "ridden out"
