"""The distance between two of the host's cores, told by the time of a round trip between them.

In a virtual machine it jumps severalfold from one second to the next, and takes a CPU device's times with it.
Samples are only ever sorted by distance. No figure is converted from one distance to another.
"""

import bisect
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Trips scatter by about a quarter around their distance's typical one. Two threads of one core are 1.6 times nearer
# than two cores of one cache domain, and other domains are twice as far or more.
SAME_FACTOR = 1.35
# Two single trips can lie on either side of the typical one.
STEADY_FACTOR = 1.6


def at_distance(trips: ArrayLike, trip: float | NDArray[np.float64]) -> NDArray[np.bool_]:
    """A trip of 0 stands for "not measured", and is at that distance alone."""
    ours = np.asarray(trips)
    return (ours <= SAME_FACTOR * trip) & (ours >= trip / SAME_FACTOR)


def is_same_distance(first: float, second: float) -> bool:
    return second / SAME_FACTOR <= first <= SAME_FACTOR * second


def is_steady(first: float, second: float) -> bool:
    """Of two trips that were timed about together: the cores have not moved in between."""
    return second / STEADY_FACTOR <= first <= STEADY_FACTOR * second


def distances(trips: Iterable[float]) -> Iterator[float]:
    """A typical trip for each distance that was met, nearest first."""
    first, ordered = 0, sorted(trips)
    while first < len(ordered):
        typical = ordered[(first + bisect.bisect_right(ordered, SAME_FACTOR * ordered[first])) // 2]
        yield typical
        first = bisect.bisect_right(ordered, SAME_FACTOR * typical)


def commonest_first(trips: Iterable[float]) -> Iterator[float]:
    """A typical trip for each distance. One that is near two distances belongs to the earlier, commoner one."""
    left = sorted(trips)
    while left:
        first, end = max((_span(left, trip) for trip in distances(left)), key=lambda span: span[1] - span[0])
        yield (typical := left[(first + end) // 2])
        del left[slice(*_span(left, typical))]


def _span(ordered: list[float], trip: float) -> tuple[int, int]:
    return bisect.bisect_left(ordered, trip / SAME_FACTOR), bisect.bisect_right(ordered, SAME_FACTOR * trip)


def nearest_met(trips: ArrayLike, enough: float) -> float:
    """The nearest distance that enough of the trips met, or else the commonest."""
    ordered = np.sort(np.asarray(trips, float)).tolist()
    counts = {trip: len(range(*_span(ordered, trip))) for trip in distances(ordered)}
    return next((trip for trip, count in counts.items() if count >= enough), max(counts, key=counts.__getitem__))
