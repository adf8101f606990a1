"""Times counted in bins of equal ratio. Bin b starts at 2 ** (b / bins_per_octave) nanoseconds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Workers send bins 0.5% wide, for percentiles. Records keep wider ones, for plots.
FINE_BINS, STORED_BINS = 128, 4
MIN_SAMPLES_FOR_P99 = 100


def count(seconds: NDArray[np.float64]) -> tuple[tuple[int, int], ...]:
    bins = np.floor(np.log2(np.maximum(seconds * 1e9, 1)) * FINE_BINS).astype(int)
    values, counts = np.unique(bins, return_counts=True)
    return tuple(zip(values.tolist(), counts.tolist(), strict=True))


def pool(pairs: Sequence[tuple[int, int]]) -> NDArray[np.int64]:
    bins, counts = np.array(pairs).T
    return np.bincount(bins, weights=counts).astype(np.int64)


def tail_s(pooled: NDArray[np.int64]) -> float:
    """The 99th percentile, which of fewer than 100 samples is their maximum."""
    return float(2 ** ((np.searchsorted(pooled.cumsum(), 0.99 * pooled.sum()) + 0.5) / FINE_BINS) * 1e-9)


def p99_s(pooled: NDArray[np.int64]) -> float | None:
    return tail_s(pooled) if pooled.sum() >= MIN_SAMPLES_FOR_P99 else None


def coarsen(pooled: NDArray[np.int64]) -> tuple[int, ...]:
    """The first occupied bin's number, then the counts from there on."""
    counts = np.add.reduceat(pooled, range(0, len(pooled), FINE_BINS // STORED_BINS))
    first = int(np.flatnonzero(counts)[0])
    return (first, *counts[first:].tolist())


def expand(stored: tuple[int, ...]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The bins' edges in seconds, and their counts."""
    first, *counts = stored
    return 2 ** (np.arange(first, first + len(counts) + 1) / STORED_BINS) * 1e-9, np.array(counts)
