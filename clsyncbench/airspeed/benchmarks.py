"""Cases as asv benchmarks. They measure nothing: they read the run that the plugin has just made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from clsyncbench.catalogue.benchmark import Benchmark, Case
from clsyncbench.model.names import labelled
from clsyncbench.model.outcomes import CaseAborted
from clsyncbench.records.published import shown_values
from clsyncbench.records.schema import Result


@dataclass
class Reading:
    """What the benchmarks show now. The plugin sets it."""

    chosen: Sequence[Case] = ()
    results: dict[str, Result] = field(default_factory=dict)


READING = Reading()


@dataclass(frozen=True)
class _Param:
    """asv names a parameter's value by its repr."""

    case: Case

    def __repr__(self) -> str:
        return labelled(self.case.params)


def _function(benchmark: Benchmark, chosen: list[Case]) -> Callable[..., Any]:
    def track(*params: _Param) -> Any:
        result = READING.results[(params[0].case if params else chosen[0]).name]
        if result.is_fault:
            raise CaseAborted(result.outcome, f"{result.name}: {result.outcome}: {result.reason}")
        return math.nan if result.figure is None else {"samples": shown_values(result), "number": 1}

    name = benchmark.declaration.asv_name
    vars(track).update(benchmark_name=name, pretty_name=benchmark.name, version=benchmark.version, unit=benchmark.unit)
    if chosen[0].params:
        vars(track).update(params=[[_Param(case) for case in chosen]], param_names=["case"])
    return track


def asv_functions() -> dict[str, Callable[..., Any]]:
    """The benchmarks/__init__.py that release 0.1.0 wrote calls this too."""
    by_benchmark: dict[Benchmark, list[Case]] = {}
    for case in READING.chosen:
        by_benchmark.setdefault(case.benchmark, []).append(case)
    return {benchmark.name: _function(benchmark, chosen) for benchmark, chosen in by_benchmark.items()}
