"""Time launches: whole, in stages, in chains, and after a user event."""

import time
from contextlib import nullcontext
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from clsyncbench.host.current import system
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import expect, verify
from clsyncbench.native import launches, mailbox
from clsyncbench.native.pingpong import Words
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl import extensions, sharing
from clsyncbench.opencl.kernel import Kernel
from clsyncbench.opencl.memory import Buffer, SharedMemory
from clsyncbench.sampling.blueprints import note_blueprint
from clsyncbench.sampling.counter import COUNTED_WAITS, WAITS, CounterKernel, finishing, run_launches, waiting_by
from clsyncbench.sampling.proofs import prove_loop, prove_timestamps, prove_wait
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import time_slices
from clsyncbench.sampling.timings import TimedLoop

Stage = Literal["enqueue", "queued_to_start", "run", "notice"]
Link = Literal["in_order", "out_of_order", "two_queues", "command_buffer", "semaphore"]
STAGES = dict(
    zip(get_args(Stage), (launches.ENQUEUE, launches.QUEUED_TO_START, launches.RUN, launches.NOTICE), strict=True)
)
LINK_NEEDS = {
    "out_of_order": [Capability.OUT_OF_ORDER],
    "command_buffer": [Capability.COMMAND_BUFFERS],
    "semaphore": [Capability.SEMAPHORES],
}
MAX_LINKS = 256  # Their events lie in the stopwatch's scratch space.
HELD_NS = 50_000
# Memory comes in pages, so among fewer launches one page looks like a leak.
MIN_LAUNCHES_FOR_GROWTH = 16
# A device's clock can tick as slowly as a stage lasts, so a stage's median is over means of so many.
STAGE_GROUP = 8


def _choose(name: str, value: str, choices: tuple[str, ...]) -> None:
    expect(value in choices, f"{name} is one of {', '.join(choices)}, not {value!r}")


def _warm(kernel: Kernel) -> None:
    if not kernel.launches:
        kernel.run()


def time_placed(
    kernel: Kernel, loop: TimedLoop, operations: int = 1, per_sample: int = 1, mismatch: str = ""
) -> Samples:
    def measure(_number: int, budget_s: float) -> Slice:
        with kernel.device.placed():
            timings = run_launches(kernel, loop, budget_s, per_sample=per_sample, mismatch=mismatch)
        return timings.singles() if operations == 1 else timings.batches(operations)

    return time_slices(kernel.device, measure)


def _is_one_work_group(kernel: Kernel) -> bool:
    return kernel.items == kernel.group


def time_launches(*kernels: Kernel, wait: str = "finish", idle_s: float = 0) -> Samples:
    """From just before a kernel is enqueued until the host knows that it has ended.

    Several kernels that do the same take a slice each: where a driver's objects happen to lie in memory moves the time
    by several percent. With `idle_s`, the host sleeps for so long before each launch.
    """
    _choose("wait", wait, tuple(WAITS))
    first, device = kernels[0], kernels[0].device
    flag = first.flag.kind if isinstance(first, CounterKernel) and first.flag else None
    expect(wait not in COUNTED_WAITS or isinstance(first, CounterKernel), f"wait={wait} takes a CounterKernel")
    expect((wait == "flag") == bool(flag), "wait=flag, and no other, takes a CounterKernel with a flag")
    if wait in ("poll", "callback", "flag"):
        device.need_spare_core()
    prove_wait(device, wait, flag)
    for kernel in kernels:
        _warm(kernel)
    loops = [waiting_by(kernel, wait) for kernel in kernels]
    if isinstance(first, CounterKernel) and not idle_s:
        note_blueprint(first, "launch", {"wait": wait}, first.flag)
    # A CPU device needs all its cores for a kernel of many work-groups.
    shares_cores = device.on_host_cores and not _is_one_work_group(first)

    def measure(number: int, budget_s: float) -> Slice:
        kernel, loop = kernels[number % len(kernels)], loops[number % len(kernels)]
        with nullcontext() if shares_cores else device.placed():
            if idle_s:
                run_launches(kernel, loop)
                time.sleep(idle_s)
                return run_launches(kernel, loop, min_samples=1).singles()
            before = system.memory_in_use()
            timings = run_launches(kernel, loop, budget_s)
            grown = max(np.subtract(system.memory_in_use(), before)) - timings.all_s.nbytes
        growth = max(0, int(grown)) / len(timings) if len(timings) >= MIN_LAUNCHES_FOR_GROWTH else None
        return replace(timings.singles(), growth_bytes=growth)

    return time_slices(device, measure, max(3, len(kernels)), budget_factor=2 if len(kernels) > 1 else 1)


