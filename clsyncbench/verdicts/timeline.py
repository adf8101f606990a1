"""One case's figures, run after run, and the judging of its newest run against the earlier ones."""

import bisect
import functools
import math
import struct
from array import array
from collections.abc import Callable, Iterator, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from clsyncbench.records.schema import Result
from clsyncbench.stats.distance import at_distance, commonest_first
from clsyncbench.stats.historical import Chart, Levels, Prior
from clsyncbench.stats.intervals import MIN_VALUES, Floats, row_medians
from clsyncbench.verdicts.judgement import (
    FURTHER_MEASURES,
    MEDIAN,
    Judgement,
    Verdict,
    combined,
    held_to_medians,
    judge_estimate,
)

# How much a median differs from night to night beyond its processes' error. See docs/figures.md.
PAIRED_PRIOR, UNPAIRED_PRIOR = Prior(0.01, 8), Prior(0.012, 8)
# With fewer earlier runs than this, a case's own noise is unknown, and only a gross change can be told from it.
MIN_HISTORY, UNKNOWN_PRIOR = 5, Prior(0.08, 8)
RECENT_TRIPS = 300
FURTHER_PRIOR = Prior(0.2, 8)
OTHER_DISTANCE = "no earlier run met the host's cores at this distance, so there is no ratio"


