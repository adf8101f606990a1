"""Made-up records, for tests and for timing the commands on long histories. Never for results/."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from clsyncbench import catalogue
from clsyncbench.catalogue.declaration import Case
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records import store
from clsyncbench.records.schema import FORMAT, DeviceInfo, Host, Result, Run, Target
from clsyncbench.stats.intervals import median_interval

FIRST_NIGHT = datetime(2024, 1, 1, tzinfo=UTC)
DEVICE = DeviceInfo(
    "Acme", "OpenCL 3.0", "Card", "Acme", "OpenCL 3.0", "1.0", "3.0", "gpu", 8, 64, "", "", tuple(Capability)
)
HOST = Host("A CPU", "x86_64", "Linux", (0, 1), 2, 1, (0,), "", {})
HISTOGRAM = (40, *(int(9000 * 0.75**index) for index in range(36)))


def result(case: Case, medians_s: Sequence[float], **changes: Any) -> Result:
    short = tuple(float(f"{value:.5g}") for value in medians_s)
    low_s, high_s = median_interval(short) or (None, None)
    median_s = sorted(short)[len(short) // 2]
    benchmark = case.benchmark
    made = Result(
        *(
            benchmark.name,
            case.params,
            benchmark.version,
            benchmark.per,
            Outcome.OK,
            "",
            case.guaranteed,
            case.note,
        ),
        *(median_s, low_s, high_s, max(short), max(short), median_s, short),
        histogram=HISTOGRAM,
    )
    return replace(made, **changes)


def no_number(case: Case, outcome: Outcome, reason: str = "planted") -> Result:
    return Result(case.benchmark.name, case.params, case.benchmark.version, case.benchmark.per, outcome, reason)


def target(results: Iterable[Result], device: DeviceInfo = DEVICE, **changes: Any) -> Target:
    return replace(Target("system", "system:acme", "", "0" * 12, device, "", {}, 0.0, tuple(results), {}), **changes)


def run(night: int, *targets: Target, **changes: Any) -> Run:
    started = FIRST_NIGHT + timedelta(days=night)
    made = Run(
        FORMAT,
        store.new_id(started),
        started,
        50.0,
        True,
        "made-up",
        "",
        "default",
        "0",
        HOST,
        ("system",),
        "",
        targets,
        (),
    )
    return replace(made, **changes)


def write_history(folder: Path, nights: int, case_count: int = 150) -> None:
    """A CPU device on a host with two states, and a new driver version every 50 nights."""
    random = np.random.default_rng(nights)
    chosen = sorted(catalogue.by_name().values(), key=lambda case: case.wide)[:case_count]
    levels_s = 10 ** random.uniform(-9, -4, (len(chosen), 1))
    for night in range(nights):
        far = random.integers(2, size=(len(chosen), 10))
        times_s = levels_s * (1 + far) * np.exp(random.normal(0, 0.02, far.shape))
        trips_ns = (100 + 340 * far) + random.integers(20, size=far.shape)
        results = (
            result(
                case,
                times,
                core_trips_ns=tuple(trips),
                details={"ratio": 1.2} if case.params.get("bits") == 64 else {},
            )
            for case, times, trips in zip(chosen, times_s.tolist(), trips_ns.tolist(), strict=True)
        )
        store.save(
            folder,
            run(night, target(results, replace(DEVICE, kind="cpu", driver_version=f"1.{night // 50}"))),
        )
