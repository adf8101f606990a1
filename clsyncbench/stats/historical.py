"""Hold a run against earlier runs. Everything here is in natural logarithms.

The model is that of a random-effects meta-analysis. A run's level is the true one, plus an effect of that night, plus
the error of its few processes. The newest run is held against a prediction interval (Higgins, Thompson and
Spiegelhalter, 2009), which starts from a prior variance and moves to the case's own as runs add up (Smyth, 2004).

It works on lists: a report judges tens of thousands of short histories, where NumPy's calls cost more than their work.
"""

import functools
import math
import operator
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clsyncbench.stats.intervals import MIN_VALUES, Estimate, Floats, trimmed_means

BASELINE_RUNS, NOISE_RUNS = 20, 60
# So many runs in a row that are faster become the new baseline.
SETTLING_RUNS = 5
# One or two processes may be outliers with nothing to show it: a few in 100 are near three times as slow.
FEW_PROCESSES_VARIANCE = 0.2**2
# For minutes on end, a host can shift even a case's fastest processes by nearly this much.
HOST_SHIFT = 1.15
MAD_TO_SIGMA = 1.4826
# Successive differences share runs, so each is worth two thirds of a degree of freedom (von Neumann, 1941).
FREEDOM_OF_A_DIFFERENCE = 2 / 3
FREEDOM_OF_A_GAP = 2


@dataclass(frozen=True)
class Prior:
    """The standard deviation that is expected before any data, and how many degrees of freedom that is worth."""

    deviation: float
    freedom: float

    def variance_with(self, variance: float, freedom: float) -> float:
        return (self.freedom * self.deviation**2 + freedom * variance) / (self.freedom + freedom)


# Between the processes of one run, and what that makes the error of a quartile of ten.
PROCESS_PRIOR, QUARTILE_PRIOR = Prior(0.02, 2), Prior(0.01, 2)


