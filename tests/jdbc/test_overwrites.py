"""An overwrite removes only the target's own rows, and publishes only what it has counted."""

import re

import pytest
from pyspark.errors import PySparkException

from firesteel.errors import DataLossError
from tests.jdbc.helpers import account, before_first, column, global_variable, own_tables

EVERY_WAY = [{}, {"truncate": True}, {"truncate": False}]


@pytest.fixture(autouse=True)
def tables(request, drop_afterwards):
    name = next(n for n in ("server", "family", "postgres") if n in request.fixturenames)
    server = request.getfixturevalue(name)
    drop_afterwards(server, "TABLE other", "TABLE o")
    yield
    assert own_tables(server) == []


@pytest.mark.parametrize("options", EVERY_WAY)
def test_lost_staged_rows_are_noticed(spark, server, options):
    server.create("o", "id BIGINT PRIMARY KEY", "9")

    def lose_a_row():
        server.run(f"DELETE FROM {own_tables(server)[0]} WHERE id = 1")

    with (
        before_first(server, b"_done VALUES (-1)", lose_a_row) as url,
        pytest.raises(DataLossError, match=r"3 rows were staged.*2 are there"),
    ):
        server.write(spark.range(3), "o", "overwrite", url=url, **options)
    assert column(server, "o") == [9]


def test_counted_rows_are_held_until_the_commit(spark, server):
    server.create("o", "id BIGINT PRIMARY KEY", "9")
    patience = "lock_timeout = 50" if server.is_postgres else "innodb_lock_wait_timeout = 1"

    def try_to_lose_a_row():
        with pytest.raises(Exception, match="timeout"):
            server.run(f"SET {patience}", f"DELETE FROM {own_tables(server)[0]} WHERE id = 1")

    with before_first(server, b"INSERT INTO o ", try_to_lose_a_row) as url:
        server.write(spark.range(3), "o", "overwrite", url=url)
    assert column(server, "o") == [0, 1, 2]


def test_an_account_that_cannot_create_tables(spark, server):
    server.create("o", "id BIGINT PRIMARY KEY", "9")
    grants = ["SELECT, INSERT, DELETE ON o", "CREATE TEMPORARY TABLES ON shop.*"]
    with account(server, *(["ALL ON o"] if server.is_postgres else grants)) as loader:
        doubled = loader.read(spark, "o").selectExpr("explode(array(id, 2 * id)) id")
        loader.write(doubled, "o", "overwrite")
        with pytest.raises(PySparkException, match=r"[Dd]uplicate"):
            loader.write(doubled.selectExpr("1L id"), "o", "overwrite")
    assert column(server, "o") == [9, 18]


@pytest.mark.parametrize("options", EVERY_WAY)
@pytest.mark.parametrize("action", ["CASCADE", "SET NULL", "RESTRICT"])
@pytest.mark.parametrize("sees_innodb", [False, True])
def test_a_hidden_foreign_key_changes_no_child(spark, family, action, options, sees_innodb):
    family.create("o", "id BIGINT PRIMARY KEY", "1")
    family.create("other", f"id BIGINT, FOREIGN KEY (id) REFERENCES o (id) ON DELETE {action}", "1")
    grants = ["ALL ON o", "CREATE, DROP, ALTER, INSERT, SELECT ON shop.*"]
    family.run("CREATE DATABASE hidden", "RENAME TABLE other TO hidden.other")
    try:
        with account(family, *grants, *["PROCESS ON *.*"] * sees_innodb) as loader:
            # MariaDB does not show such a key in any way. The overwrite then leaves its rows alone.
            is_unseen = family.scheme == "mariadb" and not sees_innodb and action != "RESTRICT"
            if is_unseen and options != {"truncate": False}:
                loader.write(spark.range(3), "o", "overwrite", **options)
                assert column(family, "o") == [0, 1, 2]
            else:
                with pytest.raises(PySparkException, match="foreign key"):
                    loader.write(spark.range(3), "o", "overwrite", **options)
                assert column(family, "o") == [1]
        assert column(family, "hidden.other") == [1]
        assert "REFERENCES `shop`.`o`" in family.run("SHOW CREATE TABLE hidden.other")[0][1]
    finally:
        family.run("DROP DATABASE hidden")


def test_a_table_may_refer_to_itself(spark, family):
    family.create("o", "id BIGINT PRIMARY KEY, boss BIGINT, FOREIGN KEY (boss) REFERENCES o (id)")
    family.run("INSERT INTO o VALUES (1, NULL), (2, 1)")
    family.write(spark.sql("select 5L id, 5L boss"), "o", "overwrite")
    with pytest.raises(PySparkException, match="foreign key"):
        family.write(spark.sql("select 6L id, 7L boss"), "o", "overwrite")
    assert column(family, "o") == [5]


@pytest.mark.parametrize("body", ["DELETE FROM other", "UPDATE other SET id = id + 1"])
def test_a_trigger_changes_no_other_table(spark, family, body):
    family.create("o", "id BIGINT PRIMARY KEY", "1")
    family.create("other", "id BIGINT", "1")
    family.run(f"CREATE TRIGGER tidy AFTER DELETE ON o FOR EACH ROW {body}")
    with pytest.raises(PySparkException, match="trigger"):
        family.write(spark.range(3), "o", "overwrite")
    assert (column(family, "o"), column(family, "other")) == ([1], [1])


