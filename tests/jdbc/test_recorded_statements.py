"""`java.sql` through `_jvm`, against what Spark's drivers were recorded to do."""

from pathlib import Path

import pytest

from tests.jdbc.test_recorded import check
from tests.support import databases, recorded

RECORDED = list(recorded.cases([Path(__file__).with_name("recorded") / "statements.py"]))
# MariaDB words its errors otherwise, and gives other types to JSON and to expressions.
MYSQL_ONLY = ("errors", "every_type", "about_the_database", "columns_of_a_result", "read_only")


def recorded_for(name, *but):
    return [each for each in RECORDED if f"case_{name}_" in each.id and not each.id.endswith(but)]


@pytest.fixture(scope="module")
def pooler(postgres):
    if not databases.pgbouncer_program():
        pytest.skip("pgbouncer is not installed")
    with databases.pgbouncer(postgres, default_pool_size=2) as server:
        yield server


@pytest.mark.parametrize(("case", "expected"), recorded_for("mysql"))
def test_mysql_does_as_under_spark(spark, mysql, monkeypatch, case, expected):
    check(spark, monkeypatch, case, expected, mysql=mysql)


@pytest.mark.parametrize(("case", "expected"), recorded_for("mysql", *MYSQL_ONLY))
def test_mariadb_does_as_mysql(spark, mariadb, monkeypatch, case, expected):
    check(spark, monkeypatch, case, expected, mysql=mariadb)


@pytest.mark.parametrize(("case", "expected"), recorded_for("postgres"))
def test_postgres_does_as_under_spark(spark, postgres, monkeypatch, case, expected):
    check(spark, monkeypatch, case, expected, postgres=postgres)


@pytest.mark.parametrize(
    ("case", "expected"),
    # These have temporary tables, or meet the pooler's own refusal of a login.
    recorded_for("postgres", "update_counts", "setters", "time_zones", "ways_to_connect"),
)
def test_pgbouncer_does_as_postgres(spark, pooler, monkeypatch, case, expected):
    check(spark, monkeypatch, case, expected, postgres=pooler)