def further_figures(result: Result) -> tuple[float, ...]:
    """One for each of FURTHER_MEASURES, with its floor added, or NaN."""
    if not result.histogram:
        return (math.nan,) * len(FURTHER_MEASURES)
    growth = math.nan if result.growth_bytes is None else result.growth_bytes + FURTHER_MEASURES[2].floor
    # The usual process's p99, since the pooled one is set by the worst.
    p99_s = sorted(result.p99s_s)[len(result.p99s_s) // 2] if result.p99s_s and result.p99_s else result.p99_s
    return p99_s or math.nan, result.cpu_s or math.nan, growth


@functools.cache
def _packer(count: int) -> Callable[..., bytes]:
    """Three times as fast as `array.extend`."""
    return struct.Struct(f"{count}d").pack


class Timeline:
    """Runs are numbered by their place in the machine's history. `values` holds every process, run after run."""

    def __init__(self) -> None:
        self.runs, self.counts = array("i"), array("i")
        self.values, self.trips_ns, self.further = array("d"), array("d"), array("d")

    def add(self, number: int, values: Sequence[float], trips_ns: Sequence[int], further: Sequence[float]) -> None:
        self.runs.append(number)
        self.counts.append(len(values))
        doubles = _packer(len(values))
        self.values.frombytes(doubles(*values))
        self.trips_ns.frombytes(doubles(*trips_ns) if trips_ns else bytes(8 * len(values)))
        self.further.extend(further)

    def add_result(self, number: int, result: Result) -> None:
        self.add(number, result.medians_s or result.values, result.core_trips_ns, further_figures(result))

    def padded(self, flat: "array[float]") -> Floats:
        if self.counts.count(self.counts[0]) == len(self.counts):
            return np.array(flat).reshape(len(self.counts), -1)
        counts = np.array(self.counts)
        rows = np.full((len(counts), counts.max()), np.nan)
        rows[np.arange(counts.max()) < counts[:, None]] = flat
        return rows


class AtDistance(msgspec.Struct, frozen=True):
    """The runs that met one distance between cores, as places in the timeline, and how many of their processes did."""

    places: list[int]
    counts: list[int]
    values: Floats
    chosen: NDArray[np.bool_]

    def is_usual(self, first: int) -> bool:
        """Three processes met it in the newest run, and on average in those from place `first` on."""
        earlier = sum(self.counts[first:-1]) / (self.places[-1] - self.places[first])
        return min(earlier, self.counts[-1]) >= MIN_VALUES

    @property
    def rows(self) -> Floats:
        """For each of those runs, those processes' values in rising order, padded with NaN."""
        rows = np.where(self.chosen, self.values, np.nan)
        rows.sort()
        return rows if len(rows) == len(self.places) else rows[self.places]


def by_distance(timeline: Timeline, any_distance: bool, trips_ns: Sequence[float] = ()) -> Iterator[AtDistance]:
    """For each of the distances given, or else of those that recent runs met, nearest first."""
    values = timeline.padded(timeline.values)
    unclaimed = values > 0
    masks = {0.0: unclaimed} if any_distance else {}
    if not any_distance:
        trips = timeline.padded(timeline.trips_ns)
        # One night's few trips can lie between two distances, and would take in processes of both.
        for trip_ns in trips_ns or commonest_first(timeline.trips_ns[-RECENT_TRIPS:]):
            masks[trip_ns] = unclaimed & at_distance(trips, trip_ns)
            unclaimed = unclaimed ^ masks[trip_ns]
    for chosen in map(masks.__getitem__, sorted(masks)):
        counts = np.add.reduce(chosen, axis=1).tolist()
        if places := [place for place, count in enumerate(counts) if count]:
            yield AtDistance(places, [*filter(None, counts)], values, chosen)


class Trend(msgspec.Struct, frozen=True):
    """`first` is the oldest run that the newest was held against, and `since` the one where a slowdown began."""

    judgement: Judgement
    first: int
    since: int


class Rules(msgspec.Struct, frozen=True):
    """`error_rate` is one case's share of the chance of a false `slower`."""

    error_rate: float
    min_ratio: float
    prior: Prior | None = None
    levels: Callable[[Floats, list[int]], Levels] = Levels.of_quartiles

    def chart(self, levels: Levels, prior: Prior, tail: float, min_ratio: float = 1) -> Chart:
        return Chart(levels, prior, tail, math.log(max(self.min_ratio, min_ratio)))

    def median_chart(self, met: AtDistance) -> Chart:
        prior = self.prior or (UNPAIRED_PRIOR if len(met.places) > MIN_HISTORY else UNKNOWN_PRIOR)
        return self.chart(self.levels(np.log(met.rows), met.counts), prior, MEDIAN.tail(self.error_rate))


def _first_place(places: Sequence[int], timeline: Timeline, start: int) -> int | None:
    """Where the baseline starts among these runs, if the newest run is among them and is not that one."""
    first = bisect.bisect_left(places, bisect.bisect_right(timeline.runs, start) - 1)
    return first if first < len(places) - 1 and places[-1] == len(timeline.runs) - 1 else None


def _trend(
    base: Judgement,
    timeline: Timeline,
    places: Sequence[int],
    chart: Chart,
    first: int,
    rules: Rules,
    index: int | None,
) -> Trend:
    measure, change = MEDIAN if index is None else FURTHER_MEASURES[index], chart.newest(first)
    judgement = judge_estimate(base, measure, change.estimate, rules.error_rate, rules.min_ratio)
    if chart.levels.medians:
        judgement = held_to_medians(judgement, change, rules.min_ratio)
    if change.is_standing:
        judgement = replace(judgement, verdict=Verdict.SLOWER, suspicious=False, reason=base.reason)
    before, after = (math.exp(level) - measure.floor for level in (change.before, change.after))
    runs = (timeline.runs[places[place]] for place in (first, change.since))
    return Trend(replace(judgement, before=max(0.0, before), after=max(0.0, after)), *runs)


def _median_trends(base: Judgement, timeline: Timeline, start: int, rules: Rules, any_distance: bool) -> list[Trend]:
    """The distances that are usually met, nearest first, until one decides. Another must see further back to count."""
    usable = [
        (met.is_usual(first), met, first)
        for met in by_distance(timeline, any_distance)
        if (first := _first_place(met.places, timeline, start)) is not None
    ]
    trends, seen_from = list[Trend](), math.inf
    for is_usual, met, first in sorted(usable, key=lambda one: -math.inf if one[0] else -one[1].counts[-1]):
        if met.places[first] < seen_from or (is_usual and not any(one.judgement.is_decided for one in trends)):
            trends.append(_trend(base, timeline, met.places, rules.median_chart(met), first, rules, None))
            # One or two processes are too few to be a baseline.
            enough = (place for place in range(first, len(met.counts)) if met.counts[place] >= MIN_VALUES)
            seen_from = min(seen_from, met.places[next(enough, -1)])
    return trends


def _further_trends(
    base: Judgement, timeline: Timeline, start: int, rules: Rules, any_distance: bool
) -> Iterator[Trend]:
    for index, measure in enumerate(FURTHER_MEASURES):
        figures = timeline.further[index :: len(FURTHER_MEASURES)]
        if math.isnan(figures[-1]) or not any(map((figures[-1] / measure.min_ratio).__gt__, figures)):
            continue
        column = np.array(figures)
        # A run has one such figure, which is taken to be at the distance of most of its processes.
        trips = np.zeros(len(column)) if any_distance else row_medians(timeline.padded(timeline.trips_ns))
        places = np.flatnonzero((column > 0) & at_distance(trips, trips[-1])).tolist()
        if (first := _first_place(places, timeline, start)) is not None:
            levels = Levels.of_runs(np.log(column[places]))
            chart = rules.chart(levels, FURTHER_PRIOR, measure.tail(rules.error_rate), measure.min_ratio)
            yield _trend(base, timeline, places, chart, first, rules, index)


def _judge_constant(base: Judgement, timeline: Timeline, start: int, rules: Rules) -> Trend | None:
    """A tracked count that has never varied needs no statistics, and may be 0, which has no logarithm."""
    first = max(0, bisect.bisect_right(timeline.runs, start) - 1)
    values = timeline.padded(timeline.values)[first:]
    levels = values[:, 0]
    if (
        timeline.counts[-1] < MIN_VALUES
        or (np.nanmin(values, axis=1) != np.nanmax(values, axis=1)).any()
        or levels.min() > 0
    ):
        return None
    before, after, changed = float(levels[0]), float(levels[-1]), np.flatnonzero(levels != levels[-1])
    is_change = abs(after - before) > (rules.min_ratio - 1) * abs(before)
    verdict = (Verdict.SLOWER if after > before else Verdict.FASTER) if is_change else Verdict.SAME
    since = timeline.runs[first + (int(changed[-1]) + 1 if len(changed) else 0)]
    return Trend(
        replace(base, verdict=verdict, measure=MEDIAN.name, before=before, after=after), timeline.runs[first], since
    )


def judge_newest(base: Judgement, timeline: Timeline, start: int, rules: Rules, any_distance: bool) -> Trend:
    """Against a baseline that begins with the last run up to number `start`. There must be a later run."""
    newest = timeline.runs[-1]
    if min(timeline.values) <= 0 and (constant := _judge_constant(base, timeline, start, rules)):
        return constant
    if not (trends := _median_trends(base, timeline, start, rules, any_distance)):
        reason = OTHER_DISTANCE if min(timeline.values) > 0 else "a value that is not over 0, and varies, has no ratio"
        return Trend(replace(base, verdict=Verdict.INCONCLUSIVE, reason=reason), newest, newest)

    def doubt(trend: Trend) -> tuple[bool, float]:
        return trend.judgement.verdict is not Verdict.SLOWER, (trend.judgement.high or 1) / (trend.judgement.low or 1)

    median, further = min(trends, key=doubt), list(_further_trends(base, timeline, start, rules, any_distance))
    whole = combined(median.judgement, [trend.judgement for trend in further])
    return replace(next((trend for trend in further if trend.judgement is whole), median), judgement=whole)
