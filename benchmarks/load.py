"""Launches as applications meet them: beside other work, other threads and other queues."""

from typing import Annotated, Literal

from clsyncbench import (
    ALWAYS,
    Capability,
    CounterKernel,
    Device,
    Metric,
    Samples,
    Sweep,
    WideSweep,
    case,
    groups_together,
    require,
    time_among_threads,
    time_beside_kernel,
    time_callback_release,
    time_launches,
    working_units,
)

from . import _glossary as explained

# As many work-groups of 64 as a large GPU's compute unit holds at once.
GROUPS_THAT_FILL_A_UNIT = 32
WAITED_KERNEL_S = 2e-3


@case(
    Sweep(busy=["all"], priority=["default", "high"]),
    WideSweep(busy=["one"], priority=["default", "high"]),
    per="launch",
    glossary=explained.BUSY,
    needs={"priority=high": [Capability.PRIORITY_HINTS]},
    metrics={"overtook": Metric("share", "ended before the other kernel")},
    disturbing=[ALWAYS],  # Some drivers behave otherwise once they have had two busy queues.
)
def beside_kernel(device: Device, busy: Literal["one", "all"], priority: Literal["default", "high"]) -> Samples:
    """A launch and clFinish, 100 µs after another queue was given a kernel that works for about 1 ms.

    A time near 0.9 ms means that the launch had to wait for that kernel.
    """
    has_room = busy == "all" or not device.on_host_cores or len(device.placement.driver_cpus) > 1
    require(has_room, "the driver has one core, which one work-group fills")
    counter = CounterKernel(device)
    if priority == "high":
        counter.queue = device.new_queue(urgent=True)
    groups = working_units(device) * (1 if device.on_host_cores else GROUPS_THAT_FILL_A_UNIT)
    samples = time_beside_kernel(counter, groups if busy == "all" else 1)
    counter.verify()
    return samples


@case(WideSweep(threads=[2, 4, 8]), per="launch", glossary=explained.THREADS, disturbing=[ALWAYS])
def threads(device: Device, threads: Annotated[int, range(2, 65)]) -> Samples:
    """A launch and clFinish, while other host threads do the same without pause, each on a queue of its own."""
    counters = [CounterKernel(device) for _ in range(threads)]
    for counter in counters[1:]:
        counter.queue = device.new_queue()
    samples = time_among_threads(counters[0], counters[1:])
    for counter in counters:
        counter.verify()
    return samples


@case(per="launch", metrics={"elapsed_s": Metric("seconds", "elapsed")}, disturbing=[ALWAYS])
def cpu_with_two_queues(device: Device) -> Samples:
    """`roundtrip.cpu_time(wait=finish, kernel_us=2000)`, while a second queue that has run a kernel stays open.

    It is host CPU time, not elapsed time.
    """
    counter, other = CounterKernel(device), CounterKernel(device)
    other.queue = device.new_queue()
    other.run()
    counter.last_for(WAITED_KERNEL_S)
    samples = time_launches(counter).as_cpu_time()
    counter.verify()
    other.verify()
    return samples


@case(per="chain", disturbing=[ALWAYS])
def callback_release(device: Device) -> Samples:
    """From the enqueue of a kernel until a blocking read has the count of a second, which waits for a user event.

    The first kernel's callback sets that event.
    """
    counter = CounterKernel(device)
    samples = time_callback_release(counter)
    counter.verify()
    return samples


@case(
    WideSweep(),
    per="launch",
    needs=[Capability.SUB_DEVICES],
    metrics={"groups": Metric("work-groups", "ran at once")},
    disturbing=[ALWAYS],  # A driver may pin its threads for it.
)
def sub_device(device: Device) -> Samples:
    """A launch and clFinish on a sub-device of one compute unit.

    On a CPU device, more than one work-group at once means that it has more threads than compute units.
    """
    with device.sub_device(1) as part:
        counter = CounterKernel(part)
        samples = time_launches(counter)
        counter.verify()
        return samples.noting(groups=groups_together(part, 2, attempts=1))
