"""Faults of any export, in its source, its store or its process.

Each draws its moment from the trial's seed, and returns the run's outcome.
"""

import datetime
import itertools
import json
import os
import pty
import signal
import threading
import time
from dataclasses import replace
from functools import partial

from tests.faults import machine
from tests.faults.checker import NEW, OLD, require
from tests.faults.exports import NAMESPACE
from tests.faults.registry import fault, firing, in_read, in_scan
from tests.faults.trial import OLD_FILES
from tests.support.processes import wait_until
from tests.support.proxy import Cut, Reset
from tests.support.s3_proxy import Reply
from tests.support.stores import LocalStore

# Lower bounds on what an export sends, within which a fault's moment is drawn.
S3_REQUESTS, COMMIT_REQUESTS = 31, 9
# A server that has never answered is reported, not waited for.
FIRST_CONTACT = 9
QUICK_S3 = {"fs.s3a.connection.timeout": "1s"}
KEYS = ("fs.s3a.access.key", "fs.s3a.secret.key", "fs.s3a.session.token")


def raising(exception):
    def throw():
        raise exception

    return throw


@fault("source-cut")
def source_cut(trial):
    in_read(trial, firing(trial, raising(trial.rng.choice([Cut, Reset]))))
    return trial.ridden_out()


@fault("source-away")
def source_away(trial):
    """Every connection is cut, old or new, for a few seconds."""
    seconds = trial.rng.uniform(0.5, 2)

    def go_away():
        back_at = time.monotonic() + seconds

        def cut(chunk):
            if time.monotonic() < back_at:
                raise Cut

        trial.on_request = trial.on_reply = cut
        raise Cut

    in_scan(trial, firing(trial, go_away))
    return trial.ridden_out()


@fault("source-stall", is_quick=True)
@fault("source-stall-default-settings", targets=("disk",), is_slow=True, is_quick=False)
def source_stall(trial, is_quick):
    trial.parameters = trial.export.QUICK_TO_NOTICE if is_quick else ()
    arm = partial(in_read, first_request=FIRST_CONTACT) if is_quick else in_scan
    arm(trial, firing(trial, trial.stall))
    return trial.ridden_out()


@fault("source-cut-every-time", subjects=("mysql",))
def source_cut_every_time(trial):
    connection, limit = threading.local(), trial.rng.randint(1 << 20, 4 << 20)

    def cut_when_far(chunk):
        connection.received = getattr(connection, "received", 0) + len(chunk)
        if connection.received > limit:
            raise Cut

    trial.on_reply = cut_when_far
    return trial.stopped_cleanly(trial.start(), "was lost")


@fault("cursor-killed")
def cursor_killed(trial):
    in_scan(trial, lambda: trial.export.kill_readers() and trial.fired.set(), until=0.4)
    return trial.ridden_out()


@fault("rows-changed")
def rows_changed(trial):
    """Half the time a connection is cut as well, so that the read resumes among other rows."""
    cuts = trial.rng.random() < 0.5

    def change():
        trial.export.change(trial.rng)
        trial.fired.set()
        if cuts:
            raise Cut

    trial.callback(trial.export.restore)
    in_scan(trial, change, until=0.6)
    return trial.ridden_out()


@fault("primary-steps-down", subjects=("mongo",))
def primary_steps_down(trial):
    """The longer elections outlast the driver's own wait for a primary."""
    replicas, seconds = trial.lab.replicas, trial.rng.choice([0, 1, 6])
    election = threading.Thread(target=replicas.step_down, args=(seconds,))

    def resign():
        old = replicas.primary()
        election.start()
        trial.callback(election.join)
        wait_until(lambda: replicas.primary() is not old)
        trial.fired.set()

    in_scan(trial, resign, until=0.6)
    replicas.on_reply, trial.options = trial.on_reply, trial.export.options(replicas.uri(NAMESPACE))
    return trial.ridden_out()


def on_nth(trial, spoil, kind=None):
    """Has `spoil` answer one request to S3: one of a kind, or any."""
    count = {None: S3_REQUESTS, "part": 4, "opening": 2, "completion": 2}[kind]
    numbers, due = itertools.count(1), trial.rng.randint(1, count)

    def answer(request):
        if kind in (None, request.kind) and next(numbers) == due:
            trial.fired.set()
            return spoil(request)
        return request.forward()

    trial.on_s3 = answer


