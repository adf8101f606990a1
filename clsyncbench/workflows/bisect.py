"""Find the first commit or release with a slowdown or a failure. Nothing that it measures enters a history."""

import hashlib
import platform
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from packaging.version import Version

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.drivers.download import releases_in, what_must_be_downloaded
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.drivers.spec import Spec
from clsyncbench.host.cache import cache_folder
from clsyncbench.model.outcomes import Outcome, SetupError
from clsyncbench.model.version import __version__
from clsyncbench.records import store
from clsyncbench.records.identity import answers_to, short_commit
from clsyncbench.records.schema import DriverError, Result
from clsyncbench.supervisor.discovery import DiscoveredDevice, survey_drivers
from clsyncbench.supervisor.lockstep import BUDGET_S, Lockstep
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Say, Workspace, exclusive_workspace
from clsyncbench.verdicts.bisection import State, Step, bounds, by_outcome, by_timing, next_to_try
from clsyncbench.verdicts.comparison import STAGES
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.workflows.commands import can_bisect, inspect_command
from clsyncbench.workflows.compare import FURTHER_S, measure_until_decided
from clsyncbench.workflows.requests import Choice
from clsyncbench.workflows.run import Progress
from clsyncbench.workflows.settings import min_ratio_of

# A failure that took n processes to show is looked for in so many times n. It then hides in under 1 step of 100.
SETS_FOR_EACH_PASSED = 6


@dataclass(frozen=True, kw_only=True)
class BisectRequest(Choice):
    """With `faster`, an improvement is looked for, and called bad."""

    good: str | Spec
    bad: str | Spec
    faster: bool = False


@dataclass
class Bisection:
    """`ends` holds the bad end against the good one, and `confirmation` `first_bad` against `last_good`.

    Where no single revision can be named, `range` has those that may be the first bad one, oldest first.
    """

    good: str
    bad: str
    ends: list[Judgement] = field(default_factory=list)
    symptom: Judgement | None = None
    sets_for_failure: int = STAGES[0]
    steps: list[Step] = field(default_factory=list)
    first_bad: str | None = None
    last_good: str | None = None
    range: list[str] = field(default_factory=list)
    subjects: dict[str, str] = field(default_factory=dict)
    confirmation: list[Judgement] = field(default_factory=list)
    reason: str = ""
    inspect: str = ""


class _Commits:
    def __init__(self, resolver: Resolver, good: Spec, bad: Spec) -> None:
        assert good.source and bad.source
        self.repository, self.spec = resolver.repository(good.source.repository), bad.at_commit
        self.good, self.bad, self.subject = good.source.commit, bad.source.commit, self.repository.subject
        if self.good == self.bad or not self.repository.is_ancestor(self.good, self.bad):
            raise SetupError(f"the good end, {good.source.revision}, must be an ancestor of {bad.source.revision}")
        self.revisions = [self.good, *self.repository.after(self.good, self.bad)]

    def merged_by(self, commit: str) -> list[str]:
        first, *merged = self.repository.parents(commit) or [""]
        return [inner for parent in merged for inner in self.repository.after(first, parent)]


class _Releases:
    def __init__(self, resolver: Resolver, good: Spec, bad: Spec) -> None:
        self.good, self.bad, self.spec = good.version, bad.version, bad.release
        if Version(self.good) >= Version(self.bad):
            raise SetupError(f"the good end, {self.good}, must be older than {self.bad}")
        between = releases_in(bad, f">={self.good},<={self.bad}")
        self.revisions = list(dict.fromkeys([self.good, *(one.version for one in between), self.bad]))
        tried = (len(between) - 2).bit_length()
        resolver.say(f"{len(between)} releases. {what_must_be_downloaded(between)} About {tried + 2} are needed.")

    def subject(self, _version: str) -> str:
        return ""

    def merged_by(self, _version: str) -> list[str]:
        return []


