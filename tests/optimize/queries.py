"""Seeded random queries over a few small tables, in SQL that other engines take too."""

import json
import random

TABLES = ["t0", "t1", "t2", "t3", "t4"]
SCHEMA = "a int, b bigint, s string"
NUMBERS = [None, 0, 1, 1, 2, 3]
EXPLODED = "SELECT a, s, explode(split(s || ',22', ',')) AS e FROM ({}) p"
# A filter on `r` keeps every row only if all its uses see one number.
DRAWN = "SELECT *, rand() AS r FROM ({}) p"


def make_rows(seed):
    """`s` is a number unless `a` is 0. The last table is empty."""
    generator = random.Random(seed)

    def row():
        a, b = generator.choices(NUMBERS, k=2)
        return {"a": a, "b": b, "s": "x" if a == 0 else str(generator.randint(0, 3))}

    return {
        name: [row() for _ in range(size)]
        for name, size in zip(TABLES, (9, 7, 5, 2, 0), strict=True)
    }


def register(spark, folder, seed):
    """The files are padded with spaces, so that the optimizer takes them for large ones."""
    generator = random.Random(seed)
    for name, rows in make_rows(seed).items():
        path = folder / f"{name}.json"
        padding = " " * generator.choice([0, 2_000, 20_000, 100_000])
        path.write_text(
            "".join(json.dumps(row) + "\n" for row in rows).replace("}", padding + "}", 1)
        )
        spark.read.schema(SCHEMA).json(str(path)).createOrReplaceTempView(name)


