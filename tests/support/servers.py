"""Real servers for the tests, the demo and the benchmarks.

Each runs on loopback, on a free port, in a temporary folder. The programs come from conda-forge
and are installed on first use.
"""

import asyncio
import contextlib
import fcntl
import functools
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import boto3
import botocore.config
import pymongo

HOST = "127.0.0.1"
START_SECONDS = 90
# Below the ports that the system gives to outgoing connections and to listeners on port 0.
UNCLAIMED_PORTS = iter(range(20000, 32768))


@functools.cache
def programs(package):
    """The folder that holds a package's programs. `package` may limit its version."""
    default = Path.home() / ".cache/firesteel/servers"
    prefix = Path(os.environ.get("FIRESTEEL_SERVERS", default), package.split()[0])
    prefix.mkdir(parents=True, exist_ok=True)
    with open(prefix / "installed", "a+") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        marker.seek(0)
        if marker.read() != package:
            print(f"Installing {package} from conda-forge", file=sys.stderr)
            asyncio.run(_install(package, prefix))
            marker.truncate(0)
            marker.write(package)
    return prefix / "bin"


async def _install(package, prefix):
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
    await rattler.install(records, target_prefix=prefix, show_progress=False)


@functools.cache
def _port_claims():
    """A file in which a process locks the byte of each port that it has handed out."""
    return open(Path(tempfile.gettempdir(), f"firesteel-ports-{os.getuid()}"), "w")


def free_port():
    """A port that stays free until its server binds it, however late that is."""
    for port in UNCLAIMED_PORTS:
        with contextlib.suppress(OSError), socket.create_server((HOST, port)):
            fcntl.lockf(_port_claims(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            return port
    raise RuntimeError("No free port is left")


@contextlib.contextmanager
def running(command, folder, is_ready, env=None):
    """Run a server until the block ends. `is_ready` raises until it answers."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=env, start_new_session=True
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                is_ready()
                break
            except Exception as error:
                if process.poll() is not None or time.monotonic() > deadline:
                    tail = log.read_text(errors="replace")[-3000:]
                    raise RuntimeError(f"{command[0]} did not start:\n{tail}") from error
                time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


@dataclass
class Mongo:
    port: int
    user: str
    password: str
    client: pymongo.MongoClient

    def uri(self, path="", port=None):
        login = f"{self.user}:{self.password}"
        return f"mongodb://{login}@{HOST}:{port or self.port}/{path}?authSource=admin"


@contextlib.contextmanager
def mongo(*arguments, **client_options):
    """MongoDB with authentication. The arguments go to mongod, and the options to PyMongo."""
    port, user, password = free_port(), "firesteel", secrets.token_hex(12)
    connect = functools.partial(pymongo.MongoClient, HOST, port, **client_options)

    def create_user():
        # The first user may be created without a login.
        with connect(serverSelectionTimeoutMS=500) as first:
            first.admin.command("createUser", user, pwd=password, roles=["root"])

    with tempfile.TemporaryDirectory(prefix="firesteel-mongo-") as folder:
        command = [
            programs("mongodb >=8,<9") / "mongod",
            "--bind_ip",
            HOST,
            "--port",
            str(port),
            "--auth",
        ]
        command += ["--dbpath", folder, "--nounixsocket", *arguments]
        with (
            running(command, Path(folder), create_user),
            connect(username=user, password=password) as client,
        ):
            yield Mongo(port, user, password, client)


@dataclass
class Minio:
    port: int
    access_key: str
    secret_key: str
    region: str

    @property
    def endpoint(self):
        return f"http://{HOST}:{self.port}"

    def client(self, service="s3"):
        return boto3.client(
            service,
            endpoint_url=self.endpoint,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            region_name=self.region,
            config=botocore.config.Config(retries={"total_max_attempts": 1}),
        )

    def temporary_keys(self, **options):
        """`AccessKeyId`, `SecretAccessKey` and `SessionToken`, from MinIO's STS."""
        role = {"RoleArn": "arn:minio:iam:::role/any", "RoleSessionName": "firesteel"}
        return self.client("sts").assume_role(**role, **options)["Credentials"]


@contextlib.contextmanager
def minio(region="us-east-1", **environment):
    server = Minio(free_port(), "firesteel-root", secrets.token_hex(12), region)
    environment |= {
        "MINIO_ROOT_USER": server.access_key,
        "MINIO_ROOT_PASSWORD": server.secret_key,
        "MINIO_SITE_REGION": region,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    with tempfile.TemporaryDirectory(prefix="firesteel-minio-") as folder:
        command = [programs("minio-server") / "minio", "server", "--quiet", f"{folder}/data"]
        command += ["--address", f"{HOST}:{server.port}"]
        environment |= {"HOME": folder, "PATH": os.environ["PATH"]}
        with running(command, Path(folder), lambda: server.client().list_buckets(), environment):
            yield server
