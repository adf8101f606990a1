"""Which cases are ways for a host to signal a kernel and hear back, and which of them is best."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from clsyncbench.records.schema import Result
from clsyncbench.stats.distance import states_of
from clsyncbench.stats.intervals import median_interval

# Each with the file that holds its kernel.
METHODS = {
    "roundtrip.launch": "roundtrip.cl",
    "roundtrip.second_queue": "pingpong.cl",
    "pingpong.atomic": "pingpong.cl",
    "pingpong.relaunch": "roundtrip.cl",
}
# An unguaranteed method must win by this much to be named first.
WORTH_THE_RISK = 1.25
WORTH_A_SECOND_NAME = 1.1
MIN_STATE_SHARE = 0.1


@dataclass(frozen=True)
class Choice:
    fastest: Result
    steadiest: Result | None
    guaranteed: Result | None


def in_one_host_state(results: Sequence[Result]) -> list[Result]:
    """Medians from the processes that met the cores nearest each other, so that luck does not rank the methods."""
    trips = np.array([trip for result in results for trip in result.core_trips_ns])
    if not len(trips):
        return list(results)
    states = states_of(trips)
    common = np.isin(states, np.flatnonzero(np.bincount(states) >= MIN_STATE_SHARE * len(trips)))
    near_ns = trips[states == states[common][trips[common].argmin()]].max() if common.any() else trips.max()

    def narrowed(result: Result) -> Result:
        kept = [time_s for time_s, trip in zip(result.medians_s, result.core_trips_ns, strict=False) if trip <= near_ns]
        if len(kept) in (0, len(result.medians_s)):
            return result
        low_s, high_s = median_interval(kept) or (None, None)
        return replace(result, median_s=statistics.median(kept), ci_low_s=low_s, ci_high_s=high_s)

    return [narrowed(result) for result in results]


def working_methods(results: Sequence[Result]) -> list[Result]:
    """Fastest first."""
    working = (result for result in results if result.benchmark in METHODS and result.median_s)
    return sorted(working, key=lambda result: result.median_s or 0)


def choose(results: Sequence[Result]) -> Choice | None:
    """Ranked in one state of the host. The results given back are those of all processes."""
    if not (methods := working_methods(in_one_host_state(results))):
        return None
    whole = {result.name: result for result in results}

    def handicap(result: Result) -> float:
        return 1 if result.guaranteed else WORTH_THE_RISK

    def score(result: Result) -> float:
        return (result.median_s or 0) * handicap(result)

    best_score = min(map(score, methods))
    about_best = (result for result in methods if score(result) <= WORTH_A_SECOND_NAME * best_score)
    fastest = min(about_best, key=lambda result: score(whole[result.name]))
    steadiest = min(
        (result for result in methods if result.p99_s),
        key=lambda result: (result.p99_s or 0) * handicap(result) * (1 if result is fastest else WORTH_A_SECOND_NAME),
        default=None,
    )
    guaranteed = next((result for result in methods if result.guaranteed), None)
    return Choice(whole[fastest.name], steadiest and whole[steadiest.name], guaranteed and whole[guaranteed.name])
