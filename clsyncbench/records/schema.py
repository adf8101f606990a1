"""The run record, format 2. docs/records.md describes it.

A later field must have a default, so that records already written stay whole.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from clsyncbench.model.declaration import SECONDS, Declaration, Tag
from clsyncbench.model.devices import DeviceInfo, Finding, Placement
from clsyncbench.model.names import Params, case_name
from clsyncbench.model.outcomes import Outcome

FORMAT = 2
MAX_PROCESSES = 100
_COMPILER_ERROR = re.compile(r"error\b|undefined|not found|unimplemented", re.IGNORECASE)
Seconds = Annotated[float, Meta(gt=0, lt=1e6)]
Amount = Annotated[float, Meta(ge=0)]
Nanoseconds = Annotated[int, Meta(gt=0, lt=10**15)]
Mode = Literal["default", "quick", "soak"]
Pairing = Literal["", "lockstep", "alternated"]
Identifier = Annotated[str, Meta(pattern=r"^\d{8}T\d{6}Z-[0-9a-f]{12}\Z")]
Moment = Annotated[datetime, Meta(tz=True)]


class Part(Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Result(Part, frozen=True):
    """A time is in `median_s` and `medians_s`. Anything else that a plain asv benchmark tracks is in `value`."""

    benchmark: str
    params: Params
    version: int
    per: str
    outcome: Outcome
    reason: str = ""
    guaranteed: bool = True
    note: str = ""
    source: str = ""
    known_fault: str = ""
    unit: str = SECONDS
    value: float | None = None
    median_s: Seconds | None = None
    ci_low_s: Seconds | None = None
    ci_high_s: Seconds | None = None
    p99_s: Amount | None = None
    max_s: Amount | None = None
    cpu_s: Amount | None = None
    growth_bytes: Amount | None = None
    core_trip_ns: Nanoseconds | None = None
    histogram: Annotated[tuple[int, ...], Meta(max_length=256)] = ()
    details: dict[str, float] = {}
    # Each of these is empty, or has a value for each process.
    values: Annotated[tuple[float, ...], Meta(max_length=MAX_PROCESSES)] = ()
    medians_s: Annotated[tuple[Seconds, ...], Meta(max_length=MAX_PROCESSES)] = ()
    p99s_s: tuple[Amount, ...] = ()
    cpus_s: tuple[Amount, ...] = ()
    growths_bytes: tuple[Amount, ...] = ()
    core_trips_ns: tuple[Nanoseconds, ...] = ()
    sets: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        count = len(self.medians_s or self.values)
        if (self.outcome is Outcome.OK) != (
            count > 0 and (self.median_s if self.medians_s else self.value) is not None
        ):
            raise ValueError("a result has numbers if it is ok, and only then")
        for part in (self.core_trips_ns, self.p99s_s, self.cpus_s, self.growths_bytes, self.sets):
            if part and len(part) != count:
                raise ValueError("a list for the processes must have a value for each")

    @property
    def name(self) -> str:
        return case_name(self.benchmark, self.params)

    @property
    def figure(self) -> float | None:
        return self.median_s or self.value

    @property
    def by_process(self) -> tuple[float, ...]:
        return self.medians_s or self.values

    @property
    def processes(self) -> int:
        return len(self.medians_s or self.values)

    @property
    def set_numbers(self) -> Iterable[int]:
        """Which set of workers each process was in. Processes of one set ran side by side."""
        return self.sets or range(self.processes)

    @property
    def cause(self) -> str:
        """The outcome with its reason: of a log only the telling line, and of a known fault what is known."""
        if self.known_fault:
            return f"{self.outcome}, a known fault: {self.known_fault}"
        reason, lines = self.reason, self.reason.splitlines()
        if self.outcome is Outcome.ERROR and lines:
            reason = lines[-1]
        elif self.outcome is Outcome.BUILD_FAILED and len(lines) > 1:
            reason = next((line for line in lines[1:] if _COMPILER_ERROR.search(line)), lines[-1])
        return f"{self.outcome}: {reason}"

    @property
    def is_fault(self) -> bool:
        return self.outcome.failed and not self.known_fault


class Target(Part, frozen=True):
    """One device under one driver. Targets with the same `group`, if it is not 0, were measured together."""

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
    slot_twin: int = 0
    group: int = 0
    pairing: Pairing = ""
    commit: str = ""
    variables: dict[str, str] = {}
    placement: Placement | None = None


class Commit(Part, frozen=True):
    """The newest date among its ancestors, and then their number, put commits in order with no repository at hand."""

    hash: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
    timestamp: int
    ancestors: int

    @property
    def order(self) -> tuple[int, int]:
        return self.timestamp, self.ancestors


class DriverError(Part, frozen=True):
    """A driver that was asked for gave no device, or lost it. It is `expected` if that is no fault.

    Only one that did not build has a `build_log`: its first errors and its end. It `is_the_drivers` own doing if the
    library was there, and crashed or gave no device.
    """

    spec: str
    driver: str
    reason: str
    expected: bool = False
    build_log: str | None = None
    is_the_drivers: bool = False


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
    id: str = ""
    cpu_design: str = ""

    def is_crowded_by(self, busy_cores: float) -> bool:
        return busy_cores > max(0.25, 0.1 * len(self.cpus))


class Declarations(dict[str, Declaration]):
    """By benchmark. One that no record declares means nothing in particular."""

    def __missing__(self, name: str) -> Declaration:
        return Declaration(name, name.replace(".", ".track_", 1))

    def has(self, result: Result, tag: Tag) -> bool:
        return self[result.benchmark].has(tag, result.params)


class Run(Part, frozen=True):
    """It is `narrowed` if only some cases, devices or drivers of the job were asked for. `matrix` is asv's.

    `commits` has each spec that was built from git, but for the reference.
    """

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
    benchmarks: tuple[Declaration, ...] = ()
    reference: str = ""
    narrowed: bool = False
    matrix: tuple[str, ...] = ()
    commits: dict[str, Commit] = {}

    @property
    def declared(self) -> Declarations:
        return Declarations({declaration.name: declaration for declaration in self.benchmarks})

    def is_on_the_machine_of(self, other: "Run") -> bool:
        """A cloud gives several designs of processor one name. Older records do not say which they had."""
        designs = {self.host.cpu_design, other.host.cpu_design} - {""}
        return (self.machine, self.host.cpu) == (other.machine, other.host.cpu) and len(designs) < 2

    def reference_for(self, target: Target) -> Target | None:
        partners = (other for other in self.targets if target.group and other.group == target.group)
        return next((other for other in partners if other.spec == self.reference != target.spec), None)


class Acceptance(Part, frozen=True):
    """From run `accepts` on, these cases, drivers and devices have a new baseline. An empty list means all."""

    format: int
    accepts: Identifier
    machine: str
    patterns: tuple[str, ...]
    drivers: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()


def is_noisy(run: Run, target: Target) -> bool:
    return run.host.is_crowded_by(target.other_load_cores)


def has_fault(targets: Iterable[Target], problems: Iterable[DriverError]) -> bool:
    failed = any(result.is_fault for target in targets for result in target.results)
    return failed or any(not problem.expected for problem in problems)
