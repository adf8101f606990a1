"""Rank statistics on per-process medians. Whole processes are outliers, so nothing here takes a mean."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
Stratum = tuple[NDArray[np.float64], NDArray[np.float64]]


def median_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Two of the values that enclose the true median with 95% confidence or more. Six are the fewest that can."""
    count, ordered = len(values), sorted(values)
    below = itertools.accumulate(math.comb(count, k) / 2**count for k in range(count))
    rank = sum(chance <= (1 - CONFIDENCE) / 2 for chance in below)
    return (ordered[rank - 1], ordered[-rank]) if rank else None


@functools.cache
def _chances_of_u(first: int, second: int) -> NDArray[np.float64]:
    """The distribution of Mann and Whitney's U: a Gaussian binomial's coefficients, built up factor by factor."""
    ways = [1] + [0] * (first * second)
    for factor in range(1, first + 1):
        for u in reversed(range(second + factor, len(ways))):
            ways[u] -= ways[u - second - factor]
        for u in range(factor, len(ways)):
            ways[u] += ways[u - factor]
    total = math.comb(first + second, first)
    return np.array([count / total for count in ways])


def ratio_interval(strata: Sequence[Stratum], error_rate: float) -> tuple[float, float | None, float | None]:
    """Hodges and Lehmann's estimate of after / before, and the interval that inverts the exact rank test.

    Values are compared only within their stratum. There is no interval if they are too few for the error rate.
    """
    ratios = np.sort(np.concatenate([np.divide.outer(after, before).ravel() for before, after in strata]))
    chances = functools.reduce(np.convolve, (_chances_of_u(len(before), len(after)) for before, after in strata))
    rank = int(np.count_nonzero(chances.cumsum() <= error_rate / 2))
    estimate = math.sqrt(ratios[(len(ratios) - 1) // 2] * ratios[len(ratios) // 2])
    return (estimate, float(ratios[rank - 1]), float(ratios[-rank])) if rank else (estimate, None, None)
