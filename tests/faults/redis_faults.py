"""Faults of Redis while a job writes to it."""

import contextlib

import redis

from tests.faults.checker import NEW, OLD, require
from tests.faults.loads import NEW_ROWS, OLD_ROWS, ROWS, LoadTrial
from tests.faults.registry import fault, firing
from tests.support.processes import wait_until
from tests.support.proxy import Cut
from tests.support.spark_redis import FORMAT

OVERWRITES = ("overwrite", "overwrite-scriptless")
POLICIES = ("allkeys-lru", "allkeys-random", "volatile-lfu", "volatile-ttl", "noeviction")
# Up to about this many requests follow the last row, by the save mode.
CLOSING_REQUESTS = {"append": 2, "overwrite": 50}
NEIGHBOUR = {"_spark:loaded:2020:schema": "{}", "session:1": "s"}


class RedisTable:
    """A table beside other keys, none of which may be lost."""

    format = FORMAT

    def __init__(self, server):
        self.server, self.client = server, server.client

    def options_at(self, port, way):
        login = self.server.login_with("-@scripting") if way.endswith("scriptless") else {}
        table = {"table": "loaded", "key.column": "id", "max.pipeline.size": 20}
        return self.server.options | login | table | {"port": port}

    def reset(self, way):
        self.server.lift_limit()
        self.client.delete(*self.client.keys("loaded:*"), "_spark:loaded:schema")
        for id, amount, text in OLD_ROWS:
            self.client.hset(f"loaded:{id}", mapping={"amount": amount, "text": text})
        for key, value in NEIGHBOUR.items():
            self.client.set(key, value, ex=86400)
        self.client.hset("loaded:2020:1", "text", "archived")
        self.client.config_resetstat()
        self.client.save()

    def rows(self):
        require(self.server.evicted() == 0, "keys were evicted")
        self.server.lift_limit()
        others = [*NEIGHBOUR, "loaded:2020:1"]
        require(self.client.exists(*others) == len(others), "another table's key is gone")
        keys = [key for key in self.client.keys("loaded:*") if key not in others]
        with self.client.pipeline(transaction=False) as pipeline:
            for key in keys:
                pipeline.hmget(key, "amount", "text")
            hashes = zip(keys, pipeline.execute(), strict=True)
        return sorted((int(key.split(":")[1]), int(amount), text) for key, (amount, text) in hashes)

    def strays(self):
        return self.client.keys("_spark:{*") + self.client.keys("_spark:*:writer")

    def fall_back(self):
        """It restarts with its last snapshot, as if a replica that lags took its place."""
        with (
            contextlib.suppress(redis.ConnectionError),
            redis.from_url(self.server.url, retry=None) as once,
        ):
            once.execute_command("DEBUG", "CRASH-AND-RECOVER")
        wait_until(self.answers)

    def answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.client.ping()


class RedisTrial(LoadTrial):
    def state(self):
        """An append that fails leaves the rows that it has sent."""
        if self.mode != "append":
            return super().state()
        rows = set(self.table.rows())
        require({*OLD_ROWS} <= rows <= {*OLD_ROWS, *NEW_ROWS}, "a row is lost or changed")
        return NEW if len(rows) == len(OLD_ROWS) + len(NEW_ROWS) else OLD


def at_some_request(trial, action):
    """Runs the action once: among the rows, after them, or right before EXEC."""
    moment = trial.rng.choice(["rows", "closing", "exec"][: 2 if trial.mode == "append" else 3])
    rows_left = len(ROWS) * (trial.rng.uniform(0.1, 0.9) if moment == "rows" else 1)
    requests_left = trial.rng.randint(0, CLOSING_REQUESTS[trial.mode]) * (moment == "closing")

    def count(chunk):
        nonlocal rows_left, requests_left
        with trial.striking:
            requests_left -= rows_left <= 0
            rows_left -= chunk.count(b"\r\nHSET\r\n")
            is_due = b"\r\nEXEC\r\n" in chunk or (moment != "exec" and requests_left < 0)
            if is_due and not trial.fired.is_set():
                firing(trial, action)()

    trial.on_request = count


def redis_fault(name, ways=OVERWRITES):
    return fault(name, ("redis_table",), ways, trial=RedisTrial)


@redis_fault("redis-memory-fills", (*OVERWRITES, "append"))
def memory_fills(trial):
    """From some moment on, there is room for only part of the rows or of the last step."""
    spare, policy = trial.rng.randint(600 << 10, 2 << 20), trial.rng.choice(POLICIES)
    at_some_request(trial, lambda: trial.server.leave_room(spare, policy))
    return trial.all_or_nothing()


@redis_fault("redis-staged-row-lost")
def staged_row_lost(trial):
    client = trial.table.client
    at_some_request(trial, lambda: client.delete(trial.rng.choice(client.keys("_spark:{*"))))
    return trial.all_or_nothing()


@redis_fault("redis-fails-over", (*OVERWRITES, "append"))
def fails_over(trial):
    at_some_request(trial, trial.table.fall_back)
    return trial.all_or_nothing()


@redis_fault("redis-reply-lost", (*OVERWRITES, "append"))
def reply_lost(trial):
    def cut_next_reply():
        def cut(chunk):
            trial.on_reply = lambda chunk: None
            raise Cut

        trial.on_reply = cut

    at_some_request(trial, cut_next_reply)
    return trial.all_or_nothing()
