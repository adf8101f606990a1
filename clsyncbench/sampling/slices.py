"""Take a case's samples in slices, between which the other drivers of a run take theirs."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from clsyncbench.model.protocol import Phase
from clsyncbench.opencl.context import Context
from clsyncbench.sampling.host_threads import core_trip_s
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.timings import Timings, cpu_seconds

SLICES = 6


def time_slices(
    device: Context, measure: Callable[[int, float], Slice], min_slices: int = 1, budget_factor: float = 1
) -> Samples:
    """Call `measure(number, seconds)` up to six times, until the case's time is used.

    It must leave the device idle, since this process may be stopped until the next call.
    """
    scope, slices, used_s = device.scope, list[Slice](), 0.0
    budget_s = budget_factor * scope.budget_s
    scope.await_turn()
    while len(slices) < SLICES and (len(slices) < min_slices or used_s < budget_s):
        trip_s = core_trip_s(device) if scope.follows_distance else None
        started = time.perf_counter()
        slices.append(replace(measure(len(slices), budget_s / SLICES), core_trip_s=trip_s))
        used_s += time.perf_counter() - started
        scope.await_turn()
    return Samples(tuple(slices))


def time_calls(device: Context, function: Callable[[], object]) -> Samples:
    """Time a Python function, interpreter and all. It must wait for whatever it enqueues."""
    clock = time.perf_counter

    def measure(_number: int, budget_s: float) -> Slice:
        samples_s: list[float] = []
        device.enter(Phase.MEASUREMENT)
        with device.placed():
            cpu_before_s, end = cpu_seconds(device), clock() + budget_s
            while (start := clock()) < end or len(samples_s) < 2:
                function()
                samples_s.append(clock() - start)
            cpu_s = cpu_seconds(device) - cpu_before_s
        return Timings(np.array(samples_s), cpu_s).singles()

    return time_slices(device, measure)
