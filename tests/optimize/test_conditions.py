"""Seeded AND, OR and CASE, against evaluating them row by row. Some operands fail on some rows."""

import random

import pytest

from firesteel.errors import ArithmeticException

TEXTS = [None, "", "a", "a\0", "é", "exactly8", "exactly8 and more", "exactly8 and less"]


class Expressions:
    """Each is SQL text with a function of a row, which raises wherever the SQL must."""

    def __init__(self, generator):
        self.random = generator

    def number(self, depth):
        name, constant = self.random.choice("ab"), self.random.randint(0, 3)
        kind = self.random.randrange(5 if depth else 2)
        if kind == 0:
            return name, lambda row: row[name]
        if kind == 1:
            return f"{constant}L", lambda _: constant
        (first, of_first), (second, of_second) = self.number(depth - 1), self.number(depth - 1)
        if kind == 2:
            return f"coalesce({first}, {second})", (
                lambda row: of_second(row) if of_first(row) is None else of_first(row)
            )
        test, holds = self.condition(depth - 1)
        if kind == 3:
            return f"CASE WHEN {test} THEN {first} END", (
                lambda row: of_first(row) if holds(row) else None
            )
        return f"CASE WHEN {test} THEN {first} WHEN b <> 0 THEN 7 % b ELSE {second} END", (
            lambda row: (
                of_first(row) if holds(row) else 7 % row["b"] if row["b"] else of_second(row)
            )
        )

    def condition(self, depth):
        kind = self.random.randrange(7 if depth else 4)
        if kind == 0:
            (value, of), bound = self.number(depth), self.random.choice([1, 2, 30])
            return f"{value} < {bound}", lambda row: None if of(row) is None else of(row) < bound
        if kind == 1:
            texts = self.random.sample(TEXTS[1:3] + TEXTS[4:], self.random.randint(1, 3))
            return f"s IN ({str(texts)[1:-1]})", (
                lambda row: None if row["s"] is None else row["s"] in texts
            )
        if kind == 2:
            return "(a <> 0 AND 7 % a = 1)", (
                lambda row: None if row["a"] is None else row["a"] != 0 and 7 % row["a"] == 1
            )
        if kind == 3:
            return "length(s) > 1", lambda row: None if row["s"] is None else len(row["s"]) > 1
        (first, of_first), (second, of_second) = (self.condition(depth - 1) for _ in range(2))
        if kind == 4:
            return (
                f"NOT ({first})",
                lambda row: None if of_first(row) is None else not of_first(row),
            )
        deciding = kind == 5

        def connected(row):
            values = of_first(row), of_second(row)
            return deciding if deciding in values else None if None in values else not deciding

        return f"({first} {'OR' if deciding else 'AND'} {second})", connected


@pytest.mark.parametrize("seed", range(4))
def test_each_operand_sees_the_rows_that_reach_it(spark, without, seed):
    generator = random.Random(seed)
    numbers = [None, 0, 1, 2, 3, *range(4, 4 + 12 * seed)]
    rows = [
        {"n": n, "a": generator.choice(numbers), "b": generator.choice(numbers)}
        | {"s": generator.choice(TEXTS)}
        for n in range(300)
    ]
    frame = spark.createDataFrame(rows, "n int, a bigint, b bigint, s string")
    expressions = Expressions(generator)
    for _ in range(15):
        (test, holds), (value, of) = expressions.condition(3), expressions.number(3)
        expected = [(row["n"], holds(row), of(row)) for row in rows]
        for excluded in ([], ["Simplify", "Filters"]):
            with without(*excluded):
                assert frame.selectExpr("n", test, value).collect() == expected, (test, value)
                kept = frame.where(test).select("n").collect()
                assert kept == [(n,) for n, is_kept, _ in expected if is_kept], test


@pytest.mark.parametrize(
    "failing", ["id > 5 OR 7 % id = 1", "coalesce(nullif(id, 0), 7 % id)", "if(id < 50, 7 % id, 0)"]
)
def test_a_row_that_reaches_a_failing_operand_raises(spark, failing):
    with pytest.raises(ArithmeticException, match="BY_ZERO"):
        spark.range(100, numPartitions=1).selectExpr(failing).collect()


def test_a_failure_deep_in_branches_is_not_retried_at_each_level(spark):
    nested = "7 % id"
    for level in range(40):
        nested = f"if(id <> {level + 1}, {nested}, 0)"
    with pytest.raises(ArithmeticException, match="BY_ZERO"):
        spark.range(1000, numPartitions=1).selectExpr(nested).collect()
