"""What `doctor` finds out: drivers, experiments, and just enough cases to name a way to signal."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from clsyncbench.catalogue.benchmark import declarations_of
from clsyncbench.catalogue.loading import built_in
from clsyncbench.drivers.spec import SYSTEM, Spec, build_option
from clsyncbench.drivers.variables import bracketed
from clsyncbench.host.processes import OtherLoad
from clsyncbench.model.declaration import Declaration, Tag
from clsyncbench.model.questions import PROBE_KEYS
from clsyncbench.records.schema import DriverError, Host, Target
from clsyncbench.supervisor.discovery import DiscoveredDevice, chosen_devices, survey_drivers
from clsyncbench.supervisor.lockstep import QUICK_BUDGET_S, Lockstep
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Workspace
from clsyncbench.workflows.commands import device_option
from clsyncbench.workflows.recorder import describe_host
from clsyncbench.workflows.run import Progress

SETS = 3
LOAD_WINDOW_S = 0.3


@dataclass(frozen=True)
class Diagnosis:
    """`options` choose each target's driver and device in another command."""

    host: Host
    busy_cores: float
    targets: tuple[Target, ...]
    problems: tuple[DriverError, ...]
    benchmarks: tuple[Declaration, ...]
    options: tuple[tuple[str, ...], ...]


def _options_for(found: DiscoveredDevice, is_alone: bool) -> tuple[str, ...]:
    is_one_of_many = found.spec.name == SYSTEM and not is_alone
    text = found.loadable.library + bracketed(found.spec.variables) if is_one_of_many else found.spec.text
    driver = ["--driver", text, *build_option([found.spec])]
    return (*driver, *([] if is_alone else device_option(found.device, found.twin)))


def diagnose(
    workspace: Workspace, specs: list[Spec], device: str, had_system_driver: Callable[[], bool], progress: Progress
) -> Diagnosis:
    load = OtherLoad()
    time.sleep(LOAD_WINDOW_S)
    busy_cores = load.cores(LOAD_WINDOW_S)
    cases = [case for case in built_in().select() if case.has(Tag.DOCTOR)]
    survey, targets = survey_drivers(workspace, specs, had_system_driver), []
    for found in (devices := chosen_devices(survey, device)):
        step = progress(found.title, SETS * len(cases) + len(PROBE_KEYS))
        with Lockstep([DeviceSession(workspace, found)], cases) as lockstep:
            for _ in range(SETS):
                lockstep.run_set(list(lockstep.accumulators), QUICK_BUDGET_S, step)
            lockstep.examine(step)
        targets += lockstep.targets()
        survey.problems += lockstep.errors
    declarations = tuple(declarations_of(cases).values())
    options = tuple(_options_for(found, is_alone=len(survey.devices) == 1) for found in devices)
    return Diagnosis(describe_host(""), busy_cores, tuple(targets), tuple(survey.problems), declarations, options)
