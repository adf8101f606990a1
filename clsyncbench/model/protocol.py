"""What the supervisor and a worker say to each other. Both ends are this package, so messages travel as pickles."""

import pickle
import struct
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, TypeVar

from clsyncbench.model.blueprint import Blueprint
from clsyncbench.model.devices import DeviceInfo, Finding, Placement
from clsyncbench.model.names import Params
from clsyncbench.model.outcomes import Outcome

Answer = TypeVar("Answer")
LENGTH = struct.Struct("<I")
# The variable that names the optional calls which a worker must leave out, one on each line.
SKIPPED_CALLS = "CLSYNCBENCH_SKIPPED_CALLS"


def framed(message: object) -> bytes:
    body = pickle.dumps(message, protocol=5)
    return LENGTH.pack(len(body)) + body


class Phase(StrEnum):
    """What a worker is doing. Each has its own deadline, and a timeout names it."""

    START = "start"
    COMPILE = "compile"
    SET_UP = "set-up"
    BUILD = "build"
    FIRST_LAUNCH = "first launch"
    MEASUREMENT = "measurement"
    CLEAN_UP = "clean-up"


# Compilers are slow, and slower on a busy host.
DEADLINE_FACTORS = {Phase.START: 3, Phase.BUILD: 6, Phase.FIRST_LAUNCH: 3, Phase.COMPILE: 60}


@dataclass(frozen=True)
class Entered:
    """A sign of life, which restarts the deadline. The next may take `extra_s` longer than usual."""

    phase: Phase
    extra_s: float = 0

    def allowed_s(self, deadline_s: float) -> float:
        return deadline_s * DEADLINE_FACTORS.get(self.phase, 1) + self.extra_s


@dataclass(frozen=True)
class Attempting:
    """The worker is in this optional call, or with no name, out of it."""

    call: str


@dataclass(frozen=True)
class Waiting:
    """The worker has stopped between two slices of a case, until it is told to Go."""


@dataclass(frozen=True)
class Go:
    pass


@dataclass(frozen=True)
class Failure:
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Reply(Generic[Answer]):
    value: Answer


class Request(Generic[Answer]):
    """Answered by one Reply or Failure."""


@dataclass(frozen=True)
class Registration:
    """`library` is empty if the .icd file is damaged."""

    name: str
    library: str


@dataclass(frozen=True)
class ListRegistered(Request[list[Registration]]):
    pass


@dataclass(frozen=True)
class CompileLoops(Request[str]):
    folders: tuple[str, ...]


@dataclass(frozen=True)
class DriverBuild:
    """`path` is the library itself, and `hash` covers `files`: all that it brought into the process."""

    path: str
    files: tuple[str, ...]
    hash: str


@dataclass(frozen=True)
class DriverDescription:
    build: DriverBuild
    devices: tuple[DeviceInfo, ...]
    packages: dict[str, str]
    why_no_device: str = ""


@dataclass(frozen=True)
class DescribeDriver(Request[DriverDescription]):
    library: str
    digests_folder: str


@dataclass(frozen=True)
class OpenDevice(Request[int]):
    """The worker proves that it has this build and this one of its devices. The answer is its process id."""

    library: str
    driver: DriverDescription
    index: int
    digests_folder: str
    loops_file: str
    programs_folder: str
    benchmarks_folder: str | None
    placement: Placement


@dataclass(frozen=True)
class LaunchOnce(Request[None]):
    pass


@dataclass(frozen=True)
class SliceSummary:
    """`median` is in the benchmark's unit. `histogram` has a bin's number and its count for single operations.

    `single_share` is their median over `median`.
    """

    median: float
    cpu_s: float | None = None
    max_s: float | None = None
    histogram: tuple[tuple[int, int], ...] = ()
    growth_bytes: float | None = None
    core_trip_s: float | None = None
    samples: tuple[float, ...] = ()
    single_share: float | None = None


@dataclass(frozen=True)
class Measurement:
    """One process's part of a result. `source` is a hash of a user's code and kernels."""

    slices: tuple[SliceSummary, ...]
    details: dict[str, float] = field(default_factory=dict)
    source: str = ""
    note: str = ""
    blueprint: Blueprint | None = None


@dataclass(frozen=True)
class MeasureCase(Request[Measurement]):
    """`in_turns` makes the worker say Waiting before each slice, and after the last."""

    benchmark: str
    params: Params
    budget_s: float
    soak_s: float = 0
    in_turns: bool = False
    keep_samples: bool = False


@dataclass(frozen=True)
class RunProbe(Request[Finding]):
    key: str


@dataclass(frozen=True)
class Replay:
    """Requests for a worker that has no supervisor, as under a debugger. With a `deadline_s`, it times itself out."""

    requests: tuple[Request[Any], ...]
    deadline_s: float | None
