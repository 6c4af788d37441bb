"""Properties that choose a server or set up a session, and those that are refused."""

import json
import re

import pytest
from pyspark.errors import IllegalArgumentException, PySparkException

from tests.settings import table
from tests.support import databases
from tests.support.servers import HOST, free_port

URLS = {
    "jdbc": ["jdbc:mysql", "jdbc:postgresql"],
    "mysql": ["jdbc:mysql", "jdbc:mariadb"],
    "postgresql": ["jdbc:postgresql"],
}


def value(spark, server, expression, **options):
    return server.read(spark, f"(select {expression} v) t", **options).first().v


@pytest.mark.parametrize("scope", ["mysql", "postgresql"])
def test_every_property_of_the_drivers_has_a_row(scope):
    """The names are those of Connector/J 9.4, MariaDB Connector/J 2.7 and 3.5, and pgJDBC 42.7."""
    names = json.loads((table.ROOT / "tests/settings/jdbc_properties.json").read_text())[scope]
    keys = [key for part in ("jdbc", scope) for group in table.groups(part) for key in group.rows]
    listed = re.compile("|".join(re.escape(key).replace(r"\*", ".*") for key in keys), re.I)
    assert len(names) > 80
    assert [name for name in names if not listed.fullmatch(name)] == []


@pytest.mark.parametrize("scope", URLS)
def test_a_refused_property_is_named_before_any_connection(spark, scope):
    for start in URLS[scope]:
        url = f"{start}://{HOST}:{free_port()}/shop"
        for key in table.rows(scope, "refused"):
            with pytest.raises(NotImplementedError, match=key):
                spark.read.jdbc(f"{url}?{key}=other", "t")
            with pytest.raises(NotImplementedError, match=key):
                spark.range(1).write.jdbc(url, "t", properties={key.upper(): "other"})


def test_a_key_store_is_refused_with_advice(spark, mysql):
    with pytest.raises(NotImplementedError, match=r"trustStore\. Instead.*serverSslCert"):
        value(spark, mysql, "1", trustStore="store.jks")


def test_harmless_properties_change_nothing(spark, server):
    scope = "postgresql" if server.is_postgres else "mysql"
    options = dict.fromkeys(table.rows(scope, "harmless"), "true")
    options |= {key: values[0] for key, values in table.rows(scope, "refused").items() if values}
    assert value(spark, server, "'é'", **options) == "é"


@pytest.mark.parametrize(
    "rest", ["shop;user=app;password=tiger", "shop?user=app;password=tiger", "shop&password=tiger"]
)
def test_a_password_after_the_wrong_separator_reaches_no_error(spark, server, rest):
    with pytest.raises(IllegalArgumentException, match="&") as raised:
        spark.read.jdbc(server.url().replace("shop", rest), "t")
    assert "tiger" not in str(raised.value)


@pytest.mark.parametrize(("scheme", "winner"), [("mysql", 2), ("mariadb", 1)])
def test_the_url_or_the_option_wins_as_in_the_driver(spark, mysql, scheme, winner):
    url = f"jdbc:{scheme}://{HOST}:{mysql.port}/shop?sessionVariables=@a=1"
    assert value(spark, mysql, "@a + 0", url=url, sessionVariables="@a=2") == winner


def test_properties_stand_in_for_the_parts_that_a_url_lacks(spark, mysql):
    parts = {"host": HOST, "port": mysql.port, "dbname": "shop"}
    assert value(spark, mysql, "database()", url="jdbc:mysql:///", **parts) == "shop"
    assert value(spark, mysql, "database()", **parts | {"port": free_port()}) == "shop"
    with pytest.raises(IllegalArgumentException, match="dbname"):
        value(spark, mysql, "1", dbname="mysql")


def test_a_wrong_login_is_not_hidden_by_the_next_host(spark, server):
    url = server.url(host=f"{HOST}:{server.port},{HOST}", port=free_port())
    with pytest.raises(PySparkException, match="user and password"):
        value(spark, server, "1", url=url, password="wrong")


def test_postgres_takes_no_second_name_for_its_server(spark, postgres):
    assert value(spark, postgres, "current_database()::text", dbname="postgres") == "shop"
    with pytest.raises(NotImplementedError, match="PGDBNAME"):
        value(spark, postgres, "1", url=postgres.url(dbname="postgres"))


