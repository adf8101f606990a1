"""The commands that verdicts print: to measure a case again, to find its first bad commit, and to report it."""

from collections.abc import Sequence

from msgspec.structs import replace

from clsyncbench.drivers.recall import recall
from clsyncbench.drivers.spec import SYSTEM, SYSTEM_32, Spec, build_option
from clsyncbench.host.shell import command_line
from clsyncbench.model.devices import DeviceInfo
from clsyncbench.records.identity import numbered_name
from clsyncbench.verdicts.history import DeviceHistory
from clsyncbench.verdicts.judgement import MIN_EFFECT_PERCENT, Judgement


def least_effect_option(percent: float) -> list[str]:
    return [] if percent == MIN_EFFECT_PERCENT else ["--least-effect", f"{percent:g}"]


def device_option(device: DeviceInfo, twin: int) -> list[str]:
    return ["--device", device.pci_address or numbered_name(device, twin)]


def can_bisect(good: Spec, bad: Spec) -> bool:
    """They are two commits of one repository, or two releases of one package, under the same settings."""
    if good.variables != bad.variables:
        return False
    if good.source and bad.source:
        return good.source.repository == bad.source.repository and good.source != bad.source
    return good.package == bad.package != "" and good.version != bad.version


def bisect_command(good: Spec, bad: Spec, case: str, options: Sequence[str]) -> str:
    if not can_bisect(good, bad):
        return ""
    return command_line(["clsyncbench", "bisect", good.text, bad.text, *build_option([bad]), *options, "-b", case])


def inspect_command(specs: Sequence[Spec], case: str, options: Sequence[str]) -> str:
    drivers = [word for spec in specs for word in ("--driver", spec.text)]
    return command_line(["clsyncbench", "inspect", case, *drivers, *build_option(specs), *options])


class NightlyCommands:
    """For one device and driver. Each is empty if this machine does not know where the driver is."""

    def __init__(self, device: DeviceHistory, where_stored: Sequence[str], least_effect: float) -> None:
        target, self.device = device.target, device
        self.driver = recall(target.spec, device.builds[max(device.builds)])
        self.on_device = device_option(target.device, target.twin)
        self.judging = [*self.on_device, *least_effect_option(least_effect)]
        self.where_stored = where_stored

    def _rerun(self, driver: Spec, case: str) -> str:
        specs = [driver]
        words = ["--driver", *([SYSTEM, "--python32", str(driver.path)] if driver.name == SYSTEM_32 else [driver.text])]
        if reference := self.device.references.get(max(self.device.builds)):
            if not (theirs := recall(reference[0], reference[2])):
                return ""
            specs, words = [driver, theirs], [*words, "--reference", theirs.text]
        return command_line(
            ["clsyncbench", "run", *words, *build_option(specs), *self.where_stored, *self.judging, "-b", case]
        )

    def _pinned(self, version: str) -> Spec | None:
        build = next(build for build in self.device.builds.values() if build.version == version)
        spec = recall(self.device.target.spec, build) if build.commit or build.is_package else None
        return spec and (spec.at_commit(build.commit) if spec.source else spec.release(version))

    def added_to(self, judgement: Judgement) -> Judgement:
        driver, case = self.driver, judgement.case
        if not (driver and case and (judgement.is_regression or (judgement.suspicious and not judgement.control))):
            return judgement
        judgement = replace(judgement, rerun=self._rerun(driver, case))
        if not judgement.is_regression or driver.name == SYSTEM_32:
            return judgement
        good, bad = map(self._pinned, judgement.builds) if judgement.builds else (None, None)
        return replace(
            judgement,
            bisect=bisect_command(good, bad, case, self.judging) if good and bad else "",
            inspect=inspect_command([good, bad] if good and bad and good != bad else [driver], case, self.on_device),
        )
