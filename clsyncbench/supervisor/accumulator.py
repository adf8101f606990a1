"""One case's measurements from many processes and drivers, made into a result for each driver."""

import itertools
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.model.declaration import SECONDS, Declaration, Tag
from clsyncbench.model.devices import DeviceInfo
from clsyncbench.model.names import case_name
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.model.protocol import Measurement, SliceSummary
from clsyncbench.model.text import publishable
from clsyncbench.records import published
from clsyncbench.records.published import short
from clsyncbench.records.schema import Result
from clsyncbench.stats import histogram
from clsyncbench.stats.distance import STEADY_FACTOR, at_distance, nearest_met
from clsyncbench.stats.intervals import median_interval, paired_levels

# Single rounds that are usually quicker than this share of a batch's are not of the median's population.
MIN_SINGLE_SHARE = 0.8


@dataclass(frozen=True)
class _Process:
    """`slices` are those at the one distance that `median` belongs to."""

    set_number: int
    median: float
    slices: Sequence[SliceSummary]
    details: dict[str, float]
    source: str
    note: str

    def typical(self, field: str) -> float | None:
        values = [value for part in self.slices if (value := getattr(part, field)) is not None]
        return statistics.median(values) if values else None

    @property
    def trip_ns(self) -> int | None:
        return max(1, round(trip_s * 1e9)) if (trip_s := self.typical("core_trip_s")) else None

    @property
    def growth_bytes(self) -> float | None:
        """The least of its slices: a leak shows in every one, and a pool that fills only in the first."""
        return min((part.growth_bytes for part in self.slices if part.growth_bytes is not None), default=None)

    @property
    def bins(self) -> list[tuple[int, int]]:
        return [pair for part in self.slices for pair in part.histogram]

    @property
    def is_disturbed_by_the_clock(self) -> bool:
        """Reading it delays the host's first poll, which halves a load/store round on some processors."""
        return (self.typical("single_share") or 1) < MIN_SINGLE_SHARE


def _usable_turns(sides: Sequence[Sequence[SliceSummary]]) -> list[int]:
    """The turns in which every side has a slice, all at one distance: the nearest that a third of the turns met."""
    turns = [index for index, parts in enumerate(zip(*sides, strict=False)) if all(part.median > 0 for part in parts)]
    trips = np.array([[side[turn].core_trip_s for turn in turns] for side in sides if side[0].core_trip_s])
    if not trips.size:
        return turns
    steady = trips.max(axis=0) <= STEADY_FACTOR * trips.min(axis=0)
    if not steady.any():
        return []
    typical = np.median(trips, axis=0)
    return np.array(turns)[steady & at_distance(typical, nearest_met(typical[steady], len(turns) / 3))].tolist()  # type: ignore[no-any-return]


def _processes(set_number: int, measurements: Sequence[Measurement]) -> list[_Process]:
    sides = [measurement.slices for measurement in measurements]
    if turns := _usable_turns(sides):
        chosen = [[side[turn] for turn in turns] for side in sides]
        medians = paired_levels(np.array([[part.median for part in side] for side in chosen])).tolist()
    elif len(measurements) > 1:
        return [process for measurement in measurements for process in _processes(set_number, [measurement])]
    else:  # A tracked value that is not over 0.
        chosen, medians = [list(sides[0])], [statistics.median(part.median for part in sides[0])]
    return [
        _Process(set_number, short(median), slices, measurement.details, measurement.source, measurement.note)
        for median, slices, measurement in zip(medians, chosen, measurements, strict=True)
    ]


def _for_each(values: Iterable[Any]) -> tuple[Any, ...]:
    """Nothing, unless every process has a value."""
    every = list(values)
    return () if None in every else tuple(value if isinstance(value, int) else short(value) for value in every)


def _median_of(values: Iterable[float | None]) -> float | None:
    there = [value for value in values if value is not None]
    return short(statistics.median(there)) if there else None


def _tails(processes: Sequence[_Process]) -> dict[str, Any]:
    if not (bins := [pair for process in processes for pair in process.bins]):
        return {}
    max_s = short(max(part.max_s or 0 for process in processes for part in process.slices))
    if statistics.median_high(process.is_disturbed_by_the_clock for process in processes if process.bins):
        return {"max_s": max_s}
    pooled = histogram.pool(bins)
    p99_s = histogram.p99_s(pooled)
    return {"p99_s": p99_s and min(short(p99_s), max_s), "max_s": max_s, "histogram": histogram.coarsen(pooled)}


