"""Which cases are ways for a host to signal a kernel and hear back, and which of them is best."""

from collections.abc import Sequence
from dataclasses import dataclass

from clsyncbench.model.declaration import Tag
from clsyncbench.records import published
from clsyncbench.records.schema import Declarations, Result
from clsyncbench.stats.distance import at_distance, nearest_met

# An unguaranteed method must win by this much to be named first.
WORTH_THE_RISK = 1.25
WORTH_A_SECOND_NAME = 1.1
MIN_DISTANCE_SHARE = 0.2


@dataclass(frozen=True)
class Choice:
    fastest: Result
    steadiest: Result | None
    guaranteed: Result | None


def at_one_distance(results: Sequence[Result]) -> list[Result]:
    """So that luck does not rank the methods. One that never met that distance keeps its own figure."""
    if not (trips_ns := [trip for result in results for trip in result.core_trips_ns]):
        return list(results)
    trip_ns = nearest_met(trips_ns, MIN_DISTANCE_SHARE * len(trips_ns))
    return [
        published.at(result, trip_ns) if at_distance(result.core_trips_ns, trip_ns).any() else result
        for result in results
    ]


def working_methods(results: Sequence[Result], declared: Declarations) -> list[Result]:
    """Fastest first."""
    working = [result for result in results if result.median_s and declared.has(result, Tag.SIGNAL)]
    return sorted(at_one_distance(working), key=lambda result: result.median_s or 0)


def choose(results: Sequence[Result], declared: Declarations) -> Choice | None:
    """Ranked at one distance between cores. The results given back are as they were published."""
    if not (methods := working_methods(results, declared)):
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
