"""Hold one driver's results against another's."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from clsyncbench.model.declaration import Tag
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.published import published, side_by_side
from clsyncbench.records.registry import CaseRegistry
from clsyncbench.records.schema import Declarations, Result, Target
from clsyncbench.stats.distance import at_distance, is_same_distance
from clsyncbench.stats.historical import Prior
from clsyncbench.stats.intervals import MIN_VALUES, trimmed_mean
from clsyncbench.verdicts.judgement import (
    FURTHER_MEASURES,
    MEDIAN,
    Judgement,
    Measure,
    Verdict,
    combined,
    judge_estimate,
)
from clsyncbench.verdicts.outcomes import judge_outcome
from clsyncbench.verdicts.timeline import Rules, Timeline, judge_newest

# The chance of any false `slower` in a whole comparison. A false `faster` has the same again.
ERROR_RATE = 0.04
# A live comparison judges its cases after so many sets of workers. Each stage takes an equal part of the error rate.
STAGES = (6, 10, 16, 26, 44, 70, 100)
# How much two runs differ beyond their processes' error, which they cannot show themselves.
TWO_RUNS_PRIOR = Prior(0.025, 4)
TOO_FEW = "too few processes for an interval"


def matching_cases(
    before: Target, old: Declarations, after: Target, new: Declarations
) -> Iterator[tuple[Result, Result]]:
    registry = CaseRegistry()
    earlier = {registry.key(old[result.benchmark], result.params): result for result in before.results}
    for result in after.results:
        if (key := registry.key(new[result.benchmark], result.params)) in earlier:
            yield earlier[key], result


def _judge_paired(base: Judgement, before: Result, after: Result, error_rate: float, min_ratio: float) -> Judgement:
    """By the trimmed mean of the sets' log ratios."""
    if len(pairs := side_by_side(before, after)) < MIN_VALUES:
        ratio = after.figure / before.figure if pairs and after.figure and before.figure else None
        return replace(base, verdict=Verdict.INCONCLUSIVE, ratio=ratio, reason=TOO_FEW)
    theirs, ours = np.array(pairs).T

    def judged(measure: Measure, old: Iterable[float], new: Iterable[float]) -> Judgement:
        olds, news = np.array(old)[theirs] + measure.floor, np.array(new)[ours] + measure.floor
        judgement = judge_estimate(base, measure, trimmed_mean(np.log(news / olds)), error_rate, min_ratio)
        if measure is MEDIAN and (judgement.before, judgement.after) != (None, None):
            return judgement
        return replace(
            judgement, before=float(np.median(olds)) - measure.floor, after=float(np.median(news)) - measure.floor
        )

    further = [
        judged(measure, old, new)
        for measure in FURTHER_MEASURES
        if (old := getattr(before, measure.field))
        and (new := getattr(after, measure.field))
        and min(*old, *new) + measure.floor > 0
        and (measure.name != "p99" or (before.p99_s and after.p99_s))
    ]
    return combined(judged(MEDIAN, before.by_process, after.by_process), further)


def _at_published_distance(result: Result) -> Result:
    """Two machines have no distance in common, so each brings the processes behind its published figure."""
    chosen = at_distance(result.core_trips_ns, result.core_trip_ns) if result.core_trip_ns else None
    return (
        result
        if chosen is None
        else replace(
            result,
            medians_s=tuple(np.array(result.medians_s)[chosen].tolist()),
            core_trips_ns=(),
            p99s_s=(),
            cpus_s=(),
            growths_bytes=(),
            sets=(),
        )
    )


def _judge_unpaired(base: Judgement, results: list[Result], rules: Rules, any_distance: bool) -> Judgement:
    if min(result.processes for result in results) < MIN_VALUES:
        before, after = results
        comparable = (
            any_distance
            or not (before.core_trips_ns and after.core_trips_ns)
            or is_same_distance(before.core_trips_ns[0], after.core_trips_ns[0])
        )
        ratio = after.figure / before.figure if comparable and after.figure and before.figure else None
        return replace(base, verdict=Verdict.INCONCLUSIVE, ratio=ratio, reason=TOO_FEW)
    timeline = Timeline()
    for number, result in enumerate(results):
        timeline.add_result(number, result)
    return judge_newest(base, timeline, 0, rules, any_distance).judgement


def judge_pair(
    subject: str,
    before: Result,
    after: Result,
    declared: Declarations,
    cases: int,
    min_ratio: float,
    paired: bool,
    same_machine: bool = True,
) -> Judgement:
    """`paired` results were measured side by side. `cases` is how many verdicts share the error rate."""
    any_distance = declared.has(after, Tag.ANY_DISTANCE)
    base = Judgement(
        subject,
        after.name,
        Verdict.UNJUDGED,
        outcome=Outcome.OK,
        unit=after.unit,
        control=declared.has(after, Tag.CONTROL),
    )
    if by_outcome := judge_outcome(base, before.outcome, after):
        return by_outcome.saying(f"before: {before.outcome}") if after.outcome.failed else by_outcome
    if before.version != after.version:
        return base.saying(f"measured by different methods (versions {before.version} and {after.version})")
    # Side by side it is one file, though a case may give each device other build options.
    if before.source != after.source and not paired:
        return base.saying("its code or kernel changed between the runs")
    results = [published(result, any_distance) for result in (before, after)]
    trips = [result.core_trip_ns for result in results]
    if not (same_machine and trips[0] and trips[1]) or is_same_distance(trips[0], trips[1]):
        base = replace(base, before=results[0].figure, after=results[1].figure)
    if before is after:
        return replace(base, verdict=Verdict.SAME, ratio=1.0, low=1.0, high=1.0, measure=MEDIAN.name)
    if paired and min(*before.by_process, *after.by_process) > 0:
        return _judge_paired(base, before, after, ERROR_RATE / cases / len(STAGES), min_ratio)
    rules = Rules(ERROR_RATE / cases, min_ratio, TWO_RUNS_PRIOR)
    if same_machine and bool(before.core_trips_ns) == bool(after.core_trips_ns):
        return _judge_unpaired(base, results, rules, any_distance)
    return _judge_unpaired(base, list(map(_at_published_distance, results)), rules, any_distance=True)
