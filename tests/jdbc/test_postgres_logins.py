"""pgJDBC's properties for TLS and for logins, on a server whose files each test may change."""

import dataclasses
import os
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes
from pyspark.errors import PySparkException

from tests.support import databases
from tests.support.certificates import issue
from tests.support.proxy import proxy
from tests.support.servers import HOST

AUTHORITY = issue("authority")
IMPOSTOR = issue("authority")
STRANGER = issue("stranger")
CLIENT = issue("guest", AUTHORITY)
FACTORY = "org.postgresql.ssl."
SESSION = "(select ssl, current_user::text u from pg_stat_ssl where pid = pg_backend_pid()) t"


class Server:
    def __init__(self, database, spark):
        self.database, self.spark = database, spark
        self.folder = Path(database.authority).parent

    def configure(self, certificate=None, rule="host all guest all scram-sha-256"):
        certificate = certificate or issue("any", AUTHORITY, names=["localhost"])
        (self.folder / "cert.pem").write_text(certificate.pem)
        (self.folder / "key.pem").write_bytes(certificate.key_bytes())
        (self.folder / "ca.pem").write_text(AUTHORITY.pem)
        owner = f"host all {self.database.user} all trust"
        (self.folder / "data/pg_hba.conf").write_text(f"{owner}\n{rule}\n")
        ca = f"ALTER SYSTEM SET ssl_ca_file = '{self.folder}/ca.pem'"
        self.database.run(ca, "SELECT pg_reload_conf()")

    def is_encrypted(self, host="localhost", port=None, query="", password="s3:cr\\et", **options):
        url = self.database.url(host, port) + query
        options = {"user": "guest", **options} | ({"password": password} if password else {})
        row = self.spark.read.format("jdbc").load(url=url, dbtable=SESSION, **options).first()
        assert row.u == "guest"
        return row.ssl

    def refuses(self, message, **options):
        with pytest.raises((PySparkException, NotImplementedError), match=message) as raised:
            self.is_encrypted(**options)
        assert "s3:cr" not in str(raised.value)


@pytest.fixture(scope="module")
def own_postgres():
    with databases.postgres() as database:
        database.run(r"CREATE USER guest PASSWORD 's3:cr\et'")
        yield database


@pytest.fixture
def db(own_postgres, spark, tmp_path, monkeypatch):
    server = Server(own_postgres, spark)
    server.configure()
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".postgresql").mkdir()
    return server


@pytest.mark.parametrize("version", [1, 3])
def test_only_the_given_authority_is_trusted(db, version):
    db.configure(issue("localhost", AUTHORITY, version=version))
    assert db.is_encrypted(sslmode="require", sslrootcert=STRANGER.pem)
    assert db.is_encrypted(sslmode="verify-full", sslrootcert=STRANGER.pem + AUTHORITY.pem)
    for other in (STRANGER, IMPOSTOR):
        db.refuses("certificate.*sslrootcert", sslmode="verify-ca", sslrootcert=other.pem)
    db.configure(issue("localhost", AUTHORITY, version=version, days=-1))
    db.refuses("(?i)expired", sslmode="verify-ca", sslrootcert=AUTHORITY.pem)


def test_a_certificate_may_be_its_own_authority(db):
    own = issue("localhost")
    db.configure(own)
    assert db.is_encrypted(sslmode="verify-full", sslrootcert=own.pem)
    db.refuses("certificate", sslmode="verify-ca", sslrootcert=issue("localhost").pem)


@pytest.mark.parametrize(
    ("common_name", "names"), [("other", []), ("*.localhost", []), ("localhost", ["other"])]
)
def test_a_common_name_counts_only_without_alternative_names(db, common_name, names):
    db.configure(issue(common_name, AUTHORITY, names=names))
    assert db.is_encrypted(sslmode="verify-ca", sslrootcert=AUTHORITY.pem)
    db.refuses("another name", sslmode="verify-full", sslrootcert=AUTHORITY.pem)


def test_the_usual_root_file_replaces_the_systems(db, tmp_path):
    db.refuses("trusted authority", query="?ssl")
    db.refuses("verify-ca needs", sslmode="verify-ca")
    (tmp_path / ".postgresql/root.crt").write_bytes(AUTHORITY.der)
    assert db.is_encrypted(query="?ssl")
    db.refuses("trusted authority", sslmode="verify-full", sslrootcert="system")
    db.refuses("sslrootcert.*No such file", ssl=True, sslrootcert=str(tmp_path / "missing"))


def test_the_drivers_own_factories(db, tmp_path):
    assert db.is_encrypted(ssl=True, sslfactory=FACTORY + "NonValidatingFactory")
    java = {"sslfactory": FACTORY + "DefaultJavaSSLFactory", "sslrootcert": AUTHORITY.pem}
    db.refuses("trusted authority", sslmode="require", **java)
    single = {"sslmode": "require", "sslfactory": FACTORY + "SingleCertValidatingFactory"}
    (tmp_path / "ca.pem").write_text(AUTHORITY.pem)
    assert db.is_encrypted(sslfactoryarg=f"file:{tmp_path}/ca.pem", **single)
    db.refuses("trusted authority", sslfactoryarg=STRANGER.pem, **single)


