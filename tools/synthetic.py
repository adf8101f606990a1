"""Made-up records, for tests and for timing the commands on long histories. Never for results/."""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.catalogue.loading import built_in
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.declaration import Tag
from clsyncbench.model.devices import DeviceInfo
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records import published, store
from clsyncbench.records.schema import FORMAT, Host, Result, Run, Target

FIRST_NIGHT = datetime(1996, 1, 1, tzinfo=UTC)
DEVICE = DeviceInfo(
    "Acme",
    "OpenCL 3.0",
    "Card",
    "Acme",
    "OpenCL 3.0",
    "1.0",
    "3.0",
    "gpu",
    8,
    64,
    "",
    "",
    tuple(sorted(map(str, Capability))),
)
HOST = Host("A CPU", "x86_64", "Linux", (0, 1), 2, 1, (0,), "", {})
HISTOGRAM = (40, *(int(9000 * 0.75**index) for index in range(36)))


def result(case: Case, medians_s: Iterable[float], **changes: Any) -> Result:
    """With `core_trips_ns` among the changes, it is published at one distance, as a real one is."""
    short, benchmark = tuple(published.short(float(value)) for value in medians_s), case.benchmark
    made = Result(
        benchmark.name,
        dict(case.params),
        benchmark.version,
        benchmark.per,
        Outcome.OK,
        guaranteed=case.is_guaranteed(),
        note=case.note,
        median_s=short[0],
        medians_s=short,
    )
    made = replace(made, **changes)
    return published.at(made, published.common_distance([(short, made.core_trips_ns)]))


def with_tails(
    made: Result, p99_over_median: float = 1.5, cpu_over_median: float = 1, growth_bytes: float = 0
) -> Result:
    def each(factor: float) -> tuple[float, ...]:
        return tuple(published.short(factor * value) for value in made.medians_s)

    p99_s, cpu_s = (published.short(factor * (made.median_s or 0)) for factor in (p99_over_median, cpu_over_median))
    by_process: dict[str, Any] = {
        "p99s_s": each(p99_over_median),
        "cpus_s": each(cpu_over_median),
        "growths_bytes": (growth_bytes,) * made.processes,
    }
    return replace(
        made, histogram=HISTOGRAM, p99_s=p99_s, max_s=p99_s, cpu_s=cpu_s, growth_bytes=growth_bytes, **by_process
    )


def no_number(case: Case, outcome: Outcome, reason: str = "planted", **changes: Any) -> Result:
    benchmark = case.benchmark
    made = Result(
        benchmark.name, dict(case.params), benchmark.version, benchmark.per, outcome, reason, case.is_guaranteed()
    )
    return replace(made, **changes)


def device(**changes: Any) -> DeviceInfo:
    return dataclasses.replace(DEVICE, **changes)


def target(results: Iterable[Result], device: DeviceInfo = DEVICE, **changes: Any) -> Target:
    return replace(Target("system", "system:acme", "", "0" * 12, device, "", {}, 0.0, tuple(results), {}), **changes)


def run(night: int, *targets: Target, **changes: Any) -> Run:
    started = FIRST_NIGHT + timedelta(days=night)
    measured = {result.benchmark for target in targets for result in target.results}
    made = Run(
        format=FORMAT,
        id=store.new_id(started),
        started=started,
        duration_s=50.0,
        complete=True,
        machine="made-up",
        label="",
        mode="default",
        clsyncbench="0",
        host=HOST,
        specs=tuple(dict.fromkeys(target.spec for target in targets)) or ("system",),
        device_filter="",
        targets=targets,
        problems=(),
        benchmarks=tuple(one.declaration for one in built_in().benchmarks if one.name in measured),
    )
    return replace(made, **changes)


def write_history(folder: Path, nights: int, machines: int = 1) -> None:
    """The default suite on a CPU device whose cores move, with a new driver version every 50 nights."""
    random, chosen = np.random.default_rng(nights), built_in().select()
    levels_s = 10 ** random.uniform(-9, -4, len(chosen))

    def one(case: Case, level_s: float) -> Result:
        times_s = level_s * np.exp(random.normal(0, 0.02, 10))
        if case.has(Tag.LITMUS):
            counts = {"instances": 80_000.0, "weak": 0.0, "is_allowed": 0.0, "baseline_weak": 0.0}
            timeless: dict[str, Any] = {"median_s": None, "medians_s": (), "ci_low_s": None, "ci_high_s": None}
            made = result(case, times_s)
            return replace(made, **timeless, unit=case.benchmark.unit, value=0.0, values=(0.0,) * 10, details=counts)
        if case.has(Tag.ANY_DISTANCE):
            return result(case, times_s, details={"ratio": 1.2} if case.params.get("bits") == 64 else {})
        far = random.integers(2, size=10)
        trips_ns: Sequence[int] = (100 + 340 * far + random.integers(20, size=10)).tolist()
        made = result(case, times_s * (1 + far), core_trips_ns=tuple(trips_ns))
        return with_tails(made) if case.benchmark.per in ("launch", "round trip") else made

    for night in range(nights):
        measured = target(map(one, chosen, levels_s), device(kind="cpu", driver_version=f"1.{night // 50}"))
        store.save(folder, run(night // machines, measured, machine=f"made-up-{night % machines}".removesuffix("-0")))
