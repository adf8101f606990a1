"""Hold a run against earlier runs. Everything here is in natural logarithms.

The model is that of a random-effects meta-analysis. A run's level is the true one, plus an effect of that night, plus
the error of its few processes. The newest run is held against a prediction interval (Higgins, Thompson and
Spiegelhalter, 2009), which starts from a prior variance and moves to the case's own as runs add up (Smyth, 2004).
"""

import math
import statistics
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clsyncbench.stats.intervals import MIN_VALUES, Estimate, Floats, trimmed_means

BASELINE_RUNS, NOISE_RUNS = 20, 60
# So many runs in a row that are faster become the new baseline.
SETTLING_RUNS = 5
# One or two processes may be outliers with nothing to show it: a few in 100 are near three times as slow.
FEW_PROCESSES_VARIANCE = 0.2**2
MAD_TO_SIGMA = 1.4826
# Successive differences share runs, so each is worth two thirds of a degree of freedom (von Neumann, 1941).
FREEDOM_OF_A_DIFFERENCE = 2 / 3


@dataclass(frozen=True)
class Prior:
    """The standard deviation that is expected before any data, and how many degrees of freedom that is worth."""

    deviation: float
    freedom: float

    def variance_with(self, variance: float, freedom: float) -> float:
        return (self.freedom * self.deviation**2 + freedom * variance) / (self.freedom + freedom)


# Between the processes of one run.
PROCESS_PRIOR = Prior(0.02, 2)


@dataclass(frozen=True)
class Levels:
    """Each run's level, oldest first, with the variance that its processes give it."""

    values: Floats
    variances: Floats
    freedom: float

    @classmethod
    def of_processes(cls, rows: Floats, correlation: float = 0) -> "Levels":
        """A row for each run, padded with NaN.

        As far as a run's processes are correlated, more of them do not help: this is Kish's design effect (1965).
        """
        values, variances, kept = trimmed_means(rows)
        counts, recent = (~np.isnan(rows)).sum(axis=1), slice(-NOISE_RUNS, None)
        freedom = float((freedoms := kept[recent] - 1).sum())
        typical = float((variances * counts)[recent] @ freedoms) / freedom if freedom else 0
        pooled = PROCESS_PRIOR.variance_with(typical, freedom) / counts
        few = FEW_PROCESSES_VARIANCE * (counts < MIN_VALUES)
        design_effects = 1 + correlation * (counts - 1)
        return cls(values, design_effects * np.maximum(variances, pooled) + few, freedom + PROCESS_PRIOR.freedom)

    @classmethod
    def of_runs(cls, values: Floats) -> "Levels":
        """Where each run has one figure, and all noise is taken to lie between the runs."""
        return cls(values, np.zeros(len(values)), math.inf)


@dataclass(frozen=True)
class Change:
    """The newest run against the baseline. `since` is the place in the Levels where a slowdown began."""

    estimate: Estimate
    baseline: float
    since: int
    is_standing: bool  # An earlier run showed a slowdown, and none since has come back from it.


class Chart:
    def __init__(self, levels: Levels, prior: Prior, tail: float, min_change: float) -> None:
        self.levels, self.tail, self.min_change = levels, tail, min_change
        self._values: list[float] = levels.values.tolist()
        self._variances: list[float] = levels.variances.tolist()
        # From one run to the next, which a step or a drift hardly enlarges. The run being judged has no say.
        past = slice(max(0, len(levels.values) - 1 - NOISE_RUNS), len(levels.values) - 1)
        steps, errors = np.diff(levels.values[past]), levels.variances[past]
        sampling = errors[1:] + errors[:-1]
        variance = freedom = 0.0
        if len(steps):
            expected = np.sqrt(sampling + 2 * prior.deviation**2)
            scale = max(1.0, MAD_TO_SIGMA * statistics.median([*(np.abs(steps) / expected).tolist(), 0.7, 0.7]))
            squares = np.minimum(np.abs(steps), 3 * scale * expected) ** 2
            weights = expected**-4
            variance = max(0.0, float((squares - sampling) @ weights / weights.sum()) / 2)
            freedom = FREEDOM_OF_A_DIFFERENCE * len(steps)
        self.night = Estimate(0, prior.variance_with(variance, freedom), prior.freedom + freedom)

    def _against(self, index: int, members: list[int]) -> Estimate:
        """In plain Python, which for twenty runs or fewer is several times as fast as NumPy."""
        values, variances = self._values, self._variances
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
        values, members = self._values, [first]
        for index in range(first + 1, min(len(values) - 1, first + NOISE_RUNS)):
            is_close = abs(values[index] - values[first]) < self.min_change
            if is_close or abs((estimate := self._against(index, members)).value) < self._limit(estimate):
                members.append(index)
            if len(members) == BASELINE_RUNS:
                break
        return members

    def _excess_and_limits(self, members: list[int]) -> tuple[Floats, Floats]:
        values, variances = self.levels.values, self.levels.variances
        newest = self._against(len(values) - 1, members)
        others = np.maximum(newest.variance - variances[-1] + variances, 0)
        limits = np.maximum(self.min_change, newest.margin(self.tail) * np.sqrt(others / newest.variance))
        return values - (values[-1] - newest.value), limits

    def newest(self, first: int) -> Change:
        """`first` is the run that the baseline starts with. There must be a later one."""
        last = len(self.levels.values) - 1
        while True:
            members = self._baseline(first)
            excess, limits = self._excess_and_limits(members)
            faster = (excess < -limits)[first:last]
            if np.count_nonzero(faster) < SETTLING_RUNS:
                break
            settled = np.flatnonzero(np.convolve(faster, np.ones(SETTLING_RUNS, int)) == SETTLING_RUNS)
            if not len(settled):
                break
            first += int(settled[0]) - SETTLING_RUNS + 1
        # A slowdown lasts until a run is back under the least effect, or nearer to the baseline than to the limit.
        usual = statistics.median(limits.tolist())
        calm = np.flatnonzero(excess[first:] < np.maximum(self.min_change, np.minimum(limits[first:], usual) / 2))
        start = first + (int(calm[-1]) + 1 if len(calm) else 0)
        over = excess[start:] > limits[start:]
        # A wobble just before a large step is not where that step began.
        began = over & (excess[start:] >= excess[-1] / 2)
        since = start + int(began.argmax()) if began.any() else last
        estimate = self._against(last, members)
        return Change(estimate, float(self.levels.values[-1]) - estimate.value, since, bool(over[:-1].any()))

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