@fault("s3-500", targets=("S3",), error=(500, "InternalError"), seconds=(0, 1))
@fault("s3-503", targets=("S3",), error=(503, "SlowDown"), seconds=(0, 1))
@fault(
    "s3-503-for-40-seconds", ("mongo",), ("S3",), True, error=(503, "SlowDown"), seconds=(40, 40)
)
def s3_errors(trial, error, seconds):
    """Every request fails for a while. A 500 may come after the server has done the work."""
    seconds, does_work = trial.rng.uniform(*seconds), error[0] == 500 and trial.rng.random() < 0.5

    def refuse(request):
        if does_work:
            request.forward()
        return Reply.error(*error)

    def begin(first):
        end = time.monotonic() + seconds
        trial.on_s3 = lambda each: refuse(each) if time.monotonic() < end else each.forward()
        return refuse(first)

    on_nth(trial, begin)
    return trial.ridden_out()


@fault("s3-reply-lost", targets=("S3",), kind=None)
@fault("s3-reply-to-opening-lost", targets=("S3",), kind="opening")
@fault("s3-reply-to-part-lost", targets=("S3",), kind="part")
@fault("s3-reply-to-completion-lost", targets=("S3",), kind="completion")
def s3_reply_lost(trial, kind):
    ending = trial.rng.choice([Cut, Reset, None])

    def lose(request):
        reply = request.forward()
        if ending or not reply.body:
            raise ending or Cut
        return replace(reply, breaks_after=len(reply.body) // 2)

    on_nth(trial, lose, kind)
    return trial.ridden_out()


@fault("s3-stall", targets=("S3",), settings=QUICK_S3, kind=None)
@fault("s3-stall-default-settings", ("mysql",), ("S3",), True, settings={}, kind="completion")
def s3_stall(trial, settings, kind):
    trial.hadoop, does_work = settings, trial.rng.random() < 0.5

    def stall(request):
        if does_work:
            request.forward()
        trial.stall()

    on_nth(trial, stall, kind)
    return trial.ridden_out()


@fault("keys-expire", targets=("S3",))
def keys_expire(trial):
    """MinIO's shortest session is 15 minutes, so the proxy refuses the keys as Amazon does."""

    def refuse(request):
        trial.on_s3 = refuse
        return Reply.error(400, "ExpiredToken")

    on_nth(trial, refuse)
    return trial.stopped(trial.start(), "session token has expired")


@fault("keys-expire-and-are-renewed", targets=("S3",))
def keys_renewed(trial):
    first, second = trial.lab.minio.temporary_keys(), trial.lab.minio.temporary_keys()
    source, expiry = trial.folder / "keys.json", int(time.time()) + 3

    def offer(keys, until):
        stamp = datetime.datetime.fromtimestamp(until, datetime.timezone.utc).isoformat()
        (trial.folder / "next").write_text(json.dumps(keys | {"Version": 1, "Expiration": stamp}))
        (trial.folder / "next").replace(source)

    def refuse_first(request):
        is_expired = first["AccessKeyId"] in request.headers["Authorization"]
        return Reply.error(400, "ExpiredToken") if is_expired else request.forward()

    def outlast_first(request):
        offer(second, expiry + 3600)
        time.sleep(max(expiry - time.time(), 1.5))
        trial.on_s3 = refuse_first
        return request.forward()

    offer(first, expiry)
    (trial.folder / "config").write_text(f"[default]\ncredential_process = cat {source}\n")
    trial.hadoop, trial.env = dict.fromkeys(KEYS), {"AWS_CONFIG_FILE": str(trial.folder / "config")}
    on_nth(trial, outlast_first, "part")
    return trial.ridden_out()


def ended_by(trial, job, number):
    """Only SIGKILL may leave a commit half done."""
    require(job.wait() in (0, -number), f"the job ended with {job.wait()}:\n{job.output()}")
    return trial.stopped(job, leaving=None if number == signal.SIGKILL else [OLD, NEW])


@fault("SIGKILL", number=signal.SIGKILL)
@fault("SIGTERM", number=signal.SIGTERM)
@fault("SIGHUP", number=signal.SIGHUP)
def signalled(trial, number):
    """At a request or a byte, or by the clock. A quarter of these jobs are spilling a sort."""
    send = firing(trial, lambda: trial.jobs[0].process.send_signal(number))
    trial.is_sorted, moment = trial.rng.random() < 0.25, trial.rng.random()
    timer = threading.Timer(trial.rng.uniform(0, 1), send)
    if moment < 0.4 and trial.target == "S3":
        on_nth(trial, lambda request: (request.forward(), send())[0])
    elif moment < 0.8:
        in_read(trial, send)
    job = trial.start()
    if moment >= 0.8:
        timer.start()
    return ended_by(trial, job, number)


@fault("SIGKILL-in-commit", number=signal.SIGKILL)
@fault("SIGTERM-in-commit", number=signal.SIGTERM)
@fault("SIGHUP-in-commit", number=signal.SIGHUP)
def signalled_in_commit(trial, number):
    """At one of the steps from the journal on."""
    send = firing(trial, lambda: trial.jobs[0].process.send_signal(number))
    if trial.target == "disk":
        # The first few changes remove _SUCCESS and move the new files in. The rest delete old ones.
        due = trial.rng.randint(1, trial.rng.choice([3, OLD_FILES["disk"] // 2]))
        trial.enter_context(machine.watching(trial.store.folder, trial.once(due, send)))
    else:
        count, has_begun = (
            trial.once(trial.rng.randint(1, COMMIT_REQUESTS), send),
            threading.Event(),
        )

        def follow(request):
            reply = request.forward()
            if request.path.endswith(".journal"):
                has_begun.set()
            if has_begun.is_set():
                count()
            return reply

        trial.on_s3 = follow
    return ended_by(trial, trial.start(), number)


def close_in_scan(trial, descriptor):
    """The job is then held up until it has had progress to show."""
    reader = trial.enter_context(open(descriptor, "rb", buffering=0))  # noqa: SIM115
    in_scan(trial, firing(trial, lambda: (reader.close(), time.sleep(1.3))))


@fault("terminal-closed", ignores_hangup=False)
@fault("terminal-closed-under-nohup", ignores_hangup=True)
def terminal_closed(trial, ignores_hangup):
    terminal, line = pty.openpty()
    close_in_scan(trial, terminal)
    nohup = ["sh", "-c", 'trap "" HUP; exec "$@"', "sh"] if ignores_hangup else []
    job = trial.start(["--ctty", *nohup], stdin=line, stdout=line, stderr=line)
    os.close(line)
    return trial.ridden_out(job) if ignores_hangup else ended_by(trial, job, signal.SIGHUP)


@fault("pipe-closed")
def pipe_closed(trial):
    reader, writer = os.pipe()
    close_in_scan(trial, reader)
    job = trial.start(stdout=writer, stderr=writer)
    os.close(writer)
    return trial.ridden_out(job)


def fill_disk(trial, disk, saying):
    ballast = machine.fill(disk, trial.rng.choice([0, trial.rng.randint(0, 8 << 20)]))
    return trial.stopped_cleanly(trial.start(), saying, mend=ballast.unlink)


@fault("output-disk-full", targets=("disk",))
def output_disk_full(trial):
    disk = trial.enter_context(machine.small_disk(trial.subfolder("disk")))
    trial.use(LocalStore(disk / "table"))
    return fill_disk(trial, disk, "No space left on device")


@fault("spill-disk-full")
def spill_disk_full(trial):
    disk = trial.enter_context(machine.small_disk(trial.subfolder("disk")))
    trial.spill, trial.is_sorted = disk / "spill", True
    trial.spill.mkdir()
    return fill_disk(trial, disk, "Cannot spill")


@fault("two-writers")
def two_writers(trial):
    """They start together, or one during the other's scan. No scan ends until one has given up."""
    has_ended = threading.Event()

    def hold():
        if len(trial.jobs) == 1:
            trial.start()
        has_ended.wait()

    connection = threading.local()
    lock, limit = threading.Lock(), trial.rng.randint(2 << 20, 6 << 20)

    def hold_when_far(chunk):
        connection.received = getattr(connection, "received", 0) + len(chunk)
        if connection.received > limit:
            with lock:
                hold()

    trial.callback(has_ended.set)
    trial.on_reply = hold_when_far
    for _ in range(trial.rng.randint(1, 2)):
        trial.start()
    wait_until(lambda: any(job.process.poll() is not None for job in trial.jobs))
    has_ended.set()
    winner, loser = sorted(trial.jobs, key=lambda job: job.wait() != 0)
    require("Another job is writing" in loser.output(), f"no writer gave way:\n{loser.output()}")
    trial.fired.set()
    return trial.ridden_out(winner)
