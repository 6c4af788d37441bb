"""Random queries with subqueries, each with a naive evaluation in Python.

Every query has the integer columns a and b. An evaluation takes the rows in sight, by their
tables' aliases, and runs each subquery again for every row.
"""

import collections
import itertools
import operator
import random
from collections.abc import Callable
from typing import NamedTuple

COLUMNS = "ab"
COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">=": operator.ge}
AGGREGATES = {
    "count({})": len,
    "count(DISTINCT {})": lambda values: len(set(values)),
    "sum({})": lambda values: sum(values) if values else None,
    "max({})": lambda values: max(values, default=None),
    "coalesce(min({}), 1)": lambda values: min(values, default=1),
    "count({}) + 1": lambda values: len(values) + 1,
}
SET_OPERATIONS = {
    "UNION ALL": operator.add,
    "UNION": lambda left, right: set(left + right),
    "INTERSECT": lambda left, right: set(left & right),
    "INTERSECT ALL": operator.and_,
    "EXCEPT": lambda left, right: set(left) - set(right),
    "EXCEPT ALL": operator.sub,
}
NULLS = (None, None)


class Part(NamedTuple):
    sql: str
    evaluate: Callable


def tables(seed):
    rng = random.Random(seed)
    values = [None, 0, 1, 1, 2, 3]
    sizes = {"few": 3, "several": 6, "more": 9, "nothing": 0}
    return {
        name: [(rng.choice(values), rng.choice(values)) for _ in range(size)]
        for name, size in sizes.items()
    }


def in_order(rows):
    """Nulls come first."""
    return sorted(rows, key=lambda row: [(value is not None, value) for value in row])


def unless_null(function, *values):
    return None if None in values else function(*values)


def any_of(truths):
    truths = list(truths)
    return True if True in truths else None if None in truths else False


def negated(truth):
    return unless_null(operator.not_, truth)


def all_of(truths):
    return negated(any_of(map(negated, truths)))


def known(rows, column):
    return [row[column] for row in rows if row[column] is not None]


