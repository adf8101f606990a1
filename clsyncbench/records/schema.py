"""The run record, format 1. docs/records.md describes it."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from clsyncbench.model.names import case_name
from clsyncbench.model.outcomes import Outcome

FORMAT = 1
MAX_PROCESSES = 100
Seconds = Annotated[float, Meta(gt=0, lt=1e6)]
Mode = Literal["default", "quick", "soak"]
Identifier = Annotated[str, Meta(pattern=r"^\d{8}T\d{6}Z-[0-9a-f]{12}\Z")]
Moment = Annotated[datetime, Meta(tz=True)]


class Part(Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Result(Part, frozen=True):
    benchmark: str
    params: dict[str, int | str]
    version: int
    per: str
    outcome: Outcome
    reason: str = ""
    guaranteed: bool = True
    note: str = ""
    median_s: Seconds | None = None
    ci_low_s: Seconds | None = None
    ci_high_s: Seconds | None = None
    p99_s: float | None = None
    max_s: float | None = None
    cpu_s: float | None = None
    medians_s: Annotated[tuple[Seconds, ...], Meta(max_length=MAX_PROCESSES)] = ()
    core_trips_ns: tuple[Annotated[int, Meta(gt=0, lt=10**15)], ...] = ()
    histogram: Annotated[tuple[int, ...], Meta(max_length=256)] = ()
    details: dict[str, float] = {}

    def __post_init__(self) -> None:
        if (self.outcome is Outcome.OK) != (self.median_s is not None and len(self.medians_s) > 0):
            raise ValueError("a result has numbers if it is ok, and only then")
        if len(self.core_trips_ns) not in (0, len(self.medians_s)):
            raise ValueError("core_trips_ns must have a value for each process")

    @property
    def failed_unpromised(self) -> bool:
        return self.outcome is Outcome.UNSUPPORTED and not self.guaranteed

    @property
    def name(self) -> str:
        return case_name(self.benchmark, self.params)


class Finding(Part, frozen=True):
    """`answer` is an outcome's name where the experiment itself could not be done."""

    answer: str
    detail: str = ""


class DeviceInfo(Part, frozen=True):
    """The driver's own strings, untouched."""

    platform: str
    platform_version: str
    name: str
    vendor: str
    version: str
    driver_version: str
    opencl_c_version: str
    kind: Literal["cpu", "gpu", "accelerator", "simulator"]
    compute_units: int
    address_bits: int
    pci_address: str
    pci_product: str
    capabilities: tuple[str, ...]


class Target(Part, frozen=True):
    """One device under one driver."""

    spec: str
    driver: str
    package_version: str
    library_hash: str
    device: DeviceInfo
    given_name: str
    packages: dict[str, str]
    other_load_cores: float
    results: tuple[Result, ...]
    findings: dict[str, Finding]
    twin: int = 0


class DriverError(Part, frozen=True):
    """A driver that was asked for and gave no device. It is `expected` if that is no fault."""

    spec: str
    driver: str
    reason: str
    expected: bool = False


class Host(Part, frozen=True):
    cpu: str
    architecture: str
    kernel: str
    cpus: tuple[int, ...]
    usable_cores: int
    timing_cpu: int
    driver_cpus: tuple[int, ...]
    governor: str
    environment: dict[str, str]

    def is_crowded_by(self, busy_cores: float) -> bool:
        return busy_cores > max(0.25, 0.1 * len(self.cpus))


class Run(Part, frozen=True):
    format: int
    id: Identifier
    started: Moment
    duration_s: float
    complete: bool
    machine: str
    label: str
    mode: Mode
    clsyncbench: str
    host: Host
    specs: tuple[str, ...]
    device_filter: str
    targets: tuple[Target, ...]
    problems: tuple[DriverError, ...]


class Acceptance(Part, frozen=True):
    """From run `accepts` on, the cases that match `patterns` have a new baseline. No pattern means everything."""

    format: int
    accepts: Identifier
    machine: str
    patterns: tuple[str, ...]


class FormatOnly(Struct):
    format: int


def is_noisy(run: Run, target: Target) -> bool:
    return run.host.is_crowded_by(target.other_load_cores)


def has_fault(targets: tuple[Target, ...], problems: tuple[DriverError, ...]) -> bool:
    failed = any(result.outcome.failed for target in targets for result in target.results)
    return failed or any(not problem.expected for problem in problems)
