"""What only Linux tells of the machine and of this process."""

import ctypes
import hmac
import mmap
import signal
from collections.abc import Iterator
from pathlib import Path

ICD_FOLDER = Path("/etc/OpenCL/vendors")
# Not under $TMPDIR, which batch systems set anew for each job.
MACHINE_LOCK = Path("/tmp/clsyncbench.lock")
CLOCK_MONOTONIC, CLOCK_PROCESS_CPU, CLOCK_THREAD_CPU = 1, 2, 3
_LIBC = ctypes.CDLL(None)
_PR_SET_PDEATHSIG = 1
CPUS = Path("/sys/devices/system/cpu")


def read_kernel_file(path: Path) -> str:
    """A kernel file's text, or nothing where this kernel or container hides it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def die_with_parent() -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _mapped_code() -> Iterator[tuple[range, str]]:
    for line in read_kernel_file(Path("/proc/self/maps")).splitlines():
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
    resident = int((read_kernel_file(Path("/proc/self/statm")).split() or ["0", "0"])[1]) * mmap.PAGESIZE
    if not hasattr(_LIBC, "mallinfo2"):
        return resident, 0
    _LIBC.mallinfo2.restype = _HeapStatistics
    heap = _LIBC.mallinfo2()
    return resident, heap.field_4 + heap.field_7  # hblkhd and uordblks


def host_id() -> str:
    """Tells two hosts of one name apart. It is a keyed hash, as systemd asks of anything that publishes this id."""
    secret = read_kernel_file(Path("/etc/machine-id"))
    return hmac.new(secret.encode(), b"clsyncbench", "sha256").hexdigest()[:6] if secret else ""


def cpu_model() -> str:
    lines = read_kernel_file(Path("/proc/cpuinfo")).splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")


def governor(cpu: int) -> str:
    return read_kernel_file(CPUS / f"cpu{cpu}/cpufreq/scaling_governor")


def pci_product(address: str) -> str:
    """The vendor and product numbers of the card in a slot. No driver can rename them."""
    slot = Path("/sys/bus/pci/devices") / address
    return ":".join(filter(None, (read_kernel_file(slot / part).removeprefix("0x") for part in ("vendor", "device"))))
