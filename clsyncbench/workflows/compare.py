"""Compare drivers now, in lockstep, or compare stored runs."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.drivers.spec import Spec, build_option, parse_spec
from clsyncbench.host.shell import command_line
from clsyncbench.model.names import matches
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records import store
from clsyncbench.records.identity import answers_to, target_title
from clsyncbench.records.registry import partners
from clsyncbench.records.schema import Result, Run, Target
from clsyncbench.supervisor.discovery import DiscoveredDevice, Survey, chosen_devices, survey_drivers
from clsyncbench.supervisor.lockstep import BUDGET_S, Lockstep
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Say, Workspace, exclusive_workspace
from clsyncbench.verdicts.circumstances import what_else_changed
from clsyncbench.verdicts.comparison import STAGES, judge_pair, matching_cases
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.workflows.commands import bisect_command, inspect_command, least_effect_option
from clsyncbench.workflows.recorder import Plan, Recorder
from clsyncbench.workflows.requests import Choice
from clsyncbench.workflows.run import Progress, title_of
from clsyncbench.workflows.settings import min_ratio_of

# After the first stage, undecided cases get this much more time on each device for each driver after the first.
FURTHER_S = 65.0
NOT_SIDE_BY_SIDE = (
    "These were not measured side by side: whatever else changed on the host between them is in the ratios too."
)
ALTERNATED = (
    "The device cannot be open twice, or memory is short for so many workers, so whole processes took turns. "
    "That cancels less of the host's noise."
)


@dataclass(frozen=True, kw_only=True)
class CompareRequest(Choice):
    """`sides` are driver specs, or with `runs` stored runs. Each is held against the first."""

    sides: Sequence[str | Spec]
    runs: bool = False
    min_sets: int = 0

    @property
    def judging_options(self) -> list[str]:
        return [*self.measuring_options, *least_effect_option(self.least_effect)]


@dataclass
class Comparison:
    """`stored` are the targets of stored runs that took part, and `measured` the devices of a live comparison."""

    judgements: list[Judgement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stored: list[tuple[Run, Target]] = field(default_factory=list)
    specs: list[Spec] = field(default_factory=list)
    measured: list[Lockstep] = field(default_factory=list)

    def add(self, request: CompareRequest, side: str | Spec, judgement: Judgement) -> None:
        if judgement.is_regression and (case := judgement.case):
            if isinstance(side, Spec):
                pair = [self.specs[0], side]
                words = [*(spec.text for spec in pair), *build_option(pair)]
                judgement = replace(
                    judgement,
                    bisect=bisect_command(self.specs[0], side, case, request.judging_options),
                    inspect=inspect_command(pair, case, request.measuring_options),
                )
            else:
                stored = [] if request.results == Path("results") else ["--results", str(request.results)]
                words = [str(request.sides[0]), side, "--runs", *stored]
            rerun = command_line(["clsyncbench", "compare", *words, *request.judging_options, "-b", case])
            judgement = replace(judgement, rerun=rerun)
        self.judgements.append(judgement)


def _devices(workspace: Workspace, request: CompareRequest, comparison: Comparison) -> Iterator[list[DiscoveredDevice]]:
    """For each side. That a later commit or release gives none is a verdict on it, and no mistake of the user's."""
    typed = [parse_spec(text, request.build) for text in request.sides]
    for place, spec in enumerate(comparison.specs):
        survey = survey_drivers(workspace, [spec], had_system_driver=lambda: False)
        if not survey.devices:
            reason = "; ".join(problem.reason for problem in survey.problems)
            log = "".join(problem.build_log or "" for problem in survey.problems)
            if not place or (spec in typed and not spec.source):
                raise SetupError(f"driver {spec.text!r} gives no device: {reason}\n{log}".strip())
            verdict = Verdict.MISSING if survey.problems[0].build_log is None else Verdict.FAILED
            comparison.judgements.append(Judgement(f"Driver {spec.alias}", "", verdict, reason=reason, log=log))
        yield chosen_devices(survey, request.device)


def _judge_sides(lockstep: Lockstep, tests: int, min_ratio: float) -> list[tuple[int, Judgement]]:
    first, *others = lockstep.targets()
    declared = lockstep.declared
    return [
        (
            side,
            judge_pair(
                f"{target_title(first)} → {target_title(target)}", *pair, declared, tests, min_ratio, paired=True
            ),
        )
        for side, target in enumerate(others)
        for pair in matching_cases(first, declared, target, declared)
    ]