def test_mysql_session_properties(spark, family):
    both = {"sessionVariables": "@a='x;y';@b=\"z\",", "initSql": "SET @c = 'é'; SET NAMES latin1;"}
    assert value(spark, family, "concat(@a, @b, @c, '😀')", **both) == "x;yzé😀"
    forced = "+09:00" if family.scheme == "mariadb" else "SYSTEM"
    assert value(spark, family, "@@time_zone", timezone="+09:00") == forced
    zones = {"connectionTimeZone": "+01:00", "serverTimezone": "+02:00"}
    zones["forceConnectionTimeZoneToSession"] = "yes"
    assert value(spark, family, "@@time_zone", **zones) == "+01:00"
    assert value(spark, family, "@@time_zone", timezone="disable") == "SYSTEM"
    name = "transaction_isolation" if family.scheme == "mysql" else "tx_isolation"
    level = {"transactionIsolation": "READ-COMMITTED", "initSql": f"SET @level = @@{name}"}
    assert value(spark, family, "concat(@level)", **level) == "READ-COMMITTED"


def test_a_servers_select_limit_cuts_no_read_short(spark, family):
    family.create("t", "n INT", "1", "2", "3")
    family.run("SET GLOBAL sql_select_limit = 2")
    try:
        assert len(family.read(spark, "t").collect()) == 3
    finally:
        family.run("SET GLOBAL sql_select_limit = DEFAULT")


def test_a_host_that_stands_in_for_the_first_is_not_written_to(spark, mysql):
    mysql.create("t", "id BIGINT")
    url = mysql.url(host=f"{HOST}:{free_port()},{HOST}")
    with pytest.raises(PySparkException, match="READ ONLY"):
        mysql.write(spark.range(1), "t", "append", url=url)
    mysql.write(spark.range(2), "t", "append", url=url, failOverReadOnly=False)
    assert mysql.read(spark, "t", url=url).count() == 2


def test_read_only(spark, postgres):
    postgres.create("t", "id bigint", "7")
    postgres.run("DROP SEQUENCE IF EXISTS tickets", "CREATE SEQUENCE tickets")
    for mode in ("append", "overwrite"):
        with pytest.raises(PySparkException, match="readOnly"):
            postgres.write(spark.range(1), "t", mode, readOnly=True)
    with pytest.raises(PySparkException, match="read-only"):
        value(spark, postgres, "nextval('tickets')", readOnly=True)
    postgres.write(spark.range(1), "t", "append", readOnly=True, readOnlyMode="ignore")
    assert sorted(postgres.read(spark, "t", readOnly=True).collect()) == [(0,), (7,)]


def test_an_errors_detail_can_be_left_out(spark, postgres):
    postgres.create("t", "id bigint primary key", "4711")
    for shows in (True, False):
        with pytest.raises(PySparkException, match="duplicate key") as raised:
            postgres.write(spark.range(4711, 4712), "t", "append", logServerErrorDetail=shows)
        assert ("4711" in str(raised.value).replace(str(postgres.port), "")) == shows


def test_target_server_type(spark, postgres):
    def chosen(kind, *ports):
        url = f"jdbc:postgresql://{','.join(f'{HOST}:{port}' for port in ports)}/shop"
        return value(spark, postgres, "inet_server_port()", url=url, targetServerType=kind)

    with databases.standby(postgres) as replica:
        primary, secondary = postgres.port, replica.port
        assert chosen("primary", secondary, primary) == primary
        assert chosen("preferPrimary", secondary, primary) == primary
        assert chosen("secondary", primary, secondary) == secondary
        assert chosen("preferSecondary", primary, free_port()) == primary
        with pytest.raises(PySparkException, match="targetServerType"):
            chosen("master", secondary)


@pytest.mark.skipif(not databases.pgbouncer_program(), reason="pgbouncer is not installed")
def test_a_pooler_cannot_drop_a_setting_unnoticed(spark, postgres):
    postgres.run("CREATE SCHEMA IF NOT EXISTS other")
    dropping = {"ignore_startup_parameters": "search_path,options"}
    with databases.pgbouncer(postgres, default_pool_size=2, **dropping) as pooled:
        with pytest.raises(PySparkException, match="did not apply work_mem"):
            value(spark, pooled, "1", options="-c work_mem=9216")
        # A newer PgBouncer tracks it, whatever it is told to ignore.
        try:
            outcome = value(spark, pooled, "current_schema()::text", currentSchema="other")
        except PySparkException as refusal:
            outcome = str(refusal)
        assert outcome == "other" or "did not apply search_path" in outcome
        assert pooled.run("SELECT current_schema(), current_setting('work_mem')") == [
            ("public", "4MB")
        ]


def test_options_are_split_as_the_server_splits_them(spark, postgres):
    options = r"-c work_mem=9216  --app.tenant=a\ b -capp.path=c\\d -c TimeZone=Asia/Seoul"
    names = ["work_mem", "app.tenant", "app.path"]
    settings = ", ".join(f"current_setting('{name}')" for name in names)
    assert value(spark, postgres, f"concat_ws('|', {settings})", options=options) == r"9MB|a b|c\d"
