"""What `doctor` finds out: drivers, experiments, and just enough cases to name a way to signal."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from clsyncbench import catalogue
from clsyncbench.drivers.spec import Spec
from clsyncbench.host import linux
from clsyncbench.model.questions import PROBE_KEYS
from clsyncbench.records.schema import DriverError, Host, Target
from clsyncbench.supervisor.discovery import chosen_devices, survey_drivers
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Workspace
from clsyncbench.workflows.run import QUICK_BUDGET_S, Progress, describe_host

CASES = (
    r"roundtrip\.launch",
    r"pingpong\.relaunch",
    r"pingpong\.atomic\(memory=(svm|mapped), protocol=loadstore, order=relaxed, lines=1, polling=plain, bits=32",
    r"pingpong\.atomic\(memory=svm, protocol=cas, order=relaxed",
    r"pipes\.native\(reserve=work_group, bytes=4, group=256, batch=1",
)
PROCESSES = 3
LOAD_WINDOW_S = 0.3


@dataclass(frozen=True)
class Diagnosis:
    host: Host
    busy_cores: float
    targets: tuple[Target, ...]
    problems: tuple[DriverError, ...]


def examine(
    workspace: Workspace, specs: list[Spec], device: str, had_system_driver: Callable[[], bool], progress: Progress
) -> Diagnosis:
    busy_before_s = linux.busy_seconds()
    time.sleep(LOAD_WINDOW_S)
    busy_cores = (linux.busy_seconds() - busy_before_s) / LOAD_WINDOW_S
    survey, targets = survey_drivers(workspace, specs, had_system_driver), []
    for found in chosen_devices(survey, device):
        session = DeviceSession(workspace, found, catalogue.select(CASES))
        step = progress(found.title, PROCESSES * len(session.accumulators) + len(PROBE_KEYS))
        for _ in range(PROCESSES):
            session.replicate(session.accumulators, QUICK_BUDGET_S, step)
        session.examine(step)
        targets.append(session.target())
    return Diagnosis(describe_host(), round(busy_cores, 2), tuple(targets), tuple(survey.problems))
