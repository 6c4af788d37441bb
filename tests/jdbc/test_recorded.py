from pathlib import Path

import pytest

from tests.support import databases, recorded

RECORDED = Path(__file__).with_name("recorded")
# MariaDB gives other types to some expressions, and keeps JSON as it was written.
MYSQL_ONLY = ("case_expressions", "case_created_table")


def check(spark, monkeypatch, case, expected, **servers):
    for name, value in databases.describe(**servers).items():
        monkeypatch.setenv(name, value)
    recorded.check(spark, case, expected)


@pytest.mark.parametrize(("case", "expected"), list(recorded.cases([RECORDED / "mysql.py"])))
def test_mysql_gives_sparks_result(spark, mysql, monkeypatch, case, expected):
    check(spark, monkeypatch, case, expected, mysql=mysql)


@pytest.mark.parametrize(
    ("case", "expected"),
    [each for each in recorded.cases([RECORDED / "mysql.py"]) if not each.id.endswith(MYSQL_ONLY)],
)
def test_mariadb_gives_what_mysql_does(spark, mariadb, monkeypatch, case, expected):
    check(spark, monkeypatch, case, expected, mysql=mariadb)


@pytest.mark.parametrize(("case", "expected"), list(recorded.cases([RECORDED / "postgres.py"])))
def test_postgres_gives_sparks_result(spark, postgres, monkeypatch, case, expected):
    check(spark, monkeypatch, case, expected, postgres=postgres)
