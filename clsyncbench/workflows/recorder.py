"""Keep a run on disk from its first moment, so that a killed run loses seconds at most."""

import os
import platform
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from clsyncbench.catalogue.benchmark import Case, declarations_of
from clsyncbench.drivers.spec import Spec
from clsyncbench.drivers.variables import shown
from clsyncbench.host import identity, placement
from clsyncbench.host.current import system
from clsyncbench.model.version import __version__
from clsyncbench.records import store
from clsyncbench.records.schema import FORMAT, Commit, DriverError, Host, Mode, Run, Target
from clsyncbench.supervisor.discovery import Survey
from clsyncbench.supervisor.lockstep import Lockstep
from clsyncbench.verdicts.judgement import MIN_RATIO

CHECKPOINT_S = 2.0
# Of the environment, only drivers' own settings reach a record.
DRIVER_VARIABLES = re.compile(
    r"(POCL|CL_CONFIG|DPCPP_CPU|RUSTICL|CLVK|ROC|ROCR|HSA|AMD_OCL|AMD_SERIALIZE|IGC|NEO|ZE|ZEX)_\w+"
    r"|CUDA_VISIBLE_DEVICES|LP_CL|AMD_DIRECT_DISPATCH|GPU_(DEVICE_ORDINAL|MAX_HW_QUEUES|FORCE_\w+)"
    r"|NEOReadDebugKeys|EnableDirectSubmission|OverrideDefaultFP64Settings",
    re.IGNORECASE,  # Windows has names in capitals.
)


@dataclass(frozen=True)
class Plan:
    """What to measure. `chosen` says that the cases or drivers are a part of the job's, and `matrix` is asv's."""

    cases: list[Case]
    specs: list[Spec]
    results: Path
    machine: str
    reference: Spec | None = None
    label: str = ""
    quick: bool = False
    soak_s: float = 0
    chosen: bool = False
    examine: bool = False
    device: str = ""
    device_name: str = ""
    python32: str | None = None
    min_ratio: float = MIN_RATIO
    matrix: tuple[str, ...] = ()
    commits: dict[str, Commit] = field(default_factory=dict)

    @property
    def mode(self) -> Mode:
        return "soak" if self.soak_s else "quick" if self.quick else "default"


def describe_host(machine: str) -> Host:
    placed = placement.latency_placement()
    return Host(
        cpu=system.cpu_model(),
        cpu_design=system.cpu_design(),
        architecture=identity.architecture(),
        kernel=identity.operating_system(),
        cpus=tuple(system.allowed_cpus()),
        usable_cores=placement.usable_cores(),
        timing_cpu=placed.timing_cpu,
        driver_cpus=placed.driver_cpus,
        governor=system.governor(placed.timing_cpu),
        environment={
            name: shown(name, value) for name, value in sorted(os.environ.items()) if DRIVER_VARIABLES.fullmatch(name)
        },
        # A name that the user chose says that this is the same machine, even if each night has a new container.
        id=identity.host_id() if machine == platform.node() else "",
    )


def _of_one_commit(whole: Run, specs: list[Spec], run_id: str) -> Run:
    """Its part of a run of several, and the reference's. It goes by the name of its branch."""
    stored = {spec.alias: spec.stored_alias for spec in specs} | {whole.reference: whole.reference}

    def renamed[Named: (Target, DriverError)](parts: Iterable[Named]) -> tuple[Named, ...]:
        def driver(part: Named) -> str:
            spec = next((spec for spec in specs if spec.alias == part.spec), None)
            return part.driver.replace(spec.name, spec.stored_name, 1) if spec else part.driver

        return tuple(replace(one, spec=stored[one.spec], driver=driver(one)) for one in parts if one.spec in stored)

    return replace(
        whole,
        id=run_id,
        specs=tuple(stored[alias] for alias in whole.specs if alias in stored),
        targets=renamed(whole.targets),
        problems=renamed(whole.problems),
        commits={spec.stored_alias: whole.commits[spec.alias] for spec in specs},
    )


class Recorder:
    """Specs that have a `stored_name` give a record for each commit."""

    def __init__(self, plan: Plan, survey: Survey) -> None:
        self.plan, self.survey, self.host = plan, survey, describe_host(plan.machine)
        self.started = datetime.now(UTC)
        self.by_commit: dict[str, list[Spec]] = {}
        for spec in plan.specs:
            if spec.source and spec.stored_name:
                self.by_commit.setdefault(spec.source.commit, []).append(spec)
        count = len(self.by_commit) or 1
        self.ids = [store.new_id(self.started + timedelta(milliseconds=number)) for number in range(count)]
        self.devices: list[Lockstep] = []
        self.save(complete=False)

    def runs(self, complete: bool) -> list[Run]:
        plan = self.plan
        whole = Run(
            format=FORMAT,
            id=self.ids[0],
            started=self.started,
            duration_s=round((datetime.now(UTC) - self.started).total_seconds(), 1),
            complete=complete,
            machine=plan.machine,
            label=plan.label,
            mode=plan.mode,
            clsyncbench=__version__,
            host=self.host,
            specs=tuple(self.survey.specs),
            device_filter=plan.device,
            targets=tuple(target for device in self.devices for target in device.targets()),
            problems=(*self.survey.problems, *(error for device in self.devices for error in device.errors)),
            benchmarks=tuple(declarations_of(plan.cases).values()),
            reference=plan.reference.alias if plan.reference else "",
            narrowed=plan.chosen or bool(plan.device),
            matrix=plan.matrix,
            commits=plan.commits,
        )
        return [_of_one_commit(whole, *one) for one in zip(self.by_commit.values(), self.ids, strict=False)] or [whole]

    def save(self, complete: bool) -> list[tuple[Run, Path]]:
        saved = [(run, store.save(self.plan.results, run)) for run in self.runs(complete)]
        self.saved_at = time.monotonic()
        return saved

    def checkpoint(self) -> None:
        if time.monotonic() - self.saved_at > CHECKPOINT_S:
            self.save(complete=False)