@functools.cache
def _quartile_ranks(count: int) -> tuple[int, int]:
    """It is never the fastest of three or more, which may be a fluke. Fewer have no neighbours to reach to."""
    rank = max(1, count // 4)
    return (rank, min(rank, round(math.sqrt(count * 3 / 16)))) if count >= MIN_VALUES else (0, 0)


class Levels(NamedTuple):
    """Each run's level, oldest first, with the variance that its processes give it.

    Where the level is a quartile, each run's median and fastest process come with it.
    """

    values: list[float]
    variances: list[float]
    freedom: float
    medians: Sequence[float] = ()
    fastest: Sequence[float] = ()

    @classmethod
    def of_processes(cls, rows: Floats, counts: list[int]) -> "Levels":
        """By the trimmed mean, for noise that goes both ways. Each run has a sorted row, padded with NaN."""
        values, variances, kept, _ = (column.tolist() for column in trimmed_means(rows))
        recent = list(zip(variances[-NOISE_RUNS:], kept[-NOISE_RUNS:], counts[-NOISE_RUNS:], strict=True))
        freedom = sum(kept[-NOISE_RUNS:]) - len(recent)
        squares = sum([variance * count * (size - 1) for variance, size, count in recent])
        pooled = PROCESS_PRIOR.variance_with(squares / freedom if freedom else 0, freedom)
        widened = [
            max(variance, pooled / count) + FEW_PROCESSES_VARIANCE * (count < MIN_VALUES)
            for variance, count in zip(variances, counts, strict=True)
        ]
        return cls(values, widened, freedom + PROCESS_PRIOR.freedom)

    @classmethod
    def of_quartiles(cls, rows: Floats, counts: list[int]) -> "Levels":
        """By the lower quartile, since a busy host only ever adds time (Chen and Revels, 2016).

        Its error is half the gap between the processes one binomial deviation to each side (Siddiqui, 1960).
        """
        values, variances, medians, fastest = [], [], [], []
        for ordered, count in zip(rows.tolist(), counts, strict=True):
            rank, reach = _quartile_ranks(count)
            values.append(ordered[rank])
            variances.append((ordered[rank + reach] - ordered[rank - reach]) ** 2 / 4 if reach else math.inf)
            medians.append((ordered[(count - 1) // 2] + ordered[count // 2]) / 2)
            fastest.append(ordered[0])
        recent = [variance for variance in variances[-NOISE_RUNS:] if variance < math.inf]
        freedom = FREEDOM_OF_A_GAP * len(recent)
        usual = QUARTILE_PRIOR.variance_with(statistics.median(recent or [0]), freedom)
        widened = [max(usual, one) if one < math.inf else usual + FEW_PROCESSES_VARIANCE for one in variances]
        return cls(values, widened, freedom + QUARTILE_PRIOR.freedom, medians, fastest)

    @classmethod
    def of_runs(cls, values: Floats) -> "Levels":
        """Where each run has one figure, and all noise is taken to lie between the runs."""
        return cls(values.tolist(), [0.0] * len(values), math.inf)


class Change(NamedTuple):
    """The newest run against the baseline. `since` is the place in the Levels where a slowdown began.

    `before` and `after` are the medians of the two, or else their levels.
    """

    estimate: Estimate
    before: float
    after: float
    since: int
    is_throughout: bool  # The fastest process moved with the level, or is not known.
    is_lasting: bool  # It is too large, or has gone on too long, to be the host's doing.
    is_standing: bool  # An earlier run showed a slowdown, and none since has come back from it.


def _night_to_night(levels: Levels, prior: Prior) -> Estimate:
    """From one run to the next, which a step or a drift hardly enlarges. The run being judged has no say."""
    values, errors = levels.values[-1 - NOISE_RUNS : -1], levels.variances[-1 - NOISE_RUNS : -1]
    steps = list(map(abs, map(operator.sub, values[1:], values)))
    samplings = list(map(operator.add, errors[1:], errors))
    expected = [math.sqrt(sampling + 2 * prior.deviation**2) for sampling in samplings]
    scale = max(1.0, MAD_TO_SIGMA * statistics.median([*map(operator.truediv, steps, expected), 0.7, 0.7]))
    total = excess = 0.0
    for step, sampling, usual in zip(steps, samplings, expected, strict=True):
        total += (weight := usual**-4)
        excess += weight * (min(step, 3 * scale * usual) ** 2 - sampling)
    variance, freedom = max(0.0, excess / total / 2) if steps else 0.0, FREEDOM_OF_A_DIFFERENCE * len(steps)
    return Estimate(0, prior.variance_with(variance, freedom), prior.freedom + freedom)


class _Excesses(NamedTuple):
    """For each run: how far its level is over the baseline, and how far would be certain.

    `fastest` is how far its fastest process is over the baseline's best. It is empty where the host's noise goes both
    ways, as in a ratio to a reference.
    """

    levels: list[float]
    limits: list[float]
    fastest: list[float]

    def is_throughout(self, run: int) -> bool:
        """A busy host spares a process now and then, and a slower driver none."""
        return not self.fastest or self.fastest[run] * self.levels[run] >= self.levels[run] ** 2 / 2

    def is_lasting(self, run: int) -> bool:
        """More than a host does by itself, or else past the limit in the run before too."""
        if not self.fastest or abs(self.levels[run]) >= math.log(HOST_SHIFT):
            return True
        return self.levels[run - 1] * self.levels[run] > 0 and abs(self.levels[run - 1]) > self.limits[run - 1]

    def over(self, first: int, min_change: float) -> list[int]:
        """The runs that are certainly slower, with none after them that is back.

        One is back under the least effect or half of the limit, or with a process as fast as the baseline's best.
        """
        usual, found = statistics.median(self.limits), []
        for run in range(len(self.levels) - 1, first - 1, -1):
            is_as_fast = self.fastest and self.fastest[run] < min_change / 2
            if is_as_fast or self.levels[run] < max(min_change, min(self.limits[run], usual) / 2):
                break
            if self.levels[run] > self.limits[run] and self.is_throughout(run):
                found.append(run)
        return found[::-1]


class Chart:
    def __init__(self, levels: Levels, prior: Prior, tail: float, min_change: float) -> None:
        self.levels, self.tail, self.min_change = levels, tail, min_change
        self.night = _night_to_night(levels, prior)

    def _against(self, index: int, members: list[int]) -> Estimate:
        values, variances = self.levels.values, self.levels.variances
        total = weighted = squares = errors = 0.0
        for member in members:
            weight = 1 / (variances[member] + self.night.variance)
            total += weight
            weighted += weight * values[member]
            squares += weight**2
            errors += weight**2 * variances[member]
        night = Estimate(values[index], self.night.variance * (1 + squares / total**2), self.night.freedom)
        return night.minus(Estimate(weighted / total, variances[index] + errors / total**2, self.levels.freedom))

    def _limit(self, estimate: Estimate) -> float:
        return max(self.min_change, estimate.margin(self.tail))

    def _baseline(self, first: int) -> list[int]:
        """The first runs that agree with those before them. It then stays put, so a slow drift adds up."""
        values, members = self.levels.values, [first]
        for index in range(first + 1, min(len(values) - 1, first + NOISE_RUNS)):
            is_close = abs(values[index] - values[first]) < self.min_change
            if is_close or abs((estimate := self._against(index, members)).value) < self._limit(estimate):
                members.append(index)
            if len(members) == BASELINE_RUNS:
                break
        return members

    def _excess_and_limits(self, newest: Estimate) -> tuple[list[float], list[float]]:
        """For each run, how far it is over the baseline that gave `newest`, and how far would be certain."""
        values, variances = self.levels.values, self.levels.variances
        baseline, shared = values[-1] - newest.value, max(newest.variance - variances[-1], 0)
        quantile, least = newest.margin(self.tail) / math.sqrt(newest.variance), self.min_change
        limits = [max(least, quantile * math.sqrt(shared + variance)) for variance in variances]
        return [value - baseline for value in values], limits

    def newest(self, first: int) -> Change:
        """`first` is the run that the baseline starts with. There must be a later one."""
        last = len(self.levels.values) - 1
        while True:
            estimate = self._against(last, members := self._baseline(first))
            excess, limits = self._excess_and_limits(estimate)
            faster = [run for run in range(first, last) if excess[run] < -limits[run]]
            ends = zip(faster, faster[SETTLING_RUNS - 1 :], strict=False)
            if (settled := next((run for run, end in ends if end - run < SETTLING_RUNS), None)) is None:
                break
            first = settled
        values, _, _, medians, fastest = self.levels
        best = min([fastest[run] for run in members]) if fastest else 0
        runs = _Excesses(excess, limits, [value - best for value in fastest])
        over = runs.over(first, self.min_change)
        is_standing = any(runs.is_lasting(run) for run in over if run < last)
        # A wobble just before a large step is not where that step began.
        since = next((run for run in over if excess[run] >= excess[-1] / 2), last)
        before, after = values[-1] - estimate.value, values[-1]
        if medians:
            before, after = before + statistics.median([medians[run] - values[run] for run in members]), medians[-1]
        return Change(estimate, before, after, since, runs.is_throughout(last), runs.is_lasting(last), is_standing)

    def steps(self) -> list[tuple[int, float]]:
        """Places at which the level changed by more than the limit and stayed changed, for three runs on each side."""
        values = self.levels.values
        if len(values) < 2 * MIN_VALUES:
            return []
        windows = np.sort(sliding_window_view(values, MIN_VALUES), axis=1)
        before, after = windows[:-MIN_VALUES], windows[MIN_VALUES:]
        change, gap = after[:, 1] - before[:, 1], np.maximum(after[:, 0] - before[:, -1], before[:, 0] - after[:, -1])
        typical = int(np.argsort(self.levels.variances)[len(values) // 2])
        limit = self._limit(self._against(typical, [typical] * MIN_VALUES))
        found = np.flatnonzero((np.abs(change) > limit) & (gap > np.abs(change) / 2))
        return [(int(index) + MIN_VALUES, float(change[index])) for index in found]
