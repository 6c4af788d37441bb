"""The parameters of a connection string, TLS, and the clients that DataFrames share."""

import re

import pytest
import trustme

from firesteel.errors import PySparkException
from tests.settings import table
from tests.support import servers
from tests.support.processes import script, submit, wait_until

TRUST_STORE = "-Djavax.net.ssl.trustStore=/etc/store.jks"


def count(spark, uri):
    return spark.read.format("mongo").option("uri", uri).load().count()


@pytest.fixture
def uri(source):
    return source.insert([{"_id": 1}]).mongo.uri(source.namespace)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A server whose certificate names only 127.0.0.1, and the folder with ca.pem and other.pem."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    pem, ca = folder / "server.pem", folder / "ca.pem"
    authority.issue_cert(servers.HOST).private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca)
    trustme.CA().cert_pem.write_to_path(folder / "other.pem")
    flags = ["--tlsMode=requireTLS", f"--tlsCertificateKeyFile={pem}", f"--tlsCAFile={ca}"]
    flags.append("--tlsAllowConnectionsWithoutCertificates")
    with servers.mongo(*flags, tlsCAFile=str(ca)) as mongo:
        mongo.client.shop.items.insert_one({})
        yield mongo.uri("shop.items"), folder


@pytest.mark.parametrize(
    "parameters",
    [
        "ssl=true&tlsCAFile={}/ca.pem",
        "tls=false&tls=YES&tlsCAFile={}/ca.pem&tlsInsecure=true",
        "tls=1&tlsAllowInvalidCertificates=true",
    ],
)
def test_tls_connects(spark, tls, parameters):
    uri, folder = tls

    assert count(spark, f"{uri}&{parameters.format(folder)}") == 1


@pytest.mark.parametrize(
    ("host", "parameters", "message"),
    [
        ("127.0.0.1", "", "tls=true"),
        ("127.0.0.1", "tls=true", "certificate.*tlsCAFile"),
        ("127.0.0.1", "tlsInsecure=true&tlsCAFile={}/other.pem", "certificate.*tlsCAFile"),
        ("localhost", "tlsCAFile={}/ca.pem", "a name that the certificate holds"),
        ("localhost", "tlsCAFile={}/ca.pem&sslInvalidHostNameAllowed=true", "despite sslInvalid"),
    ],
)
def test_tls_verifies_the_server(spark, tls, host, parameters, message):
    uri, folder = tls
    uri = f"{uri.replace(servers.HOST, host)}&serverSelectionTimeoutMS=1000"

    with pytest.raises(PySparkException, match=message):
        count(spark, f"{uri}&{parameters.format(folder)}")


def test_a_trust_store_of_the_jvm_is_refused_where_it_would_count(spark, tls, uri):
    tls_uri, folder = tls
    spark.conf.set("spark.executor.extraJavaOptions", TRUST_STORE)

    with pytest.raises(NotImplementedError, match=r"trustStore.*tlsCAFile"):
        count(spark, f"{tls_uri}&tls=true")
    assert count(spark, f"{tls_uri}&tlsCAFile={folder}/ca.pem") == 1
    assert count(spark, uri) == 1


def test_a_refused_parameter_is_named(spark, uri):
    for name in table.rows("mongo_uri", "refused"):
        with pytest.raises(NotImplementedError, match=re.escape(name)):
            count(spark, f"{uri}&{name.lower()}=other")


def test_what_the_java_driver_takes_is_accepted(spark, uri):
    harmless = "".join(f"&{name}=1" for name in table.rows("mongo_uri", "harmless"))
    lenient = "&maxPoolSize=0&retryReads=no&slaveOk=true&appName=a&appName=b&fsync=false&j=yes"

    assert count(spark, f"{uri}{harmless}{lenient}&tlsInsecure=false&proxyHost=") == 1


def test_older_names_set_the_write_concern(spark, source):
    uri = f"{source.mongo.uri(source.namespace)}&w=1&j=yes&wtimeout=900"

    _, log = source.profile(lambda: source.write(spark.range(0, 1, 1, 1), 3, uri=uri))

    (insert,) = (entry["command"] for entry in log if "insert" in entry["command"])
    assert insert["writeConcern"] == {"w": 1, "j": True, "wtimeout": 900}


def connections(source, name):
    stages = [
        {"$currentOp": {"idleConnections": True, "allUsers": True}},
        {"$match": {"appName": name}},
    ]
    return {each["connectionId"] for each in source.mongo.client.admin.aggregate(stages)}


def test_frames_share_a_client_that_is_closed_while_they_rest(spark, source, uri):
    name = source.database.name
    reader = spark.read.format("mongo").option("uri", f"{uri}&appName={name}")

    frames = [reader.load() for _ in range(30)]
    source.write(frames[0], 3, uri=f"{uri}&appName={name}", collection="copy")

    assert 0 < len(connections(source, name)) < 10
    wait_until(lambda: not connections(source, name))
    assert frames[-1].count() == 1


def test_another_login_gets_another_client(spark, source, uri):
    assert count(spark, uri) == 1

    with pytest.raises(PySparkException, match="refused the login"):
        count(spark, uri.replace(source.mongo.password, "wrong"))


def test_a_forked_child_gets_its_own_client_and_no_variable_redirects_it(uri, tmp_path):
    job = """
        import os
        count = lambda: spark.read.format("mongo").option("uri", sys.argv[1]).load().count()
        before = count()
        if os.fork() == 0:
            os._exit(count())
        print(before, os.waitstatus_to_exitcode(os.wait()[1]), count())
    """
    closed = f"127.0.0.1:{servers.free_port()}"
    variables = {"MONGODB_URI": f"mongodb://{closed}", "ALL_PROXY": f"socks5://{closed}"}

    assert submit(script(tmp_path, job), uri, env=variables).stdout == "1 1 1\n"