def test_a_java_trust_store_is_not_replaced_by_the_systems(db, spark):
    spark.conf.set("spark.executor.extraJavaOptions", "-Xss4m -Djavax.net.ssl.trustStore=/a.jks")
    try:
        db.refuses("trustStore.*sslrootcert", ssl=True)
        assert db.is_encrypted(ssl=True, sslrootcert=AUTHORITY.pem)
        assert db.is_encrypted()
    finally:
        spark.conf.unset("spark.executor.extraJavaOptions")


def test_prefer_and_allow_try_the_other_way_and_require_does_not(db):
    assert not db.is_encrypted(sslmode="allow")
    db.configure(rule="hostssl all guest all scram-sha-256")
    assert db.is_encrypted(sslmode="allow")
    db.refuses("pg_hba.conf", sslmode="disable")
    db.configure(rule="hostnossl all guest all scram-sha-256")
    assert not db.is_encrypted()
    db.refuses("pg_hba.conf", sslmode="require")


def test_a_server_without_tls_gets_no_login_if_tls_is_required(db):
    sent = []
    with proxy(db.database.port, sent.append, lambda chunk: b"N") as port:
        for options in ({"sslmode": "require"}, {"ssl": True}):
            db.refuses("does not offer TLS", host=HOST, port=port, **options)
    assert sent
    assert b"guest" not in b"".join(sent)


@pytest.mark.parametrize(("negotiation", "first_byte"), [("postgres", 0), ("direct", 0x16)])
def test_the_handshake_names_the_host(db, negotiation, first_byte):
    if negotiation == "direct" and db.database.run("SHOW server_version_num")[0][0] < "17":
        pytest.skip("PostgreSQL takes it from version 17")
    sent = []
    with proxy(db.database.port, sent.append) as port:
        assert db.is_encrypted(port=port, sslmode="require", sslNegotiation=negotiation)
    assert sent[0][0] == first_byte
    assert b"localhost" in b"".join(sent[:2])


@pytest.mark.parametrize("encoding", ["PEM", "DER"])
def test_a_clients_key_in_each_form(db, tmp_path, encoding):
    db.configure(rule="hostssl all guest all cert")
    key = tmp_path / "key"
    files = {"sslmode": "require", "sslcert": CLIENT.pem, "sslkey": str(key), "password": None}
    key.write_bytes(CLIENT.key_bytes(encoding))
    assert db.is_encrypted(**files)
    key.write_bytes(CLIENT.key_bytes(encoding, "open sesame"))
    assert db.is_encrypted(**files, sslpassword="open sesame")
    db.refuses("set sslpassword", **files)
    db.refuses("sslpassword is wrong", **files, sslpassword="s3:cr")
    key.write_bytes(STRANGER.key_bytes(encoding))
    db.refuses("not the key of sslcert", **files)


def test_a_clients_usual_files(db, tmp_path):
    db.configure(rule="hostssl all guest all cert")
    old = issue("guest", AUTHORITY, version=1)
    (tmp_path / ".postgresql/postgresql.crt").write_text(old.pem)
    db.refuses("valid client certificate", sslmode="require")
    db.refuses("only sslcert", sslcert=old.pem)
    (tmp_path / ".postgresql/postgresql.pk8").write_bytes(old.key_bytes("DER"))
    assert db.is_encrypted(password=None)
    db.refuses("PKCS #12", sslkey="client.p12")


@pytest.mark.parametrize("digest", [hashes.SHA256, hashes.SHA384, hashes.SHA512])
def test_a_login_is_bound_to_the_certificate(db, digest):
    db.configure(issue("localhost", AUTHORITY, digest=digest))
    assert db.is_encrypted(channelBinding="require")
    db.refuses("channelBinding", query="?channel_binding=require", sslmode="disable")


@pytest.mark.parametrize(("method", "name"), [("trust", "none"), ("password", "password")])
def test_a_weaker_method_is_refused_before_the_password_is_sent(db, method, name):
    db.configure(rule=f"host all guest all {method}")
    assert db.is_encrypted(requireAuth=f"gss,{name}")
    assert db.is_encrypted(requireAuth="!md5,!sspi")
    db.refuses("channelBinding", channelBinding="require")
    sent = []
    with proxy(db.database.port, sent.append) as port:
        for allowed in ("scram-sha-256", f"!{name}"):
            db.refuses("requireAuth does not", port=port, sslmode="disable", requireAuth=allowed)
    assert b"s3:cr" not in b"".join(sent)
    db.refuses("requireAuth must", requireAuth="md5,!none")


def test_md5(db):
    hashed = "SET password_encryption = md5", "CREATE USER elder PASSWORD 'old'"
    db.database.run(*hashed)
    db.configure(rule="host all elder all md5")
    elder = dataclasses.replace(db.database, user="elder", password="old")
    assert elder.read(db.spark, SESSION, requireAuth="md5").first().u == "elder"


def test_the_password_file_is_read_and_libpqs_variables_are_not(db, tmp_path, monkeypatch):
    variables = {"PGPASSWORD": "s3:cr\\et", "PGSSLMODE": "disable", "PGOPTIONS": "-c nothing=1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    db.refuses("asks for a password", password=None)
    lines = ["#*:*:*:*:no", "*:1:*:*:no", r"localhost:*:shop:guest:s3\:cr\\et", "*:*:*:*:no"]
    (tmp_path / ".pgpass").write_text(os.linesep.join(lines))
    assert db.is_encrypted(password=None)
    db.refuses("user and password", password="given")
