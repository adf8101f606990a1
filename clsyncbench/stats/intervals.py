"""Estimates with their uncertainty. Whole processes can be outliers, so nothing here takes a plain mean."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
# The chance that the truth lies beyond one end of a 95% interval.
TAIL = 0.025
TRIMMED_SHARE = 0.2
MIN_VALUES = 3
# Records keep five digits, so no estimate is better than this.
MIN_VARIANCE = 1e-9


@functools.cache
def _t_quantile(freedom: float, tail: float) -> float:
    from scipy.special import stdtrit  # A fifth of a second, which most runs need not pay.

    return -float(stdtrit(freedom, tail))


class Estimate(NamedTuple):
    """A value whose error follows Student's t with so many degrees of freedom."""

    value: float
    variance: float
    freedom: float

    def margin(self, tail: float = TAIL) -> float:
        return _t_quantile(round(self.freedom, 1), tail) * math.sqrt(max(self.variance, MIN_VARIANCE))

    def minus(self, other: "Estimate") -> "Estimate":
        """With Welch and Satterthwaite's degrees of freedom. On trimmed means this is Yuen's test."""
        ours, theirs = max(self.variance, MIN_VARIANCE), max(other.variance, MIN_VARIANCE)
        freedom = (ours + theirs) ** 2 / (ours**2 / self.freedom + theirs**2 / other.freedom)
        return Estimate(self.value - other.value, ours + theirs, freedom)


def trimmed_means(rows: Floats) -> tuple[Floats, Floats, NDArray[np.int64], NDArray[np.int64]]:
    """Each row's 20% trimmed mean, Yuen's variance of it, and how many values it kept and had. NaN pads a short row."""
    ordered, counts, each = np.sort(rows, axis=1), np.isfinite(rows).sum(axis=1), np.arange(len(rows))
    cut = (counts * TRIMMED_SHARE).astype(int)
    kept, least = counts - 2 * cut, ordered[each, cut]
    span = ordered[each, cut + kept - 1] - least
    # Counted from the least that is kept, so that fmax makes nothing of the padding too.
    winsorized = np.fmax(np.minimum(ordered.T - least, span), 0)
    totals = winsorized.sum(axis=0)
    squares = (winsorized**2).sum(axis=0) - totals**2 / counts
    return least + (totals - cut * span) / kept, squares / np.maximum(kept * (kept - 1), 1), kept, counts


def row_medians(rows: Floats) -> Floats:
    """As `np.nanmedian`, which takes ten times as long on a few short rows."""
    ordered, counts, each = np.sort(rows, axis=1), (~np.isnan(rows)).sum(axis=1), np.arange(len(rows))
    return np.asarray((ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2)


def trimmed_mean(values: ArrayLike) -> Estimate:
    """Tukey and McLaughlin's estimate, from two values or more."""
    means, variances, sizes, _ = trimmed_means(np.asarray(values, float)[None, :])
    return Estimate(float(means[0]), float(variances[0]), int(sizes[0]) - 1)


@functools.cache
def interval_rank(count: int) -> int:
    """Counted from either end, which of so many values enclose their true median with 95% confidence. 0 if none do."""
    below = itertools.accumulate(math.comb(count, k) / 2**count for k in range(count))
    return sum(chance <= TAIL for chance in below)


def median_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """A 95% interval. From six values on it is two of them; from three to five, Student's on their logarithms."""
    count, ordered = len(values), sorted(values)
    if rank := interval_rank(count):
        return ordered[rank - 1], ordered[-rank]
    if count < MIN_VALUES or ordered[0] <= 0:
        return None
    logs = np.log(ordered)
    margin = Estimate(0, float(logs.var(ddof=1)) / count, count - 1).margin()
    return min(ordered[0], math.exp(logs.mean() - margin)), max(ordered[-1], math.exp(logs.mean() + margin))


def paired_levels(slices: Floats) -> Floats:
    """One value for each side (a row), from slices that the sides took side by side (a column).

    It is one sweep of Tukey's median polish on the logarithms. What a column has in common is taken out first, so the
    ratio of two sides' values is the median ratio of their neighbouring slices.
    """
    logs = np.log(slices)
    common = np.median(logs, axis=0)
    return np.asarray(np.exp(np.median(common) + np.median(logs - common, axis=1)))