def test_a_trigger_may_keep_a_log(spark, family):
    family.create("o", "id BIGINT PRIMARY KEY", "7")
    family.create("other", "id BIGINT")
    family.run(
        "CREATE TRIGGER log AFTER DELETE ON o FOR EACH ROW INSERT INTO other VALUES (OLD.id)"
    )
    family.write(spark.range(1), "o", "overwrite", sessionVariables="sql_safe_updates=1")
    assert (column(family, "o"), column(family, "other")) == ([0], [7])


def test_a_table_that_merges_others_is_refused(spark, family):
    family.run(
        "CREATE TABLE other (id BIGINT) ENGINE=MyISAM",
        "INSERT INTO other VALUES (9)",
        "CREATE TABLE o (id BIGINT) ENGINE=MERGE UNION=(other) INSERT_METHOD=LAST",
    )
    with pytest.raises(PySparkException, match="other tables"):
        family.write(spark.range(1), "o", "overwrite", truncate=True)
    assert column(family, "other") == [9]


def test_where_every_table_needs_a_key(spark, family):
    is_mysql = family.scheme == "mysql"
    with global_variable(
        family, "sql_require_primary_key" if is_mysql else "innodb_force_primary_key", 1
    ):
        family.write(spark.range(1), "o")
        family.write(spark.range(2), "o", "overwrite", truncate=True)
        assert family.read(spark, "o").orderBy("id").collect() == [(0,), (1,)]
        family.write(spark.sql("select 'a' s"), "o", "overwrite")
    assert family.read(spark, "o").collect() == [("a",)]


@pytest.mark.parametrize("options", EVERY_WAY)
def test_a_parent_of_other_tables_is_refused(spark, postgres, options):
    postgres.create("o", "id bigint", "1")
    postgres.run("CREATE TABLE other () INHERITS (o)", "INSERT INTO other VALUES (2)")
    with pytest.raises(PySparkException, match="inherit"):
        postgres.write(spark.range(1), "o", "overwrite", **options)
    assert column(postgres, "o") == [1, 2]


def test_a_child_that_comes_during_the_write_is_noticed(spark, postgres):
    postgres.create("o", "id bigint PRIMARY KEY", "1")
    with (
        before_first(
            postgres, b"COPY", lambda: postgres.run("CREATE TABLE other () INHERITS (o)")
        ) as url,
        pytest.raises(PySparkException, match="inherit"),
    ):
        postgres.write(spark.range(1), "o", "overwrite", url=url)
    assert column(postgres, "o") == [1]


def test_partitions_keep_their_places(spark, postgres):
    postgres.run(
        "CREATE TABLE o (id bigint) PARTITION BY RANGE (id)",
        "CREATE TABLE other PARTITION OF o FOR VALUES FROM (0) TO (9)",
        "INSERT INTO o VALUES (8)",
    )
    postgres.write(spark.range(2), "o", "overwrite")
    assert column(postgres, "other") == [0, 1]
    postgres.write(spark.range(5, 6), "other", "overwrite")
    assert column(postgres, "o") == [5]
    with pytest.raises(DataLossError, match="its partitions"):
        postgres.write(spark.sql("select 'a' s"), "o", "overwrite")


@pytest.mark.parametrize("options", EVERY_WAY)
def test_rows_that_a_policy_hides_are_kept(spark, postgres, options):
    postgres.create("o", "id bigint", "1", "2")
    postgres.run("ALTER TABLE o ENABLE ROW LEVEL SECURITY", "CREATE POLICY own ON o USING (id > 1)")
    with (
        account(postgres, "ALL ON o", "CREATE ON SCHEMA public") as tenant,
        pytest.raises(PySparkException, match="row security"),
    ):
        tenant.write(spark.range(3, 4), "o", "overwrite", **options)
    assert column(postgres, "o") == [1, 2]


def test_an_owners_overwrite_keeps_the_policies(spark, postgres):
    postgres.create("o", "id bigint", "1")
    postgres.run("ALTER TABLE o ENABLE ROW LEVEL SECURITY", "CREATE POLICY own ON o USING (id > 1)")
    postgres.write(spark.range(3), "o", "overwrite")
    with account(postgres, "SELECT ON o") as tenant:
        assert column(tenant, "o") == [2]


@pytest.mark.parametrize(
    ("columns", "kinds"), [(None, "II"), ("id bigint", "TII"), ("s text", "II")]
)
def test_subscribers_hear_of_the_target_alone(spark, postgres, drop_afterwards, columns, kinds):
    """In the stream, R names a table, T empties it, and I is a row."""
    if columns:
        postgres.create("o", columns)
    drop_afterwards(postgres, "PUBLICATION everything")
    postgres.run("CREATE PUBLICATION everything FOR ALL TABLES")
    with postgres.connect() as subscriber:
        subscriber.execute("SELECT pg_create_logical_replication_slot('feed', 'pgoutput', true)")
        postgres.write(spark.range(2), "o", "overwrite", tableComment="kept")
        changes = subscriber.execute(
            "SELECT data FROM pg_logical_slot_get_binary_changes("
            "'feed', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')"
        )
        messages = [data for (data,) in changes]
    names = {re.search(rb"public\0(\w+)", data)[1] for data in messages if data.startswith(b"R")}
    assert names == {b"o"}
    assert "".join(chr(data[0]) for data in messages if data[0] in b"TI") == kinds
    assert postgres.run("SELECT relpersistence FROM pg_class WHERE relname = 'o'") == [("p",)]
