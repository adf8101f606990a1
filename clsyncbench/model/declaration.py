"""What a benchmark means. Records keep it, so that nothing needs to recognise a case by its name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import TypeVar

from clsyncbench.model.names import Params, Value, case_name

T = TypeVar("T")
# The condition that every case of a benchmark meets. The others read "axis=value" or "axis=value, axis=value".
ALWAYS = ""
SECONDS = "seconds"


class Tag(StrEnum):
    SIGNAL = auto()  # A way for the host to signal a kernel and hear back. Reports rank these.
    COMMON = auto()  # A signal that so many programs use that the plot of tails always shows it.
    RESIDENT = auto()  # Its time leaves out the kernel's launch.
    FLOOR = auto()  # A bound that no signal can beat.
    GPU_FLOOR = auto()  # The same, unless the device is the host's own cores.
    CONTROL = auto()  # No driver takes part, so it is never a regression.
    DOCTOR = auto()  # `clsyncbench doctor` runs it.
    ANY_DISTANCE = auto()  # The distance between the host's cores does not move it.
    UNORDERED = auto()  # It orders no other data behind what it carries.
    PAYLOAD = auto()  # Data goes to the device and back. Reports draw these by `bytes_axis`.
    LITMUS = auto()  # It notes `instances`, `weak` and `is_allowed`, and its baseline is the weakest order.
    EXAMPLE = auto()  # `clsyncbench example` can write it as a C program.


@dataclass(frozen=True)
class Metric:
    """A further figure that a case notes beside its time. `unit` is "seconds", "share", or a word such as "bytes".

    A result has the median over processes, or their sum. If it should be `alike_across` the values of an axis, reports
    point out a case in which it is several times the others'.
    """

    unit: str
    label: str = ""
    is_summed: bool = False
    alike_across: str = ""


def meets(params: Mapping[str, Value], condition: str) -> bool:
    if condition == ALWAYS:
        return True
    pairs = (part.partition("=") for part in condition.split(", "))
    return all(axis in params and str(params[axis]) == value for axis, _, value in pairs)


def applying(by_condition: Mapping[str, T], params: Mapping[str, Value]) -> list[T]:
    return [value for condition, value in by_condition.items() if meets(params, condition)]


@dataclass(frozen=True)
class Declaration:
    """`needs`, `promised_by`, `tags` and `headlines` go by condition.

    `baseline` has one axis, and the value that ratios are to.
    `bytes_axis` is the axis that says what an operation moves, and `kib_axis` the one for the working set.
    `glossary` explains each "axis" and "axis=value".
    """

    name: str
    asv_name: str
    description: str = ""
    axes: tuple[str, ...] = ()
    defaults: Params = field(default_factory=dict)
    baseline: Params = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)
    needs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    headlines: dict[str, str] = field(default_factory=dict)
    bytes_axis: str = ""
    kib_axis: str = ""
    kernel_file: str = ""
    promised_by: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unpromised: tuple[str, ...] = ()
    glossary: dict[str, str] = field(default_factory=dict)

    def case_names(self, params: Mapping[str, Value]) -> tuple[str, str]:
        """Ours and asv's. A -b pattern may match either."""
        return case_name(self.name, params), case_name(self.asv_name, params)

    @property
    def summed_metrics(self) -> set[str]:
        return {name for name, metric in self.metrics.items() if metric.is_summed}

    def has(self, tag: Tag, params: Mapping[str, Value]) -> bool:
        for condition, tags in self.tags.items():  # noqa: SIM110 (a report asks a million times)
            if tag in tags and meets(params, condition):
                return True
        return False

    def needed_by(self, params: Mapping[str, Value]) -> list[str]:
        return [capability for needs in applying(self.needs, params) for capability in needs]

    def is_undefined(self, params: Mapping[str, Value]) -> bool:
        """OpenCL promises it on no device."""
        return any(meets(params, condition) for condition in self.unpromised)

    def lacks_promise_of(self, params: Mapping[str, Value], advertised: Collection[str]) -> list[str]:
        """The capabilities that OpenCL's promise of this case depends on, and that the device lacks."""
        return [one for some in applying(self.promised_by, params) for one in some if one not in advertised]
