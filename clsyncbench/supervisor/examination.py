"""What `doctor` finds out: drivers, experiments, and just enough cases to name a way to signal."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from clsyncbench import cases, linux
from clsyncbench.drivers.spec import Spec
from clsyncbench.questions import PROBE_KEYS
from clsyncbench.records.schema import Host, Problem, Target
from clsyncbench.supervisor.bench import Bench
from clsyncbench.supervisor.campaign import Campaign
from clsyncbench.supervisor.discovery import chosen_devices, survey_drivers
from clsyncbench.supervisor.run import QUICK_BUDGET_S, Progress, describe_host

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
class Examination:
    host: Host
    busy_cores: float
    targets: tuple[Target, ...]
    problems: tuple[Problem, ...]


def examine(
    bench: Bench, specs: list[Spec], device: str, had_system_driver: Callable[[], bool], progress: Progress
) -> Examination:
    busy_before_s = linux.busy_seconds()
    time.sleep(LOAD_WINDOW_S)
    busy_cores = (linux.busy_seconds() - busy_before_s) / LOAD_WINDOW_S
    survey, targets = survey_drivers(bench, specs, had_system_driver), []
    for found in chosen_devices(survey, device):
        campaign = Campaign(bench, found, cases.select(CASES))
        step = progress(found.title, PROCESSES * len(campaign.tallies) + len(PROBE_KEYS))
        for _ in range(PROCESSES):
            campaign.replicate(campaign.tallies, QUICK_BUDGET_S, step)
        campaign.examine(step)
        targets.append(campaign.target())
    return Examination(describe_host(), round(busy_cores, 2), tuple(targets), tuple(survey.problems))
