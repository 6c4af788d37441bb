"""Seeded random queries that use the same common table expressions several times."""

from tests.optimize.queries import Queries


class SharedQueries(Queries):
    def __init__(self, seed):
        super().__init__(seed)
        self.defined = []

    def source(self, depth):
        table, alias = super().source(depth)
        if self.defined and self.random.random() < 0.7:
            return self.pick(*self.defined), alias
        return table, alias

    def definition(self):
        """Some have a column that fails unless a reader's filter has dropped the rows where a is 0."""
        table, alias = self.source(0)
        rows, number = f"FROM {table} {alias}", "CAST(s AS BIGINT)"
        return self.pick(
            self.query(0),
            self.query(0),
            f"SELECT a, sum(b) AS b, s {rows} GROUP BY a, s",
            f"SELECT a, sum({number}) AS b, s {rows} GROUP BY a, s",
            f"SELECT a, {number} + count(*) AS b, s {rows} GROUP BY a, s HAVING max(b) IS NOT NULL",
            f"SELECT a, max({number}) OVER (PARTITION BY a) AS b, s {rows}",
            f"SELECT * FROM (SELECT DISTINCT a, b, s {rows}) ORDER BY a, b, s LIMIT 4",
        )

    def use(self):
        table, alias = self.source(0)
        rows = f"FROM {table} {alias} WHERE {self.condition([alias])}"
        return self.pick(
            f"SELECT a, b, s {rows}",
            f"SELECT a, b, s {rows} AND a <> 0",
            f"SELECT a, bigint(a), s {rows}",
            f"SELECT a, bigint(a), s FROM {table}",
            f"SELECT a, b, s {rows} AND a IN (SELECT a FROM {self.pick(*self.defined)})",
            self.query(0),
        )

    def with_definitions(self):
        self.defined, definitions = [], []
        for number in range(self.pick(1, 1, 2)):
            definitions.append(f"c{number} AS ({self.definition()})")
            self.defined.append(f"c{number}")
        uses = [f"({self.use()})" for _ in range(self.random.randint(2, 3))]
        return f"WITH {', '.join(definitions)} {' UNION ALL '.join(uses)}"
