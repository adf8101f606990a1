"""What a launch costs, from the host and back."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.catalogue.declaration import ALWAYS, Measure, Sweep, WideSweep, case
from clsyncbench.catalogue.shared_memory import MAPPED_STANDS_IN
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import CaseAborted, Outcome, require, verify
from clsyncbench.native import launches
from clsyncbench.native import pingpong as turns
from clsyncbench.native.stopwatch import STALLED, Stopwatch
from clsyncbench.sampling.counter import (
    CounterKernel,
    need_residency,
    prove_finish,
    prove_timestamps,
    runs_beside_host,
)
from clsyncbench.sampling.loop_kernel import KERNEL_TIMEOUT_S, LoopKernel, finishing
from clsyncbench.sampling.resident import LINE_WORDS, NEVER_RAN
from clsyncbench.sampling.samples import Samples, TimedLoop, Timings, joined, run_exactly, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

WAITS = {
    "finish": launches.FINISH,
    "event": launches.EVENT,
    "poll": launches.POLL,
    "callback": launches.CALLBACK,
    "read": launches.READ,
    "map": launches.MAP,
    "flag": launches.FLAG,
    "flag_mapped": launches.FLAG,
}
WAIT_NEEDS = {"wait=flag": [Capability.SVM_ATOMICS, Capability.ACQ_REL]}
WAIT_NOTES = {"wait=flag_mapped": MAPPED_STANDS_IN}
CALLBACK = ["wait=callback"]  # After the first, NVIDIA keeps a thread spinning through every wait.
STAGES = {
    "enqueue": launches.ENQUEUE,
    "queued_to_start": launches.QUEUED_TO_START,
    "run": launches.RUN,
    "notice": launches.NOTICE,
}
LINKS, KERNELS_TRIED = 32, 6


def _counting(device: Device, wait: str) -> tuple[CounterKernel, TimedLoop]:
    if WAITS[wait] in (launches.POLL, launches.CALLBACK, launches.FLAG):
        device.need_spare_core()
    flag_memory = {"flag": "svm", "flag_mapped": "mapped"}.get(wait)
    counting = CounterKernel.with_flag(device, flag_memory) if flag_memory else CounterKernel(device)
    return counting, counting.waiting_by(WAITS[wait])


def _proven(device: Device, wait: str) -> tuple[CounterKernel, TimedLoop]:
    counting, loop = _counting(device, wait)
    counting.prove_waiting(loop, f"wait={wait}")
    return counting, loop


def _case_for_each_wait(version: int, **axes: Sequence[int]) -> Callable[[Measure], Measure]:
    return case(
        Sweep(wait=[*WAITS], **axes),
        per="launch",
        version=version,
        needs=WAIT_NEEDS,
        unpromised=[*WAIT_NOTES],
        notes=WAIT_NOTES,
        disturbing=CALLBACK,
    )


@_case_for_each_wait(version=1)
def launch(device: Device, wait: str) -> Samples:
    """From just before a counting kernel is enqueued until the host knows that it has counted.

    The host learns it from clFinish, clWaitForEvents, polling the event, a native callback, a blocking read, a
    blocking map, or a flag in shared memory that it spins on.
    """
    # Where a driver's objects happen to lie in memory moves the time by several percent, so try several.
    kernels = [_proven(device, wait), *(_counting(device, wait) for _ in range(KERNELS_TRIED - 1))]
    return joined(
        counting.time(loop, budget_s=2 * device.budget_s / KERNELS_TRIED).singles() for counting, loop in kernels
    )


@_case_for_each_wait(version=1, kernel_us=[100, 2000])
def cpu_time(device: Device, wait: str, kernel_us: int) -> Samples:
    """Host CPU time, not elapsed time, for one launch and wait, when the kernel runs for about `kernel_us`.

    It is the whole process's time. On a CPU device it is the waiting thread's, since the others run the kernel.
    """
    counting, loop = _proven(device, wait)
    counting.last_for(kernel_us * 1e-6)
    samples = counting.time(loop).singles()
    return Samples(np.array([samples.cpu_s]), None, samples.cpu_s, {"elapsed_s": float(np.median(samples.seconds))})


@case(
    Sweep(stage=[*STAGES]),
    per="launch",
    version=1,
    needs={f"stage={name}": [Capability.TIMESTAMPS] for name in [*STAGES][1:]},
)
def stage(device: Device, stage: str) -> Samples:
    """One part of a launch and clFinish.

    `enqueue` is the call itself, by the host's clock. `queued_to_start` (clpeak's figure) and `run` come from the
    event's timestamps, once these have agreed with the host's clock. `notice` is the rest: the host's time for the
    whole trip, less queued to end. Profiling slows a launch, so the parts can add up to more than `launch`.
    """
    prove_finish(device)
    counting = CounterKernel(device)
    if stage != "enqueue":
        prove_timestamps(device)
        counting.kernel.queue = device.new_queue("PROFILING_ENABLE")
    samples = counting.time(lambda watch: launches.time_stages(watch, counting.kernel.launch, STAGES[stage])).singles()
    # Means of a few, since a device's clock can tick as slowly as a stage lasts.
    groups = np.array_split(samples.seconds, max(1, len(samples.seconds) // 8))
    return samples if stage == "enqueue" else replace(samples, seconds=np.array([group.mean() for group in groups]))


@case(per="launch", version=1, disturbing=[ALWAYS])  # As a callback does.
def user_event(device: Device) -> Samples:
    """From clSetUserEventStatus until clWaitForEvents returns, for a kernel queued and flushed 50 µs before."""
    require(runs_beside_host(device), "kernels run inside the enqueue or flush call, which a held one would block")
    counting = CounterKernel(device)

    def loop(watch: Stopwatch) -> int:
        status = launches.time_releases(watch, counting.kernel.launch, device.context.int_ptr, 50_000)
        verify(status <= 0, "the kernel ran before its user event was set")
        return status

    counting.prove_waiting(loop, "clWaitForEvents")
    return counting.time(loop).singles()


def _chain(device: Device, link: str) -> tuple[CounterKernel, TimedLoop]:
    if link == "device_enqueue":
        device.new_queue("OUT_OF_ORDER_EXEC_MODE_ENABLE", "ON_DEVICE", "ON_DEVICE_DEFAULT")
        parent = CounterKernel(device, LINKS, defines="DEVICE_ENQUEUE", counts=LINKS)
        return parent, finishing(parent.kernel)
    counting = CounterKernel(device)
    kernel = counting.kernel
    if link == "in_order":
        return counting, finishing(kernel, LINKS)
    if link == "command_buffer":
        commands = device.recorded(kernel, LINKS)
        return counting, lambda watch: launches.time_command_buffers(watch, kernel.queue.int_ptr, commands)
    if link == "out_of_order":
        kernel.queue = device.new_queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    other = (kernel.queue if link == "out_of_order" else device.new_queue()).int_ptr
    if link == "semaphore":
        pair = device.keep(np.array([device.semaphore(), device.semaphore()], np.uint64)).ctypes.data
        return counting, lambda watch: launches.time_semaphore_chains(watch, kernel.launch, other, pair, LINKS)
    return counting, lambda watch: launches.time_event_chains(watch, kernel.launch, other, LINKS)


@case(
    Sweep(link=["in_order", "out_of_order", "two_queues", "command_buffer", "semaphore", "device_enqueue"]),
    per="link",
    version=1,
    needs={
        "link=out_of_order": [Capability.OUT_OF_ORDER],
        "link=command_buffer": [Capability.COMMAND_BUFFERS],
        "link=semaphore": [Capability.SEMAPHORES],
        "link=device_enqueue": [Capability.DEVICE_ENQUEUE],
    },
    disturbing=["link=command_buffer"],  # Intel's launches take 4% longer ever after.
)
def chain(device: Device, link: str) -> Samples:
    """From the first enqueue of 32 kernels, each waiting for the one before, until the host knows of the last's end.

    They are linked by an in-order queue, by events in an out-of-order queue, by events or semaphores between two
    queues, by a recorded command buffer, or by each kernel enqueuing the next. The time is divided by 32.
    """
    prove_finish(device)
    counting, loop = _chain(device, link)
    if link != "command_buffer":  # Its arguments are fixed when it is recorded.
        counting.prove_waiting(loop, "the chain", LINKS)
    return counting.time(loop, LINKS).batches(LINKS)


@case(Sweep(step=["build", "first_launch"]), per="program", version=1)
def startup(device: Device, step: str) -> Samples:
    """For a one-line program that no cache has seen: clBuildProgram, or its first launch and clFinish.

    The compiler is already loaded. Some drivers put off most of their compiling until the launch.
    """
    prove_finish(device)

    def build_and_launch() -> dict[str, Samples]:
        salt, out = secrets.randbits(31), device.zeros(1)
        build = device.builder("roundtrip.cl", f"SALT={salt}")
        device.enter("build")
        started, cpu_before_s = time.perf_counter(), device.cpu_time_s()
        program = build()
        built = Samples(np.array([time.perf_counter() - started]), None, device.cpu_time_s() - cpu_before_s)
        launched = run_exactly(device, finishing(device.kernel_in(program, "never_built_before", out))).batches(1)
        verify(out.read()[0] == salt, "the new kernel did not run")
        return {"build": built, "first_launch": launched}

    device.remember("compiler loaded", build_and_launch)
    return device.remember("startup", build_and_launch)[step]


@case(Sweep(idle_ms=[5]), WideSweep(idle_ms=[50, 250]), per="launch", version=1)
def after_idle(device: Device, idle_ms: int) -> Samples:
    """A launch and clFinish, after the host has slept and the device has had nothing to do for `idle_ms`."""
    counting, loop = _proven(device, "finish")

    def wake() -> Timings:
        time.sleep(idle_ms / 1000)
        return counting.tally(run_exactly(device, loop))

    with device.placed():
        samples = joined(wake().singles() for _ in range(max(3, int(device.budget_s * 1000 / idle_ms))))
    counting.verify()
    return samples


@case(per="launch", version=1)
def pyopencl(device: Device) -> Samples:
    """`launch(wait=finish)` as a Python program pays for it: enqueue_nd_range_kernel and finish, interpreted."""
    from pyopencl import enqueue_nd_range_kernel

    prove_finish(device)
    counting = CounterKernel(device)
    queue, kernel, clock, one = device.queue, counting.kernel.raw, time.perf_counter, (1,)
    laps_s: list[float] = []
    with device.placed():
        cpu_before_s, end = device.cpu_time_s(), clock() + device.budget_s
        while (start := clock()) < end or len(laps_s) < 3:
            enqueue_nd_range_kernel(queue, kernel, one, one)
            queue.finish()
            laps_s.append(clock() - start)
        laps = counting.tally(Timings(np.array(laps_s), device.cpu_time_s() - cpu_before_s, 0, 0, 0))
    counting.verify()
    return laps.singles()


@case(Sweep(flush=["yes", "no"]), per="round trip", version=1, unpromised=[ALWAYS])
def second_queue(device: Device, flush: str) -> Samples:
    """A resident kernel polls a buffer. A second queue writes a number there, and reads until it is echoed.

    `flush` says whether the kernel's own queue was flushed. Either way this is a data race, which OpenCL leaves
    undefined.
    """
    need_residency(device)
    buffer, report, other = device.zeros(2 * LINE_WORDS), device.zeros(1), device.new_queue()
    kernel = device.kernel("pingpong.cl", "answer", 0, 0, buffer, report, LINE_WORDS, 0, 0, defines="ORDER=0")
    kernel.set(0, LoopKernel(kernel).iterations_for(KERNEL_TIMEOUT_S / 2))
    report.write(np.array([NEVER_RAN]))
    with device.placed():
        event = kernel.start() if flush == "yes" else kernel.enqueue()
        laps = run_loop(device, lambda watch: turns.time_feeds(watch, other.int_ptr, buffer.handle), timeout_s=0.3)
        status = event.command_execution_status
        buffer.write(np.array([turns.STOP]), queue=other)
        event.wait()
    answered = int(report.read()[0])
    if laps.status == STALLED:
        state = ("ended", "started", "not started", "not started")[status]
        raise CaseAborted(Outcome.TIMEOUT, f"no echo of write {laps.round + 1} came; the kernel had {state}")
    verify(answered == laps.round, f"the host wrote {laps.round} numbers, and the kernel saw {answered}")
    return laps.singles()
