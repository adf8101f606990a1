"""One case's reports from many processes, made into a result."""

import statistics
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from clsyncbench.catalogue.declaration import Case
from clsyncbench.model.names import case_name
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.model.text import publishable
from clsyncbench.records.schema import Result
from clsyncbench.stats import histogram
from clsyncbench.stats.intervals import median_interval


def _short(value: float) -> float:
    """Five digits are more than any timing here is good for, and keep records small."""
    return float(f"{value:.5g}") if value % 1 else value


@dataclass
class CaseAccumulator:
    case: Case
    reports: list[dict[str, Any]] = field(default_factory=list)
    failure: CaseAborted | None = None

    def result(self) -> Result:
        case, benchmark = self.case, self.case.benchmark
        declared: dict[str, Any] = {
            "benchmark": benchmark.name,
            "params": case.params,
            "version": benchmark.version,
            "per": benchmark.per,
            "guaranteed": case.guaranteed,
            "note": case.note,
        }
        if self.failure:
            # One process's failure outweighs all the others' numbers.
            after = f" (in process {len(self.reports) + 1}; the earlier ones passed)" if self.reports else ""
            reason, details = publishable(f"{self.failure}{after}"), {"processes_passed": float(len(self.reports))}
            return Result(**declared, outcome=self.failure.outcome, reason=reason, details=details if after else {})
        medians_s = tuple(_short(report["median_s"]) for report in self.reports)
        low_s, high_s = median_interval(medians_s) or (None, None)
        tails: dict[str, Any] = {}
        if pairs := [pair for report in self.reports for pair in report["histogram"]]:
            pooled = histogram.pool(pairs)
            p99_s, max_s = histogram.p99_s(pooled), _short(max(report["max_s"] for report in self.reports))
            tails = {
                "p99_s": p99_s and min(_short(p99_s), max_s),
                "max_s": max_s,
                "histogram": histogram.coarsen(pooled),
            }
        details = {
            key: _short(
                statistics.median_low(report["details"][key] for report in self.reports if key in report["details"])
            )
            for key in self.reports[0]["details"]
        }
        return Result(
            **declared,
            **tails,
            outcome=Outcome.OK,
            median_s=_short(statistics.median(medians_s)),
            ci_low_s=low_s,
            ci_high_s=high_s,
            cpu_s=_short(statistics.median(report["cpu_s"] for report in self.reports)),
            medians_s=medians_s,
            core_trips_ns=tuple(
                max(1, round(report["core_trip_s"] * 1e9)) for report in self.reports if "core_trip_s" in report
            ),
            details=details,
        )


def with_width_ratios(results: list[Result]) -> tuple[Result, ...]:
    """Each 64-bit pointers case also gets its ratio to the 32-bit one, taken process by process."""
    by_name = {result.name: result for result in results}

    def with_ratio(wide: Result) -> Result:
        narrow = by_name.get(case_name(wide.benchmark, {**wide.params, "bits": 32}))
        if not (wide.benchmark.startswith("pointers.") and wide.params.get("bits") == 64 and narrow):
            return wide
        if not (ratios := [_short(a / b) for a, b in zip(wide.medians_s, narrow.medians_s, strict=False)]):
            return wide
        interval = dict(zip(("ratio_low", "ratio_high"), median_interval(ratios) or (), strict=False))
        return replace(wide, details={**wide.details, "ratio": _short(statistics.median(ratios)), **interval})

    return tuple(map(with_ratio, results))