class _Search:
    def __init__(
        self, workspace: Workspace, request: BisectRequest, line: _Commits | _Releases, progress: Progress
    ) -> None:
        self.workspace, self.request, self.line, self.progress = workspace, request, line, progress
        self.min_ratio = min_ratio_of(request.least_effect)
        self._found: dict[str, DiscoveredDevice | DriverError] = {}

    def _device(self, revision: str) -> DiscoveredDevice | DriverError:
        if revision not in self._found:
            spec = self.line.spec(revision)
            survey = survey_drivers(self.workspace, [spec], had_system_driver=lambda: False)
            devices = [one for one in survey.devices if answers_to(self.request.device, one.device, "", one.twin)]
            if len(devices) > 1:
                raise SetupError(f"choose one device with --device, of: {'; '.join(one.title for one in devices)}")
            absent = DriverError(spec.alias, spec.alias, f"it has no device {self.request.device!r}")
            self._found[revision] = devices[0] if devices else [*survey.problems, absent][0]
        return self._found[revision]

    def _release(self, revision: str) -> None:
        """Its build may now leave the cache, so it is looked for anew if it is needed again."""
        if source := self.line.spec(revision).source:
            self.workspace.builds.release(source)
        del self._found[revision]

    def _lockstep(self, revisions: Sequence[str], cases: Sequence[Case]) -> Lockstep:
        sessions = []
        for revision, found in [(revision, self._device(revision)) for revision in revisions]:
            if isinstance(found, DriverError):
                raise SetupError(f"{self.line.spec(revision).text}: {found.reason}")
            sessions.append(DeviceSession(self.workspace, found))
        return Lockstep(sessions, cases)

    def judge(self, good: str, bad: str, cases: Sequence[Case], min_ratio: float) -> tuple[list[Judgement], int]:
        """The verdicts, worst first, and how many processes of the worst case passed before one failed."""
        self._lockstep([good], cases)  # It must be there whatever the other does.
        if isinstance(problem := self._device(bad), DriverError) and problem.is_the_drivers:
            return [Judgement(problem.driver, "", Verdict.MISSING, reason=problem.reason)], 0
        with self._lockstep([good, bad], cases) as lockstep:
            judged = [one for _, one in measure_until_decided(lockstep, len(cases), min_ratio, self.progress)]
        judged.sort(key=lambda one: (not self.shows(one), (one.ratio or 0) if self.request.faster else one.badness))
        worst = lockstep.accumulators[judged[0].case].results()[1]
        return judged, int(worst.details.get("processes_passed", 0))

    def shows(self, judgement: Judgement) -> bool:
        if self.request.faster:
            return judgement.verdict is Verdict.FASTER and not judgement.control
        return judgement.is_regression

    def _measured(self, revision: str, case: Case, found: Bisection) -> Step:
        symptom, is_failure = found.symptom, found.symptom and found.symptom.outcome is not Outcome.OK
        assert symptom is not None
        # The bad end too, since a slowdown's size can change with the state of the host.
        sides = [found.good, revision] if is_failure else [found.good, revision, found.bad]
        with self._lockstep(sides, [case]) as lockstep:
            give_up = time.monotonic() + 2 * FURTHER_S
            for sets in [found.sets_for_failure] if is_failure else STAGES:
                count = self.progress(f"{self.line.spec(revision).name}, up to {sets} processes", sets - lockstep.sets)
                accumulator = lockstep.accumulators[case.name]
                while lockstep.sets < sets and not any(map(accumulator.has_failed, range(len(sides)))):
                    lockstep.run_set([case.name], BUDGET_S, count)
                results: list[Result] = [accumulator.results()[side] for side in range(len(sides))]
                if is_failure:
                    return by_outcome(revision, symptom, *results)
                is_last = sets == STAGES[-1] or time.monotonic() > give_up
                if step := by_timing(revision, symptom, results, self.min_ratio, is_last):
                    return step
        raise AssertionError("the last stage always decides")

    def step(self, revision: str, case: Case, found: Bisection) -> Step:
        assert found.symptom is not None
        problem, lacks_device = self._device(revision), not found.symptom.case
        if isinstance(problem, DriverError):
            is_bad = lacks_device and problem.is_the_drivers
            step = Step(revision, State.BAD if is_bad else State.SKIPPED, reason=problem.reason)
        else:
            step = Step(revision, State.GOOD) if lacks_device else self._measured(revision, case, found)
        self._release(revision)
        return step


def _notes_file(request: BisectRequest, line: _Commits | _Releases, cases: Sequence[Case]) -> Path:
    methods = [(case.name, case.benchmark.version, case.benchmark.source) for case in cases]
    asked = line.spec(line.good), line.spec(line.bad), methods, request.device, request.least_effect, request.faster
    digest = hashlib.sha256(ascii((asked, request.deadline, platform.node(), __version__)).encode()).hexdigest()[:16]
    return cache_folder() / "bisections" / f"{digest}.json"


