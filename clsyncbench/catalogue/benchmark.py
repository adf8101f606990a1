"""A benchmark is a function with axes. A case is that function with one value for each axis."""

import functools
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from clsyncbench.model.capabilities import Capability
from clsyncbench.model.declaration import SECONDS, Declaration, Tag, applying, meets
from clsyncbench.model.devices import DeviceInfo
from clsyncbench.model.names import Params, Value, case_name
from clsyncbench.model.outcomes import CaseAborted, NotSeen, Outcome, SetupError
from clsyncbench.model.text import one_line, publishable


@dataclass(frozen=True)
class KnownFault:
    """A failure that is shown, but fails no run. Both patterns must be found, and `explanation` says what is wrong."""

    platform_version: str
    reason: str
    explanation: str

    def explains(self, device: DeviceInfo, failure: CaseAborted) -> bool:
        platform = f"{device.platform} {device.driver_version}"
        return bool(re.search(self.platform_version, platform) and re.search(self.reason, str(failure)))


def label_of(argument: Any) -> Value:
    """What names and records hold of a function's argument. Records are published, so a path loses its folders."""
    plain = argument.item() if getattr(argument, "shape", None) == () and hasattr(argument, "item") else argument
    is_word = type(plain) is str and plain.isidentifier()
    if is_word or type(plain) in (bool, int) or (type(plain) is float and math.isfinite(plain)):
        return cast(Value, plain)
    return one_line(publishable(str(getattr(plain, "__name__", None) or re.sub(r" at 0x[0-9a-f]+", "", str(plain)))))


@dataclass(frozen=True, eq=False)
class Benchmark:
    """`points` holds each case's arguments, and whether only --full runs it. `source` is a hash of a user's code."""

    declaration: Declaration
    measure: Callable[..., Any]
    points: Sequence[tuple[Mapping[str, Any], bool]]
    file: Path
    per: str
    version: int
    unit: str = SECONDS
    source: str = ""
    only_declared_values: bool = False
    disturbing: Sequence[str] = ()
    notes: Mapping[str, str] = field(default_factory=dict)
    known_faults: Mapping[str, KnownFault] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.declaration.name

    @functools.cached_property
    def cases(self) -> list["Case"]:
        found: dict[str, Case] = {}
        spelled: dict[str, str] = {}
        for arguments, wide in sorted(self.points, key=lambda point: point[1]):
            made = Case(self, {axis: label_of(argument) for axis, argument in arguments.items()}, wide)
            if spelled.setdefault(made.name, repr(arguments)) != repr(arguments):
                raise SetupError(f"two cases would be named {made.name}; sweep over words that tell them apart")
            found.setdefault(made.name, made)
        return list(found.values())

    def arguments_for(self, params: Params) -> dict[str, Any]:
        """The declared objects behind the labels. A value given with -a stands for itself."""
        declared = {(axis, repr(label_of(value))): value for point, _ in self.points for axis, value in point.items()}
        arguments = {}
        for axis, label in params.items():
            example = self.points[0][0][axis]
            # In place of a NumPy scalar comes another of its type, which is how a kernel will get it.
            like = (
                type(example)
                if hasattr(example, "dtype") and getattr(example, "shape", None) == ()
                else lambda same: same
            )
            arguments[axis] = declared[key] if (key := (axis, repr(label))) in declared else like(label)
        return arguments


@dataclass(frozen=True)
class Case:
    benchmark: Benchmark
    params: Params
    wide: bool = False

    @functools.cached_property
    def name(self) -> str:
        return case_name(self.benchmark.name, self.params)

    @property
    def asv_name(self) -> str:
        return case_name(self.benchmark.declaration.asv_name, self.params)

    @property
    def needs(self) -> list[str]:
        return self.benchmark.declaration.needed_by(self.params)

    def has(self, tag: Tag) -> bool:
        return self.benchmark.declaration.has(tag, self.params)

    def is_guaranteed(self, advertised: Collection[str] = tuple(Capability)) -> bool:
        """Does the specification promise that this works on such a device, if that advertises its needs?"""
        declaration = self.benchmark.declaration
        return not (declaration.is_undefined(self.params) or declaration.lacks_promise_of(self.params, advertised))

    def excuses(self, failure: NotSeen, advertised: Collection[str]) -> bool:
        """A device without forward progress may stall, but what it does show must still be right."""
        excused = () if failure.outcome is Outcome.TIMEOUT else (Capability.FORWARD_PROGRESS,)
        return not self.is_guaranteed([*advertised, *excused])

    @property
    def disturbs(self) -> bool:
        """Does it leave a driver slower for the rest of the process? Then it runs last."""
        return any(meets(self.params, condition) for condition in self.benchmark.disturbing)

    @property
    def note(self) -> str:
        return "; ".join(applying(self.benchmark.notes, self.params))

    def known_fault(self, device: DeviceInfo, failure: CaseAborted) -> str:
        faults = applying(self.benchmark.known_faults, self.params)
        return next((fault.explanation for fault in faults if fault.explains(device, failure)), "")


def declarations_of(cases: Iterable[Case]) -> dict[str, Declaration]:
    return {case.benchmark.name: case.benchmark.declaration for case in cases}
