"""Measure two drivers in turn, until each case is decided."""

import random
from collections.abc import Sequence

from clsyncbench.catalogue.declaration import Case
from clsyncbench.drivers.spec import Spec
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records.identity import hardware_name, target_title
from clsyncbench.supervisor.discovery import DiscoveredDevice, chosen_devices, survey_drivers
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Workspace
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.verdicts.pairs import Pairs, judge_in_stages, paired
from clsyncbench.workflows.run import BUDGET_S, Progress


def _devices(workspace: Workspace, spec: Spec, device: str) -> list[DiscoveredDevice]:
    survey = survey_drivers(workspace, [spec], had_system_driver=lambda: False)
    if not survey.devices:
        raise SetupError(
            f"driver {spec.text!r} gives no device: {'; '.join(problem.reason for problem in survey.problems)}"
        )
    return chosen_devices(survey, device)


def _pair_devices(
    old: list[DiscoveredDevice], new: list[DiscoveredDevice]
) -> list[tuple[DiscoveredDevice, DiscoveredDevice | None]]:
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]

    def partner(found: DiscoveredDevice) -> DiscoveredDevice | None:
        same = [
            other
            for other in new
            if (found.info.pci_address and other.info.pci_address == found.info.pci_address)
            or (hardware_name(other.info), other.twin) == (hardware_name(found.info), found.twin)
        ]
        return min(same, key=lambda other: other.info.platform != found.info.platform, default=None)

    pairs = [(found, partner(found)) for found in old]
    if not any(other for _, other in pairs):
        raise SetupError("the two drivers have no device in common; choose one of each with --device")
    return pairs


def _compare_on_device(sides: list[DeviceSession], cases: int, min_ratio: float, progress: Progress) -> list[Judgement]:
    done = 0

    def measure(names: Sequence[str], processes: int) -> Pairs:
        nonlocal done
        step = progress(f"up to {processes} processes a side; cases: {len(names)}", 2 * (processes - done) * len(names))
        for _ in range(done, processes):
            # Who goes first is drawn anew, so that no drift of the host favours one side.
            for side in random.sample(sides, 2):
                side.replicate(names, BUDGET_S, step)
        done = processes
        return paired(*(side.target().results for side in sides))

    subject = " → ".join(target_title(side.target()) for side in sides)
    return judge_in_stages(subject, list(sides[0].accumulators), cases, min_ratio, measure)


def compare_drivers(
    workspace: Workspace, old: Spec, new: Spec, device: str, cases: list[Case], min_ratio: float, progress: Progress
) -> list[Judgement]:
    pairs = _pair_devices(_devices(workspace, old, device), _devices(workspace, new, device))
    judgements = []
    for before, after in pairs:
        if after is None:
            judgements.append(
                Judgement(before.title, "", Verdict.MISSING, reason="the second driver does not offer it")
            )
        else:
            sides = [DeviceSession(workspace, found, cases) for found in (before, after)]
            judgements += _compare_on_device(sides, len(cases) * len(pairs), min_ratio, progress)
    return judgements