class Queries:
    """Every query and subquery has the columns a, b and s."""

    def __init__(self, seed):
        self.random, self.aliases = random.Random(seed), 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def number(self, names):
        return f"{self.pick(*names)}.{self.pick('a', 'b')}"

    def value(self, names):
        """A number that is computed, and never fails."""
        name, number = self.pick(*names), self.number(names)
        # The cast fails on the rows that the test before it leaves out.
        parsed = f"CAST({name}.s AS INT)"
        return self.pick(
            f"{number} + {name}.b",
            f"coalesce({number}, {self.number(names)} + 1, 2)",
            f"CASE WHEN {name}.a <> 0 THEN {parsed} + {parsed} ELSE {number} END",
            f"CASE WHEN 1 = 0 THEN CAST('x' AS INT) WHEN {self.test(names)} THEN {number} END",
            f"({number} + 1) * ({number} + 1)",
        )

    def test(self, names):
        name, value, constant = self.pick(*names), self.number(names), self.random.randint(0, 3)
        return self.pick(
            f"{value} {self.pick('=', '<', '>=', '<>')} {constant}",
            f"{value} {self.pick('<', '>=', '<>')} {self.pick('1.5', '2.0', '3000000000')}",
            f"{value} IS {self.pick('', 'NOT')} NULL",
            f"{value} {self.pick('', 'NOT')} IN (1, {self.pick(constant, constant, 'NULL')})",
            f"{name}.s {self.pick('', 'NOT')} IN ('1', '{constant}')",
            f"coalesce({value}, 1) = 1",
            f"{value} {self.pick('<=', '=')} {self.number(names)}",
            f"{value} + 1 > {constant}",
            # The cast fails on the rows that the test before it drops.
            f"({name}.a <> 0 AND CAST({name}.s AS INT) > {constant - 1})",
        )

    def subquery_test(self, names):
        """It becomes a semi, an anti, a mark or a single join."""
        (table, name), value = self.source(0), self.number(names)
        rows = f"FROM {table} {name} WHERE {self.test([name])}"
        tied = f"{rows} AND {self.number([name])} = {self.number(names)}"
        return self.pick(
            f"{self.pick('', 'NOT')} EXISTS (SELECT 1 {tied})",
            f"{value} {self.pick('', 'NOT')} IN (SELECT {name}.a {self.pick(rows, tied)})",
            f"{value} <= (SELECT max({name}.b) {self.pick(rows, tied)})",
            f"{value} = (SELECT DISTINCT {name}.a {rows} AND {name}.a = 1)",
        )

    def tie(self, earlier, new):
        left, right = self.number(earlier), self.number([new])
        key = f"{left} = {right}"
        either = f"({key} AND {self.test(earlier)} OR {key} AND {self.test([new])})"
        others = [
            f"{left} + 1 = {right}",
            f"{left} IS NOT DISTINCT FROM {right}",
            f"{left} < {right}",
        ]
        return self.pick(key, key, key, either, *others)

    def condition(self, names):
        def both():
            return f"{self.test(names)} AND {self.test(names)}"

        test, truth = self.test(names), self.pick("1 = 1", "1 = 1", "1 = 1", "1 = 0", "NULL")
        return self.pick(
            test,
            test,
            test,
            f"({both()} OR {both()})",
            f"NOT ({test} {self.pick('AND', 'OR')} NOT ({self.test(names)}))",
            f"({test} {self.pick('AND', 'OR')} {truth})",
            f"{self.value(names)} > 1",
        )

    def where(self, names):
        test = self.subquery_test(names)
        return self.pick(*[self.condition(names)] * 4, test, f"({test} OR {self.test(names)})")

    def source(self, depth):
        self.aliases += 1
        alias = f"r{self.aliases}"
        if depth == 0 or self.random.random() < 0.7:
            return self.random.choices(TABLES, (5, 5, 5, 3, 0.4))[0], alias
        return f"({self.query(depth - 1)})", alias

    def joined(self, depth):
        """What follows FROM, the names in it, and the conditions that its cross joins need."""
        text, name = self.source(depth)
        text, names, conditions = f"{text} {name}", [name], []
        for _ in range(self.random.randint(0, 3)):
            table, name = self.source(depth)
            kind = self.pick(
                *["CROSS", "INNER"] * 4, "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"
            )
            tie = self.tie(names, name)
            if kind == "CROSS":
                text += f" CROSS JOIN {table} {name}"
                conditions.append(tie)
            else:
                more = self.pick("", "", f" AND {self.condition([*names, name])}")
                text += f" {kind} JOIN {table} {name} ON {tie}{more}"
            if kind not in ("SEMI", "ANTI"):
                names.append(name)
        return text, names, conditions

    def query(self, depth=2):
        text, names, conditions = self.joined(depth)
        conditions += [self.where(names) for _ in range(self.pick(0, 0, 1, 1, 2))]
        self.random.shuffle(conditions)
        rows = f"FROM {text} WHERE {' AND '.join(['true', *conditions])}"
        name, number = self.pick(*names), self.number(names)
        own, value = f"{name}.a AS a, {{}} AS b, {name}.s AS s".format, self.value(names)
        # Where the standard has a null for IN with a subquery, Spark has false.
        marked = f"coalesce({self.subquery_test(names)}, false)"
        plain = f"SELECT {own(f'{name}.b')} {rows}"
        return self.pick(
            f"SELECT {own(f'CAST({number} AS BIGINT)')} {rows}",
            f"SELECT {own(f'CAST({value} AS BIGINT)')} {rows}",
            f"SELECT {own(f'CAST({marked} AS BIGINT)')} {rows}",
            f"SELECT {own('count(*)')} {rows} GROUP BY {name}.a, {name}.s",
            f"SELECT {own(f'count(*) OVER (PARTITION BY {name}.a)')} {rows}",
            f"{plain} UNION ALL SELECT * FROM t3",
            f"SELECT {own('CAST(1 AS BIGINT)')} {rows} UNION ALL SELECT a, 2, s FROM t2",
            f"SELECT * FROM ({plain}) p ORDER BY a, b, s LIMIT {self.pick(3, 1000)}",
            f"SELECT a, CAST(length(e) AS BIGINT) AS b, s FROM ({EXPLODED.format(plain)}) e",
            f"SELECT a, b, s FROM ({DRAWN.format(plain)}) d WHERE r < 0.5 OR r >= 0.5",
        )
