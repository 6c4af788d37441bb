"""One run: an old output, an export through the proxies, and the verdict on what it left."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import uuid
from pathlib import Path

from tests.faults import checker, machine
from tests.faults.checker import NEW, OLD, Violation, require
from tests.support.processes import SUBMIT
from tests.support.proxy import Cut, proxy
from tests.support.s3_proxy import Request, s3_proxy
from tests.support.stores import LocalStore, S3Store

SCRIPT = str(Path(__file__).with_name("export.py"))
HANG_SECONDS = 170
# Locally a commit takes microseconds for each file, so there are more of them to hit.
OLD_FILES = {"disk": 100, "S3": 3}
ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


class Missed(Exception):
    """The job ended before the fault's moment came, so the run proves nothing."""


class Job:
    """A firesteel-submit process, in a session of its own."""

    def __init__(self, command, env, log, **streams):
        self.log = log
        with log.open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output} | streams
            self.process = subprocess.Popen(["setsid", *command], env=env, **streams)

    def wait(self):
        try:
            return self.process.wait(HANG_SECONDS)
        except subprocess.TimeoutExpired:
            raise Violation(f"the job hangs:\n{self.output()}") from None

    def output(self):
        return self.log.read_text(errors="replace")[-2000:]

    def end(self):
        self.process.kill()
        self.process.wait()


class Run(contextlib.ExitStack):
    """A fault sets the hooks and the settings, starts the job, and asks for a verdict."""

    def __init__(self, lab, server, rng):
        super().__init__()
        self.lab, self.server, self.rng = lab, server, rng
        self.jobs, self.fired, self.ended = [], threading.Event(), threading.Event()
        self.disarm()

    def __enter__(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="firesteel-")))
        self.spill = self.subfolder("spill")
        self.port = self.enter_context(
            proxy(
                self.server.port,
                lambda chunk: self.on_request(chunk),
                lambda chunk: self.on_reply(chunk),
            )
        )
        return self

    def subfolder(self, name):
        (self.folder / name).mkdir()
        return self.folder / name

    def disarm(self):
        self.on_request = self.on_reply = lambda chunk: None
        # The database's options or its URL's parameters, and variables.
        self.options, self.parameters, self.env = None, (), {}

    def once(self, threshold, action):
        """A function that adds up amounts, and runs `action` as their sum reaches the threshold."""
        lock, total = threading.Lock(), 0

        def add(amount=1):
            nonlocal total
            with lock:
                is_due = total < threshold <= total + amount
                total += amount
            if is_due:
                action()

        return add

    def stall(self):
        """Holds up the calling connection for the rest of the run."""
        self.ended.wait()
        raise Cut

    def submit(self, arguments, prefix=(), **streams):
        own = ("AWS_", "SPARK_", "PYSPARK_", "HADOOP_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        env |= ENVIRONMENT | {"TMPDIR": str(self.spill)} | self.env
        command = [*prefix, SUBMIT, "--master=local[2]", *arguments]
        job = Job(command, env, self.folder / f"{len(self.jobs)}.log", **streams)
        self.jobs.append(job)
        self.callback(job.end)
        return job

    def end_jobs(self):
        """One that hangs would hold up other clients."""
        for job in self.jobs:
            job.end()

    def require_success(self, job):
        require(job.wait() == 0, f"the job ended with {job.wait()}:\n{job.output()}")
        require(self.state() == NEW, "the job succeeded, and its output is not there")
        require(not (strays := self.strays()), f"these were left: {strays}")

    def ridden_out(self, job=None):
        """The verdict on a transient fault."""
        self.require_success(job or self.start())
        if not self.fired.is_set():
            raise Missed
        return "ridden out"


class Trial(Run):
    """An export over an old output, on disk or on S3."""

    def __init__(self, lab, export, target, rng):
        super().__init__(lab, export.server, rng)
        self.export, self.target, self.is_sorted = export, target, False

    def __enter__(self):
        super().__enter__()
        if self.target == "S3":
            self.use(S3Store(self.lab.minio, f"faults-{uuid.uuid4().hex[:12]}"))
            self.callback(self.empty_bucket)
            front = s3_proxy(self.lab.minio.port, lambda request: self.on_s3(request))
            self.store.hadoop["fs.s3a.endpoint"] = self.enter_context(front)
        else:
            self.use(LocalStore(self.subfolder("output") / "table"))
        self.callback(self.ended.set)
        return self

    def use(self, store):
        self.store, self.old = store, checker.old_files(self.export.output, OLD_FILES[self.target])
        for name, content in (self.old | {"_SUCCESS": b""}).items():
            store.put(name, content)

    def empty_bucket(self):
        store = self.store
        for name in store.files():
            store.client.delete_object(Bucket=store.bucket, Key=store.prefix + name)

    def disarm(self):
        super().disarm()
        self.on_s3, self.hadoop = Request.forward, {}

    def start(self, prefix=(), **streams):
        export, hadoop = self.export, self.store.hadoop | self.hadoop
        settings = {f"spark.hadoop.{key}": value for key, value in hadoop.items() if value}
        if self.is_sorted:
            settings["spark.firesteel.memory"] = "32m"
        options = self.options or export.options_at(self.port, self.parameters)
        command = [f"--conf={key}={value}" for key, value in settings.items()]
        command += [SCRIPT, export.source, json.dumps(options), export.output, self.store.path]
        return self.submit(command + ["sorted"] * self.is_sorted, prefix, **streams)

    def state(self):
        return checker.state(self.store, self.old, self.export)

    def strays(self):
        found = self.store.leftovers() + [str(path) for path in self.spill.iterdir()]
        if self.target == "disk":
            folder = self.store.folder
            found += [
                str(path) for path in folder.parent.rglob("*") if path.is_dir() and path != folder
            ]
        return found + [pid for job in self.jobs for pid in machine.processes_in(job.process.pid)]

    def stopped(self, job, saying="", leaving=None, mend=lambda: None):
        """The verdict on a fatal fault, after which the next run must put everything right."""
        code, state = job.wait(), self.state()
        require(code != 0 or state == NEW, "the job succeeded, and its output is not there")
        if code != 0:
            require(self.fired.is_set(), f"the job failed by itself:\n{job.output()}")
            require(saying in job.output(), f"the cause is not named:\n{job.output()}")
            require(state in (leaving or [state]), f"the output is left as: {state}")
        self.disarm()
        mend()
        self.require_success(self.start())
        if code == 0:
            raise Missed
        return state

    def stopped_cleanly(self, job, saying, **options):
        """The same for a job that can tidy up after itself, and commits nothing."""
        if job.wait() != 0:
            self.fired.set()
            require(not (strays := self.strays()), f"the failed job left these: {strays}")
        return self.stopped(job, saying, [OLD], **options)
