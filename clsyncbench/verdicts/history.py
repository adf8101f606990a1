"""A machine's runs, boiled down to what `check` and the history page need."""

from array import array
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from clsyncbench.model.declaration import Declaration, Tag
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.identity import Build, answers_to
from clsyncbench.records.published import side_by_side
from clsyncbench.records.registry import CaseRegistry, DeviceRegistry, HistoryKey
from clsyncbench.records.schema import DriverError, Host, Mode, Result, Run, Target, is_noisy
from clsyncbench.verdicts.timeline import Timeline, further_figures

NEXT_NIGHT = timedelta(hours=20)


@dataclass(frozen=True)
class RunMark:
    id: str
    started: datetime
    host: Host
    clsyncbench: str
    failed_drivers: frozenset[str]


class CaseHistory:
    """One case under one driver. Runs are numbered by their place in the machine's history.

    `own` has its times from default runs under the newest method version. `paired` has their ratios to the newest
    reference. `edits` are the runs at which the user's own code had changed.
    """

    def __init__(self, declaration: Declaration, latest: Result) -> None:
        self.declaration, self.latest, self.timed = declaration, latest, latest
        self.runs, self.outcomes = array("i"), list[Outcome]()
        self.own, self.paired, self.reference, self.edits = Timeline(), Timeline(), ("", ""), list[int]()
        # What a quick, soak or partial run cannot take back: the newest result of a whole one, and its place in `runs`.
        self.default: tuple[int, Result] | None = None
        self.previous, self.is_retired = latest, False

    @property
    def restart(self) -> int:
        return self.edits[-1] if self.edits else 0

    def has(self, tag: Tag) -> bool:
        return self.declaration.has(tag, self.latest.params)

    def add(self, number: int, result: Result, is_whole: bool) -> None:
        self.previous, self.latest, self.is_retired = self.latest, result, False
        self.runs.append(number)
        self.outcomes.append(result.outcome)
        if not is_whole:
            return
        self.default = len(self.runs) - 1, result
        if result.outcome is Outcome.OK:
            if (result.version, result.unit) != (self.timed.version, self.timed.unit):
                self.own, self.paired = Timeline(), Timeline()
            elif result.source != self.timed.source and self.own.runs:
                self.edits.append(number)
            self.timed = result
            self.own.add_result(number, result)

    def add_pair(self, number: int, result: Result, reference: Target, theirs: Result) -> None:
        if (build := (reference.driver, reference.library_hash)) != self.reference:
            self.reference, self.paired = build, Timeline()
        if (pairs := side_by_side(theirs, result)) and min(*theirs.by_process, *result.by_process) > 0:
            ratios = [result.by_process[ours] / theirs.by_process[place] for place, ours in pairs]
            trips_ns = [result.core_trips_ns[ours] for _, ours in pairs if result.core_trips_ns]
            further = [
                ours / their for ours, their in zip(further_figures(result), further_figures(theirs), strict=True)
            ]
            self.paired.add(number, ratios, trips_ns, further)


@dataclass
class DeviceHistory:
    """One device with one driver. `references` names the reference of each run that had one."""

    target: Target
    builds: dict[int, Build] = field(default_factory=dict)
    packages: dict[int, dict[str, str]] = field(default_factory=dict)
    references: dict[int, tuple[str, str, Build]] = field(default_factory=dict)
    cases: dict[Hashable, CaseHistory] = field(default_factory=dict)
    last_advertised: dict[str, int] = field(default_factory=dict)
    noisy_runs: set[int] = field(default_factory=set)
    missing_in: list[int] = field(default_factory=list)
    is_reference: bool = False
    is_retired: bool = False
    job_number: int = 0

    def add(self, number: int, run: Run, target: Target, registry: CaseRegistry) -> None:
        self.target, self.missing_in, self.is_retired = target, [], False
        self.is_reference = target.spec == run.reference and target.group > 0
        self.builds[number], self.packages[number] = Build.of(run, target), target.packages
        self.last_advertised.update(dict.fromkeys(target.device.capabilities, number))
        if is_noisy(run, target):
            self.noisy_runs.add(number)
        declared, reference, theirs = run.declared, run.reference_for(target), {}
        is_whole = run.mode == "default" and run.complete
        if reference and is_whole:
            self.references[number] = reference.spec, reference.driver, Build.of(run, reference)
            theirs = {result.name: result for result in reference.results if result.outcome is Outcome.OK}
        for result in target.results:
            declaration = declared[result.benchmark]
            if (case := self.cases.get(key := registry.key(declaration, result.params))) is None:
                case = self.cases[key] = CaseHistory(declaration, result)
            case.declaration = declaration
            case.add(number, result, is_whole)
            if reference and theirs and result.outcome is Outcome.OK and result.name in theirs:
                case.add_pair(number, result, reference, theirs[result.name])

    def was_asked_for(self, run: Run) -> bool:
        target = self.target
        return target.spec in run.specs and answers_to(run.device_filter, target.device, target.driver, target.twin)


