"""From specs to devices, with a reason for each driver that gives none."""

import functools
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from clsyncbench.drivers.builds import BuildFailed
from clsyncbench.drivers.download import installed_prefix
from clsyncbench.drivers.locate import libraries_at, search_path
from clsyncbench.drivers.recall import remember
from clsyncbench.drivers.spec import SYSTEM, SYSTEM_32, Spec, parse_spec
from clsyncbench.host.identity import architecture
from clsyncbench.host.placement import latency_placement
from clsyncbench.model.devices import DeviceInfo, Placement
from clsyncbench.model.outcomes import CaseAborted, SetupError
from clsyncbench.model.protocol import DescribeDriver, DriverDescription, ListRegistered
from clsyncbench.model.text import publishable
from clsyncbench.records.identity import answers_to, driver_family, hardware_name, title_of
from clsyncbench.records.schema import DriverError
from clsyncbench.supervisor.process import OptionalCallFailed
from clsyncbench.supervisor.workspace import Loadable, Workspace


@dataclass(frozen=True, eq=False)
class DiscoveredDevice:
    """A device that a driver offers. `driver` is the name that records have for it."""

    spec: Spec
    driver: str
    loadable: Loadable
    description: DriverDescription
    index: int
    twin: int = 0
    slot_twin: int = 0
    given_name: str = ""

    @property
    def device(self) -> DeviceInfo:
        return self.description.devices[self.index]

    @functools.cached_property
    def placement(self) -> Placement:
        return latency_placement(self.device.pci_address)

    @property
    def title(self) -> str:
        return title_of(self.device, self.driver, self.twin)


@dataclass
class Survey:
    specs: list[str] = field(default_factory=list)
    devices: list[DiscoveredDevice] = field(default_factory=list)
    problems: list[DriverError] = field(default_factory=list)
    unloadable: dict[str, Loadable] = field(default_factory=dict)


class _Surveyor:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.survey = workspace, Survey()

    def note(self, spec: Spec, name: str, reason: str, expected: bool = False, loaded: bool = False) -> None:
        problem = DriverError(spec.alias, name + spec.settings, publishable(reason), expected, is_the_drivers=loaded)
        self.survey.problems.append(problem)

    def _libraries(self, spec: Spec) -> list[tuple[str, Loadable]]:
        """Each with a name to complain of it by."""
        workspace = self.workspace
        if spec.name in (SYSTEM, SYSTEM_32):
            python = str(spec.path) if spec.path else None
            with workspace.plain_worker(python, spec.variables) as worker:
                registered = worker.ask(ListRegistered())
            return [(f"{spec.name}:{one.name}", Loadable(one.library, python, spec.variables)) for one in registered]
        if spec.package:
            (library, *_) = libraries_at(installed_prefix(spec, workspace.say))
            # On Linux a package finds its own libraries, and holds others that a worker's Python must not load.
            searched = (Path(library).parent,) if sys.platform == "win32" else ()
            return [(spec.name, Loadable(library, None, spec.variables, searched))]
        path = workspace.builds.prefix(spec.source) if spec.source else spec.path
        assert path is not None
        try:
            libraries = libraries_at(path)
        except SetupError as error:
            raise SetupError(str(error).replace(str(path), "$PREFIX" if spec.source else "its path")) from None
        return [(spec.name, Loadable(one, None, spec.variables, tuple(search_path(path, one)))) for one in libraries]

    def add(self, spec: Spec) -> None:
        self.survey.specs.append(spec.alias)
        try:
            entries = self._libraries(spec)
        except BuildFailed as failure:
            log = publishable(failure.excerpt)
            return self.survey.problems.append(DriverError(spec.alias, spec.alias, str(failure), build_log=log))
        except (SetupError, CaseAborted) as error:
            return self.note(spec, spec.name, str(error))
        if not entries:
            self.note(spec, spec.name, "no OpenCL driver is installed", expected=True)
        loaded: dict[str, str] = {}
        for name, driver in entries:
            self._load(spec, name, driver, loaded, one_of_many=name != spec.name or len(entries) > 1)
        return None

    def _load(self, spec: Spec, name: str, driver: Loadable, loaded: dict[str, str], one_of_many: bool) -> None:
        if not driver.library:
            return self.note(spec, name, "its .icd file is not one line of text that names a library")
        try:
            with self.workspace.worker(driver) as worker:
                described = worker.ask(DescribeDriver(driver.library, str(self.workspace.digests)))
        except OptionalCallFailed:
            return self._load(spec, name, driver, loaded, one_of_many)
        except CaseAborted as failure:
            self.survey.unloadable[name + spec.settings] = driver
            is_stale = one_of_many and f"{Path(driver.library).name}: cannot open" in str(failure)
            return self.note(spec, name, f"{failure} (a stale .icd file?)" if is_stale else str(failure), loaded=True)
        if described.build.path in loaded:
            return self.note(spec, name, f"a duplicate of {loaded[described.build.path]}", expected=True)
        loaded[described.build.path] = name
        if not described.devices:
            reason = ": ".join(filter(None, ("it loads, but offers no device", described.why_no_device)))
            return self.note(spec, name, reason, expected=one_of_many, loaded=True)
        if spec.path or spec.source or spec.variables:
            remember(spec, described.build.hash)
        alias = f"{spec.name}:{driver_family(described.devices[0])}" if one_of_many else spec.name
        if any(found.driver == alias + spec.settings for found in self.survey.devices):  # Two builds of one family.
            alias = f"{alias}:{Path(driver.library).name if name == spec.name else name.partition(':')[2]}"
        alias += spec.settings
        twins, slot_twins = Counter[str](), Counter[str]()
        # By slot, since a driver may list identical cards in any order.
        for index, info in sorted(enumerate(described.devices), key=lambda entry: entry[1].pci_address):
            twin, slot_twin = twins[hardware_name(info)], slot_twins[info.pci_address] if info.pci_address else 0
            self.survey.devices.append(DiscoveredDevice(spec, alias, driver, described, index, twin, slot_twin))
            twins[hardware_name(info)] += 1
            slot_twins[info.pci_address] += 1
        return None


def survey_drivers(
    workspace: Workspace,
    specs: list[Spec],
    had_system_driver: Callable[[], bool],
    python32: str | None = None,
    reference: Spec | None = None,
) -> Survey:
    """With no spec: the system's drivers, or on a machine that never had one, a downloaded one."""
    surveyor = _Surveyor(workspace)
    survey = surveyor.survey
    for spec in specs or [parse_spec(SYSTEM)]:
        surveyor.add(spec)
    if SYSTEM in survey.specs and not any(found.spec.alias == SYSTEM for found in survey.devices):
        if had_system_driver():
            surveyor.note(parse_spec(SYSTEM), SYSTEM, "this machine had a system driver before, and now has no device")
        elif not specs:
            surveyor.add(parse_spec("intel" if architecture() == "x86_64" else "pocl"))
    if reference and reference.alias not in survey.specs:
        surveyor.add(reference)
    if python32:
        surveyor.add(Spec(SYSTEM_32, path=Path(python32)))
    return survey


def chosen_devices(survey: Survey, text: str) -> list[DiscoveredDevice]:
    devices = [found for found in survey.devices if answers_to(text, found.device, found.driver, found.twin)]
    if survey.devices and not devices:
        raise SetupError(f"--device {text!r} matches none of: {'; '.join(found.title for found in survey.devices)}")
    return devices
