"""A whole run: from a plan to a record on disk."""

import os
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from clsyncbench import __version__
from clsyncbench.catalogue.declaration import Case
from clsyncbench.drivers.spec import SYSTEM, Spec
from clsyncbench.host import linux
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.questions import PROBE_KEYS
from clsyncbench.model.text import publishable
from clsyncbench.records import store
from clsyncbench.records.schema import FORMAT, Host, Mode, Run, Target
from clsyncbench.supervisor.discovery import Survey, chosen_devices, survey_drivers
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Workspace

PROCESSES, BUDGET_S = 10, 0.015
QUICK_PROCESSES, QUICK_BUDGET_S = 1, 0.004
CHECKPOINT_S = 2.0
# Only these reach a record: each changes what a driver does, and none holds a path or a secret.
DRIVER_VARIABLES = (
    "CL_CONFIG_CPU_TARGET_ARCH",
    "CL_CONFIG_CPU_VECTORIZER_MODE",
    "CUDA_VISIBLE_DEVICES",
    "DPCPP_CPU_NUM_CUS",
    "LP_CL",
    "POCL_AFFINITY",
    "POCL_CPU_MAX_CU_COUNT",
    "POCL_DEVICES",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_WORK_GROUP_METHOD",
    "RUSTICL_ENABLE",
)


class Progress(Protocol):
    def __call__(self, title: str, steps: int) -> Callable[[], None]:
        """Begin a task, and give the call that counts one step of it."""


@dataclass(frozen=True)
class Plan:
    cases: list[Case]
    specs: list[Spec]
    results: Path
    machine: str
    label: str = ""
    quick: bool = False
    soak_s: float = 0
    examine: bool = True
    device: str = ""
    device_name: str = ""
    python32: str | None = None

    @property
    def mode(self) -> Mode:
        return "soak" if self.soak_s else "quick" if self.quick else "default"


def describe_host() -> Host:
    timing_cpu, driver_cpus = linux.latency_placement()
    return Host(
        cpu=linux.cpu_model(),
        architecture=platform.machine(),
        kernel=f"{platform.system()} {platform.release()}",
        cpus=tuple(linux.allowed_cpus()),
        usable_cores=linux.usable_cores(),
        timing_cpu=timing_cpu,
        driver_cpus=tuple(driver_cpus),
        governor=linux.governor(),
        environment={name: publishable(os.environ[name]) for name in DRIVER_VARIABLES if name in os.environ},
    )


def had_system_driver(results: Path, machine: str) -> bool:
    runs = store.read_runs(results, lambda _unreadable: None, machine)
    return any(target.spec == SYSTEM for run in runs for target in run.targets)


class Recorder:
    """Keeps a partial record on disk from the first moment, so that a killed run loses seconds at most."""

    def __init__(self, plan: Plan, survey: Survey) -> None:
        self.plan, self.survey, self.host = plan, survey, describe_host()
        self.started = datetime.now(UTC)
        self.id = store.new_id(self.started)
        self.finished: list[Target] = []
        self.current: DeviceSession | None = None
        self.save(complete=False)

    def save(self, complete: bool) -> Run:
        run = Run(
            format=FORMAT,
            id=self.id,
            started=self.started,
            duration_s=round((datetime.now(UTC) - self.started).total_seconds(), 1),
            complete=complete,
            machine=self.plan.machine,
            label=self.plan.label,
            mode=self.plan.mode,
            clsyncbench=__version__,
            host=self.host,
            specs=tuple(self.survey.specs),
            device_filter=self.plan.device,
            targets=(*self.finished, *([self.current.target()] if self.current else [])),
            problems=tuple(self.survey.problems),
        )
        self.path = store.save(self.plan.results, run)
        self.saved_at = time.monotonic()
        return run

    def checkpoint(self) -> None:
        if time.monotonic() - self.saved_at > CHECKPOINT_S:
            self.save(complete=False)


def _measure_device(session: DeviceSession, plan: Plan, recorder: Recorder, progress: Progress) -> None:
    processes = 1 if plan.soak_s else QUICK_PROCESSES if plan.quick else PROCESSES
    count_step = progress(session.found.title, processes * len(plan.cases) + plan.examine * len(PROBE_KEYS))

    def after_each() -> None:
        count_step()
        recorder.checkpoint()

    for _ in range(processes):
        session.replicate(session.accumulators, QUICK_BUDGET_S if plan.quick else BUDGET_S, after_each, plan.soak_s)
    # Last, since some of its experiments are undefined behaviour.
    if plan.examine:
        session.examine(after_each)


def measure(workspace: Workspace, plan: Plan, progress: Progress) -> tuple[Run, Path]:
    survey = survey_drivers(workspace, plan.specs, lambda: had_system_driver(plan.results, plan.machine), plan.python32)
    devices = chosen_devices(survey, plan.device)
    if plan.device_name and len({(found.title.removesuffix(found.alias)) for found in devices}) > 1:
        raise SetupError("--device-name names one device, and several were found; choose one with --device")
    recorder = Recorder(plan, survey)
    try:
        for found in devices:
            recorder.current = session = DeviceSession(workspace, found, plan.cases, plan.device_name)
            _measure_device(session, plan, recorder, progress)
            recorder.current, recorder.finished = None, [*recorder.finished, session.target()]
    except KeyboardInterrupt:
        recorder.save(complete=False)
        workspace.say(f"Interrupted. What was measured is in {recorder.path}")
        raise
    return recorder.save(complete=True), recorder.path


def refuse_if_empty(run: Run) -> None:
    """The record stays, so that `check` finds the driver missing."""
    if not run.targets:
        reasons = "; ".join(f"{problem.driver}: {problem.reason}" for problem in run.problems)
        raise SetupError(f"no device to measure. {reasons}. `--driver intel` or `--driver pocl` downloads a driver")
