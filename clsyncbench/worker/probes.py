"""The doctor's questions, each answered by an experiment."""

import functools
import time
from collections.abc import Callable

import numpy as np

from clsyncbench.model.capabilities import Capability
from clsyncbench.model.devices import Finding
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.model.questions import ACCESSES, MEMORIES, visibility_key
from clsyncbench.native import opencl
from clsyncbench.native.pingpong import LINE_WORDS
from clsyncbench.opencl import sharing
from clsyncbench.opencl.device import Device
from clsyncbench.opencl.kernel import Kernel
from clsyncbench.opencl.memory import SharedMemory
from clsyncbench.sampling import groups, proofs
from clsyncbench.sampling.counter import ANY_ITERATIONS, CounterKernel, max_iterations
from clsyncbench.sampling.loop_kernel import LoopKernel
from clsyncbench.sampling.sizing import working_units

TIMEOUT_S = 0.03
ATTEMPTS = 2


def _yes_or_no(holds: bool, detail: str = "") -> Finding:
    return Finding("yes" if holds else "no", detail)


def starts_unflushed(device: Device) -> Finding:
    """Asking for an event's status may itself flush. So sleep, and see how much of the kernel is then left."""
    slow = CounterKernel(device)
    slow.last_for(15 * proofs.SLOW_S)

    def wait_s(after_s: float) -> float:
        started = time.perf_counter()
        event = slow.enqueue()
        enqueue_s = time.perf_counter() - started
        time.sleep(after_s)
        started = time.perf_counter()
        event.wait()
        return time.perf_counter() - started + (0 if after_s else enqueue_s)

    whole_s = min(wait_s(0) for _ in range(2))
    return _yes_or_no(any(wait_s(2 * whole_s) < whole_s / 2 for _ in range(3)))


def beside_host(device: Device) -> Finding:
    return _yes_or_no(proofs.runs_beside_host(device))


def long_loops(device: Device) -> Finding:
    endless = max_iterations(device) == ANY_ITERATIONS
    return _yes_or_no(endless, "" if endless else "a loop ends silently after 65,535 iterations")


def finish_waits(device: Device) -> Finding:
    try:
        proofs.prove_wait(device)
        proofs.prove_wait(device, after_flush=True)
    except CaseAborted as failure:
        if failure.outcome != Outcome.WRONG:
            raise
        return Finding("no", str(failure))
    return Finding("yes")


def timestamps(device: Device) -> Finding:
    device.need(Capability.TIMESTAMPS)
    try:
        return Finding("yes", f"{proofs.prove_timestamps(device):.2f} of the host's time for a slow kernel")
    except CaseAborted as failure:
        if failure.outcome != Outcome.WRONG:
            raise
        return Finding("no", str(failure))


def groups_together(device: Device) -> Finding:
    most = working_units(device) * (2 if device.on_host_cores else 64)
    together = groups.groups_together(device, most)
    return Finding(str(together), f"of {most} work-groups of one work-item, on {device.compute_units} compute units")


def _greeter(device: Device, memory: object, access: str, hello: int, answer: int) -> tuple[Kernel, Callable[[], bool]]:
    """The kernel, and whether its last run saw an answer that was not there when it started."""
    report = device.zeros(3)
    kernel = device.kernel("probes.cl", "greet", 0, memory, report, hello, answer, defines=f"{access.upper()} ORDER=0")
    kernel.set(0, LoopKernel(kernel).iterations_for(TIMEOUT_S))
    return kernel, lambda: bool(report.read()[:2].all())


def queues_overlap(device: Device) -> Finding:
    """Two kernels on two queues each wait for the other's greeting. The first sees one only if they overlap."""
    proofs.need_long_loops(device)
    first, second = device.zeros(2 * LINE_WORDS), device.zeros(2 * LINE_WORDS)
    waiting, heard = _greeter(device, first, "atomic", 0, LINE_WORDS)
    other, other_heard = _greeter(device, second, "atomic", LINE_WORDS, 0)
    other.set(1, first)
    other.queue = device.new_queue()
    for _ in range(ATTEMPTS + 1):
        first.write(np.zeros(2 * LINE_WORDS))
        events = [waiting.start(), other.start()]
        for event in reversed(events):
            event.wait()
        if heard() or other_heard():
            return Finding("yes")
    return Finding("no", "tried with two kernels that share a buffer")


def mapped_route(device: Device) -> Finding:
    proofs.need_residency(device)
    try:
        return Finding(sharing.live_route(device).name)
    except CaseAborted as failure:
        if failure.outcome is not Outcome.UNSUPPORTED:
            raise
        return Finding("none", f"tried: {', '.join(route.name for route in sharing.offered_routes(device))}")


def _even_if_dead(device: Device, memory: str) -> SharedMemory:
    is_live = memory == "mapped" and mapped_route(device).answer != "none"
    return (sharing.shared if is_live else sharing.allocate)(device, memory, 4096)


def visibility(device: Device, memory: str, access: str) -> Finding:
    if memory in sharing.SHARED_NEEDS:
        device.need(sharing.SHARED_NEEDS[memory])
    proofs.need_residency(device)
    if memory == "buffer":
        buffer, other = device.zeros(2 * LINE_WORDS), device.new_queue()
        kernel, kernel_saw = _greeter(device, buffer, access, 0, LINE_WORDS)

        def get() -> int:
            return int(buffer.read(1, other)[0])

        def put(index: int, value: int) -> None:
            buffer.write(np.array([value]), index, other)

    else:
        shared = _even_if_dead(device, memory)
        if memory == "coarse":
            sharing.map_coarse(device, shared)
        shared.words[:] = 0
        kernel, kernel_saw = _greeter(device, shared, access, 0, LINE_WORDS)

        def get() -> int:
            return int(shared.words[0])

        def put(index: int, value: int) -> None:
            shared.words[index] = value

    host_sees = kernel_sees = False
    for _ in range(ATTEMPTS):
        put(0, 0)
        put(LINE_WORDS, 0)
        with device.placed():
            event = kernel.start()
            give_up = time.perf_counter() + TIMEOUT_S / 3
            while not (greeted := get()) and time.perf_counter() < give_up:
                pass
            # In time only counts: a kernel's writes always show once it has ended.
            host_sees |= (
                bool(greeted) and time.perf_counter() < give_up and event.command_execution_status != opencl.COMPLETE
            )
            time.sleep(TIMEOUT_S / 30)
            put(LINE_WORDS, 1)
            event.wait()
        kernel_sees |= kernel_saw()
        if host_sees and kernel_sees:
            break
    return Finding([["neither", "kernel sees host"], ["host sees kernel", "both"]][host_sees][kernel_sees])


PROBES: dict[str, Callable[[Device], Finding]] = {
    **{
        probe.__name__: probe
        for probe in (
            starts_unflushed,
            beside_host,
            long_loops,
            finish_waits,
            mapped_route,
            timestamps,
            groups_together,
            queues_overlap,
        )
    },
    **{
        visibility_key(memory, access): functools.partial(visibility, memory=memory, access=access)
        for memory in MEMORIES
        for access in ACCESSES
    },
}
