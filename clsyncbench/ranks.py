"""Rank statistics on per-process medians. Whole processes are outliers, so nothing here takes a mean."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

CONFIDENCE = 0.95


def median_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Two of the values that enclose the true median with 95% confidence or more. Six are the fewest that can."""
    count, ordered = len(values), sorted(values)
    below = itertools.accumulate(math.comb(count, k) / 2**count for k in range(count))
    rank = sum(chance <= (1 - CONFIDENCE) / 2 for chance in below)
    return (ordered[rank - 1], ordered[-rank]) if rank else None


@functools.cache
def critical_rank(first: int, second: int, tail: float) -> int:
    """How many values of Mann and Whitney's U, from 0 up, have a chance of at most `tail` together."""
    # The counts of each U are the coefficients of a Gaussian binomial, built up one factor at a time.
    ways = [1] + [0] * (first * second // 2)
    for factor in range(1, first + 1):
        for u in reversed(range(second + factor, len(ways))):
            ways[u] -= ways[u - second - factor]
        for u in range(factor, len(ways)):
            ways[u] += ways[u - factor]
    total = math.comb(first + second, first)
    return sum(count / total <= tail for count in itertools.accumulate(ways))


def ratio_interval(
    before: Sequence[float], after: Sequence[float], error_rate: float = 1 - CONFIDENCE
) -> tuple[float, float | None, float | None]:
    """Hodges and Lehmann's estimate of after / before, and the interval that inverts the rank test."""
    ratios = np.sort(np.divide.outer(after, before), axis=None)
    rank = critical_rank(len(before), len(after), error_rate / 2)
    estimate = math.sqrt(ratios[(len(ratios) - 1) // 2] * ratios[len(ratios) // 2])
    return (estimate, float(ratios[rank - 1]), float(ratios[-rank])) if rank else (estimate, None, None)
