"""The properties for TLS and for logins of Connector/J and of MariaDB's driver."""

import dataclasses
import itertools

import pytest
from pyspark.errors import PySparkException

from tests.support import databases
from tests.support.certificates import issue
from tests.support.proxy import Cut, proxy
from tests.support.servers import HOST

AUTHORITY = issue("authority")
PASSWORD = "hunter2"
NUMBERS = itertools.count()


def status(spark, server, name="Ssl_version", **options):
    schema = "performance_schema" if server.scheme == "mysql" else "information_schema"
    query = f"(select variable_value from {schema}.session_status where variable_name = '{name}') t"
    return server.read(spark, query, **options).first()[0]


def refuses(spark, server, message, **options):
    with pytest.raises(PySparkException, match=message) as raised:
        status(spark, server, **options)
    assert server.password not in str(raised.value)


def account(server, how=f"BY '{PASSWORD}'"):
    """A new one, whose password the server has not cached."""
    user = f"guest{next(NUMBERS)}"
    server.run(f"CREATE USER {user} IDENTIFIED {how}", f"GRANT SELECT ON *.* TO {user}")
    return dataclasses.replace(server, user=user, password=PASSWORD)


def without_tls(packet):
    """The server's greeting, as someone between could change it."""
    if packet[3:5] != b"\0\x0a":
        return packet
    flags = packet.index(0, 5) + 15
    return packet[:flags] + bytes([packet[flags] & ~0x08]) + packet[flags + 1 :]


@pytest.fixture(scope="module")
def own_mariadb(tmp_path_factory):
    if not databases.mariadb_program():
        pytest.skip("mariadbd is not installed")
    authority = tmp_path_factory.mktemp("clients") / "ca.pem"
    authority.write_text(AUTHORITY.pem)
    with databases.mariadb(f"--ssl-ca={authority}", "--plugin-load-add=auth_ed25519") as server:
        yield server


@pytest.mark.parametrize(
    ("scheme", "query"),
    [
        ("mysql", "sslMode=REQUIRED"),
        ("mysql", "ssl-mode=REQUIRED"),
        ("mysql", "requireSSL=yes"),
        ("mysql", "verifyServerCertificate=true"),
        ("mysql", "useSSL=true&trustServerCertificate=true"),
        ("mariadb", "useSsl"),
        ("mariadb", "useSsl=1&sslMode=disable"),
        ("mariadb", "sslMode=trust"),
    ],
)
def test_a_server_without_tls_gets_no_login_if_tls_is_required(spark, mysql, scheme, query):
    sent = []
    with proxy(mysql.port, sent.append, without_tls) as port:
        url = f"jdbc:{scheme}://{HOST}:{port}/shop"
        refuses(spark, mysql, "does not offer TLS", url=f"{url}?{query}")
        assert not sent
        assert status(spark, mysql, url=url) == ""


def test_usessl_means_what_the_urls_driver_says(spark, mysql):
    def url(scheme, host=HOST):
        return f"jdbc:{scheme}://{host}:{mysql.port}/shop?useSsl=true"

    assert status(spark, mysql, url=url("mysql"))
    refuses(spark, mysql, "trusted authority", url=url("mariadb"))
    refuses(spark, mysql, "trusted authority", url=url("mariadb"), useSsl=False)
    refuses(spark, mysql, "trusted authority", url=url("mysql"), serverSslCert=AUTHORITY.pem)
    assert status(spark, mysql, url=url("mariadb"), trustServerCertificate=True)
    assert status(spark, mysql, url=url("mariadb"), serverSslCert=mysql.authority)
    by_name = {"url": url("mariadb", "localhost"), "serverSslCert": f"file:{mysql.authority}"}
    refuses(spark, mysql, "another name", **by_name)
    assert status(spark, mysql, **by_name, disableSslHostnameVerification=True)


def test_the_systems_authorities_can_be_ruled_out(spark, mysql):
    refuses(spark, mysql, "fallbackToSystem", sslMode="VERIFY_CA", fallbackToSystemTrustStore=False)


