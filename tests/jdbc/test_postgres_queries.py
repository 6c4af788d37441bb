"""Queries that were written for pgjdbc: their question marks, and the numerics that they compute."""

from decimal import Decimal

import pytest

from firesteel.errors import DataLossError


def test_question_marks_are_read_as_pgjdbc_does(spark, postgres):
    query = r"""SELECT j ?? 'a' "??", j ??| array['b'] b, j ? 'a' c, '??' d, E'\'??' e, $x$??$x$ f
        /* /* ' */ ?? */ FROM (SELECT '{"a": 1}'::jsonb j) t -- '
        WHERE j ??& array['a']"""
    frame = spark.read.format("jdbc").options(**postgres.options(), query=query).load()
    assert (frame.columns[0], frame.collect()) == ("??", [(True, False, True, "??", "'??", "??")])
    options = postgres.options()
    table, predicates = "(SELECT '[\"a\"]'::jsonb j) t", ["j ?? 'a'", "j ?? 'b'"]
    assert (
        spark.read.jdbc(
            options.pop("url"), table, predicates=predicates, properties=options
        ).count()
        == 1
    )


@pytest.fixture
def long_number(postgres, drop_afterwards):
    drop_afterwards(postgres, "TABLE s")
    postgres.create("s", "v numeric", "0.12345678901234567890")
    postgres.run(
        "CREATE VIEW stored AS SELECT v FROM s", "CREATE VIEW third AS SELECT v / 3 v FROM s"
    )


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("(SELECT 2 / 3.0 v) q", "0.666666666666666667"),
        ("(SELECT avg(v) v FROM s) q", "0.123456789012345679"),
        ("third", "0.041152263004115226"),
        (
            "(SELECT v > 0 k, avg(v) v FROM s GROUP BY 1 ORDER BY 1 LIMIT 9) q",
            "0.123456789012345679",
        ),
        ("(SELECT 1 k, v / 3 v FROM s UNION SELECT 2, 0) q", "0.041152263004115226"),
        ("(SELECT avg(v) OVER () v FROM s) q", "0.123456789012345679"),
    ],
)
def test_a_computed_numeric_is_rounded(spark, postgres, long_number, table, expected):
    frame = postgres.read(spark, table).where(f"v = {expected}")
    assert [row.v for row in frame.collect()] == [Decimal(expected)]


@pytest.mark.parametrize(
    "table",
    [
        "s",
        "stored",
        "(SELECT v, v / 3 w FROM s UNION ALL SELECT 1, 1) q",
        "(SELECT v / 1e30 * 0 v FROM s UNION ALL SELECT v FROM s) q",
        '(WITH c AS MATERIALIZED (SELECT v "V", v / 3 FROM s) SELECT nullif("V", 0) v FROM c) q',
        "(SELECT (SELECT v FROM s) v) q",
        "(SELECT CASE WHEN v / 3 > 0 THEN v ELSE -v END v FROM s) q",
        "(SELECT coalesce(max(v), 0) v FROM s WHERE v / 3 > 0) q",
    ],
)
def test_a_stored_numeric_is_never_rounded(spark, postgres, long_number, table):
    with pytest.raises(DataLossError, match=r"`v`.*customSchema"):
        postgres.read(spark, table).collect()