class CaseAccumulator:
    """A side is a driver's place among those of the device."""

    def __init__(self, case: Case, devices: Sequence[DeviceInfo]) -> None:
        self.case, self.devices = case, devices
        self._processes: dict[int, list[_Process]] = {}
        self._failures: dict[int, CaseAborted] = {}
        self._results: dict[int, Result] | None = None

    def has_failed(self, side: int) -> bool:
        return side in self._failures

    def fail(self, side: int, failure: CaseAborted) -> None:
        self._failures[side], self._results = failure, None

    def leave_out(self, side: int, why: CaseAborted) -> bool:
        """The side has no more workers. What it has measured stands; if that is nothing, the case fails."""
        if side not in self._processes:
            self.fail(side, why)
        return self.has_failed(side)

    def add(self, set_number: int, measurements: Mapping[int, Measurement]) -> None:
        if not measurements:
            return
        for side, process in zip(measurements, _processes(set_number, list(measurements.values())), strict=True):
            earlier = self._processes.setdefault(side, [])
            if earlier and earlier[0].source != process.source:
                self.fail(
                    side, CaseAborted(Outcome.ERROR, "its code, kernel or build options differ between processes")
                )
            else:
                earlier.append(process)
        self._results = None

    def _declared(self, side: int, found: str = "") -> dict[str, Any]:
        case, benchmark = self.case, self.case.benchmark
        return {
            "benchmark": benchmark.name,
            "params": case.params,
            "version": benchmark.version,
            "per": benchmark.per,
            "unit": benchmark.unit,
            "guaranteed": case.is_guaranteed(self.devices[side].capabilities),
            "note": "; ".join(filter(None, (case.note, found))),
        }

    def _failed(self, side: int) -> Result:
        """One process's failure outweighs all the others' numbers."""
        failure, passed = self._failures[side], len(self._processes.get(side, ()))
        after = f" (in process {passed + 1}; the earlier ones passed)" if passed else ""
        return Result(
            **self._declared(side),
            outcome=failure.outcome,
            reason=publishable(f"{failure}{after}"),
            known_fault=self.case.known_fault(self.devices[side], failure) if failure.outcome.failed else "",
            details={"processes_passed": float(passed)} if passed else {},
        )

    def _succeeded(self, side: int, processes: Sequence[_Process], trip_ns: float | None) -> Result:
        medians, trips_ns = tuple(process.median for process in processes), _for_each(one.trip_ns for one in processes)
        numbers = tuple(process.set_number for process in processes)
        shown = list(itertools.compress(processes, published.processes_at(len(processes), trips_ns, trip_ns)))
        common: dict[str, Any] = {
            **self._declared(side, processes[0].note),
            "outcome": Outcome.OK,
            "source": processes[0].source,
            "sets": () if numbers == tuple(range(len(numbers))) else numbers,
            "details": {
                key: short(statistics.median_low(one.details[key] for one in shown if key in one.details))
                for key in shown[0].details
            }
            | {
                key: sum(one.details.get(key, 0) for one in processes)
                for key in self.case.benchmark.declaration.summed_metrics & shown[0].details.keys()
            },
        }
        if self.case.benchmark.unit != SECONDS:
            return Result(**common, value=statistics.median(medians), values=medians)
        has_singles = any(process.bins for process in processes)
        result = Result(
            **common,
            **_tails(shown),
            median_s=medians[0],
            cpu_s=_median_of(process.typical("cpu_s") for process in shown),
            growth_bytes=_median_of(process.growth_bytes for process in processes),
            medians_s=medians,
            core_trips_ns=trips_ns,
            p99s_s=_for_each(histogram.tail_s(histogram.pool(one.bins)) if one.bins else None for one in processes),
            cpus_s=_for_each(process.typical("cpu_s") for process in processes) if has_singles else (),
            growths_bytes=_for_each(process.growth_bytes for process in processes),
        )
        return published.at(result, trip_ns)

    def results(self) -> dict[int, Result]:
        """By side. All are published at one distance between cores."""
        if self._results is None:
            passed = {side: processes for side, processes in self._processes.items() if not self.has_failed(side)}
            trip_ns = published.common_distance(
                [([one.median for one in side], _for_each(one.trip_ns for one in side)) for side in passed.values()]
            )
            self._results = {side: self._succeeded(side, processes, trip_ns) for side, processes in passed.items()}
            self._results |= {side: self._failed(side) for side in self._failures}
        return self._results


def with_baseline_ratios(results: Sequence[Result], declared: Mapping[str, Declaration]) -> tuple[Result, ...]:
    """Where a benchmark names a baseline, each other case gets its ratio to that, taken process by process."""
    by_name = {result.name: result for result in results}

    def with_ratio(result: Result) -> Result:
        baseline = by_name.get(case_name(result.benchmark, result.params | declared[result.benchmark].baseline))
        if baseline is None or baseline is result:
            return result
        if declared[result.benchmark].has(Tag.LITMUS, result.params):
            # A pass shows little, unless the weakest order gave the weak result.
            evidence = {"baseline_weak": baseline.details["weak"]} if result.values and baseline.values else {}
            return replace(result, details=result.details | evidence)
        if not (result.medians_s and baseline.medians_s):
            return result
        if not (pairs := published.side_by_side(baseline, result)):
            return result
        ratios = [short(result.medians_s[ours] / baseline.medians_s[theirs]) for theirs, ours in pairs]
        interval = dict(zip(("ratio_low", "ratio_high"), map(short, median_interval(ratios) or ()), strict=False))
        return replace(result, details={**result.details, "ratio": short(statistics.median(ratios)), **interval})

    return tuple(map(with_ratio, results))
