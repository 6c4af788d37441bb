"""Every port needs the cluster's certificate, and every member the same build."""

import socket
import ssl
import subprocess

import pytest

from firesteel._cluster import link
from firesteel.errors import IllegalArgumentException, SparkRuntimeException
from firesteel.sql import SparkSession
from tests.support.cluster import FIRESTEEL, make_certificates

HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
HTTP2_SETTINGS = 4


@pytest.fixture(params=["scheduler", "executor", "driver"])
def port(request, cluster, spark):
    addresses = {
        "scheduler": cluster.scheduler.address,
        "executor": cluster.executors[0].address,
        "driver": spark.sparkContext._link.driver.address,
    }
    host, _, number = addresses[request.param].partition(":")
    assert host == "127.0.0.1"
    return host, int(number)


def greet(port, cluster, identity):
    context = ssl.create_default_context(cafile=f"{cluster.certificates}/ca.pem")
    context.set_alpn_protocols(["h2"])
    if identity:
        context.load_cert_chain(f"{identity}/cert.pem", f"{identity}/key.pem")
    with (
        socket.create_connection(port) as plain,
        context.wrap_socket(plain, server_hostname="firesteel") as secure,
    ):
        # A server that accepts the client speaks first.
        return secure.recv(9)


def test_a_member_is_served(port, cluster):
    assert greet(port, cluster, cluster.certificates)[3] == HTTP2_SETTINGS


def test_a_client_without_a_certificate_is_refused(port, cluster):
    with pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
        greet(port, cluster, None)


def test_a_client_from_another_authority_is_refused(port, cluster, tmp_path):
    with pytest.raises(ssl.SSLError, match="ALERT"):
        greet(port, cluster, make_certificates(tmp_path))


def test_plain_text_gets_only_an_alert(port):
    with socket.create_connection(port) as plain:
        plain.sendall(HTTP2_GREETING)
        assert plain.recv(1) == b"\x15"


def test_a_driver_is_told_what_is_wrong_with_its_certificates(cluster, tmp_path):
    builder = SparkSession.builder.master(cluster.master)
    with pytest.raises(IllegalArgumentException, match=r"spark\.firesteel\.certificates"):
        builder.getOrCreate()
    with pytest.raises(SparkRuntimeException, match="same folder of certificates"):
        builder.config("spark.firesteel.certificates", make_certificates(tmp_path)).getOrCreate()


def test_certificates_are_private_and_never_overwritten(tmp_path):
    key = tmp_path / "new/key.pem"
    make_certificates(key.parent)
    first = key.read_bytes()
    again = subprocess.run([*FIRESTEEL, "certificates", key.parent], capture_output=True, text=True)
    assert again.returncode == 1
    assert "already exists" in again.stderr
    assert (key.read_bytes(), key.stat().st_mode & 0o777) == (first, 0o600)


def test_another_version_is_refused_by_name(cluster, monkeypatch):
    own = link.build()
    monkeypatch.setattr(link, "build", lambda: "firesteel 9.9.9")
    with pytest.raises(SparkRuntimeException) as raised:
        SparkSession.builder.config(map=cluster.settings).getOrCreate()
    assert "driver runs firesteel 9.9.9" in str(raised.value)
    assert f"scheduler runs {own}" in str(raised.value)


def test_secrets_reach_no_plan_log_or_file(spark, cluster, mongo, s3, capsys):
    mongo.client.secrets.items.insert_many({"number": number} for number in range(100))
    items = spark.read.format("mongo").option("uri", mongo.uri("secrets.items")).load()
    items.select("number").repartition(2).write.csv(s3.path)
    assert s3.numbers() == list(range(100))
    items.union(spark.read.schema("_id struct<oid string>, number int").json(s3.path)).explain()
    mongo.client.drop_database("secrets")

    files = (path for path in cluster.folder.rglob("*") if path.is_file())
    seen = capsys.readouterr().out.encode() + b"".join(map(read, files))
    assert b"MongoDB secrets.items" in seen
    for secret in (
        mongo.password,
        s3.hadoop["fs.s3a.secret.key"],
        s3.hadoop["fs.s3a.session.token"],
    ):
        assert secret.encode() not in seen


def read(path):
    """A finished job's files may go at any moment."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


@pytest.mark.parametrize("option", ["--port=70000", "--executor-timeout=-1"])
def test_a_number_out_of_range_is_named(cluster, option):
    command = [*FIRESTEEL, "scheduler", option, "--certificates", cluster.certificates]

    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode
    assert "70000 is not a port" in result.stderr or "at least 7 seconds" in result.stderr
