"""What a launch costs, from the host and back."""

import secrets
from typing import Annotated, Any, Literal, get_args

from clsyncbench import (
    ALWAYS,
    Capability,
    CounterKernel,
    Device,
    KnownFault,
    Metric,
    Samples,
    Sweep,
    Tag,
    WideSweep,
    case,
    prove_wait,
    time_calls,
    time_chain,
    time_children,
    time_launches,
    time_release,
    time_second_queue,
    time_stage,
    time_startup,
    verify,
)

from . import _glossary as explained
from ._shared_memory import MAPPED_STANDS_IN, USM_PROMISE

Wait = Literal["finish", "event", "poll", "callback", "read", "map", "flag", "flag_usm", "flag_mapped"]
Stage = Literal["enqueue", "queued_to_start", "run", "notice"]
Link = Literal["in_order", "out_of_order", "two_queues", "command_buffer", "semaphore", "device_enqueue"]
FLAG_MEMORIES = {"flag": "svm", "flag_usm": "usm", "flag_mapped": "mapped"}
EVERY_WAIT: dict[str, Any] = {
    "per": "launch",
    "needs": {"wait=flag": [Capability.SVM_ATOMICS, Capability.ACQ_REL], "wait=flag_usm": [Capability.USM]},
    "promised_by": {"wait=flag_usm": [*USM_PROMISE, Capability.ACQ_REL]},
    "unpromised": ["wait=flag_mapped"],
    "notes": {"wait=flag_mapped": MAPPED_STANDS_IN},
    "disturbing": ["wait=callback"],  # After the first, NVIDIA keeps a thread spinning through every wait.
}
OCLGRIND_21 = r"^Oclgrind .*21\.10"
LINKS, KERNELS_TRIED = 32, 6


def _time_counters(device: Device, wait: str, kernels: int = 1, kernel_s: float = 0, idle_s: float = 0) -> Samples:
    if wait in ("poll", "callback", *FLAG_MEMORIES):
        device.need_spare_core()
    counters = [CounterKernel(device, FLAG_MEMORIES.get(wait)) for _ in range(kernels)]
    for counter in counters:
        counter.last_for(kernel_s)
    samples = time_launches(*counters, wait=wait.partition("_")[0], idle_s=idle_s)
    for counter in counters:
        counter.verify()
    return samples


@case(
    Sweep(wait=get_args(Wait)),
    glossary=explained.WAIT,
    version=2,
    tags={ALWAYS: [Tag.SIGNAL, Tag.DOCTOR, Tag.EXAMPLE], "wait=finish": [Tag.COMMON], "wait=callback": [Tag.COMMON]},
    headlines={"wait=finish": "Launch and clFinish"},
    kernel_file="roundtrip.cl",
    known_faults={
        "wait=finish": KnownFault(
            r"^rusticl 22\.3\.",
            "after a clFlush, clFinish returned",
            "in Mesa 22.3, clFinish does not wait after a clFlush",
        ),
        "wait=callback": KnownFault(
            OCLGRIND_21, "after a clFlush", "Oclgrind never calls a callback that is set on a finished event"
        ),
    },
    **EVERY_WAIT,
)
def launch(device: Device, wait: Wait) -> Samples:
    """From just before a counting kernel is enqueued until the host knows that it has counted.

    The host learns it from clFinish, clWaitForEvents, polling the event, a native callback, a blocking read, a
    blocking map, or a flag in shared memory that it spins on.
    """
    samples = _time_counters(device, wait, kernels=KERNELS_TRIED)
    # This case vouches for the wait itself, so it must hold in the other order of calls too. The rest always flush.
    if wait not in ("poll", *FLAG_MEMORIES):
        prove_wait(device, wait, after_flush=True)
    return samples


@case(
    Sweep(wait=get_args(Wait), kernel_us=[100, 2000]),
    glossary=explained.WAIT | explained.KERNEL_US,
    version=2,
    metrics={"elapsed_s": Metric("seconds", "elapsed", alike_across="wait")},
    tags=[Tag.EXAMPLE],
    **EVERY_WAIT,
)
def cpu_time(device: Device, wait: Wait, kernel_us: Annotated[int, range(1, 100_001)]) -> Samples:
    """Host CPU time, not elapsed time, for one launch and wait, when the kernel runs for about `kernel_us`.

    It is the whole process's time. On a CPU device it is the waiting thread's, since the others run the kernel.
    """
    return _time_counters(device, wait, kernel_s=kernel_us * 1e-6).as_cpu_time()


