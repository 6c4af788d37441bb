import base64
import copy
import secrets
import threading

import pytest

from firesteel import _native
from tests.support import servers
from tests.support.s3_proxy import s3_proxy


@pytest.fixture(scope="package")
def minio():
    """With a KMS, whose one key is `payroll`, and with buckets as hosts under `s3.localhost`."""
    key = "payroll:" + base64.b64encode(secrets.token_bytes(32)).decode()
    with servers.minio(MINIO_KMS_SECRET_KEY=key, MINIO_DOMAIN="s3.localhost") as server:
        yield server


class Relay:
    """Stands between firesteel and MinIO, where `answer` may play another store."""

    def __init__(self, spark, store):
        self.spark, self.store, self.requests = spark, store, []
        self.answer = lambda request: None
        self._lock, self._answered_round = threading.Lock(), 0

    def __call__(self, request):
        with self._lock:
            request.round = self._answered_round + 1
            # A connection's handler serves its next request too.
            self.requests.append(copy.copy(request))
        reply = self.answer(request) or request.forward()
        with self._lock:
            self._answered_round = max(self._answered_round, request.round)
        return reply

    def rounds(self):
        """The longest chain of requests, of which each came after the last was answered."""
        rounds = [request.round for request in self.requests]
        return max(rounds) - min(rounds) + 1

    def configure(self, settings):
        """`None` unsets a key, and `BUCKET` in a key stands for the bucket's name."""
        hadoop = self.spark._jsc.hadoopConfiguration()
        for pattern, value in settings.items():
            key = pattern.replace("BUCKET", self.store.bucket)
            if value is None:
                hadoop.unset(key)
                self.store.hadoop.pop(key, None)
            else:
                hadoop.set(key, value)
                self.store.hadoop[key] = value

    def answer_first(self, kind, reply):
        """Returns a list that is empty once the reply has been given."""
        pending = [reply]
        self.answer = lambda request: request.kind == kind and pending and pending.pop()
        return pending

    def sent(self, *kinds):
        return [request for request in self.requests if request.kind in kinds]

    @property
    def files(self):
        settings = {f"spark.hadoop.{key}": value for key, value in self.store.hadoop.items()}
        return _native.FileSystem(_native.Session(settings, None), [])


@pytest.fixture
def relay(spark, s3, minio):
    relay = Relay(spark, s3)
    with s3_proxy(minio.port, relay) as relay.endpoint:
        relay.configure({"fs.s3a.endpoint": relay.endpoint})
        yield relay
