"""Seeded sequences of writes, caches and reads, against a model of what each read must give.

Files are also changed behind the session's back, so a read shows where its rows came from.
"""

import random
from dataclasses import dataclass

import pytest

from firesteel.sql import functions as F

# Each step as a DataFrame's and as a list's. A plan is a table with a few of them.
STEPS = {
    "next": (lambda df: df.select((F.col("n") + 1).alias("n")), lambda ns: [n + 1 for n in ns]),
    "even": (lambda df: df.where("n % 2 = 0"), lambda ns: [n for n in ns if n % 2 == 0]),
    "distinct": (lambda df: df.distinct(), lambda ns: list(set(ns))),
    "twice": (lambda df: df.union(df), lambda ns: ns * 2),
}
TABLES = ("first", "second")


@dataclass
class Model:
    tables: dict
    # The rows of each cached plan, or None until it is used.
    caches: dict

    def read(self, plan):
        if self.caches.get(plan) is not None:
            return self.caches[plan]
        rows = self.tables[plan[0]] if len(plan) == 1 else STEPS[plan[-1]][1](self.read(plan[:-1]))
        if plan in self.caches:
            self.caches[plan] = rows
        return rows

    def refresh(self, table):
        self.caches.update({plan: None for plan in self.caches if plan[0] == table})

    def remove(self, is_chosen):
        self.caches = {plan: rows for plan, rows in self.caches.items() if not is_chosen(plan)}


class Script:
    """Does each thing to the session and to the model."""

    def __init__(self, spark, folder, seed):
        self.spark, self.folder, self.random = spark, folder, random.Random(seed)
        self.model, self.frames = Model({table: [] for table in TABLES}, {}), {}
        for table in TABLES:
            (folder / table).mkdir()
            spark.sql(f"CREATE TABLE {table} (n INT) USING csv LOCATION '{folder / table}'")

    def frame(self, plan):
        """One that was defined earlier, or an equal one."""
        if plan not in self.frames or self.random.random() < 0.5:
            is_table = len(plan) == 1
            self.frames[plan] = (
                self.spark.table(plan[0]) if is_table else STEPS[plan[-1]][0](self.frame(plan[:-1]))
            )
        return self.frames[plan]

    def plan(self):
        known = list(self.model.caches)
        start = self.random.choice(known + [(table,) for table in TABLES])[:3]
        return start + tuple(self.random.choices(list(STEPS), k=self.random.randint(0, 2)))

    def read(self, plan):
        assert sorted(row.n for row in self.frame(plan).collect()) == sorted(self.model.read(plan))
        assert self.frame(plan).storageLevel.useDisk == (plan in self.model.caches)

    def cache(self, plan):
        self.frame(plan).cache()
        self.model.caches.setdefault(plan, None)

    def unpersist(self, plan):
        self.frame(plan).unpersist()
        self.model.remove(lambda other: other == plan)

    def cache_table(self, plan):
        self.spark.sql(f"CACHE TABLE {plan[0]}")
        self.model.caches.setdefault(plan[:1], None)
        self.model.read(plan[:1])

    def uncache_table(self, plan):
        self.spark.catalog.uncacheTable(plan[0])
        self.model.remove(lambda other: other[0] == plan[0])

    def refresh(self, plan):
        by_path = self.random.random() < 0.5
        refresh = self.spark.catalog.refreshByPath if by_path else self.spark.catalog.refreshTable
        refresh(str(self.folder / plan[0]) if by_path else plan[0])
        self.model.refresh(plan[0])

    def write(self, plan):
        table, rows = self.random.choice(TABLES), self.model.read(plan)
        replaces = self.random.random() < 0.3 or len(self.model.tables[table]) > 30
        writer = self.frame(plan).write.mode("overwrite" if replaces else "append")
        if self.random.random() < 0.5:
            writer.csv(str(self.folder / table))
        else:
            writer.insertInto(table)
        self.model.tables[table] = rows + ([] if replaces else self.model.tables[table])
        self.model.refresh(table)

    def write_outside(self, plan):
        n = self.random.randrange(10)
        (self.folder / plan[0] / f"{self.random.getrandbits(64)}.csv").write_text(f"{n}\n")
        self.model.tables[plan[0]] = [*self.model.tables[plan[0]], n]


WEIGHTS = {
    Script.read: 8,
    Script.write_outside: 5,
    Script.cache: 4,
    Script.write: 2,
    Script.unpersist: 2,
    Script.cache_table: 1,
    Script.refresh: 1,
    Script.uncache_table: 0.5,
}


@pytest.mark.parametrize("seed", range(8))
def test_every_read_gives_what_the_model_does(spark, tmp_path, seed):
    script = Script(spark, tmp_path, seed)

    for action in script.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=80):
        action(script, script.plan())
