"""What to call a device, a driver and its version. An upgrade must not change the first two."""

import functools
import re
from dataclasses import dataclass

from clsyncbench.model.devices import DeviceInfo
from clsyncbench.records.schema import Run, Target

FAMILIES = {
    r"Portable Computing Language": "pocl",
    r"Intel.*(Graphics)": "intel-gpu",
    r"Intel.*FPGA": "intel-fpga",
    r"Intel": "intel",
    r"NVIDIA": "nvidia",
    r"AMD Accelerated": "amd",
    r"ARM Platform": "mali",
}
# What drivers add to a name, and change in an upgrade.
DECORATIONS = (
    r"\((R|TM)\)",
    r"\s*\([^()]*\b(LLVM|DRM|ACO)\b[^()]*\)",
    r"[-:+](xnack|sramecc)[-+]?",
    r"(?<=^zink) Vulkan [\d.]+",
    r"^NVIDIA (?=GeForce|Tesla|Quadro|TITAN)",
)
# The back end, then LLVM's name for the processor, which may be empty, unless that is the only name.
POCL_NAME = re.compile(
    r"(pthread|cpu-minimal|basic|cpu|tbb)-+(?:generic-|(?:[a-z0-9_]+-)+(?=.*[A-Z])|(.+)-(?=\2$))?(.+)"
)
SINGLE_THREADED = " (single-threaded)"


def driver_family(device: DeviceInfo) -> str:
    known = (family for pattern, family in FAMILIES.items() if re.match(pattern, device.platform))
    return next(known, None) or re.sub(r"\W+", "-", device.platform.lower()).strip("-") or "unnamed"


def hardware_name(device: DeviceInfo) -> str:
    name = device.name
    if driver_family(device) == "pocl" and (found := POCL_NAME.fullmatch(name.strip())):
        name = found[3] + (SINGLE_THREADED if found[1] in ("basic", "cpu-minimal") else "")
    for decoration in DECORATIONS:
        name = re.sub(decoration, "", name)
    return " ".join(name.split()) or "unnamed device"


def driver_version(device: DeviceInfo) -> str:
    """Mali's is always that of OpenCL, with the release in the device's version. Adreno's is a whole sentence."""
    release = re.search(r"\b[rg]\d+p\d+[\w-]*", device.version) if driver_family(device) == "mali" else None
    release = release or re.search(r"(?<=Compiler )E\d[\d.]+", device.driver_version)
    return release[0] if release else device.driver_version.strip()


def short_commit(commit: str) -> str:
    return commit[:10]


def shown_version(target: Target) -> str:
    return target.package_version or short_commit(target.commit) or driver_version(target.device)


@functools.lru_cache(4096)
def version_order(version: str) -> tuple[tuple[int, int, str], ...]:
    """Numbers compare as numbers, and a pre-release comes before its release."""
    parts = re.findall(r"\d{1,30}|[a-z]+", version.lower())
    early = ("dev", "devel", "pre", "alpha", "beta", "rc")
    ranked = [(3, int(part), "") if part.isdigit() else (0 if part in early else 2, 0, part) for part in parts]
    return (*ranked, (1, 0, ""))


@dataclass(frozen=True)
class Build:
    version: str
    reported: str  # By the driver itself. A package may be numbered differently.
    hash: str
    label: str
    is_package: bool = False
    commit: str = ""

    @classmethod
    def of(cls, run: Run, target: Target) -> "Build":
        return cls(
            shown_version(target),
            driver_version(target.device),
            target.library_hash,
            run.label,
            bool(target.package_version),
            target.commit,
        )

    @functools.cached_property
    def order(self) -> tuple[object, ...]:
        """Commits' hashes have none, so they stay in the order of the history."""
        return version_order(self.reported), version_order("" if self.commit else self.version)

    def change_from(self, before: "Build") -> str:
        """Both sides of a step, by the first thing that tells them apart. Nothing if the driver is the same."""
        if (before.version, before.hash) == (self.version, self.hash):
            return ""
        sides = (before.version, self.version), (before.label, self.label), (before.hash, self.hash)
        return next((f"{old} → {new}" for old, new in sides if old and new and old != new), "")


def answers_to(text: str, info: DeviceInfo, driver: str, twin: int) -> bool:
    """Does --device TEXT choose this device?"""
    return any(
        text.lower() in name.lower() for name in (title_of(info, driver, twin), info.name, info.kind, info.pci_address)
    )


def title_of(info: DeviceInfo, driver: str, twin: int) -> str:
    return f"{numbered_name(info, twin)} with {driver}"


def numbered_name(info: DeviceInfo, twin: int) -> str:
    return f"{hardware_name(info)} #{twin + 1}" if twin else hardware_name(info)


def target_title(target: Target) -> str:
    title, version = title_of(target.device, target.driver, target.twin), shown_version(target)
    return title if f"@{version}" in title else f"{title} ({version})"
