"""Keep a run on disk from its first moment, so that a killed run loses seconds at most."""

import os
import platform
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from clsyncbench.catalogue.benchmark import Case, declarations_of
from clsyncbench.drivers.spec import Spec
from clsyncbench.host import linux, placement
from clsyncbench.model.text import publishable
from clsyncbench.model.version import __version__
from clsyncbench.records import store
from clsyncbench.records.schema import FORMAT, Host, Mode, Run
from clsyncbench.supervisor.discovery import Survey
from clsyncbench.supervisor.lockstep import Lockstep
from clsyncbench.verdicts.judgement import MIN_RATIO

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

    @property
    def mode(self) -> Mode:
        return "soak" if self.soak_s else "quick" if self.quick else "default"


def describe_host(machine: str) -> Host:
    timing_cpu, driver_cpus = placement.latency_placement()
    return Host(
        cpu=linux.cpu_model(),
        architecture=platform.machine(),
        kernel=f"{platform.system()} {platform.release()}",
        cpus=tuple(placement.allowed_cpus()),
        usable_cores=placement.usable_cores(),
        timing_cpu=timing_cpu,
        driver_cpus=tuple(driver_cpus),
        governor=linux.governor(timing_cpu),
        environment={name: publishable(os.environ[name]) for name in DRIVER_VARIABLES if name in os.environ},
        # A name that the user chose says that this is the same machine, even if each night has a new container.
        id=linux.host_id() if machine == platform.node() else "",
    )


class Recorder:
    def __init__(self, plan: Plan, survey: Survey) -> None:
        self.plan, self.survey, self.host = plan, survey, describe_host(plan.machine)
        self.started = datetime.now(UTC)
        self.id = store.new_id(self.started)
        self.devices: list[Lockstep] = []
        self.save(complete=False)

    def run(self, complete: bool) -> Run:
        plan = self.plan
        return Run(
            format=FORMAT,
            id=self.id,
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
        )

    def save(self, complete: bool) -> Run:
        self.path = store.save(self.plan.results, run := self.run(complete))
        self.saved_at = time.monotonic()
        return run

    def checkpoint(self) -> None:
        if time.monotonic() - self.saved_at > CHECKPOINT_S:
            self.save(complete=False)