def time_stage(kernel: Kernel, stage: str) -> Samples:
    """One part of a launch and clFinish. All but `enqueue` come from the event's timestamps."""
    _choose("stage", stage, get_args(Stage))
    device = kernel.device
    prove_wait(device)
    _warm(kernel)
    if stage != "enqueue":
        device.need(Capability.TIMESTAMPS)
        prove_timestamps(device)
        kernel.queue = device.new_queue("PROFILING_ENABLE")
    disorder = "an event's timestamps are not in the order queued, submit, start, end"
    samples = time_placed(
        kernel, lambda watch: launches.time_stages(watch, kernel.launch, STAGES[stage]), mismatch=disorder
    )

    def in_means(part: Slice) -> Slice:
        groups = np.array_split(part.seconds, max(1, len(part.seconds) // STAGE_GROUP))
        return replace(part, seconds=np.array([group.mean() for group in groups]))

    return samples if stage == "enqueue" else replace(samples, slices=tuple(map(in_means, samples.slices)))


def _releasing(kernel: Kernel) -> TimedLoop:
    def loop(watch: Stopwatch) -> int:
        status = launches.time_releases(watch, kernel.launch, kernel.device.context.int_ptr, HELD_NS)
        verify(status <= 0, "the kernel ran before its user event was set")
        return status

    return loop


def time_release(kernel: Kernel) -> Samples:
    """From clSetUserEventStatus until clWaitForEvents returns, for a kernel queued and flushed 50 µs before."""
    prove_wait(kernel.device, "event", after_flush=True)
    _warm(kernel)
    prove_loop(kernel.device, "clWaitForEvents", _releasing)
    return time_placed(kernel, _releasing(kernel))


def _chained(kernel: Kernel, link: str, links: int) -> TimedLoop:
    device = kernel.device
    if link == "in_order":
        return finishing(kernel, links)
    if link == "command_buffer":
        commands = extensions.command_buffer(kernel, links)
        return lambda watch: launches.time_command_buffers(watch, kernel.queue.int_ptr, commands)
    if link == "out_of_order":
        kernel.queue = device.new_queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    other = (kernel.queue if link == "out_of_order" else device.new_queue()).int_ptr
    if link == "semaphore":
        pair = device.keep(np.array([extensions.semaphore(device) for _ in range(2)], np.uint64)).ctypes.data
        return lambda watch: launches.time_semaphore_chains(watch, kernel.launch, other, pair, links)
    return lambda watch: launches.time_event_chains(watch, kernel.launch, other, links)


def time_chain(kernel: Kernel, link: str = "in_order", links: int = 32) -> Samples:
    """For each of `links` launches that wait for the one before: from the first enqueue until the last has ended."""
    _choose("link", link, get_args(Link))
    expect(1 < links <= MAX_LINKS, f"a chain has 2 to {MAX_LINKS} links")
    device = kernel.device
    device.need(*LINK_NEEDS.get(link, []))
    wait = "event" if link in ("out_of_order", "two_queues") else "finish"
    prove_wait(device, wait, after_flush=link in ("two_queues", "semaphore"))
    _warm(kernel)
    if link not in ("in_order", "command_buffer"):  # These end in the clFinish of one queue, which has been proved.
        prove_loop(device, "the chain", lambda counter: _chained(counter, link, links), per_sample=links)
    loop = _chained(kernel, link, links)
    if _is_one_work_group(kernel) or not device.on_host_cores:
        return time_placed(kernel, loop, operations=links, per_sample=links)
    return time_slices(
        device, lambda _, budget_s: run_launches(kernel, loop, budget_s, per_sample=links).batches(links)
    )


def time_children(parent: CounterKernel) -> Samples:
    """For each of the kernels that a CounterKernel with `children` runs: from its launch until clFinish."""
    prove_wait(parent.device)
    prove_loop(parent.device, "the chain", finishing, children=parent.counts)
    return time_placed(parent, finishing(parent), operations=parent.counts)


def time_relaunches(kernel: Kernel, word: Buffer | SharedMemory) -> Samples:
    """The host writes a number to `word`, a launch of the kernel adds one, and the host reads and checks it."""
    prove_wait(kernel.device)
    _warm(kernel)
    if isinstance(word, Buffer):
        kind, handle = launches.COPIED, word.handle
    else:
        kind, handle = launches.COARSE if word.kind == "coarse" else launches.FINE, word.address
        if word.kind == "coarse":
            sharing.map_coarse(kernel.device, word)
    lost = "the host did not get its number back plus one"
    return time_placed(
        kernel, lambda watch: launches.time_relaunches(watch, kernel.launch, kind, handle), mismatch=lost
    )


def time_copies(kernel: Kernel, data: Buffer) -> Samples:
    """The host fills pinned memory, copies it to `data`, launches a kernel that inverts it, reads it and checks it."""
    _warm(kernel)
    staging = sharing.pinned(kernel.device, data.raw.size)
    words = Words(staging.address, staging.size // 4)
    stale = "the data did not come back inverted"
    return time_placed(
        kernel, lambda watch: mailbox.time_copies(watch, kernel.launch, data.handle, words), mismatch=stale
    )
