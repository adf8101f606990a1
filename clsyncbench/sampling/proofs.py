"""Proofs that a driver's waits wait, that its clock is true, and that it runs kernels beside the host."""

import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from clsyncbench.model.outcomes import CaseAborted, require, verify
from clsyncbench.native import opencl
from clsyncbench.opencl.context import Context
from clsyncbench.sampling.counter import (
    ANY_ITERATIONS,
    COUNTED_WAITS,
    CounterKernel,
    max_iterations,
    run_launches,
    waiting_by,
)
from clsyncbench.sampling.timings import TimedLoop

SLOW_S, SLOWEST_S = 1e-3, 0.15
# For each order of calls in each process. Ten processes then miss one early return in 100 once in 20,000 runs.
WAITS_TRIED, COUNTED_WAITS_TRIED = 100, 20
# A wait that looks early is tried again this many times over, with a kernel that outlasts a lost time slice.
RETRY_FACTOR, RETRY_KERNEL_S = 8, 3e-3
# Limits on the waits' own time, which can be far longer than the kernel's.
FIRST_TRY_S, RETRY_S = 0.2, 4.0
WAIT_NAMES = {"finish": "clFinish", "event": "clWaitForEvents"}
# A busy host can spoil any one attempt at a proof, but only by making things late.
ATTEMPTS = 30


def prove_waiting(counter: CounterKernel, loop: TimedLoop, name: str, tries: int, per_sample: int = 1) -> None:
    """Slow the kernel down: no sample may then be much shorter than a launch whose result was read back.

    Noise only lengthens times, so the shortest of one kind is held against the shortest of the other.
    """
    kernels = per_sample * counter.counts
    reader = CounterKernel(counter.device)  # On the plain queue, whatever the loop has done with the other.

    def with_result_s(samples: int) -> float:
        return float(run_launches(reader, waiting_by(reader, "read"), min_samples=samples).all_s.min())

    def waited_s(kernel_s: float, samples: int, limit_s: float, min_share: float) -> tuple[float, float] | None:
        """Both times, if the wait's was too short."""
        for kernel in (counter, reader):
            kernel.last_for(min(SLOWEST_S, kernel_s))
        whole_s = with_result_s(3)
        while samples > 0 and limit_s > 0:
            timings = run_launches(counter, loop, limit_s, 3, per_sample, max_samples=min(samples, WAITS_TRIED))
            counter.verify()
            samples, limit_s = samples - len(timings), limit_s - timings.all_s.sum()
            shortest_s = float(timings.all_s.min()) / kernels
            if shortest_s < min_share * whole_s and shortest_s < min_share * (
                whole_s := min(whole_s, with_result_s(20))
            ):
                return shortest_s, whole_s
        return None

    with counter.device.placed():
        empty_s = with_result_s(5)
        early = waited_s(2 * empty_s, tries, FIRST_TRY_S, min_share=1 / 2) and waited_s(
            max(RETRY_KERNEL_S, 16 * empty_s), RETRY_FACTOR * tries, RETRY_S, min_share=1 / 4
        )
    if early:
        verify(False, f"{name} returned after {early[0] * 1e6:.0f} µs, of {early[1] * 1e6:.0f} that the kernel took")
    counter.last_for(0)


def prove_wait(device: Context, wait: str = "finish", flag: str | None = None, after_flush: bool = False) -> None:
    """End the case unless this wait waits. It is tried once in a worker. `flag` is the memory that wait=flag uses."""

    def prove() -> None:
        counter, name = CounterKernel(device, flag), WAIT_NAMES.get(wait, f"wait={wait}")
        tries = COUNTED_WAITS_TRIED if wait in COUNTED_WAITS else WAITS_TRIED
        try:
            prove_waiting(counter, waiting_by(counter, wait, after_flush), name, tries)
        except CaseAborted as failure:
            raise type(failure)(
                failure.outcome, f"after a clFlush, {failure}" if after_flush else str(failure)
            ) from None

    device.remember(("wait", wait, flag, after_flush), prove)


def prove_loop(
    device: Context, name: str, loop_of: Callable[[CounterKernel], TimedLoop], per_sample: int = 1, children: int = 0
) -> None:
    """For a loop that ends in one of the plain waits, but orders its kernels in a way of its own."""
    counter = CounterKernel(device, children=children)
    prove_waiting(counter, loop_of(counter), name, tries=3, per_sample=per_sample)


def runs_beside_host(device: Context) -> bool:
    def find() -> bool:
        counter = CounterKernel(device)
        counter.last_for(SLOW_S)
        with device.placed():
            for _ in range(ATTEMPTS):
                event = counter.start()
                still_running = event.command_execution_status != opencl.COMPLETE
                event.wait()
                if still_running:
                    return True
        return False

    return device.remember("runs beside the host", find)


def need_long_loops(device: Context) -> None:
    require(
        max_iterations(device) == ANY_ITERATIONS, "the driver ends a loop after 65,535 iterations, too few to wait in"
    )


def need_residency(device: Context) -> None:
    """What any kernel that spins for the host depends on."""
    device.need_spare_core()
    require(runs_beside_host(device), "kernels run inside the enqueue or flush call, so the host cannot answer one")
    need_long_loops(device)


def prove_timestamps(device: Context) -> float:
    """The device's time for a slow kernel over the host's, from the attempt that the host was least late for."""

    def prove() -> float:
        prove_wait(device)
        counter = CounterKernel(device)
        counter.queue = device.new_queue("PROFILING_ENABLE")
        slack_s = 2e-9 * device.raw.profiling_timer_resolution
        best = 0.0
        for factor in np.repeat([3, 15, 75, 150], 4):  # A longer kernel outlasts lost time slices.
            counter.last_for(factor * SLOW_S)
            started = time.perf_counter()
            event = counter.enqueue()
            event.wait()
            host_s = time.perf_counter() - started
            stamps = event.profile.queued, event.profile.submit, event.profile.start, event.profile.end
            verify(all(first <= second for first, second in pairwise(stamps)), "an event's timestamps are out of order")
            device_s = (stamps[-1] - stamps[0]) * 1e-9
            best = max(best, device_s / host_s)
            if device_s > 1.05 * host_s + slack_s:
                break
            if best > 0.9:
                return best
        verify(0.8 < best < 1, f"the device's clock gives {best:.3g} times the host's time for one kernel")
        return best

    return device.remember("timestamps", prove)