@dataclass(frozen=True)
class _Job:
    """What the machine's regular runs measure."""

    number: int
    mode: Mode
    specs: frozenset[str]
    device_filter: str
    cases: int
    benchmarks: frozenset[str]

    def is_continued_by(self, run: Run, other: "_Job") -> bool:
        """A look at one case, or a quick one at all, is not the night's job."""
        if run.mode != "default" and run.mode != self.mode:
            return False
        wanted = self.specs & set(run.matrix) if run.matrix else self.specs
        covers = other.cases >= self.cases and other.benchmarks >= self.benchmarks and other.specs >= wanted
        return not run.narrowed or self.mode != run.mode or (covers and run.device_filter in ("", self.device_filter))


@dataclass(frozen=True)
class _Request:
    """The last run that asked for a driver."""

    started: datetime
    specs: frozenset[str]
    by_asv: bool

    def has_dropped(self, spec: str, job: Run) -> bool:
        """Is the driver out of the job? One night may have several runs, each with drivers of its own."""
        if spec in job.specs or spec in job.matrix:
            return False
        is_same_job = bool(job.matrix) if self.by_asv else bool((self.specs & set(job.specs)) - {job.reference})
        return is_same_job or job.started - self.started > NEXT_NIGHT


class History:
    """`accepted` are the ids of runs that were accepted whole, each of which then says what the job is."""

    newest: Run

    def __init__(self, accepted: frozenset[str] = frozenset()) -> None:
        self.runs: list[RunMark] = []
        self.devices: dict[HistoryKey, DeviceHistory] = {}
        self.job: _Job | None = None
        # Each stands until a run asks for its spec again, or the job no longer does.
        self.problems: list[DriverError] = []
        self._numbers: dict[str, int] = {}
        self._last_requests: dict[str, _Request] = {}
        self._accepted, self._devices, self.cases = accepted, DeviceRegistry(), CaseRegistry()

    def number_of(self, run_id: str) -> int:
        """For a run whose record is gone, that of the one before it, or -1."""
        if run_id in self._numbers:
            return self._numbers[run_id]
        return self._numbers.get(max((other for other in self._numbers if other < run_id), default=""), -1)

    def add(self, run: Run) -> list[HistoryKey]:
        number, keys = len(self.runs), self._devices.keys(run)
        self.newest, self._numbers[run.id] = run, number
        self._last_requests |= dict.fromkeys(run.specs, _Request(run.started, frozenset(run.specs), bool(run.matrix)))
        standing = [problem for problem in self.problems if problem.spec not in run.specs]
        self.problems = standing + [problem for problem in run.problems if not problem.expected]
        failed = frozenset(problem.driver for problem in self.problems)
        self.runs.append(RunMark(run.id, run.started, run.host, run.clsyncbench, failed))
        for key, device in self.devices.items():
            if run.complete and key not in keys and device.was_asked_for(run):
                device.missing_in.append(number)
        for key, target in zip(keys, run.targets, strict=True):
            self.devices.setdefault(key, DeviceHistory(target)).add(number, run, target, self.cases)
        if run.complete and run.targets:
            self._follow_job(number, run)
        return keys

    def _follow_job(self, number: int, run: Run) -> None:
        benchmarks = frozenset(result.benchmark for target in run.targets for result in target.results)
        cases = max(len(target.results) for target in run.targets)
        job = _Job(number, run.mode, frozenset(run.specs), run.device_filter, cases, benchmarks)
        if self.job and run.id not in self._accepted and not self.job.is_continued_by(run, job):
            return
        self.job = job
        retired = {spec for spec, request in self._last_requests.items() if request.has_dropped(spec, run)}
        self.problems = [problem for problem in self.problems if problem.spec not in retired]
        for device in self.devices.values():
            device.is_retired |= device.target.spec in retired
            if number in device.builds:
                device.job_number = number
                # A benchmark that a whole run lacks has been deleted.
                for case in () if run.narrowed else device.cases.values():
                    case.is_retired = case.latest.benchmark not in benchmarks