def _save(notes: Path, found: Bisection) -> None:
    with suppress(SetupError):  # A cache that cannot be written to costs only the resuming.
        store.write_whole(notes, msgspec.json.encode(found))


def _narrow(search: _Search, case: Case, found: Bisection, notes: Path) -> list[str]:
    """The last good revision, any that could not be told, and the first bad one. A merge's commits are tried too."""
    revisions, opened = search.line.revisions, set[str]()
    while True:
        while revision := next_to_try(revisions, found.steps):
            found.steps.append(step := search.step(revision, case, found))
            _save(notes, found)
            search.workspace.say(f"{short_commit(revision)} is {step.state}{step.reason and ': '}{step.reason}")
        left = bounds(revisions, found.steps)
        if len(left) > 2 or left[-1] in opened or not (merged := search.line.merged_by(left[-1])):
            return left
        opened.add(left[-1])
        revisions = [left[0], *merged, left[-1]]


def _conclude(search: _Search, cases: Sequence[Case], found: Bisection, left: list[str]) -> None:
    symptom, (last_good, *suspects) = found.symptom, left
    assert symptom is not None
    found.confirmation = found.ends
    if [last_good, suspects[-1]] != [found.good, found.bad]:
        # A slowdown just over the least effect must not fail its confirmation by measuring just under it.
        whole = max(symptom.ratio, 1 / symptom.ratio) if symptom.ratio else float("inf")
        found.confirmation, _ = search.judge(last_good, suspects[-1], cases, min(search.min_ratio, whole**0.5))
    is_timing = symptom.outcome is Outcome.OK
    if is_timing and not any(one.case == symptom.case and search.shows(one) for one in found.confirmation):
        found.last_good, found.range = found.good, search.line.revisions[1:]
        found.reason = (
            f"The steps led to {short_commit(suspects[-1])}, but it does not differ enough from "
            f"{short_commit(last_good)}. The change may be spread over many revisions, or the host too noisy."
        )
        return
    found.last_good, found.range = last_good, suspects
    if len(suspects) == 1:
        found.first_bad = suspects[0]
    else:
        found.reason = "All but the last of them were skipped."
    specs = [search.line.spec(revision) for revision in ([last_good] if is_timing else []) + suspects[-1:]]
    found.inspect = inspect_command(specs, symptom.case or cases[0].name, search.request.measuring_options)


def bisect(request: BisectRequest, say: Say, progress: Progress) -> Bisection:
    min_ratio_of(request.least_effect)
    cases, folder = request.cases()
    resolver = Resolver(say, request.build)
    good, bad = (resolver.one(text, "each end") for text in (request.good, request.bad))
    if not can_bisect(good, bad):
        raise SetupError(
            "bisect takes two commits of one repository, or two releases of one package, with the same variables"
        )
    line = (_Commits if good.source else _Releases)(resolver, good, bad)
    notes, found = _notes_file(request, line, cases), Bisection(line.good, line.bad)
    with exclusive_workspace(say, request.deadline, folder) as workspace:
        search = _Search(workspace, request, line, progress)
        with suppress(OSError, msgspec.DecodeError):
            found = msgspec.json.decode(notes.read_bytes(), type=Bisection)
            say(f"Resuming an interrupted bisection, after {len(found.steps)} steps")
        if not found.symptom:
            found.ends, passed = search.judge(line.good, line.bad, cases, search.min_ratio)
            if not search.shows(found.ends[0]):
                return replace(found, reason="The ends were not found to differ so.")
            found.symptom = found.ends[0]
            found.sets_for_failure = min(STAGES[-1], SETS_FOR_EACH_PASSED * (passed + 1))
            _save(notes, found)
        affected = {one.case for one in found.ends if search.shows(one)}
        cases = [case for case in cases if case.name in affected] or cases
        followed = next((case for case in cases if case.name == found.symptom.case), cases[0])
        _conclude(search, cases, found, _narrow(search, followed, found, notes))
    found.subjects = {one: line.subject(one) for one in [*(step.revision for step in found.steps), *found.range[:20]]}
    with suppress(OSError):
        notes.unlink()
    return found
