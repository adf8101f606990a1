"""The catalogue as asv benchmarks. They measure nothing: they read the run that the plugin has just made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from clsyncbench import catalogue
from clsyncbench.catalogue.declaration import Benchmark, Case
from clsyncbench.model.names import labelled
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.records.schema import Result


@dataclass
class Reading:
    """What the benchmarks show now. The plugin sets it."""

    chosen: Sequence[Case] = field(default_factory=lambda: list(catalogue.by_name().values()))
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
        if result.outcome.failed:
            raise CaseAborted(result.outcome, f"{result.name}: {result.outcome}: {result.reason}")
        return {"samples": result.medians_s, "number": 1} if result.outcome is Outcome.OK else math.nan

    vars(track).update(
        benchmark_name=benchmark.asv_name,
        pretty_name=benchmark.name,
        version=benchmark.version,
        unit="seconds",
    )
    if chosen[0].params:
        vars(track).update(params=[[_Param(case) for case in chosen]], param_names=["case"])
    return track


def asv_functions() -> dict[str, Callable[..., Any]]:
    return {
        benchmark.name.replace(".", "_"): _function(benchmark, chosen)
        for benchmark in catalogue.benchmarks()
        if (chosen := [case for case in READING.chosen if case.benchmark is benchmark])
    }
