"""Whichever rules are on, a query gives the rows that it gives with none."""

from collections import Counter

import pytest

from firesteel.errors import IllegalArgumentException
from tests.optimize.queries import Queries, register

RULES = [
    "Simplify",
    "Filters",
    "JoinOrder",
    "Sharing",
    "Rollup",
    "TopK",
    "Generators",
    "StructFields",
]


@pytest.mark.parametrize("seed", range(6))
def test_no_rule_changes_a_result(spark, without, tmp_path, seed):
    register(spark, tmp_path, seed)
    queries, answered = Queries(seed), 0
    for number in range(25):
        text = queries.query()
        frame = spark.sql(text)
        with without(*RULES):
            expected = Counter(frame.collect())
        assert Counter(frame.collect()) == expected, text
        with without(RULES[number % len(RULES)]):
            assert Counter(frame.collect()) == expected, text
        answered += bool(expected)
    assert answered > 5


def test_an_unknown_rule_is_refused(without):
    with pytest.raises(IllegalArgumentException, match=r"JoinOrder.*'Magic'"), without("Magic"):
        pass
