"""Which cases are ways for a host to signal a kernel and hear back, and which of them is best."""

from collections.abc import Sequence
from dataclasses import dataclass

from clsyncbench.model.declaration import Tag
from clsyncbench.records.schema import Declarations, Result
from clsyncbench.reports.results import bytes_of

# An unguaranteed method must win by this much to be named first.
WORTH_THE_RISK = 1.25
WORTH_A_SECOND_NAME = 1.1


@dataclass(frozen=True)
class Choice:
    fastest: Result
    steadiest: Result | None
    guaranteed: Result | None


def working_methods(results: Sequence[Result], declared: Declarations) -> list[Result]:
    """Fastest first."""
    working = [result for result in results if result.median_s and declared.has(result, Tag.SIGNAL)]
    return sorted(working, key=lambda result: result.median_s or 0)


def _handicap(result: Result) -> float:
    return 1 if result.guaranteed else WORTH_THE_RISK


def best_of(results: Sequence[Result]) -> Result | None:
    return min(results, key=lambda result: (result.median_s or 0) * _handicap(result), default=None)


def payloads_by_size(results: Sequence[Result], declared: Declarations) -> dict[int, list[Result]]:
    """Those that work, the smallest first."""
    by_size: dict[int, list[Result]] = {}
    for result in results:
        size = bytes_of(result, declared[result.benchmark])
        if result.median_s and size is not None and declared.has(result, Tag.PAYLOAD):
            by_size.setdefault(size, []).append(result)
    return dict(sorted(by_size.items()))


def choose(results: Sequence[Result], declared: Declarations) -> Choice | None:
    if not (fastest := best_of(methods := working_methods(results, declared))):
        return None
    steadiest = min(
        (result for result in methods if result.p99_s),
        key=lambda result: (result.p99_s or 0) * _handicap(result) * (1 if result is fastest else WORTH_A_SECOND_NAME),
        default=None,
    )
    return Choice(fastest, steadiest, next((result for result in methods if result.guaranteed), None))
