"""Which cases are ways for a host to signal a kernel and hear back, and which of them is best."""

from collections.abc import Iterable
from dataclasses import dataclass

from clsyncbench.records.schema import Result

# Each with the file that holds its kernel.
METHODS = {
    "roundtrip.launch": "roundtrip.cl",
    "roundtrip.second_queue": "pingpong.cl",
    "pingpong.atomic": "pingpong.cl",
    "pingpong.relaunch": "roundtrip.cl",
}
# An unguaranteed method must win by this much to be named first.
WORTH_THE_RISK = 1.25


@dataclass(frozen=True)
class Choice:
    fastest: Result
    steadiest: Result | None
    guaranteed: Result | None


def working_methods(results: Iterable[Result]) -> list[Result]:
    """Fastest first."""
    working = (result for result in results if result.benchmark in METHODS and result.median_s)
    return sorted(working, key=lambda result: result.median_s or 0)


def choose(results: Iterable[Result]) -> Choice | None:
    if not (methods := working_methods(results)):
        return None

    def handicap(result: Result) -> float:
        return 1 if result.guaranteed else WORTH_THE_RISK

    return Choice(
        min(methods, key=lambda result: (result.median_s or 0) * handicap(result)),
        min(
            (r for r in methods if r.p99_s),
            key=lambda result: (result.p99_s or 0) * handicap(result),
            default=None,
        ),
        next((result for result in methods if result.guaranteed), None),
    )
