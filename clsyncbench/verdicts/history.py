"""A machine's runs, boiled down to what `check` and the history page need."""

from array import array
from dataclasses import dataclass, field
from datetime import datetime

from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.identity import Build, DeviceRegistry, HistoryKey, answers_to
from clsyncbench.records.schema import Mode, Result, Run, Target, is_noisy


@dataclass(frozen=True)
class RunMark:
    id: str
    started: datetime
    failed_drivers: frozenset[str]


class CaseHistory:
    """One case under one method version. Runs are numbered by their place in the machine's history."""

    def __init__(self, latest: Result) -> None:
        self.latest = latest
        self.runs, self.outcomes = array("i"), list[Outcome]()
        # Only default runs that ended ok. The last two hold every process's sample, run after run.
        self.timed_runs, self.run_medians_s, self.processes = array("i"), array("d"), array("i")
        self.lows_s, self.highs_s = array("d"), array("d")
        self.medians_s, self.core_trips_ns = array("f"), array("f")

    def add(self, number: int, result: Result, mode: Mode) -> None:
        self.latest = result
        self.runs.append(number)
        self.outcomes.append(result.outcome)
        if mode == "default" and result.median_s:
            self.timed_runs.append(number)
            self.run_medians_s.append(result.median_s)
            self.lows_s.append(result.ci_low_s or result.median_s)
            self.highs_s.append(result.ci_high_s or result.median_s)
            self.processes.append(len(result.medians_s))
            self.medians_s.extend(result.medians_s)
            self.core_trips_ns.extend(result.core_trips_ns or [0] * len(result.medians_s))


@dataclass
class DeviceHistory:
    """One device with one driver."""

    target: Target
    builds: dict[int, Build] = field(default_factory=dict)
    series: dict[str, CaseHistory] = field(default_factory=dict)
    last_advertised: dict[str, int] = field(default_factory=dict)
    noisy: bool = False
    missing_in: list[int] = field(default_factory=list)

    def add(self, number: int, run: Run, target: Target) -> None:
        self.target, self.noisy, self.missing_in = target, is_noisy(run, target), []
        self.builds[number] = Build.of(run, target)
        self.last_advertised.update(dict.fromkeys(target.device.capabilities, number))
        for result in target.results:
            name = result.name
            series = self.series.get(name)
            # Another method's numbers are no baseline.
            if series is None or series.latest.version != result.version:
                series = self.series[name] = CaseHistory(result)
            series.add(number, result, run.mode)

    def was_asked_for(self, run: Run) -> bool:
        target = self.target
        return target.spec in run.specs and answers_to(run.device_filter, target.device, target.driver, target.twin)


class History:
    newest: Run

    def __init__(self) -> None:
        self.registry = DeviceRegistry()
        self.runs: list[RunMark] = []
        self.tracks: dict[HistoryKey, DeviceHistory] = {}

    def add(self, run: Run) -> list[HistoryKey]:
        number, lines = len(self.runs), self.registry.lines(run)
        failed = frozenset(problem.driver for problem in run.problems if not problem.expected)
        self.runs.append(RunMark(run.id, run.started, failed))
        self.newest = run
        for line, track in self.tracks.items():
            if run.complete and line not in lines and track.was_asked_for(run):
                track.missing_in.append(number)
        for line, target in zip(lines, run.targets, strict=True):
            self.tracks.setdefault(line, DeviceHistory(target)).add(number, run, target)
        return lines
