"""Run one case in this worker, and boil its samples down to what the supervisor keeps."""

import time
from typing import Any

import numpy as np

from clsyncbench.catalogue.declaration import Case
from clsyncbench.model.outcomes import CaseAborted, Outcome, require
from clsyncbench.opencl.device import Device
from clsyncbench.sampling.counter import CounterKernel
from clsyncbench.sampling.host_threads import core_trip_s
from clsyncbench.sampling.samples import Samples
from clsyncbench.stats import histogram
from clsyncbench.stats.distance import SAME_STATE_FACTOR

ATTEMPTS = 2
SOAK_WINDOW_S = 0.25
STALL_S, STALL_FACTOR = 1e-3, 20


def launch_once(device: Device) -> None:
    CounterKernel(device).verify()


def _sample(device: Device, case: Case) -> Samples:
    with device.case_scope():
        try:
            return case.benchmark.measure(device, **case.params)
        except CaseAborted as failure:
            if case.guaranteed or failure.outcome not in (Outcome.WRONG, Outcome.TIMEOUT):
                raise
            raise CaseAborted(
                Outcome.UNSUPPORTED, f"not promised by OpenCL, and does not work here: {failure}"
            ) from None


def _summary(samples: Samples) -> dict[str, Any]:
    median_s = float(np.median(samples.seconds))
    require(median_s > 0, "too short for the clock to tell from nothing")
    singles = samples.singles_s
    return {
        "median_s": median_s,
        "cpu_s": samples.cpu_s,
        "max_s": None if singles is None else float(singles.max()),
        "histogram": [] if singles is None else histogram.count(singles),
        "details": samples.details,
    }


def _soak(device: Device, case: Case, soak_s: float) -> dict[str, Any]:
    device.budget_s = min(SOAK_WINDOW_S, soak_s / 8)
    started = time.monotonic()
    medians_s: list[float] = []
    cpu_s: list[float] = []
    counts: dict[int, int] = {}
    stalls = rounds = 0
    longest_s = longest_at_s = 0.0
    while len(medians_s) < 2 or time.monotonic() - started < soak_s:
        try:
            samples = _sample(device, case)
        except CaseAborted as failure:
            when = f"after {time.monotonic() - started:.0f} s and {rounds} rounds: " if rounds else ""
            raise CaseAborted(failure.outcome, f"{when}{failure}") from None
        summary = _summary(samples)
        medians_s.append(summary["median_s"])
        cpu_s.append(samples.cpu_s)
        for index, count in summary["histogram"]:
            counts[index] = counts.get(index, 0) + count
        laps_s = samples.seconds if samples.singles_s is None else samples.singles_s
        rounds += len(laps_s)
        least_stall_s = STALL_FACTOR * summary["median_s"]
        stalls += int((laps_s > max(least_stall_s, 0 if samples.singles_s is None else STALL_S)).sum())
        if laps_s.max() > longest_s:
            longest_s, longest_at_s = float(laps_s.max()), time.monotonic() - started
    quarter = max(1, len(medians_s) // 4)
    soak = {
        "soak_rounds": rounds,
        "soak_stalls": stalls,
        "soak_longest_s": longest_s,
        "soak_longest_at_s": longest_at_s,
        "soak_drift": float(np.median(medians_s[-quarter:]) / np.median(medians_s[:quarter])),
    }
    return {
        "median_s": float(np.median(medians_s)),
        "cpu_s": float(np.median(cpu_s)),
        "max_s": longest_s if counts else None,
        "histogram": list(counts.items()),
        "details": {**samples.details, **soak},
    }


def _in_one_host_state(device: Device, case: Case) -> dict[str, Any]:
    """On a CPU device most times depend on the distance between cores, so each sample says what it was."""
    for _ in range(ATTEMPTS):
        before_s = core_trip_s(device)
        summary = _summary(_sample(device, case))
        after_s = core_trip_s(device)
        if max(before_s, after_s) < SAME_STATE_FACTOR * min(before_s, after_s):
            break
    return {**summary, "core_trip_s": (before_s * after_s) ** 0.5}


def measure(device: Device, case: Case, soak_s: float) -> dict[str, Any]:
    device.need(*case.needs)
    if soak_s:
        return _soak(device, case, soak_s)
    if device.kind == "cpu" and device.cores > 1:
        return _in_one_host_state(device, case)
    return _summary(_sample(device, case))
