"""Every function and cast, on the edges of every type: a result or a clear error, and no panic.

FUZZ_SEED chooses other calls, and FUZZ_SCALE multiplies their number.
"""

import os
import random
import sys
from collections.abc import Callable

import pytest

from firesteel import _native
from firesteel.errors import AnalysisException, PySparkException
from firesteel.sql import Column, DataFrame, SparkSession, Window
from firesteel.sql import functions as F
from tests.support.edges import EDGES, EXAMPLES, LAMBDAS, LANGUAGES

SEED = os.environ.get("FUZZ_SEED", "0")
SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
ROWS = 12
ZONES = ["UTC", "America/Los_Angeles", "Pacific/Kiritimati", "-18:00"]
FUNCTIONS = _native.registered_functions()
NEVER_SUCCEED = {"$violation", "raise_error", "sentences"}
# Types with edges that ask for gigabytes, yet within the limit. As an int, each can be two billion.
LENGTHY = ["repeat", "space", "lpad", "rpad", "randstr", "$char_as_read", "$char_as_stored"]
SLOW = {name: ["decimal(20,6)", "float", "double"] for name in LENGTHY}
SLOW["sequence"] = ["date", "timestamp", "timestamp_ntz"]


def registered() -> dict[str, tuple[int, int]]:
    """The least and the most arguments to try, for each function that needs only values."""
    return {"array_sort": (1, 1)} | {
        name: (least, most if most < sys.maxsize else least + 3)
        for name, (kind, least, most) in FUNCTIONS.items()
        if kind not in ("higher-order", "special")
    }


class Trial:
    """Edge values, as constants and as columns, and the faults that expressions have shown."""

    def __init__(self, spark: SparkSession, seed: str) -> None:
        self.spark, self.random, self.faults = spark, random.Random(seed), list[str]()
        self.columns = {kind: f"c{index}" for index, kind in enumerate(EDGES)}
        self.deal()

    def deal(self) -> None:
        """Draws new rows and a new time zone."""
        self.spark.conf.set("spark.sql.session.timeZone", self.random.choice(ZONES))
        columns = [
            f"get(array({', '.join(self.constant(kind) for _ in range(ROWS))}), id) AS {name}"
            for kind, name in self.columns.items()
        ]
        self.rows = self.spark.range(0, ROWS, 1, 1).selectExpr("id", *columns).cache()

    def constant(self, kind: str) -> str:
        return f"CAST({self.random.choice([*EDGES[kind], 'NULL'])} AS {kind})"

    def value(self, kind: str) -> str:
        return self.columns[kind] if self.random.random() < 0.35 else self.constant(kind)

    def run(self, label: object, build: Callable[[], DataFrame]) -> str:
        """Whether the query gave a `result`, `failed` on its values or was `refused`."""
        try:
            frame = build()
            frame.select([F.col(name).try_cast("string") for name in frame.columns]).collect()
        except (KeyboardInterrupt, SystemExit):
            raise
        # A panic is no Exception.
        except BaseException as error:
            if not isinstance(error, PySparkException) or "Internal error" in str(error):
                self.faults.append(f"{label}: {str(error)[:200]}")
            return "refused" if isinstance(error, AnalysisException) else "failed"
        return "result"

    def select(self, label: object, column: Column) -> str:
        return self.run(label, lambda: named(self.rows.select(column)))

    def call(self, name: str, args: list[str]) -> str:
        column = F.call_function(name, *map(F.expr, args))
        if FUNCTIONS[name][0] == "window":
            column = column.over(Window.orderBy("id"))
        if name in ("percentile_cont", "percentile_disc"):
            column = F.expr(f"{name}({args[0]}) WITHIN GROUP (ORDER BY {args[-1]})")
        return self.select((name, args), column)

    def walk(self, name: str, least: int, most: int, calls: int) -> bool:
        """Changes one argument at a time of a call that resolves. True if any gave a result."""
        kinds = [kind for kind in EDGES if kind not in SLOW.get(name, [])]
        accepted = [EXAMPLES[name]] if name in EXAMPLES else []
        succeeded = any(self.call(name, args) == "result" for args in accepted)
        for attempt in range(1000 * SCALE):
            if (calls <= 0 or attempt > 100 * SCALE) and (succeeded or name in NEVER_SUCCEED):
                break
            if accepted and self.random.random() < 0.9:
                args = list(self.random.choice(accepted))
                if args:
                    args[self.random.randrange(len(args))] = self.value(self.random.choice(kinds))
            else:
                few = self.random.choices(kinds, k=2)
                count = self.random.randint(least, most)
                args = [self.value(self.random.choice(few)) for _ in range(count)]
            outcome = self.call(name, args)
            if outcome != "refused":
                accepted.append(args)
                calls -= 1
            succeeded |= outcome == "result"
        return succeeded


