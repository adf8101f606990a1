"""Compare two sets of results, case by case."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.schema import Result
from clsyncbench.stats.distance import explained_by_host, states_of
from clsyncbench.stats.intervals import Stratum, ratio_interval
from clsyncbench.verdicts.judgement import GROSS, Judgement, Verdict, verdict_on

# The chance of any false `slower` in a whole comparison. A false `faster` has the same again.
ERROR_RATE = 0.04
# Processes a side at each look, and the look's share of the error rate.
STAGES = {10: 0.1, 20: 0.2, 40: 0.7}
Pairs = Mapping[str, tuple[Result, Result]]


def _strata(before: Result, after: Result, same_host: bool) -> list[Stratum]:
    old, new = np.array(before.medians_s), np.array(after.medians_s)
    if not (same_host and before.core_trips_ns and after.core_trips_ns):
        return [(old, new)]
    old_states, new_states = np.split(states_of([*before.core_trips_ns, *after.core_trips_ns]), [len(old)])
    return [(old[old_states == state], new[new_states == state]) for state in np.intersect1d(old_states, new_states)]


def judge(
    subject: str, before: Result, after: Result, error_rate: float, min_ratio: float, same_host: bool
) -> Judgement:
    unjudged = Judgement(subject, after.name, Verdict.UNJUDGED, reason=f"{after.outcome}: {after.reason}")
    if before.version != after.version:
        return replace(
            unjudged, reason=f"measured by different methods (versions {before.version} and {after.version})"
        )
    if after.outcome.failed:
        return replace(unjudged, verdict=Verdict.FAILED, reason=f"{unjudged.reason} (before: {before.outcome})")
    # A data race that usually works may lose now and then on any driver.
    if after.failed_unpromised and after.details.get("processes_passed"):
        return unjudged
    if after.outcome is not Outcome.OK:
        return replace(unjudged, verdict=Verdict.LOST) if before.outcome is Outcome.OK else unjudged
    if before.outcome is not Outcome.OK:
        return replace(unjudged, verdict=Verdict.GAINED, reason=f"before, {before.outcome}: {before.reason}")
    if not (strata := _strata(before, after, same_host)):
        ratio, low, high = ratio_interval(_strata(before, after, same_host=False), 2 * error_rate)
        unexplained = math.log(ratio) - explained_by_host(math.log(ratio), before.core_trips_ns, after.core_trips_ns)
        verdict = verdict_on(ratio, low, high, min_ratio) if abs(unexplained) > GROSS else Verdict.INCONCLUSIVE
        return Judgement(
            subject, after.name, verdict, ratio, low, high, "the host's cores were never equally far apart"
        )
    ratio, low, high = ratio_interval(strata, 2 * error_rate)
    reason = "too few comparable processes for an interval" if low is None else ""
    return Judgement(subject, after.name, verdict_on(ratio, low, high, min_ratio), ratio, low, high, reason)


def paired(before: Iterable[Result], after: Iterable[Result]) -> Pairs:
    old = {result.name: result for result in before}
    return {result.name: (old[result.name], result) for result in after if result.name in old}


def judge_stored(subject: str, pairs: Pairs, cases: int, min_ratio: float, same_host: bool) -> list[Judgement]:
    return [judge(subject, *pair, ERROR_RATE / cases, min_ratio, same_host) for pair in pairs.values()]


def judge_in_stages(
    subject: str,
    names: Sequence[str],
    cases: int,
    min_ratio: float,
    measure: Callable[[Sequence[str], int], Pairs],
) -> list[Judgement]:
    """`measure` brings the named cases up to so many processes a side. Only undecided cases get more."""
    judgements: dict[str, Judgement] = {}
    undecided = names
    for processes, share in STAGES.items():
        pairs = measure(undecided, processes)
        for name in undecided:
            judgements[name] = judge(subject, *pairs[name], share * ERROR_RATE / cases, min_ratio, same_host=True)
        if not (undecided := [name for name in undecided if judgements[name].verdict is Verdict.INCONCLUSIVE]):
            break
    return list(judgements.values())
