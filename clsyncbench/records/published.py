"""Which distance between cores a published figure belongs to."""

import itertools
import statistics
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from clsyncbench.records.schema import Result
from clsyncbench.stats.distance import at_distance, distances, is_steady, nearest_met
from clsyncbench.stats.intervals import MIN_VALUES, median_interval

# A case whose medians at two distances are closer than this is not moved by the distance.
UNMOVED_RATIO = 1.03


def short(value: float) -> float:
    """Five digits are more than any timing here is good for, and keep records small."""
    return float(f"{value:.5g}") if value % 1 else float(value)


def _is_unmoved(medians_s: Sequence[float], trips_ns: Sequence[int]) -> bool:
    groups = [np.array(medians_s)[at_distance(trips_ns, trip)] for trip in distances(trips_ns)]
    levels = [float(np.median(group)) for group in groups]
    return sum(len(group) >= MIN_VALUES for group in groups) > 1 and max(levels) < UNMOVED_RATIO * min(levels)


def common_distance(sides: Sequence[tuple[Sequence[float], Sequence[int]]]) -> float | None:
    """Given each driver's medians and trips: the nearest that enough processes met. None if it does not matter."""
    followed = [(medians_s, trips_ns) for medians_s, trips_ns in sides if trips_ns]
    if all(_is_unmoved(*side) for side in followed):
        return None
    return nearest_met([trip for _, trips_ns in followed for trip in trips_ns], MIN_VALUES * len(followed))


def processes_at(count: int, trips_ns: Sequence[int], trip_ns: float | None) -> NDArray[np.bool_]:
    """Those that met the distance. A driver that never did is published at its own nearest, and says so."""
    if trip_ns is None or not trips_ns:
        return np.ones(count, bool)
    chosen = at_distance(trips_ns, trip_ns)
    return chosen if chosen.any() else at_distance(trips_ns, nearest_met(trips_ns, MIN_VALUES))


def at(result: Result, trip_ns: float | None) -> Result:
    """With its median and interval from the processes at one distance, or from all."""
    if not result.medians_s:
        return result
    chosen = processes_at(len(result.medians_s), result.core_trips_ns, trip_ns)
    medians_s = np.array(result.medians_s)[chosen].tolist()
    low_s, high_s = map(short, interval) if (interval := median_interval(medians_s)) else (None, None)
    met_ns = round(np.median(np.array(result.core_trips_ns)[chosen])) if trip_ns and result.core_trips_ns else None
    return replace(
        result, median_s=short(statistics.median(medians_s)), ci_low_s=low_s, ci_high_s=high_s, core_trip_ns=met_ns
    )


def published(result: Result, any_distance: bool) -> Result:
    """Format 1 stored a median over all distances, which falls on one side or the other by chance."""
    if any_distance or result.core_trip_ns or not result.core_trips_ns:
        return result
    return at(result, common_distance([(result.medians_s, result.core_trips_ns)]))


def side_by_side(first: Result, second: Result) -> list[tuple[int, int]]:
    """The places in each result of the processes that were in one set, and met the cores at one distance."""
    places = {number: place for place, number in enumerate(first.set_numbers)}
    pairs = [(places[number], place) for place, number in enumerate(second.set_numbers) if number in places]
    if not (first.core_trips_ns and second.core_trips_ns):
        return pairs
    return [(a, b) for a, b in pairs if is_steady(first.core_trips_ns[a], second.core_trips_ns[b])]


def shown_values(result: Result) -> list[float]:
    """The values of the processes behind a result's figure."""
    chosen = processes_at(result.processes, result.core_trips_ns, result.core_trip_ns)
    return list(itertools.compress(result.by_process, chosen))