def measure_until_decided(
    lockstep: Lockstep, tests: int, min_ratio: float, progress: Progress, min_sets: int = 0
) -> list[tuple[int, Judgement]]:
    """Each verdict with the place of its driver among those after the first. Only cases in doubt get more sets."""
    names, give_up, judged = list(lockstep.accumulators), float("inf"), []
    for sets in (sets for sets in STAGES if sets >= min_sets):
        what = (
            title_of([session.found for session in lockstep.sessions])
            if not lockstep.sets
            else f"cases in doubt: {len(names)}"
        )
        step = progress(f"{what}, up to {sets} processes", (sets - lockstep.sets) * len(names))
        while lockstep.sets < sets and time.monotonic() < give_up:
            lockstep.run_set(names, BUDGET_S, step)
        give_up = min(give_up, time.monotonic() + FURTHER_S * (len(lockstep.sessions) - 1))
        judged = _judge_sides(lockstep, tests, min_ratio)
        doubtful = {one.case for _, one in judged if one.verdict is Verdict.INCONCLUSIVE or one.suspicious}
        if not (names := [name for name in names if name in doubtful]) or time.monotonic() > give_up:
            break
    return judged


def _compare_drivers(
    workspace: Workspace, request: CompareRequest, specs: list[Spec], cases: list[Case], progress: Progress
) -> Comparison:
    comparison = Comparison(specs=specs)
    first, *others = _devices(workspace, request, comparison)
    later = [spec for spec, devices in zip(specs[1:], others, strict=True) if devices]
    columns = [partners(first, devices) for devices in others if devices]
    for spec, column in zip(later, columns, strict=True):
        if not any(column):
            raise SetupError(
                f"{specs[0].text} and {spec.text} have no device in common; choose one of each with --device"
            )
    tests = len(cases) * sum(found is not None for column in columns for found in column)
    for before, *row in zip(first, *columns, strict=True):
        assert before is not None
        present = [(spec, found) for spec, found in zip(later, row, strict=True) if found]
        for spec in (spec for spec, found in zip(later, row, strict=True) if not found):
            comparison.judgements.append(
                Judgement(before.title, "", Verdict.MISSING, reason=f"{spec.alias} does not offer it")
            )
        if not present:
            continue
        with Lockstep(
            [DeviceSession(workspace, found) for found in (before, *(found for _, found in present))], cases
        ) as lockstep:
            min_ratio = min_ratio_of(request.least_effect)
            for side, judgement in measure_until_decided(lockstep, tests, min_ratio, progress, request.min_sets):
                comparison.add(request, present[side][0], judgement)
        comparison.measured.append(lockstep)
        comparison.notes += [ALTERNATED] if lockstep.pairing == "alternated" else []
        for error in lockstep.errors:
            if error.expected:
                comparison.notes.append(f"{error.driver}: {error.reason}.")
            else:
                comparison.judgements.append(
                    Judgement(f"Driver {error.driver}", "", Verdict.MISSING, reason=error.reason)
                )
    return comparison


@dataclass(frozen=True)
class _Side:
    run: Run
    targets: list[Target]

    def title(self, target: Target) -> str:
        return f"{target_title(target)} on {self.run.machine}"


def _find_run(name: str, results: Path, warn: store.Warn) -> Run:
    if Path(name).is_file():
        if isinstance(run := store.read_run(Path(name)), store.Unreadable):
            raise SetupError(f"{name}: {run.reason}")
        return run
    found: list[Run] = []
    for run in store.read_runs(results, warn):
        if name and (name == run.label or run.id.startswith(name) or run.id.partition("-")[2].startswith(name)):
            found.append(run)
        if len(found) > 1:
            raise SetupError(f"{name!r} fits several runs, such as {found[0].id} and {found[1].id}")
    if not found:
        raise SetupError(f"no run {name!r} in {results}; give a record's file, a run's label, or the start of its id")
    return found[0]


def _find_side(text: str, request: CompareRequest, warn: store.Warn) -> _Side:
    """RUN, or RUN@TEXT for its driver of that name, or else for what --device TEXT would choose."""
    name, _, part = (text, "", "") if Path(text).is_file() or "@" not in text else text.rpartition("@")
    run = _find_run(name, request.results, warn)
    on_device = [one for one in run.targets if answers_to(request.device, one.device, one.driver, one.twin)]
    targets = [one for one in on_device if one.driver == part] or [
        one for one in on_device if answers_to(part, one.device, one.driver, one.twin)
    ]
    if not targets:
        raise SetupError(
            f"nothing in {text!r} to compare; it has: {'; '.join(map(target_title, run.targets)) or 'no device'}"
        )
    return _Side(run, targets)


