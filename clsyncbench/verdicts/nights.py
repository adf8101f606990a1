"""Judge a case's latest runs against its earlier ones.

One night's processes share that night's noise, so the unit is the run. Everything here is in natural logarithms.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import stdtrit

from clsyncbench.stats.distance import explained_by_host, states_of
from clsyncbench.verdicts.history import CaseHistory
from clsyncbench.verdicts.judgement import GROSS, Verdict, verdict_on

Floats = NDArray[np.float64]
MIN_HISTORY, BASELINE_RUNS, NOISE_RUNS = 5, 20, 60
# So many runs in a row that are faster become the new baseline.
SETTLING_RUNS = 5
# No two nights agree better than this, however steady each was in itself.
NIGHT_NOISE = 0.01
MAD_TO_SIGMA = 1.4826
MAX_STATES = 4


@dataclass(frozen=True)
class Nights:
    """Each usable run's value, as if the host had been in its commonest state, and how uncertain it is."""

    runs: NDArray[np.int64]
    values: Floats
    errors: Floats


@dataclass(frozen=True)
class Trend:
    verdict: Verdict
    ratio: float
    low: float
    high: float
    since: int
    unconfirmed: bool = False


def _median(values: Floats) -> float:
    """Quicker than NumPy's on the short arrays that there are thousands of here."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _spread(deviations: Floats) -> float:
    """A standard deviation in which no outlier counts for more than three."""
    sizes = np.abs(deviations)
    return math.sqrt(np.mean(np.minimum(sizes, 3 * MAD_TO_SIGMA * _median(sizes) + 1e-3) ** 2))


def _by_run(logs: Floats, runs: NDArray[np.int64], count: int) -> tuple[Floats, NDArray[np.int64]]:
    """Each run's median, and its number of samples."""
    sizes = np.bincount(runs, minlength=count)
    # Logarithms of times lie within 100 of each other, so one sort orders by run and then by value.
    ordered = np.append(np.sort(runs * 100.0 + logs) - runs * 100.0, 0)
    starts = sizes.cumsum() - sizes
    return (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2, sizes


def nights_of(series: CaseHistory) -> Nights:
    count = len(series.timed_runs)
    runs = np.repeat(np.arange(count), series.processes)
    logs = np.log(np.maximum(np.array(series.medians_s, float), 1e-30))
    states = states_of(trips_ns := np.array(series.core_trips_ns))
    weighted, weights = np.zeros(count), np.zeros(count)
    for state in range(min(MAX_STATES, states.max(initial=-1) + 1)):
        mine, my_runs = logs[states == state], runs[states == state]
        medians, sizes = _by_run(mine, my_runs, count)
        # Runs that met two states give the offset between them, whatever the driver did in between.
        if state == 0:
            offset = 0.0
        elif np.count_nonzero(both := (sizes > 0) & (weights > 0)) >= 3:
            offset = _median(medians[both] - weighted[both] / weights[both])
        else:
            # Otherwise a new state and a new driver may have come together. The host gets the benefit of the doubt.
            apart = _median(medians[sizes > 0]) - _median(weighted[weights > 0] / weights[weights > 0])
            offset = explained_by_host(apart, trips_ns[states == 0], trips_ns[states == state])
            if abs(apart - offset) < GROSS:
                if min(np.count_nonzero(sizes[:-2]), np.count_nonzero(weights[:-2])) < 3:
                    continue
                offset = apart
        steps = np.diff(mine)[np.diff(my_runs) == 0]
        if state and len(steps) < MIN_HISTORY:
            continue
        variance = _spread(steps) ** 2 / 2 if len(steps) else 0
        weight = sizes / (math.pi / 2 * variance + 1e-6)
        weighted += weight * (medians - offset)
        weights += weight
    usable = weights > 0
    errors = np.sqrt(1 / weights[usable] + NIGHT_NOISE**2)
    return Nights(np.array(series.timed_runs)[usable], weighted[usable] / weights[usable], errors)


def noise_of(nights: Nights) -> tuple[Floats, float]:
    """Each run's standard error, and its degrees of freedom. It comes from night-to-night differences, which a step
    or a drift hardly enlarges, and leaves out the two runs being judged."""
    past = slice(max(0, len(nights.values) - 2 - NOISE_RUNS), max(MIN_HISTORY, len(nights.values) - 2))
    values, errors = nights.values[past], nights.errors[past]
    standardized = np.diff(values) / np.hypot(errors[1:], errors[:-1])
    return nights.errors * max(1.0, _spread(standardized)), len(standardized)


def _baseline(values: Floats, limits: Floats, start: int, seed: int) -> tuple[float, int]:
    """The level of the first runs that agree, and their number. It then stays put, so a drift adds up."""
    while True:
        members = list(values[start : start + seed])
        centre = _median(np.array(members))
        for index in range(start + seed, len(values)):
            if len(members) == BASELINE_RUNS:
                break
            if abs(values[index] - centre) < limits[index]:
                members.append(values[index])
                centre = _median(np.array(members))
        faster = np.append((values < centre - limits)[start + 1 :], [False] * SETTLING_RUNS)
        settled = np.flatnonzero(sliding_window_view(faster, SETTLING_RUNS).all(axis=1))
        if not len(settled):
            return centre, len(members)
        start, seed = start + 1 + int(settled[0]), SETTLING_RUNS


def judge_latest(nights: Nights, accepted: int, error_rate: float, min_ratio: float) -> Trend | None:
    """`accepted` is the run that the baseline must not start before. None if there is too little to go by."""
    values, count = nights.values, len(nights.values)
    start = max(0, int(np.searchsorted(nights.runs, accepted, side="right")) - 1)
    if count <= MIN_HISTORY or start == count - 1:
        return None
    errors, freedom = noise_of(nights)
    # Two runs in a row must pass the limit, so each may do so with the square root of the error rate.
    quantile = float(stdtrit(freedom, 1 - math.sqrt(error_rate)))
    least = math.log(min_ratio)
    past = max(start + 1, count - 2)
    centre, members = _baseline(values[:past], np.maximum(quantile * errors[:past], least), start, 1 if start else 3)
    widths = quantile * np.hypot(errors, _median(errors) * math.sqrt(math.pi / 2 / members))
    limits, excess = np.maximum(widths, least), values - centre

    # A regression lasts until a run is back nearer to the baseline than to the limit.
    calm = np.flatnonzero(excess[start:] <= np.minimum(limits[start:], _median(limits)) / 2)
    first = start + (int(calm[-1]) + 1 if len(calm) else 0)
    over = (excess > limits)[first:]
    confirmed = (over[1:] & over[:-1]).any() or (excess > np.maximum(GROSS, 2 * limits))[first:].any()
    # A wobble just before a large step is not where that step began.
    began = over & (excess[first:] >= excess[-1] / 2)
    since = int(nights.runs[first + int(began.argmax())] if began.any() else nights.runs[-1])
    level = _median(excess[nights.runs >= since][-SETTLING_RUNS:]) if confirmed else excess[-1]
    width = _median(widths[first:][over]) if confirmed else widths[-1]
    ratio, low, high = (math.exp(min(level + sign * width, 700)) for sign in (0, -1, 1))
    verdict = Verdict.SLOWER if confirmed else verdict_on(ratio, low, high, min_ratio)
    unconfirmed = verdict is Verdict.SLOWER and not confirmed
    return Trend(Verdict.INCONCLUSIVE if unconfirmed else verdict, ratio, low, high, since, unconfirmed)


def steps_in(nights: Nights, min_ratio: float) -> list[tuple[int, float]]:
    """Runs at which the level changed and stayed changed for three runs, each with its ratio."""
    if len(nights.values) <= MIN_HISTORY:
        return []
    errors, _ = noise_of(nights)
    windows = np.sort(sliding_window_view(nights.values, 3), axis=1)
    before, after = windows[:-3], windows[3:]
    change = after[:, 1] - before[:, 1]
    gap = np.maximum(after[:, 0] - before[:, 2], before[:, 0] - after[:, 2])
    found = (gap > 3 * _median(errors)) & (np.abs(change) > math.log(min_ratio))
    return [(int(nights.runs[index + 3]), math.exp(change[index])) for index in np.flatnonzero(found)]
