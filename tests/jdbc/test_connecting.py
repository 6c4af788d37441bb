import dataclasses
from functools import reduce

import pytest
from pyspark.errors import AnalysisException, IllegalArgumentException, PySparkException
from pyspark.sql import DataFrame

from tests.support.servers import HOST, free_port

CIPHER = {
    "mysql": "(select variable_value <> '' tls from performance_schema.session_status"
    " where variable_name = 'Ssl_cipher') t",
    "mariadb": "(select variable_value <> '' tls from information_schema.session_status"
    " where variable_name = 'Ssl_cipher') t",
    "postgresql": "(select ssl from pg_stat_ssl where pid = pg_backend_pid()) t",
}


def is_encrypted(spark, server, **options):
    return bool(server.read(spark, CIPHER[server.scheme], **options).first()[0])


@pytest.mark.parametrize("parameters", ["serverTimezone=UTC&useSSL=false", "serverTimezone=KST"])
def test_a_table_and_a_union_of_subqueries_with_a_first_login(spark, mysql, parameters):
    """The server has not cached a new user's password, so the whole SHA-2 exchange runs."""
    mysql.create("visits", "site VARCHAR(9), n INT", "'a', 1", "'b', 2", "'c', 3")
    mysql.run(
        "DROP USER IF EXISTS reader",
        "CREATE USER reader IDENTIFIED WITH caching_sha2_password BY 'p&ss w0rd'",
        "GRANT SELECT ON shop.* TO reader",
    )

    def load(table):
        reader = spark.read.format("jdbc").option("driver", "com.mysql.cj.jdbc.Driver")
        reader = reader.option("url", f"{mysql.url()}?{parameters}").option("dbtable", table)
        return reader.option("user", "reader").option("password", "p&ss w0rd").load()

    assert load("visits").count() == 3
    parts = [load(f'(select * from visits where site="{site}") as visits') for site in "ab"]
    assert reduce(DataFrame.unionAll, parts).collect() == [("a", 1), ("b", 2)]


def test_mysql_tls(spark, family):
    verified = {"sslMode": "VERIFY_IDENTITY", "serverSslCert": family.authority}
    for options in ({}, {"requireSSL": True}, verified):
        assert is_encrypted(spark, family, **options)
    for options in ({"useSSL": False}, {"sslMode": "DISABLED", "requireSSL": True}):
        assert not is_encrypted(spark, family, **options)
    other_name = family.url(host="localhost")
    assert is_encrypted(spark, family, **verified | {"url": other_name, "sslMode": "VERIFY_CA"})
    for options in ({"verifyServerCertificate": True}, verified | {"url": other_name}):
        with pytest.raises(PySparkException, match=r"certificate.*serverSslCert"):
            is_encrypted(spark, family, **options)


def test_postgres_tls(spark, postgres):
    for options in ({}, {"sslmode": "require"}, {"ssl": True, "sslrootcert": postgres.authority}):
        assert is_encrypted(spark, postgres, **options)
    assert not is_encrypted(spark, postgres, sslmode="disable")
    with pytest.raises(PySparkException, match=r"certificate.*sslrootcert"):
        is_encrypted(spark, postgres, ssl=True)


def test_a_login_in_the_url_stays_out_of_plans(spark, server, capsys):
    server.create("t", "n INT", "1")
    frame = spark.read.jdbc(server.url(user=server.user, password=server.password), "t")
    frame.explain()
    assert frame.collect() == [(1,)]
    plan = capsys.readouterr().out
    assert f"{HOST}:{server.port}" in plan
    assert server.password not in plan


def test_the_next_host_is_tried(spark, server):
    url = server.url(host=f"{HOST}:{free_port()},{HOST}")
    assert server.read(spark, "(select 1 n) t", url=url).count() == 1


def test_failures_name_their_cause_and_no_password(spark, server):
    wrong = dataclasses.replace(server, password="hunter2")
    closed = dataclasses.replace(wrong, port=free_port())
    for login, message in ((wrong, "user and password"), (closed, "refused.*host and port")):
        with pytest.raises(PySparkException, match=message) as raised:
            spark.read.jdbc(login.url(user=login.user, password=login.password), "t")
        assert "hunter2" not in str(raised.value)
    with pytest.raises(AnalysisException, match="nowhere"):
        server.read(spark, "nowhere")
    with pytest.raises(PySparkException, match="syntax"):
        server.read(spark, "(select from from) t")


def test_query_timeout(spark, server):
    sleep = "pg_sleep(3)::text" if server.is_postgres else "sleep(3)"
    with pytest.raises(PySparkException, match="queryTimeout"):
        server.read(spark, f"(select {sleep} s) t", queryTimeout=1).collect()


def test_postgres_session_properties(spark, postgres):
    postgres.run("CREATE SCHEMA IF NOT EXISTS other")
    postgres.create("other.settings", "n int", "1")
    url = postgres.url(currentSchema="other", options="-c work_mem=9MB", ApplicationName="job")
    query = (
        "select current_setting('work_mem') a, current_setting('application_name') b from settings;"
    )
    reader = spark.read.format("jdbc").options(**postgres.options() | {"url": url}, query=query)
    assert reader.load().collect() == [("9MB", "job")]


def test_create_database_if_not_exist(spark, family):
    url = family.url(createDatabaseIfNotExist="true").replace("/shop", "/brand%20new")
    assert family.read(spark, "(select database() d) t", url=url).first().d == "brand new"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"url": "jdbc:oracle:thin:scott/tiger@127.0.0.1:1"},
            NotImplementedError,
            "jdbc:oracle URLs",
        ),
        ({"url": "jdbc:mysql:replication://127.0.0.1:1"}, NotImplementedError, "replication"),
        ({"url": "mysql://scott:tiger@127.0.0.1:1"}, IllegalArgumentException, "must start with"),
        ({"url": "jdbc:mysql://127.0.0.1:tiger/d"}, IllegalArgumentException, "host:port"),
        ({"query": "select 1"}, IllegalArgumentException, "exactly one"),
        ({"partitionColumn": "n"}, IllegalArgumentException, "all of the options"),
        ({"keytab": "file"}, NotImplementedError, "Kerberos"),
        ({"trustCertificateKeyStoreUrl": "file:x"}, NotImplementedError, "trustCertificate"),
        ({"serverTimezone": "Mars"}, IllegalArgumentException, "Mars"),
        ({"zeroDateTimeBehavior": "guess"}, IllegalArgumentException, "CONVERT_TO_NULL"),
        ({"sslMode": "maybe"}, IllegalArgumentException, "VERIFY_CA"),
        ({"customSchema": "n ARRAY<INT>"}, AnalysisException, "customSchema"),
        ({"hint": "; drop"}, IllegalArgumentException, "hint"),
    ],
)
def test_bad_options(spark, mysql, options, error, message):
    with pytest.raises(error, match=message) as raised:
        mysql.read(spark, "(select 1 n) t", **options)
    assert "tiger" not in str(raised.value)


@pytest.mark.parametrize(
    ("column", "lower", "message"),
    [("m", 0, "Did you mean `n`"), ("s", 0, "not string"), ("n", 10, "above"), ("n", 0.5, "'0.5'")],
)
def test_bad_bounds(spark, mysql, column, lower, message):
    bounds = {"lowerBound": lower, "upperBound": 9, "numPartitions": 2}
    with pytest.raises(PySparkException, match=message):
        mysql.read(spark, "(select 1 n, 'a' s) t", partitionColumn=column, **bounds)