def _pairs_of_targets(before: _Side, after: _Side) -> list[tuple[Target, Target | None]]:
    if before.run.mode != after.run.mode:
        raise SetupError(
            f"a {before.run.mode} run and a {after.run.mode} run are measured differently, and cannot be compared"
        )
    pairs = list(zip(before.targets, partners(before.targets, after.targets), strict=True))
    taken = [id(new) for _, new in pairs if new]
    if not taken or len(set(taken)) < len(taken):
        titles = "; ".join(map(target_title, (*before.targets, *after.targets)))
        raise SetupError(f"which should be compared? Write RUN@TEXT to choose one on each side, of: {titles}")
    same_machine = before.run.machine == after.run.machine
    return [(old, new) for old, new in pairs if new or (same_machine and old.spec in after.run.specs)]


def _chosen_results(
    before: _Side, old: Target, after: _Side, new: Target, patterns: Sequence[str]
) -> Iterator[tuple[Result, Result]]:
    declared, is_itself = after.run.declared, before.run.id == after.run.id and old == new
    for earlier, result in matching_cases(old, before.run.declared, new, declared):
        names = declared[result.benchmark].case_names(result.params)
        if not patterns or any(matches(pattern, *names) for pattern in patterns):
            yield result if is_itself else earlier, result


def _compare_stored(request: CompareRequest, warn: store.Warn) -> Comparison:
    if request.axes:
        raise SetupError("-a chooses what to measure; with --runs, choose among the stored cases with -b")
    comparison, (before, *others) = Comparison(), [_find_side(str(text), request, warn) for text in request.sides]
    comparable = []
    for text, after in zip(request.sides[1:], others, strict=True):
        for old, new in _pairs_of_targets(before, after):
            if new is None:
                comparison.add(
                    request, text, Judgement(before.title(old), "", Verdict.MISSING, reason=f"it is not in {text}")
                )
            else:
                comparable.append(
                    (text, after, old, new, list(_chosen_results(before, old, after, new, request.patterns)))
                )
    if not (tests := sum(len(pairs) for *_, pairs in comparable)):
        raise SetupError("the runs have no chosen case in common")
    for text, after, old, new, pairs in comparable:
        is_one_run, declared = before.run.id == after.run.id, after.run.declared
        paired = is_one_run and (old == new or old.group == new.group != 0)
        same_machine = before.run.is_on_the_machine_of(after.run)
        changed = what_else_changed(
            *((side.run.host, side.run.clsyncbench, one.packages) for side, one in ((before, old), (after, new)))
        )
        comparison.notes += (
            [ALTERNATED] if paired and new.pairing == "alternated" else [] if paired else [NOT_SIDE_BY_SIDE]
        )
        comparison.notes += [f"{changed[0].upper()}{changed[1:]}."] if changed else []
        comparison.stored += [(before.run, old), (after.run, new)]
        for pair in pairs:
            subject = f"{before.title(old)} → {after.title(new)}"
            comparison.add(
                request,
                text,
                judge_pair(subject, *pair, declared, tests, min_ratio_of(request.least_effect), paired, same_machine),
            )
    return comparison


def _need_two(sides: Sequence[object]) -> None:
    if len(sides) < 2:
        raise SetupError("compare takes two drivers or runs, or more")


def compare(request: CompareRequest, say: Say, progress: Progress) -> Comparison:
    min_ratio_of(request.least_effect)
    if request.runs:
        _need_two(request.sides)
        return _compare_stored(request, lambda file: say(f"warning: {file}"))
    cases, folder = request.cases()
    _need_two(specs := Resolver(say, request.build).sides(request.sides))
    with exclusive_workspace(say, request.deadline, folder) as workspace:
        return _compare_drivers(workspace, request, specs, cases, progress)


def store_by_commit(
    comparison: Comparison, request: CompareRequest, resolver: Resolver, folder: Path, machine: str
) -> None:
    """A record for each commit of a live comparison, under one driver name."""
    specs = [dataclasses.replace(spec, stored_name=comparison.specs[0].name) for spec in comparison.specs]
    plan = Plan(request.cases()[0], specs, folder, machine, chosen=True, commits=resolver.places(specs))
    recorder = Recorder(plan, Survey([spec.alias for spec in specs]))
    recorder.devices += comparison.measured
    recorder.save(complete=True)
