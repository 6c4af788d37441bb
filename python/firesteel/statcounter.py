"""The count, mean, variance and extremes of some numbers, in one pass."""

import copy
import math
from collections.abc import Iterable
from typing import Any


def _extremes(low: Any, high: Any, other_low: Any, other_high: Any) -> tuple[Any, Any]:
    """As in Spark, they are floats, a NaN wins, and NumPy's arrays are compared by element."""
    if hasattr(other_low, "shape") or hasattr(low, "shape"):
        import numpy

        return numpy.minimum(low, other_low), numpy.maximum(high, other_high)
    if math.isnan(other_low):
        return math.nan, math.nan
    return min(low, float(other_low)), max(high, float(other_high))


class StatCounter:
    def __init__(self, values: Iterable[float] | None = None) -> None:
        self.n = 0
        self.mu = 0.0
        # The sum of the squared distances from the mean.
        self.m2 = 0.0
        self.minValue, self.maxValue = math.inf, -math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: float) -> "StatCounter":
        distance = value - self.mu
        self.n += 1
        self.mu = self.mu + distance / self.n
        self.m2 = self.m2 + distance * (value - self.mu)
        self.minValue, self.maxValue = _extremes(self.minValue, self.maxValue, value, value)
        return self

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        if other.n:
            total, distance = self.n + other.n, other.mu - self.mu
            self.m2 = self.m2 + other.m2 + distance * distance * self.n * other.n / total
            self.mu = (self.mu * self.n + other.mu * other.n) / total if self.n else other.mu
            self.n = total
            self.minValue, self.maxValue = _extremes(
                self.minValue, self.maxValue, other.minValue, other.maxValue
            )
        return self

    def copy(self) -> "StatCounter":
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> float:
        return self.mu

    def sum(self) -> float:
        return self.n * self.mu

    def min(self) -> float:
        return self.minValue

    def max(self) -> float:
        return self.maxValue

    def variance(self) -> float:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> float:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> float:
        root: float = self.variance() ** 0.5
        return root

    def sampleStdev(self) -> float:
        root: float = self.sampleVariance() ** 0.5
        return root

    def asDict(self, sample: bool = False) -> dict[str, float]:
        """As in Spark, it is `sample=False` that gives a sample's deviation and variance."""
        variance = self.variance() if sample else self.sampleVariance()
        sums = {"count": self.n, "mean": self.mu, "sum": self.sum()}
        extremes = {"min": self.minValue, "max": self.maxValue}
        return {**sums, **extremes, "stdev": variance**0.5, "variance": variance}

    def __repr__(self) -> str:
        spread = f"stdev: {self.stdev()}, max: {self.maxValue}, min: {self.minValue}"
        return f"(count: {self.n}, mean: {self.mu}, {spread})"
