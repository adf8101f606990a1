"""Which thread runs on which CPU. Workers call this, and a 32-bit worker has no psutil."""

import itertools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clsyncbench.host.linux import CPUS, read_kernel_file


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def usable_cores() -> int:
    """How many threads can run without pause, given affinity and the container's quota."""
    quota, _, period = read_kernel_file(Path("/sys/fs/cgroup/cpu.max")).partition(" ")
    cores = len(allowed_cpus())
    return max(1, min(cores, int(quota) // int(period))) if quota.isdigit() else cores


def latency_placement() -> tuple[int, list[int]]:
    """The timing thread's CPU, and the CPUs left to the driver."""
    # The last, since the first takes most interrupts.
    *others, timing = allowed_cpus()

    def core(cpu: int) -> str:
        return read_kernel_file(CPUS / f"cpu{cpu}/topology/thread_siblings_list") or str(cpu)

    other_cores = [cpu for cpu in others if core(cpu) != core(timing)]
    return timing, other_cores or others or [timing]


def pin_this_thread(cpu: int) -> None:
    os.sched_setaffinity(0, [cpu])


def _threads() -> list[int]:
    return [int(name) for name in os.listdir("/proc/self/task")]  # noqa: PTH208 (called for each slice, so speed counts)


@contextmanager
def pinned(timing: int, others: list[int]) -> Iterator[None]:
    """Give this thread one CPU, and move every other thread of the process off it."""
    me = threading.get_native_id()
    before = {}
    for thread in _threads():
        with suppress(ProcessLookupError):
            before[thread] = os.sched_getaffinity(thread)
            os.sched_setaffinity(thread, [timing] if thread == me else others)
    try:
        yield
    finally:
        # A thread born meanwhile has inherited a narrowed mask.
        for thread in _threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread, before.get(thread, before[me]))


def threads_by_work() -> list[int]:
    """This thread, then the others by the CPU time that they have used."""

    def used_ns(thread: int) -> int:
        return int((read_kernel_file(Path(f"/proc/self/task/{thread}/schedstat")).split() or ["0"])[0])

    me = threading.get_native_id()
    return [me, *sorted(set(_threads()) - {me}, key=used_ns, reverse=True)]


def spread(threads: list[int], cpus: list[int]) -> None:
    """Deal the CPUs out in turn. Left alone, the scheduler can keep two busy threads on one for milliseconds."""
    for thread, cpu in zip(threads, itertools.cycle(reversed(cpus))):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, [cpu])
