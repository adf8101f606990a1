"""Which revision a bisection tries next, and whether one is good or bad."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

import numpy as np

from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.published import side_by_side
from clsyncbench.records.schema import Result
from clsyncbench.stats.intervals import MIN_VALUES, trimmed_mean
from clsyncbench.verdicts.judgement import FURTHER_MEASURES, MEDIAN, Judgement, Verdict, judge_estimate

# The chance that a revision midway between the ends is taken for one of them. For one that is like an end, the chance
# of being taken for the other is far smaller.
TAIL = 0.01


class State(StrEnum):
    GOOD = "good"
    BAD = "bad"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Step:
    """The ratio is to the good end."""

    revision: str
    state: State
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""


def bounds(revisions: Sequence[str], steps: Sequence[Step]) -> list[str]:
    """From the last good revision to the first bad one. The first of `revisions` is good, and the last bad."""
    states = {step.revision: step.state for step in steps} | {revisions[0]: State.GOOD, revisions[-1]: State.BAD}
    bad = next(place for place, one in enumerate(revisions) if states.get(one) is State.BAD)
    good = next(place for place in reversed(range(bad)) if states.get(revisions[place]) is State.GOOD)
    return list(revisions[good : bad + 1])


def next_to_try(revisions: Sequence[str], steps: Sequence[Step]) -> str | None:
    """The middle. Once several are skipped, whose neighbours often fail too, that of the longest untried stretch."""
    left, tried = bounds(revisions, steps), {step.revision for step in steps}
    edges = [0, *(place for place, one in enumerate(left[:-1]) if place and one in tried), len(left) - 1]
    if len(edges) == 3 < len(left):
        return min(
            (one for one in enumerate(left) if one[0] not in edges), key=lambda one: abs(2 * one[0] - edges[-1])
        )[1]
    start, end = max(pairwise(edges), key=lambda stretch: stretch[1] - stretch[0])
    return left[(start + end) // 2] if end - start > 1 else None


def by_outcome(revision: str, symptom: Judgement, good: Result, ours: Result) -> Step:
    """A failure of another kind may hide the one that is looked for."""
    if good.outcome is not Outcome.OK:
        return Step(revision, State.SKIPPED, reason=f"beside it the good end was {good.cause}")
    if ours.outcome is Outcome.OK:
        return Step(revision, State.GOOD)
    return Step(revision, State.BAD if ours.outcome is symptom.outcome else State.SKIPPED, reason=ours.cause)


def by_timing(
    revision: str, symptom: Judgement, results: Sequence[Result], min_ratio: float, is_last: bool
) -> Step | None:
    """Is it nearer to the good end or to the bad? `results` are of the three, side by side. None asks for more sets."""
    good, ours, bad = results
    for name, result in (("beside it the good end was ", good), ("", ours), ("beside it the bad end was ", bad)):
        if result.outcome is not Outcome.OK:
            return Step(revision, State.SKIPPED, reason=name + result.cause)
    measure = next((one for one in FURTHER_MEASURES if one.name == symptom.measure), MEDIAN)
    values = [one.by_process if measure is MEDIAN else getattr(one, measure.field) for one in results]
    of_bad = dict(side_by_side(good, bad))
    sets = [(first, middle, of_bad[first]) for first, middle in side_by_side(good, ours) if first in of_bad]
    undecided = Step(revision, State.SKIPPED, reason="it could not be told from either end")
    if len(sets) < MIN_VALUES or not all(values):
        return undecided if is_last else None
    # A tracked count may be 0.
    first, middle, last = (
        np.log(np.maximum(np.array(side)[places] + measure.floor, np.finfo(float).tiny))
        for side, places in zip(values, np.array(sets).T, strict=True)
    )
    change = judge_estimate(symptom, measure, trimmed_mean(middle - first), TAIL, min_ratio)
    step = replace(undecided, ratio=change.ratio, low=change.low, high=change.high)
    lean = trimmed_mean((middle - (first + last) / 2) * (-1 if symptom.verdict is Verdict.FASTER else 1))
    if abs(lean.value) > lean.margin(TAIL):
        return replace(step, state=State.BAD if lean.value > 0 else State.GOOD, reason="")
    # Midway, as between two slowdowns of one size. Then the first is found.
    is_surely_midway = lean.margin(TAIL) < abs(trimmed_mean(last - first).value) / 6
    if change.verdict is symptom.verdict and (is_last or is_surely_midway):
        return replace(step, state=State.BAD, reason="about midway between the ends")
    return step if is_last else None
