"""Every call and path that only Linux has."""

import ctypes
import itertools
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ICD_FOLDER = Path("/etc/OpenCL/vendors")
# Not under $TMPDIR, which batch systems set anew for each job.
MACHINE_LOCK = Path("/tmp/clsyncbench.lock")
CLOCK_MONOTONIC = 1
_PR_SET_PDEATHSIG = 1
_CPUS = Path("/sys/devices/system/cpu")


def _read(path: Path) -> str:
    """A kernel file's text, or nothing where this kernel or container hides it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def usable_cores() -> int:
    """How many threads can run without pause, given affinity and the container's quota."""
    quota, _, period = _read(Path("/sys/fs/cgroup/cpu.max")).partition(" ")
    cores = len(allowed_cpus())
    return max(1, min(cores, int(quota) // int(period))) if quota.isdigit() else cores


def latency_placement() -> tuple[int, list[int]]:
    """The timing thread's CPU, and the CPUs left to the driver."""
    # The last, since the first takes most interrupts.
    *others, timing = allowed_cpus()

    def core(cpu: int) -> str:
        return _read(_CPUS / f"cpu{cpu}/topology/thread_siblings_list") or str(cpu)

    other_cores = [cpu for cpu in others if core(cpu) != core(timing)]
    return timing, other_cores or others or [timing]


def pin_this_thread(cpu: int) -> None:
    os.sched_setaffinity(0, [cpu])


def _threads() -> list[int]:
    return [int(task.name) for task in Path("/proc/self/task").iterdir()]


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
        return int((_read(Path(f"/proc/self/task/{thread}/schedstat")).split() or ["0"])[0])

    me = threading.get_native_id()
    return [me, *sorted(set(_threads()) - {me}, key=used_ns, reverse=True)]


def spread(threads: list[int], cpus: list[int]) -> None:
    """Deal the CPUs out in turn. Left alone, the scheduler can keep two busy threads on one for milliseconds."""
    for thread, cpu in zip(threads, itertools.cycle(reversed(cpus))):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, [cpu])


def _mapped_code() -> Iterator[tuple[range, str]]:
    for line in _read(Path("/proc/self/maps")).splitlines():
        span, permissions, _offset, _device, _inode, *path = line.split(maxsplit=5)
        if "x" in permissions and path and path[0].startswith("/"):
            yield range(*(int(edge, 16) for edge in span.split("-"))), path[0]


def loaded_libraries() -> set[str]:
    return {path for _, path in _mapped_code()}


def library_holding(address: int) -> str:
    return next((path for span, path in _mapped_code() if address in span), "")


def busy_seconds() -> float:
    """Time that our CPUs have spent on any process, or lost to the hypervisor, since boot."""
    names = {f"cpu{cpu}" for cpu in allowed_cpus()}
    ticks = 0
    for name, *counts in map(str.split, _read(Path("/proc/stat")).splitlines()):
        if name in names:
            user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, counts[:8])
            ticks += user + nice + system + irq + softirq + steal
    return ticks / os.sysconf("SC_CLK_TCK")


def cpu_model() -> str:
    lines = _read(Path("/proc/cpuinfo")).splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")


def governor() -> str:
    return _read(_CPUS / f"cpu{allowed_cpus()[-1]}/cpufreq/scaling_governor")


def pci_product(address: str) -> str:
    """The vendor and product numbers of the card in a slot. No driver can rename them."""
    slot = Path("/sys/bus/pci/devices") / address
    return ":".join(filter(None, (_read(slot / part).removeprefix("0x") for part in ("vendor", "device"))))