def test_versions_and_ciphers(spark, family):
    assert status(spark, family) == "TLSv1.3"
    for key in ("tlsVersions", "enabledTLSProtocols", "enabledSslProtocolSuites"):
        assert status(spark, family, **{key: "TLSv1.1,TLSv1.2"}) == "TLSv1.2"
    for key, suite, name in [
        ("tlsCiphersuites", "TLS_CHACHA20_POLY1305_SHA256", "TLS_CHACHA20_POLY1305_SHA256"),
        ("enabledSSLCipherSuites", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "ECDSA-AES128-GCM"),
    ]:
        assert name in status(spark, family, "Ssl_cipher", **{key: suite})
    refuses(spark, family, "tlsVersions", tlsVersions="TLSv1.1")
    refuses(spark, family, "tlsCiphersuites", tlsCiphersuites="TLS_RSA_WITH_AES_128_CBC_SHA")
    for_rsa = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
    refuses(spark, family, "no TLS version and cipher.*DISABLED", tlsCiphersuites=for_rsa)


@pytest.mark.parametrize(
    ("plugin", "variable"),
    [
        ("caching_sha2_password", "Caching_sha2_password_rsa_public_key"),
        ("sha256_password", "Rsa_public_key"),
    ],
)
def test_the_public_key_is_not_fetched_if_that_is_forbidden(spark, mysql, plugin, variable):
    def new():
        return account(mysql, f"WITH {plugin} BY '{PASSWORD}'")

    received = []
    with proxy(
        mysql.port, on_reply=lambda chunk: received.append(chunk) or without_tls(chunk)
    ) as port:
        plain = {"url": mysql.url(port=port), "allowPublicKeyRetrieval": False}
        refuses(spark, new(), "allowPublicKeyRetrieval", **plain)
        [(_, key)] = mysql.run(f"SHOW STATUS LIKE '{variable}'")
        assert status(spark, new(), **plain, serverRSAPublicKeyFile=key) == ""
        refuses(spark, new(), "no RSA public key", **plain, serverRSAPublicKeyFile=AUTHORITY.pem)
    assert b"PUBLIC KEY" not in b"".join(received)
    assert status(spark, new(), allowPublicKeyRetrieval=False)
    assert status(spark, new(), sslMode="DISABLED") == ""


def test_a_clear_password_is_not_sent_without_tls(spark, mysql):
    switch = b"\xfemysql_clear_password\0"
    sent = []

    def ask_for_it(chunk):
        return bytes([len(switch), 0, 0, 2]) + switch if chunk[3] == 2 else chunk

    with proxy(mysql.port, sent.append, ask_for_it) as port:
        refuses(spark, mysql, "only sent over TLS", url=mysql.url(port=port, sslMode="DISABLED"))
    assert mysql.password.encode() not in b"".join(sent)


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_server_with_older_tls_is_an_error_with_advice(spark, mysql, hangs_up):
    """MySQL 5.7 with yaSSL answers a handshake with an error packet, and then hangs up."""
    sent = []

    def as_yassl(chunk):
        if chunk.startswith(b"\x16\x03") and hangs_up:
            raise Cut
        return b"\x16\0\0\x02\xff\x13\x04#08S01Bad handshake" if chunk[0] == 0x16 else chunk

    with proxy(mysql.port, sent.append, as_yassl) as port:
        refuses(spark, mysql, "TLS 1.2.*sslMode=DISABLED", url=mysql.url(port=port))
    assert mysql.user.encode() not in b"".join(sent)


def test_plugins_can_be_ruled_out(spark, mysql):
    in_java = "com.mysql.cj.protocol.a.authentication.CachingSha2PasswordPlugin"
    for name in ("sha256_password,caching_sha2_password", in_java):
        refuses(spark, mysql, "rules out", disabledAuthenticationPlugins=name)
    refuses(spark, mysql, "rules out", restrictedAuth="mysql_native_password")
    assert status(spark, mysql, restrictedAuth="caching_sha2")
    assert status(spark, mysql, disabledAuthenticationPlugins="mysql_native_password")


def test_ed25519(spark, own_mariadb):
    if not own_mariadb.run(
        "SELECT 1 FROM information_schema.plugins WHERE plugin_name = 'ed25519'"
    ):
        pytest.skip("MariaDB's plugins are not installed")
    guest = account(own_mariadb, f"VIA ed25519 USING PASSWORD('{PASSWORD}')")
    assert status(spark, guest, restrictedAuth="ed25519")
    refuses(spark, guest, "user and password", password="wrong")


def test_a_clients_certificate(spark, own_mariadb):
    guest, client = account(own_mariadb, f"BY '{PASSWORD}' REQUIRE X509"), issue("app", AUTHORITY)
    refuses(spark, guest, "Access denied")
    key = client.key_bytes(password="open sesame").decode()
    assert status(spark, guest, sslCert=client.pem, sslKey=key, keyPassword="open sesame")
