"""The distance between two of the host's cores, told by the time of a round trip between them.

In a virtual machine it jumps severalfold from one second to the next, and takes a CPU device's times with it.
Samples are only ever sorted by distance. No figure is converted from one distance to another.
"""

import bisect
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Trips at one distance scatter by about a quarter, and cache domains differ by a factor of two or more.
SAME_FACTOR = 1.6


def at_distance(trips: ArrayLike, trip: float | NDArray[np.float64]) -> NDArray[np.bool_]:
    """A trip of 0 stands for "not measured", and is at that distance alone."""
    ours = np.asarray(trips)
    return (ours <= SAME_FACTOR * trip) & (ours >= trip / SAME_FACTOR)


def is_same_distance(first: float, second: float) -> bool:
    return second / SAME_FACTOR <= first <= SAME_FACTOR * second


def distances(trips: ArrayLike) -> Iterator[float]:
    """A typical trip for each distance that was met, nearest first."""
    return _distances(np.sort(np.asarray(trips, float)).tolist())


def _distances(ordered: list[float]) -> Iterator[float]:
    first = 0
    while first < len(ordered):
        typical = ordered[(first + bisect.bisect_right(ordered, SAME_FACTOR * ordered[first])) // 2]
        yield typical
        first = bisect.bisect_right(ordered, SAME_FACTOR * typical)


def nearest_met(trips: ArrayLike, enough: float) -> float:
    """The nearest distance that enough of the trips met, or else the commonest."""
    ordered = np.sort(np.asarray(trips, float)).tolist()
    counts = {
        trip: bisect.bisect_right(ordered, SAME_FACTOR * trip) - bisect.bisect_left(ordered, trip / SAME_FACTOR)
        for trip in _distances(ordered)
    }
    return next((trip for trip, count in counts.items() if count >= enough), max(counts, key=counts.__getitem__))