@case(
    Sweep(stage=get_args(Stage)),
    per="launch",
    glossary=explained.STAGE,
    version=2,
    needs={f"stage={name}": [Capability.TIMESTAMPS] for name in get_args(Stage)[1:]},
)
def stage(device: Device, stage: Stage) -> Samples:
    """One part of a launch and clFinish.

    `enqueue` is the call itself, by the host's clock. `queued_to_start` (clpeak's figure) and `run` come from the
    event's timestamps, once these have agreed with the host's clock. `notice` is the rest: the host's time for the
    whole trip, less queued to end. Profiling slows a launch, so the parts can add up to more than `launch`.
    """
    counter = CounterKernel(device)
    samples = time_stage(counter, stage)
    counter.verify()
    return samples


@case(
    per="launch",
    version=2,
    disturbing=[ALWAYS],  # As a callback does.
    known_faults={
        ALWAYS: KnownFault(OCLGRIND_21, "no answer", "Oclgrind's clFlush blocks while a user event is not set")
    },
)
def user_event(device: Device) -> Samples:
    """From clSetUserEventStatus until clWaitForEvents returns, for a kernel queued and flushed 50 µs before."""
    counter = CounterKernel(device)
    samples = time_release(counter)
    counter.verify()
    return samples


@case(
    Sweep(link=get_args(Link)),
    per="link",
    glossary=explained.LINK,
    version=2,
    needs={
        "link=out_of_order": [Capability.OUT_OF_ORDER],
        "link=command_buffer": [Capability.COMMAND_BUFFERS],
        "link=semaphore": [Capability.SEMAPHORES],
        "link=device_enqueue": [Capability.DEVICE_ENQUEUE],
    },
    disturbing=["link=command_buffer"],  # Intel's launches take 4% longer ever after.
)
def chain(device: Device, link: Link) -> Samples:
    """From the first enqueue of 32 kernels, each waiting for the one before, until the host knows of the last's end.

    They are linked by an in-order queue, by events in an out-of-order queue, by events or semaphores between two
    queues, by a recorded command buffer, or by each kernel enqueuing the next. The time is divided by 32.
    """
    counter = CounterKernel(device, children=LINKS if link == "device_enqueue" else 0)
    samples = time_children(counter) if link == "device_enqueue" else time_chain(counter, link, LINKS)
    counter.verify()
    return samples


@case(
    Sweep(step=["build", "first_launch"]),
    per="program",
    glossary=explained.STEP,
    version=2,
    tags={"step=build": [Tag.ANY_DISTANCE]},
)
def startup(device: Device, step: Literal["build", "first_launch"]) -> Samples:
    """For a one-line program that no cache has seen: clBuildProgram, or its first launch and clFinish.

    The compiler is already loaded. Some drivers put off most of their compiling until the launch.
    """

    def build_and_launch() -> Samples:
        salt, out = secrets.randbits(31), device.zeros(1)
        startup = time_startup(device, "roundtrip.cl", "never_built_before", out, defines={"SALT": salt})
        verify(out.read()[0] == salt, "the new kernel did not run")
        return startup.build if step == "build" else startup.first_launch

    device.remember("compiler loaded", build_and_launch)
    return build_and_launch()


@case(Sweep(idle_ms=[5]), WideSweep(idle_ms=[50, 250]), per="launch", glossary=explained.IDLE_MS, version=2)
def after_idle(device: Device, idle_ms: Annotated[int, range(1, 2001)]) -> Samples:
    """A launch and clFinish, after the host has slept and the device has had nothing to do for `idle_ms`."""
    return _time_counters(device, "finish", idle_s=idle_ms / 1000)


@case(per="launch", version=2)
def pyopencl(device: Device) -> Samples:
    """`launch(wait=finish)` as a Python program pays for it: enqueue_nd_range_kernel and finish, interpreted."""
    from pyopencl import enqueue_nd_range_kernel

    prove_wait(device)
    counter = CounterKernel(device)
    queue, kernel, one = device.queue, counter.raw, (1,)

    def launch_and_finish() -> None:
        enqueue_nd_range_kernel(queue, kernel, one, one)
        queue.finish()
        counter.launches += 1

    samples = time_calls(device, launch_and_finish)
    counter.verify()
    return samples


@case(
    Sweep(flush=["yes", "no"]),
    per="round trip",
    glossary=explained.FLUSH,
    version=2,
    unpromised=[ALWAYS],
    tags=[Tag.SIGNAL, Tag.RESIDENT, Tag.UNORDERED],
    metrics={"stalled_starts": Metric("launches", "stalled and were tried again")},
    kernel_file="pingpong.cl",
)
def second_queue(device: Device, flush: Literal["yes", "no"]) -> Samples:
    """A resident kernel polls a buffer. A second queue writes a number there, and reads until it is echoed.

    `flush` says whether the kernel's own queue was flushed. Either way this is a data race, which OpenCL leaves
    undefined.
    """
    return time_second_queue(device, flush == "yes")
