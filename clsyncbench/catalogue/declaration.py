"""How a case is declared. asv's benchmarks, `list` and the catalogue page all derive from this."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from clsyncbench.model.capabilities import Capability
from clsyncbench.model.names import asv_benchmark_name, case_name, labelled

if TYPE_CHECKING:
    from clsyncbench.sampling.samples import Samples

Params = dict[str, int | str]
Measure = TypeVar("Measure", bound=Callable[..., "Samples"])
BENCHMARKS: list[Benchmark] = []
# The condition that every case of a benchmark meets. The others read "axis=value".
ALWAYS = ""


class Sweep:
    """Every combination of some axes' values. Other axes keep the defaults of the case's function."""

    wide = False

    def __init__(self, **axes: Sequence[int | str]) -> None:
        self.points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


class WideSweep(Sweep):
    """Runs only under --full."""

    wide = True


@dataclass(frozen=True)
class Benchmark:
    measure: Callable[..., Samples]
    sweeps: Sequence[Sweep]
    per: str
    version: int
    needs: Mapping[str, Sequence[Capability]] = field(default_factory=dict)
    unpromised: Sequence[str] = ()
    notes: Mapping[str, str] = field(default_factory=dict)
    disturbing: Sequence[str] = ()

    @property
    def family(self) -> str:
        return self.measure.__module__.rpartition(".")[2]

    @property
    def name(self) -> str:
        return f"{self.family}.{self.measure.__name__}"

    @property
    def asv_name(self) -> str:
        return asv_benchmark_name(self.name)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.measure) or ""

    @functools.cached_property
    def cases(self) -> list[Case]:
        _device, *axes = inspect.signature(self.measure).parameters.values()
        found: dict[str, Case] = {}
        for sweep in self.sweeps or [Sweep()]:
            for point in sweep.points:
                params = {axis.name: point.get(axis.name, axis.default) for axis in axes}
                found.setdefault(labelled(params), Case(self, params, sweep.wide))
        return list(found.values())


@dataclass(frozen=True)
class Case:
    benchmark: Benchmark
    params: Params
    wide: bool

    @property
    def name(self) -> str:
        return case_name(self.benchmark.name, self.params)

    @property
    def asv_name(self) -> str:
        return case_name(self.benchmark.asv_name, self.params)

    def _meets(self, condition: str) -> bool:
        return condition == ALWAYS or condition in labelled(self.params).split(", ")

    @property
    def needs(self) -> list[Capability]:
        return [need for condition, needs in self.benchmark.needs.items() if self._meets(condition) for need in needs]

    @property
    def guaranteed(self) -> bool:
        """Does the specification promise that this works on a device that advertises its needs?"""
        return not any(map(self._meets, self.benchmark.unpromised))

    @property
    def disturbs(self) -> bool:
        """Does it leave a driver slower for the rest of the process? Then it runs last."""
        return any(map(self._meets, self.benchmark.disturbing))

    @property
    def note(self) -> str:
        return "; ".join(note for condition, note in self.benchmark.notes.items() if self._meets(condition))


def case(
    *sweeps: Sweep,
    per: str,
    version: int,
    needs: Mapping[str, Sequence[Capability]] | None = None,
    unpromised: Sequence[str] = (),
    notes: Mapping[str, str] | None = None,
    disturbing: Sequence[str] = (),
) -> Callable[[Measure], Measure]:
    """Declare a benchmark. Its docstring says where the clock starts and stops.

    Raise `version` whenever a change can move the numbers: results of different versions are never compared.
    """

    def declare(measure: Measure) -> Measure:
        BENCHMARKS.append(Benchmark(measure, sweeps, per, version, needs or {}, unpromised, notes or {}, disturbing))
        return measure

    return declare