class Generator:
    """`own` lists the aliases of a query's tables, and `outer` those of the query around it."""

    def __init__(self, seed, data):
        self.rng, self.data = random.Random(seed), data
        self.aliases = (f"t{number}" for number in itertools.count())

    def query(self):
        return self.rng.choice([self.filter, self.filter, self.select, self.lateral])([], 3, True)

    def column(self, aliases):
        alias, at = self.rng.choice(aliases), self.rng.randrange(2)
        return Part(f"{alias}.{COLUMNS[at]}", lambda rows: rows[alias][at])

    def value(self, own, outer):
        first, second = self.column(own), self.column(own + outer)
        if self.rng.random() < 0.7:
            return self.rng.choice([first, second])
        if self.rng.random() < 0.5:
            return Part(
                f"coalesce({second.sql}, 2)",
                lambda rows: 2 if second.evaluate(rows) is None else second.evaluate(rows),
            )
        return Part(
            f"({first.sql} + {second.sql})",
            lambda rows: unless_null(operator.add, first.evaluate(rows), second.evaluate(rows)),
        )

    def comparison(self, left, right):
        name = self.rng.choice(["=", "=", "=", "IS NOT DISTINCT FROM", *COMPARISONS])

        def evaluate(rows):
            values = left.evaluate(rows), right.evaluate(rows)
            if name in COMPARISONS:
                return unless_null(COMPARISONS[name], *values)
            return values[0] == values[1]

        return Part(f"({left.sql} {name} {right.sql})", evaluate)

    def condition(self, own, outer, depth, nests):
        draw = self.rng.random()
        if draw < 0.25:
            first = self.condition(own, outer, depth - 1, nests)
            second = self.condition(own, outer, depth - 1, nests)
            name, combine = self.rng.choice([("AND", all_of), ("AND", all_of), ("OR", any_of)])
            both = Part(
                f"({first.sql} {name} {second.sql})",
                lambda rows: combine([first.evaluate(rows), second.evaluate(rows)]),
            )
            return self.perhaps_negated(both, 0.2)
        if nests and depth > 0:
            test = self.rng.choice([self.exists, self.membership, self.compared_scalar])
            return self.perhaps_negated(test(own, outer, depth), 0.4)
        return self.comparison(self.value(own, []), self.value(outer or own, []))

    def perhaps_negated(self, test, share):
        if self.rng.random() >= share:
            return test
        return Part(f"(NOT {test.sql})", lambda rows: negated(test.evaluate(rows)))

    def subquery(self, own, depth):
        return self.relation(own if self.rng.random() < 0.85 else [], depth - 1)

    def exists(self, own, outer, depth):
        inner = self.subquery(own, depth)
        return Part(f"EXISTS ({inner.sql})", lambda rows: bool(inner.evaluate(rows)))

    def membership(self, own, outer, depth):
        inner, width = self.subquery(own, depth), self.rng.choice([1, 1, 2])
        sought = [self.value(own, outer) for _ in range(width)]

        def evaluate(rows):
            values = [value.evaluate(rows) for value in sought]
            return any_of(
                all_of(unless_null(operator.eq, *pair) for pair in zip(values, row, strict=False))
                for row in inner.evaluate(rows)
            )

        row, columns = ", ".join(value.sql for value in sought), ", ".join(COLUMNS[:width])
        return Part(f"(({row}) IN (SELECT {columns} FROM ({inner.sql}) s))", evaluate)

    def scalar(self, own, depth):
        inner = self.rng.choice([self.total, self.total, self.first_row])(own, depth - 1)
        return Part(
            f"(SELECT b FROM ({inner.sql}) s)",
            lambda rows: next(iter(inner.evaluate(rows)), NULLS)[1],
        )

    def compared_scalar(self, own, outer, depth):
        return self.comparison(self.value(own, outer), self.scalar(own, depth))

    def relation(self, outer, depth):
        if depth < 0 or (not outer and self.rng.random() < 0.7):
            name = self.rng.choices(list(self.data), [3, 5, 5, 1])[0]
            return Part(f"SELECT a, b FROM {name}", lambda rows: self.data[name])
        if depth == 0:
            return self.filter(outer, 0)
        kinds = [self.filter] * 3 + [self.select, self.groups, self.total, self.window]
        kinds += [self.limit, self.combination, self.join, self.join, self.lateral]
        return self.rng.choice(kinds)(outer, depth)

    def table(self, outer, depth):
        alias, inner = next(self.aliases), self.relation(outer, depth - 1)
        return alias, Part(f"({inner.sql}) {alias}", inner.evaluate)

    def filter(self, outer, depth, nests=False):
        alias, table = self.table(outer, depth)
        test = self.condition([alias], outer, depth, nests or self.rng.random() < 0.4)
        return Part(
            f"SELECT a, b FROM {table.sql} WHERE {test.sql}",
            lambda rows: [
                row for row in table.evaluate(rows) if test.evaluate(rows | {alias: row})
            ],
        )

    def select(self, outer, depth, nests=False):
        alias, table = self.table(outer, depth)
        a, b = self.value([alias], outer), self.value([alias], outer)
        if nests or self.rng.random() < 0.3:
            test = self.condition([alias], outer, depth, True)
            flag = Part(
                f"CASE WHEN {test.sql} THEN 1 ELSE 0 END",
                lambda rows: int(bool(test.evaluate(rows))),
            )
            b = self.rng.choice([flag, self.scalar([alias], depth)])

        def evaluate(rows):
            each = (rows | {alias: row} for row in table.evaluate(rows))
            return [(a.evaluate(rows), b.evaluate(rows)) for rows in each]

        return Part(f"SELECT {a.sql} AS a, {b.sql} AS b FROM {table.sql}", evaluate)

    def aggregate(self, alias):
        name, function = self.rng.choice(list(AGGREGATES.items()))
        return name.format(f"{alias}.b"), lambda group: function(known(group, 1))

    def groups(self, outer, depth):
        alias, table = self.table(outer, depth)
        call, function = self.aggregate(alias)

        def evaluate(rows):
            groups = collections.defaultdict(list)
            for row in table.evaluate(rows):
                groups[row[0]].append(row)
            return [(key, function(group)) for key, group in groups.items()]

        return Part(f"SELECT a, {call} AS b FROM {table.sql} GROUP BY a", evaluate)

    def total(self, outer, depth):
        alias, table = self.table(outer, max(depth, 1))
        (call, function), unwanted = self.aggregate(alias), self.rng.choice([None, None, 0, 1])
        having = "" if unwanted is None else f" HAVING count(*) <> {unwanted}"

        def evaluate(rows):
            group = table.evaluate(rows)
            return [] if len(group) == unwanted else [(len(group), function(group))]

        return Part(f"SELECT count(*) AS a, {call} AS b FROM {table.sql}{having}", evaluate)

    def window(self, outer, depth):
        (alias, table), is_divided = self.table(outer, depth), self.rng.random() < 0.5

        def evaluate(rows):
            found = table.evaluate(rows)
            peers = lambda key: [row for row in found if row[0] == key or not is_divided]  # noqa: E731
            return [(a, len(known(peers(a), 1))) for a, _ in found]

        call = f"count({alias}.b) OVER ({f'PARTITION BY {alias}.a' if is_divided else ''})"
        return Part(f"SELECT a, {call} AS b FROM {table.sql}", evaluate)

    def limit(self, outer, depth, take=2):
        (_, table), skip = self.table(outer, max(depth, 1)), self.rng.choice([0, 0, 1])
        clauses = f"ORDER BY a NULLS FIRST, b NULLS FIRST LIMIT {take}" + " OFFSET 1" * skip
        return Part(
            f"SELECT a, b FROM {table.sql} {clauses}",
            lambda rows: in_order(table.evaluate(rows))[skip : skip + take],
        )

    def first_row(self, outer, depth):
        return self.limit(outer, depth, take=1)

    def combination(self, outer, depth):
        sides = self.relation(outer, depth - 1), self.subquery(outer, depth)
        name, combine = self.rng.choice(list(SET_OPERATIONS.items()))

        def evaluate(rows):
            counts = (collections.Counter(side.evaluate(rows)) for side in sides)
            return list(collections.Counter(combine(*counts)).elements())

        return Part(f"({sides[0].sql}) {name} ({sides[1].sql})", evaluate)

    def join(self, outer, depth):
        left, right = (self.table(self.rng.choice([outer, []]), depth) for _ in range(2))
        kind = self.rng.choice(["INNER", "LEFT", "FULL", "SEMI", "ANTI"])
        test = self.comparison(self.column([left[0]]), self.value([right[0]], outer))
        if self.rng.random() < 0.4:
            side = self.rng.choice([left, right])[0]
            key, further = test, self.condition([side], [], depth - 1, True)
            test = Part(
                f"{key.sql} AND {further.sql}",
                lambda rows: all_of([key.evaluate(rows), further.evaluate(rows)]),
            )
        return joined(left, right, kind, f"{kind} JOIN", test)

    def lateral(self, outer, depth, nests=False):
        left = self.table(outer, depth)
        right, kind = self.table([left[0]], depth), self.rng.choice(["INNER", "LEFT"])
        test = Part("true", lambda rows: True)
        if self.rng.random() < 0.4:
            test = self.comparison(self.column([left[0]]), self.value([right[0]], outer))
        return joined(left, right, kind, f"{kind} JOIN LATERAL", test)


def joined(left, right, kind, keywords, test):
    (ours, left), (theirs, right) = left, right

    def evaluate(rows):
        result, matched = [], set()
        for row in left.evaluate(rows):
            seen = rows | {ours: row}
            matches = [it for it in right.evaluate(seen) if test.evaluate(seen | {theirs: it})]
            matched.update(matches)
            if kind in ("SEMI", "ANTI"):
                result += [row] * (bool(matches) == (kind == "SEMI"))
            else:
                result += [(row[0], it[1]) for it in matches or [NULLS] * (kind != "INNER")]
        if kind == "FULL":
            result += [(None, it[1]) for it in right.evaluate(rows) if it not in matched]
        return result

    last = ours if kind in ("SEMI", "ANTI") else theirs
    sql = f"SELECT {ours}.a, {last}.b FROM {left.sql} {keywords} {right.sql} ON {test.sql}"
    return Part(sql, evaluate)
