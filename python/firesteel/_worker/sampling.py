"""Random samples, which draw the numbers that Spark draws for the same seed and partition."""

import itertools
import math
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

MOST_TAKEN = sys.maxsize - 10 * math.isqrt(sys.maxsize)
_FAILURE_RATE = 5e-5
_SMALL_MEAN = 20


def _generator(seed: int, partition: int) -> random.Random:
    generator = random.Random(seed ^ partition)
    for _ in range(10):
        generator.randint(0, 1)
    return generator


def _poisson(generator: random.Random, mean: float) -> int:
    """Counts events until a product, or for a large mean a sum, passes its bound."""
    if mean < _SMALL_MEAN:
        products = itertools.accumulate(iter(generator.random, None), float.__mul__)
        return sum(1 for _ in itertools.takewhile(math.exp(-mean).__lt__, products))
    times = itertools.accumulate(map(generator.expovariate, itertools.repeat(mean)))
    return sum(1 for _ in itertools.takewhile((1.0).__gt__, times))


def sample(
    replaces: bool, fraction_of: Callable[[Any], float], seed: int, index: int, part: Iterator[Any]
) -> Iterator[Any]:
    generator = _generator(seed, index)
    if replaces:
        return (x for x in part for _ in range(_poisson(generator, fraction_of(x))))
    return (x for x in part if generator.random() < fraction_of(x))


def between(low: float, high: float, seed: int, index: int, part: Iterator[Any]) -> Iterator[Any]:
    draw = _generator(seed, index).random
    return (x for x in part if low <= draw() < high)


def ample_fraction(wanted: int, total: int, replaces: bool) -> float:
    """A fraction whose sample is hardly ever smaller than `wanted`."""
    share = wanted / total
    if replaces:
        return share + (9 if wanted < 12 else 5) * math.sqrt(share / total)
    margin = -math.log(_FAILURE_RATE) / total
    return min(1, share + margin + math.sqrt(margin * margin + 2 * margin * share))
