"""Which thread runs on which CPU. Workers call this, and a 32-bit worker has no psutil."""

import itertools
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from clsyncbench.host.current import system
from clsyncbench.model.devices import Cpu, Placement


def usable_cores() -> int:
    """How many threads can run without pause, given affinity and the container's quota."""
    cores, quota = len(system.allowed_cpus()), system.quota_cores()
    return cores if quota is None else max(1, min(cores, quota))


def latency_placement(pci_address: str = "") -> Placement:
    """The timing thread gets a performance core near the card, and the driver the other cores like it."""
    known, near = system.topology(), set(system.cpus_near(pci_address) if pci_address else ())
    cpus = {number: known.get(number, Cpu(number)) for number in system.allowed_cpus()}

    def fitness(number: int) -> tuple[bool, bool]:
        return not cpus[number].is_efficient, number in near

    # The last of the best, since the first takes most interrupts.
    *others, timing = sorted(cpus, key=fitness)
    other_cores = [number for number in others if cpus[number].core != cpus[timing].core]
    best = [number for number in other_cores if fitness(number) == fitness(other_cores[-1])]
    is_hybrid = any(cpu.is_efficient for cpu in known.values())
    return Placement(
        timing_cpu=timing,
        driver_cpus=tuple(best or others or [timing]),
        core_kind="efficiency" if cpus[timing].is_efficient else "performance" if is_hybrid else "",
        node=cpus[timing].node,
        is_near_device=timing in near if near else None,
    )


def pin_this_thread(cpu: int) -> None:
    system.set_affinity(threading.get_native_id(), [cpu])


@contextmanager
def pinned(placement: Placement) -> Iterator[None]:
    """Give this thread one CPU, and move every other thread of the process off it."""
    me = threading.get_native_id()
    before: dict[int, Collection[int]] = {}
    for thread in system.threads():
        with suppress(ProcessLookupError):
            before[thread] = system.set_affinity(
                thread, [placement.timing_cpu] if thread == me else placement.driver_cpus
            )
    try:
        yield
    finally:
        # A thread born meanwhile has inherited a narrowed mask.
        for thread in system.threads():
            with suppress(ProcessLookupError):
                system.set_affinity(thread, before.get(thread, before[me]))


def threads_by_work() -> list[int]:
    """This thread, then the others by the CPU time that they have used."""
    me = threading.get_native_id()
    return [me, *sorted(set(system.threads()) - {me}, key=system.work_done_by, reverse=True)]


def spread(threads: list[int], timing_cpu: int) -> None:
    """Deal the CPUs out in turn. Left alone, the scheduler can keep two busy threads on one for milliseconds."""
    cpus = sorted(system.allowed_cpus(), key=lambda cpu: (cpu != timing_cpu, -cpu))
    for thread, cpu in zip(threads, itertools.cycle(cpus)):
        with suppress(ProcessLookupError):
            system.set_affinity(thread, [cpu])
