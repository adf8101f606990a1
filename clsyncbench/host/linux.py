"""What Linux tells of the machine and of this process."""

import sys

assert sys.platform != "win32"

import ctypes
import mmap
import os
import re
import signal
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from clsyncbench.model.devices import Cpu

# Not under $TMPDIR, which batch systems set anew for each job.
MACHINE_LOCK = Path("/tmp/clsyncbench.lock")
LIBRARY_PATH = "LD_LIBRARY_PATH"
C_LIBRARY = ctypes.CDLL(None)
PROCESS_CLOCK, THREAD_CLOCK = time.CLOCK_PROCESS_CPUTIME_ID, time.CLOCK_THREAD_CPUTIME_ID
SYSFS, CPUINFO = Path("/sys"), Path("/proc/cpuinfo")
_PR_SET_PDEATHSIG = 1
# Arm's processors give only these numbers: the maker's, then the part's.
_ARM_NAMES = {
    0x41: {
        **{0xD03: "Cortex-A53", 0xD05: "Cortex-A55", 0xD07: "Cortex-A57", 0xD08: "Cortex-A72", 0xD09: "Cortex-A73"},
        **{0xD0B: "Cortex-A76", 0xD41: "Cortex-A78", 0xD42: "Cortex-A78AE", 0xD0C: "Neoverse-N1", 0xD49: "Neoverse-N2"},
        **{0xD40: "Neoverse-V1", 0xD4F: "Neoverse-V2", 0xD84: "Neoverse-V3"},
    },
    0x46: {0x001: "A64FX"},
    0xC0: {0xAC3: "AmpereOne"},
}


def _read(path: Path) -> str:
    """A kernel file's text, or nothing where this kernel or container hides it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def prepare_worker() -> None:
    C_LIBRARY.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def load_library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(name)


def opencl_loader(binding_file: str) -> ctypes.CDLL:
    """A library's symbols are looked for in those that it needs too."""
    return ctypes.CDLL(binding_file)


def _mapped_code() -> Iterator[tuple[range, str]]:
    for line in _read(Path("/proc/self/maps")).splitlines():
        span, permissions, _offset, _device, _inode, *path = line.split(maxsplit=5)
        if "x" in permissions and path and path[0].startswith("/"):
            yield range(*(int(edge, 16) for edge in span.split("-"))), path[0]


def loaded_libraries() -> set[str]:
    return {path for _, path in _mapped_code()}


def library_holding(address: int) -> str:
    return next((path for span, path in _mapped_code() if address in span), "")


class _HeapStatistics(ctypes.Structure):
    _fields_ = [(f"field_{index}", ctypes.c_size_t) for index in range(10)]


def memory_in_use() -> tuple[int, int]:
    """Resident bytes, and bytes that malloc has given out. A leak into freed memory shows only in the second."""
    resident = int((_read(Path("/proc/self/statm")).split() or ["0", "0"])[1]) * mmap.PAGESIZE
    if not hasattr(C_LIBRARY, "mallinfo2"):
        return resident, 0
    C_LIBRARY.mallinfo2.restype = _HeapStatistics
    heap = C_LIBRARY.mallinfo2()
    return resident, heap.field_4 + heap.field_7  # hblkhd and uordblks


def cpu_ticks(clock: int) -> int:
    return time.clock_gettime_ns(clock)


def cpu_tick_s() -> float:
    return 1e-9


def machine_secret() -> str:
    return _read(Path("/etc/machine-id"))


def cpu_model() -> str:
    text = _read(CPUINFO)
    numbers = re.findall(r"(?ms)^CPU implementer\s*: (\w+)$.*?^CPU part\s*: (\w+)$", text)
    arm = (_ARM_NAMES.get(int(maker, 16), {}).get(int(part, 16), f"Arm {maker}:{part}") for maker, part in numbers)
    named = re.search(r"(?m)^model name\s*:(.*)", text)
    return " + ".join(dict.fromkeys(arm)) or (named[1].strip() if named else "")


def cpu_design() -> str:
    """A virtual machine may give processors of several generations one name. Arm's names need no such help."""
    found = re.search(r"(?m)^cpu family\s*: (\d+)\nmodel\s*: (\d+)$", _read(CPUINFO))
    return f"family {found[1]} model {found[2]}" if found else ""


def governor(cpu: int) -> str:
    return _read(SYSFS / f"devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor")


def pci_product(address: str) -> str:
    """The vendor and product numbers of the card in a slot. No driver can rename them."""
    parts = (_read(SYSFS / "bus/pci/devices" / address / part) for part in ("vendor", "device"))
    return ":".join(filter(None, (part.removeprefix("0x") for part in parts)))


def _cpu_list(path: Path) -> list[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", _read(path))
    return [cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1)]


def cpus_near(pci_address: str) -> list[int]:
    return _cpu_list(SYSFS / "bus/pci/devices" / pci_address / "local_cpulist")


def topology() -> dict[int, Cpu]:
    """Intel lists its efficiency cores, and Arm gives each core a capacity."""
    efficient = set(_cpu_list(SYSFS / "devices/cpu_atom/cpus"))
    folders = {int(folder.name[3:]): folder for folder in SYSFS.glob("devices/system/cpu/cpu[0-9]*")}
    capacities = {number: int(_read(folder / "cpu_capacity") or 1) for number, folder in folders.items()}
    return {
        number: Cpu(
            core=min(_cpu_list(folder / "topology/thread_siblings_list"), default=number),
            is_efficient=number in efficient or capacities[number] < 0.8 * max(capacities.values()),
            node=next((int(node.name[4:]) for node in folder.glob("node[0-9]*")), None),
        )
        for number, folder in folders.items()
    }


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def quota_cores() -> int | None:
    """What a container may use of them."""
    quota, _, period = _read(SYSFS / "fs/cgroup/cpu.max").partition(" ")
    return int(quota) // int(period) if quota.isdigit() else None


def threads() -> list[int]:
    return [int(name) for name in os.listdir("/proc/self/task")]  # noqa: PTH208 (called for each slice, so speed counts)


def set_affinity(thread: int, cpus: Collection[int]) -> Collection[int]:
    """Gives the CPUs that it had before. Raises ProcessLookupError if it has ended."""
    before = os.sched_getaffinity(thread)
    os.sched_setaffinity(thread, cpus)
    return before


def work_done_by(thread: int) -> int:
    return int((_read(Path(f"/proc/self/task/{thread}/schedstat")).split() or ["0"])[0])


def death_by(status: int) -> str:
    return f"was ended by signal {-status} ({signal.strsignal(-status)})" if status < 0 else ""