def named(frame: DataFrame) -> DataFrame:
    return frame.toDF(*(f"r{index}" for index in range(len(frame.columns))))


@pytest.fixture(params=["true", "false"], ids=["ansi", "lenient"])
def trial(spark: SparkSession, request: pytest.FixtureRequest) -> Trial:
    spark.conf.set("spark.sql.ansi.enabled", request.param)
    return Trial(spark, f"{SEED} {request.node.name}")


def test_every_function(trial: Trial) -> None:
    functions, untested = registered(), set()
    assert len(functions) > 400
    for index, (name, (least, most)) in enumerate(functions.items()):
        if index % 100 == 99:
            trial.deal()
        if not trial.walk(name, least, most, SCALE * (1 + min(most, 3)) if most else 1):
            untested.add(name)
    assert trial.faults == []
    assert untested <= NEVER_SUCCEED


def test_every_lambda(trial: Trial) -> None:
    kinds = [kind for kind in EDGES if kind.startswith(("array", "map"))]
    for template in LAMBDAS:
        outcomes = set()
        for kind in kinds * SCALE:
            other = trial.value(trial.random.choice(list(EDGES)))
            text = template.format(a=trial.value(kind), b=trial.value(kind), other=other)
            outcomes.add(trial.select(text, F.expr(text)))
        assert "result" in outcomes, template
    assert trial.faults == []


def test_every_cast(trial: Trial) -> None:
    for kind, edges in EDGES.items():
        values = f"explode(array({', '.join(f'CAST({edge} AS {kind})' for edge in edges)})) AS x"
        trial.rows = trial.spark.range(1).selectExpr(values).cache()
        ansi = trial.spark.conf.get("spark.sql.ansi.enabled") == "true"
        cast = F.col("x").try_cast if ansi else F.col("x").cast
        outcomes = {to: trial.select((kind, to), cast(to)) for to in EDGES}
        assert outcomes[kind] == "result", kind
    assert trial.faults == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_parser(trial: Trial, language: str) -> None:
    tokens, templates = LANGUAGES[language]

    def phrase() -> str:
        return "".join(trial.random.choices(tokens, k=trial.random.choice([1, 2, 3, 5, 9])))

    outcomes = set()
    for _ in range(12 * SCALE):
        if language == "date pattern":
            policy = trial.random.choice(["CORRECTED", "LEGACY"])
            trial.spark.conf.set("spark.sql.legacy.timeParserPolicy", policy)
        pattern = phrase()
        texts = trial.spark.range(1).select(
            F.explode(F.split(F.lit("\1".join(phrase() for _ in range(20))), "\1")).alias("text"),
            F.lit(pattern).alias("pattern"),
        )
        quoted = "'" + pattern.replace("\\", "\\\\").replace("'", "\\'") + "'"
        for template in templates:
            values = {kind: trial.constant(kind) for kind in ("timestamp", "double", "bigint")}
            text = template.format(pattern=quoted, **values)
            outcomes.add(trial.run(text, lambda: named(texts.selectExpr(text))))  # noqa: B023
    assert trial.faults == []
    assert "result" in outcomes
