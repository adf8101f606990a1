"""Time launches on a device, or in a driver, that has other work."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from clsyncbench.host import placement
from clsyncbench.model.outcomes import require, verify
from clsyncbench.native import launches, load, stopwatch
from clsyncbench.native.pingpong import LINE_WORDS
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl import memory
from clsyncbench.opencl.kernel import Kernel, own_kernel
from clsyncbench.sampling.counter import STALE_COUNT, CounterKernel, finishing, run_launches
from clsyncbench.sampling.launches import time_placed
from clsyncbench.sampling.loop_kernel import LoopKernel
from clsyncbench.sampling.proofs import prove_wait, runs_beside_host
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import time_slices
from clsyncbench.sampling.timings import run_loop

BUSY_S, SETTLE_NS = 1e-3, 100_000
BUSY_GROUP = 64


def time_beside_kernel(kernel: Kernel, busy_groups: int) -> Samples:
    """A launch and clFinish, 100 µs after another queue was given 1 ms of work in so many work-groups.

    The figure `overtook` is the share of launches that ended before that work did.
    """
    device = kernel.device
    device.need_spare_core()
    prove_wait(device)
    require(runs_beside_host(device), "kernels run inside the enqueue or flush call, so none can be under way")
    out = memory.zeros(device, busy_groups * BUSY_GROUP)
    busy = own_kernel(device, "roundtrip.cl", "keep_busy", 0, out, defines="COUNT")
    busy.resize(out.shape, BUSY_GROUP, shrinks=True)
    busy.queue = device.new_queue()
    with device.placed():
        busy.set(0, LoopKernel(busy).iterations_for(BUSY_S))
    out.write(np.zeros(out.shape))
    before, overtakes = kernel.launches, []

    def measure(_number: int, budget_s: float) -> Slice:
        with device.placed():
            timings = run_loop(
                device, lambda watch: load.time_beside(watch, kernel.launch, busy.launch, SETTLE_NS), budget_s
            )
        kernel.launches += len(timings)
        require(timings.status != stopwatch.STALLED, "the other queue's work always ended before the launch began")
        overtakes.append(timings.round)
        return Slice(timings.warm_s, timings.warm_s, watched_s=(timings.all_s,))

    samples = time_slices(device, measure)
    verify(out.read().all(), "the other queue's kernel did not run")
    return samples.noting(overtook=sum(overtakes) / (kernel.launches - before))


def time_among_threads(kernel: Kernel, others: Sequence[Kernel]) -> Samples:
    """A launch and clFinish, while a thread for each other kernel launches that and waits for it without pause."""
    device = kernel.device
    require(device.cores > len(others), f"it needs a core for each of {len(others) + 1} threads")
    prove_wait(device)
    cpus = device.placement.driver_cpus

    def keep_launching(place: int, count: int, stop: int) -> int:
        placement.pin_this_thread(cpus[-1 - place % len(cpus)])
        return load.keep_launching(others[place].launch, count, stop)

    def measure(_number: int, budget_s: float) -> Slice:
        stop, *counts = np.zeros((1 + len(others), LINE_WORDS), np.uint32)
        with device.placed(), ThreadPoolExecutor(len(others)) as threads:
            try:
                running = [
                    threads.submit(keep_launching, place, count.ctypes.data, stop.ctypes.data)
                    for place, count in enumerate(counts)
                ]
                while not all(count[0] or one.done() for count, one in zip(counts, running, strict=True)):
                    time.sleep(1e-4)  # The supervisor's deadline ends this if a driver hangs.
                timings = run_launches(kernel, finishing(kernel), budget_s)
            finally:
                stop[0] = 1
        for other, count, one in zip(others, counts, running, strict=True):
            device.api.check(one.result(), "another thread's launch")
            other.launches += int(count[0])
        return timings.singles()

    return time_slices(device, measure)


def time_callback_release(counter: CounterKernel) -> Samples:
    """A launch whose callback sets a user event, a second that waits for that event, and a blocking read."""
    device = counter.device

    def loop(watch: Stopwatch) -> int:
        count = launches.Counter(counter.counter.handle, 0, counter.launches)
        return load.time_callback_releases(watch, counter.launch, device.context.int_ptr, count, load.open_gate())

    return time_placed(counter, loop, per_sample=2, mismatch=STALE_COUNT)
