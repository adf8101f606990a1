"""A whole run: from a plan to a record on disk."""

import copy
import dataclasses
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from clsyncbench.drivers.spec import SYSTEM
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.questions import PROBE_KEYS
from clsyncbench.records import store
from clsyncbench.records.registry import by_device
from clsyncbench.records.schema import Run
from clsyncbench.supervisor.discovery import DiscoveredDevice, chosen_devices, survey_drivers
from clsyncbench.supervisor.lockstep import BUDGET_S, QUICK_BUDGET_S, Lockstep
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Workspace
from clsyncbench.verdicts.check import Checker, subject_of
from clsyncbench.verdicts.comparison import judge_pair
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.verdicts.timeline import OTHER_DISTANCE
from clsyncbench.workflows.check import MachineRecords, read_machine
from clsyncbench.workflows.recorder import Plan, Recorder

SETS, QUICK_SETS = 10, 1
# Cases in doubt are measured again up to each of these numbers of sets, while this much more time is left.
FURTHER_SETS, FURTHER_S = (16, 26, 40), 60.0


class Progress(Protocol):
    def __call__(self, title: str, steps: int) -> Callable[[], None]:
        """Begin a task, and give the call that counts one step of it."""


def had_system_driver(results: Path, machine: str) -> bool:
    shelf = store.open_shelf(results)
    names = {entry.machine for entry in shelf.entries if entry.header.machine == machine}
    return any(target.spec == SYSTEM for name in names for run in shelf.runs(name) for target in run.targets)


def title_of(found: list[DiscoveredDevice]) -> str:
    others = [other.driver for other in found[1:]]
    return " and ".join([found[0].title, *(others if len(others) < 4 else [f"{len(others)} more drivers"])])


def _is_in_doubt(judgement: Judgement, run: Run, sets: int) -> bool:
    """A new slowdown is measured once more as well, since the host may have had a bad minute."""
    is_new = judgement.verdict is Verdict.SLOWER and run.id in judgement.since and sets < FURTHER_SETS[1]
    return not judgement.control and (
        judgement.suspicious or is_new or (judgement.reason == OTHER_DISTANCE and sets == SETS)
    )


def _wide_ratios(run: Run, group: int, min_ratio: float) -> Iterator[str]:
    """Tonight's ratio to the reference is a later night's baseline, so it must be narrow whatever it says."""
    for target in run.targets:
        if target.group == group and (reference := run.reference_for(target)):
            theirs = {result.name: result for result in reference.results}
            for result in (result for result in target.results if result.name in theirs):
                ratio = judge_pair("", theirs[result.name], result, run.declared, 1, min_ratio, paired=True)
                if not ratio.control and ratio.low and ratio.high and ratio.high / ratio.low > min_ratio:
                    yield result.name


def _cases_in_doubt(lockstep: Lockstep, runs: list[Run], plan: Plan, stored: MachineRecords) -> list[str]:
    history, subjects, names = copy.deepcopy(stored.history), set[str](), set[str]()
    for run in runs:
        keys = history.add(replace(run, machine=stored.machine))
        subjects.update(map(subject_of, keys[-len(lockstep.sessions) :]))
        names.update(_wide_ratios(run, lockstep.group, plan.min_ratio))
    judgements = Checker(history, stored.acceptances, plan.min_ratio).judgements()
    names.update(one.case for one in judgements if one.subject in subjects and _is_in_doubt(one, run, lockstep.sets))
    return [name for name in lockstep.accumulators if name in names]


def _settle_doubts(
    lockstep: Lockstep, plan: Plan, recorder: Recorder, stored: MachineRecords, progress: Progress
) -> None:
    give_up = time.monotonic() + FURTHER_S
    for sets in FURTHER_SETS:
        if time.monotonic() > give_up or not (
            names := _cases_in_doubt(lockstep, recorder.runs(complete=True), plan, stored)
        ):
            return
        step = progress(f"cases in doubt: {len(names)}, up to {sets} processes", (sets - lockstep.sets) * len(names))
        while lockstep.sets < sets and time.monotonic() < give_up:
            lockstep.run_set(names, BUDGET_S, step)
            recorder.checkpoint()


def _measure_device(
    lockstep: Lockstep, plan: Plan, recorder: Recorder, stored: MachineRecords | None, progress: Progress
) -> None:
    sets, probes = SETS if plan.mode == "default" else QUICK_SETS, len(PROBE_KEYS) * len(lockstep.sessions)
    found = [session.found for session in lockstep.sessions]
    count_step = progress(title_of(found), sets * len(plan.cases) + (probes if plan.examine else 0))

    def step() -> None:
        count_step()
        recorder.checkpoint()

    for _ in range(sets):
        lockstep.run_set(list(lockstep.accumulators), QUICK_BUDGET_S if plan.quick else BUDGET_S, step, plan.soak_s)
    # Some of its experiments are undefined behaviour, so they have processes of their own.
    if plan.examine:
        lockstep.examine(step)
    if stored:
        _settle_doubts(lockstep, plan, recorder, stored, progress)


def measure(workspace: Workspace, plan: Plan, progress: Progress) -> list[tuple[Run, Path]]:
    survey = survey_drivers(
        workspace, plan.specs, lambda: had_system_driver(plan.results, plan.machine), plan.python32, plan.reference
    )
    groups = by_device(chosen_devices(survey, plan.device))
    if plan.device_name and len(groups) > 1:
        raise SetupError("--device-name names one device, and several were found; choose one with --device")
    if plan.soak_s:  # It watches one driver without a pause.
        groups = [[found] for group in groups for found in group]
    stored = None
    if plan.mode == "default":
        newest = {spec.stored_alias: plan.commits[spec.alias] for spec in plan.specs if spec.alias in plan.commits}
        stored = read_machine(store.open_shelf(plan.results), plan.machine, measuring=True, up_to=newest)
    recorder = Recorder(plan, survey)
    try:
        for number, group in enumerate(groups, 1):
            sessions = [
                DeviceSession(workspace, dataclasses.replace(found, given_name=plan.device_name)) for found in group
            ]
            with Lockstep(sessions, plan.cases, number) as lockstep:
                recorder.devices.append(lockstep)
                _measure_device(lockstep, plan, recorder, stored, progress)
    except KeyboardInterrupt:
        paths = [str(path) for _, path in recorder.save(complete=False)]
        workspace.say(f"Interrupted. What was measured is in {', '.join(paths)}")
        raise
    return recorder.save(complete=True)


def refuse_if_empty(run: Run) -> None:
    """The record stays, so that `check` finds the driver missing."""
    if not run.targets:
        reasons = "; ".join(f"{problem.driver}: {problem.reason}" for problem in run.problems)
        logs = "".join(f"\n{problem.build_log}" for problem in run.problems if problem.build_log)
        advice = "" if run.commits else " `--driver intel` or `--driver pocl` downloads a driver"
        raise SetupError(f"no device to measure. {reasons}.{advice}{logs}")
