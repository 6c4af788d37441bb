"""The DataFrame's methods for samples and statistics."""

import functools
import itertools
import math
import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from firesteel.errors import IllegalArgumentException, PySparkValueError
from firesteel.sql import functions as F
from firesteel.sql.column import (
    Column,
    ColumnOrName,
    _call,
    _exact,
    _reference,
    _spread,
    _wrong_type,
)
from firesteel.sql.types import DataType, DecimalType, NumericType, StringType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

# The name of a column that a method adds and drops again.
_SCRATCH = "__firesteel_scratch"


def _seed(seed: int | None) -> int:
    return random.getrandbits(63) if seed is None else int(seed)


def sample(
    self: "DataFrame",
    withReplacement: bool | float | None = None,
    fraction: float | None = None,
    seed: int | None = None,
) -> "DataFrame":
    """Each row with the probability `fraction`, which may also be the first argument."""
    if isinstance(withReplacement, float):
        withReplacement, fraction, seed = (
            False,
            withReplacement,
            seed if fraction is None else int(fraction),
        )
    if not isinstance(fraction, int | float):
        _wrong_type("fraction", "a float", fraction)
    if fraction < 0 or (fraction > 1 and not withReplacement):
        raise IllegalArgumentException(f"A sample's fraction cannot be {fraction}.")
    if not withReplacement:
        return self.where(F.rand(_seed(seed)) < fraction)
    copies = _call("$sample_copies", float(fraction), _seed(seed)).cast("int")
    return self.withColumn(_SCRATCH, F.explode(_call("array_repeat", 0, copies))).drop(_SCRATCH)


def sample_by(
    self: "DataFrame", col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None
) -> "DataFrame":
    """Each row with the probability that `fractions` gives its value of `col`, or else 0."""
    if not all(0 <= fraction <= 1 for fraction in fractions.values()):
        raise IllegalArgumentException("Each fraction must be between 0 and 1.")
    key = Column(_reference(col))
    branches = [(key.eqNullSafe(value), float(fraction)) for value, fraction in fractions.items()]
    return self.where(
        F.rand(_seed(seed)) < _call("when", False, 0.0, *itertools.chain(*branches), 0.0)
    )


def random_split(
    self: "DataFrame", weights: Sequence[float], seed: int | None = None
) -> list["DataFrame"]:
    """Parts that share no row and leave none out."""
    if min(weights, default=0) < 0 or sum(weights) <= 0:
        raise PySparkValueError("The weights must be positive.", "VALUE_NOT_POSITIVE")
    # Each part is a job of its own, and all must draw the same number for a row.
    keys = [c for c, field in self._by_position() if "map<" not in field.dataType.simpleString()]
    ordered = self.sortWithinPartitions(keys) if keys else self.localCheckpoint(eager=False)
    drawn, draw = ordered.withColumn(_SCRATCH, F.rand(_seed(seed))), F.col(_SCRATCH)
    bounds = [0.0, *itertools.accumulate(weight / sum(weights) for weight in weights[:-1]), 1.0]
    return [
        drawn.where((draw >= low) & (draw < high)).drop(_SCRATCH)
        for low, high in itertools.pairwise(bounds)
    ]


def describe(self: "DataFrame", *cols: str | list[str]) -> "DataFrame":
    """The count, mean, standard deviation, minimum and maximum of numeric and text columns."""
    return summary(self.select(*cols) if cols else self, "count", "mean", "stddev", "min", "max")


def summary(self: "DataFrame", *statistics: str) -> "DataFrame":
    """Like `describe`, with quartiles. A statistic may be any percentile, such as "90%"."""
    names = _spread(statistics) or "count mean stddev min 25% 50% 75% max".split()
    fields = [
        (c, f) for c, f in self._by_position() if isinstance(f.dataType, NumericType | StringType)
    ]

    def statistic(name: str, column: Column, kind: DataType) -> Column:
        number, name = column.try_cast("double") if kind == StringType() else column, name.lower()
        if name.endswith("%"):
            number = number.cast("double") if isinstance(kind, DecimalType) else number
            return F.percentile_approx(number, float(name[:-1]) / 100)
        if name in ("mean", "stddev"):
            return _call(name, number)
        if name in ("count", "min", "max", "approx_count_distinct"):
            return _call(name, column)
        if name == "count_distinct":
            return F.count_distinct(column)
        raise IllegalArgumentException(f"'{name}' is not a statistic.", "UNRECOGNIZED_STATISTIC")

    def row(name: str) -> Column:
        cells = (statistic(name, c, f.dataType).cast("string").alias(f.name) for c, f in fields)
        return F.struct(F.lit(name).alias("summary"), *cells)

    return self.agg(F.inline(F.array(*map(row, names))))


def approx_quantile(
    self: "DataFrame",
    col: str | Sequence[str],
    probabilities: Sequence[float],
    relativeError: float,
) -> Any:
    """A list of quantiles, or one for each of several columns. An error of 0 makes them exact."""
    if relativeError < 0:
        raise PySparkValueError("relativeError cannot be negative.", "NEGATIVE_VALUE")
    accuracy = math.ceil(1 / max(relativeError, 1e-9))
    numbers = [F.col(name).cast("double") for name in _spread([col])]
    fractions = [float(probability) for probability in probabilities]
    row = self.agg(
        *(F.percentile_approx(F.when(~n.isNaN(), n), fractions, accuracy) for n in numbers)
    ).collect()[0]
    quantiles = [values or [] for values in row]
    return quantiles[0] if isinstance(col, str) else quantiles


def _of_pair(df: "DataFrame", function: str, *names: str) -> float | None:
    """Here a null counts as 0, as it does in Spark."""
    numbers = [F.coalesce(F.col(name).cast("double"), F.lit(0.0)) for name in names]
    result: float | None = df.agg(_call(function, *numbers)).collect()[0][0]
    return result


def corr(self: "DataFrame", col1: str, col2: str, method: str | None = None) -> float:
    if method not in (None, "pearson"):
        raise PySparkValueError("The only method is 'pearson'.", "VALUE_NOT_ALLOWED")
    result = _of_pair(self, "corr", col1, col2)
    return float("nan") if result is None else result


def cov(self: "DataFrame", col1: str, col2: str) -> float:
    return _of_pair(self, "covar_samp", col1, col2) or 0.0


def crosstab(self: "DataFrame", col1: str, col2: str) -> "DataFrame":
    """How often each pair of values occurs: a row for each of `col1`, a column for each of `col2`."""
    down, across = (F.coalesce(F.col(name).cast("string"), F.lit("null")) for name in (col1, col2))
    pairs = self.select(down.alias(f"{col1}_{col2}"), across.alias(_SCRATCH))
    return pairs.groupBy(_exact(f"{col1}_{col2}")).pivot(_SCRATCH).count().fillna(0)


def frequent_items(
    self: "DataFrame", cols: Sequence[str], support: float | None = None
) -> "DataFrame":
    """For each column, the values in more than `support` of the rows, with no false positives."""
    least = (support or 0.01) * self.count()

    def frequent(name: str) -> "DataFrame":
        counts = self.groupBy(F.struct(name).alias("item")).count().where(F.col("count") > least)
        items = F.collect_list("item").getField(counts.select("item.*").columns[0])
        return counts.agg(items.alias(f"{name}_freqItems"))

    return functools.reduce(lambda left, right: left.crossJoin(right), map(frequent, cols))
