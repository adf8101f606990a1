"""`example`: measure one case, and keep what a C program needs to do the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.catalogue.loading import built_in
from clsyncbench.catalogue.selection import parse_axes
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.model.blueprint import Blueprint
from clsyncbench.model.declaration import Tag
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records.schema import Declarations, Target
from clsyncbench.supervisor.discovery import DiscoveredDevice, chosen_devices, survey_drivers
from clsyncbench.supervisor.lockstep import BUDGET_S, Lockstep
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Say, exclusive_workspace
from clsyncbench.workflows.requests import Choice
from clsyncbench.workflows.run import SETS, Progress


@dataclass(frozen=True, kw_only=True)
class ExampleRequest(Choice):
    drivers: Sequence[str] = ()


@dataclass(frozen=True)
class Example:
    """A case that gave no figure has no `blueprint`."""

    found: DiscoveredDevice
    target: Target
    declared: Declarations
    blueprint: Blueprint | None


def _one_case(request: ExampleRequest) -> Case:
    chosen = built_in().select(request.patterns, False, parse_axes(request.axes))
    if not (cases := [case for case in chosen if case.has(Tag.EXAMPLE)]):
        covered = dict.fromkeys(one.benchmark.name for one in built_in().select() if one.has(Tag.EXAMPLE))
        raise SetupError(f"{chosen[0].benchmark.name} has no example; these have: {', '.join(covered)}")
    if len(cases) > 1:
        raise SetupError(f"example takes one case, and {len(cases)} are chosen; try '{cases[0].name}'")
    return cases[0]


def blueprint_of(lockstep: Lockstep) -> Blueprint | None:
    """Each process calibrates anew. That of the typical one is kept."""
    (result,) = lockstep.targets()[0].results
    if not result.median_s:
        return None
    by_set = dict(zip(result.set_numbers, result.medians_s, strict=True))
    typical = min(by_set, key=lambda number: abs(by_set[number] - (result.median_s or 0)))
    return (lockstep.kept or {})[typical, 0].blueprint


def example(request: ExampleRequest, say: Say, progress: Progress) -> Example:
    case, specs = _one_case(request), Resolver(say, request.build).drivers(request.drivers)
    with exclusive_workspace(say, request.deadline) as workspace:
        survey = survey_drivers(workspace, specs, lambda: False)
        if not (devices := chosen_devices(survey, request.device)):
            raise SetupError(f"no device: {'; '.join(f'{one.driver}: {one.reason}' for one in survey.problems)}")
        if len(devices) > 1:
            titles = "; ".join(one.title for one in devices)
            raise SetupError(f"example takes one driver on one device; use --driver or --device to choose of: {titles}")
        with Lockstep([DeviceSession(workspace, devices[0])], [case]) as lockstep:
            lockstep.kept, step = {}, progress(devices[0].title, SETS)
            for _ in range(SETS):
                lockstep.run_set([case.name], BUDGET_S, step)
    return Example(devices[0], lockstep.targets()[0], lockstep.declared, blueprint_of(lockstep))
