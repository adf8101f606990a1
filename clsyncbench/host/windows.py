"""What Windows tells of the machine and of this process. It uses one processor group, of 64 CPUs at most."""

import sys

assert sys.platform == "win32"

import ctypes
import functools
import math
import os
import re
import struct
import tempfile
import time
import winreg
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from clsyncbench.model.devices import Cpu

MACHINE_LOCK = Path(os.environ.get("PUBLIC") or tempfile.gettempdir(), "clsyncbench.lock")
LIBRARY_PATH = "PATH"
C_LIBRARY = ctypes.CDLL("ucrtbase")
KERNEL32 = ctypes.WinDLL("kernel32", use_last_error=True)
KERNEL32.OpenThread.restype, KERNEL32.SetThreadAffinityMask.restype = c_void_p, c_size_t
_NTDLL = ctypes.WinDLL("ntdll")
# These handles always stand for the caller's own process and thread.
PROCESS_CLOCK, THREAD_CLOCK = -1, -2
_THIS_PROCESS = c_void_p(PROCESS_CLOCK)
_THREAD_SET_AND_QUERY, _NO_ERROR_DIALOGS, _OWN_FOLDER_FIRST, _MODULE_BY_ADDRESS = 0x60, 0x8003, 0x8, 0x6
_POWER_PLANS = {"8c5e7fda": "performance", "e9a42b02": "performance", "381b4222": "balanced", "a1841308": "powersave"}
_EXCEPTIONS = {
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC00000FD: "stack overflow",
    0xC0000374: "heap corruption",
    0xC0000409: "abort",
}
# Display adapters and their software components, where cl_khr_icd lets a GPU's driver register.
_DEVICE_CLASSES = ("{4d36e968-e325-11ce-bfc1-08002be10318}", "{5c4c3332-344d-483c-8739-259e934c9cc8}")


def _values(key: str) -> dict[str, Any]:
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as opened:
        return dict(winreg.EnumValue(opened, index)[:2] for index in range(winreg.QueryInfoKey(opened)[1]))
    return {}


def _subkeys(key: str) -> list[str]:
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as opened:
        return [rf"{key}\{winreg.EnumKey(opened, index)}" for index in range(winreg.QueryInfoKey(opened)[0])]
    return []


def registered_libraries() -> list[str]:
    """A card that was taken out leaves its key behind, so only files that exist count there."""
    libraries = [name for name, is_off in _values(r"SOFTWARE\Khronos\OpenCL\Vendors").items() if not is_off]
    for device in (
        key for kind in _DEVICE_CLASSES for key in _subkeys(rf"SYSTEM\CurrentControlSet\Control\Class\{kind}")
    ):
        named = _values(device).get("OpenCLDriverName") or []
        libraries += [name for name in ([named] if isinstance(named, str) else named) if Path(name).exists()]
    return list(dict.fromkeys(libraries))


def prepare_worker() -> None:
    """A crash must not wait for someone to close its dialog. The supervisor's job object ends this with it."""
    KERNEL32.SetErrorMode(_NO_ERROR_DIALOGS)


def load_library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(name, winmode=_OWN_FOLDER_FIRST if Path(name).is_absolute() else 0)


def _file_of(module: int | None) -> str:
    name = ctypes.create_unicode_buffer(1 << 15)
    return name.value if module and KERNEL32.GetModuleFileNameW(c_void_p(module), name, len(name)) else ""


def _modules() -> list[int]:
    """In the order of their loading."""
    modules, size = (c_void_p * 4096)(), c_uint32()
    KERNEL32.K32EnumProcessModules(_THIS_PROCESS, modules, ctypes.sizeof(modules), byref(size))
    return [module for module in modules[: size.value // ctypes.sizeof(c_void_p)] if module]


def opencl_loader(_binding_file: str) -> ctypes.CDLL:
    """The first that was loaded. pyopencl's wheel has its own, with a hash in the name."""
    module = next(one for one in _modules() if re.fullmatch(r"(?i)opencl(-\w+)?\.dll", Path(_file_of(one)).name))
    return ctypes.CDLL(_file_of(module), handle=module)


def loaded_libraries() -> set[str]:
    return set(map(_file_of, _modules()))


def library_holding(address: int) -> str:
    module = c_void_p()
    KERNEL32.GetModuleHandleExW(_MODULE_BY_ADDRESS, c_void_p(address), byref(module))
    return _file_of(module.value)


def memory_in_use() -> tuple[int, int]:
    """The working set, and what the process has committed."""
    counters = (c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS
    KERNEL32.K32GetProcessMemoryInfo(_THIS_PROCESS, counters, ctypes.sizeof(counters))
    return counters[2], counters[7]


def cpu_ticks(clock: int) -> int:
    """Cycles, since Windows counts CPU time itself only in steps of 15.6 ms."""
    cycles = c_uint64()
    query = KERNEL32.QueryProcessCycleTime if clock == PROCESS_CLOCK else KERNEL32.QueryThreadCycleTime
    query(c_void_p(clock), byref(cycles))
    return cycles.value


@functools.cache
def cpu_tick_s() -> float:
    """From the least interrupted of several short spins. NaN where cycles are not counted, as under Wine."""

    def trial() -> float:
        started, before = time.perf_counter(), cpu_ticks(THREAD_CLOCK)
        while time.perf_counter() < started + 0.002:
            pass
        cycles = cpu_ticks(THREAD_CLOCK) - before
        return (time.perf_counter() - started) / cycles if cycles else math.nan

    return min(trial() for _ in range(5))


def machine_secret() -> str:
    return str(_values(r"SOFTWARE\Microsoft\Cryptography").get("MachineGuid", ""))


def cpu_model() -> str:
    return str(_values(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0").get("ProcessorNameString", "")).strip()


def cpu_design() -> str:
    found = re.search(r"family \d+ model \d+", os.environ.get("PROCESSOR_IDENTIFIER", "").lower())
    return found[0] if found else ""


def governor(_cpu: int) -> str:
    """The power plan."""
    plan = _values(r"SYSTEM\CurrentControlSet\Control\Power\User\PowerSchemes").get("ActivePowerScheme", "")
    return _POWER_PLANS.get(plan[:8], plan and "custom")


def pci_product(_address: str) -> str:
    return ""


def cpus_near(_pci_address: str) -> list[int]:
    return []


def topology() -> dict[int, Cpu]:
    size = c_uint32()
    KERNEL32.GetSystemCpuSetInformation(None, 0, byref(size), None, 0)
    entries = ctypes.create_string_buffer(size.value)
    KERNEL32.GetSystemCpuSetInformation(entries, size, byref(size), None, 0)
    ours, listed, offset = (ctypes.c_uint16 * 8)(), dict[int, tuple[int, int, int]](), 0
    KERNEL32.GetThreadGroupAffinity(c_void_p(THREAD_CLOCK), ours)
    while offset < size.value:  # SYSTEM_CPU_SET_INFORMATION
        length, group, number, core, node, rank = struct.unpack_from("<I8xHBBxBB", entries, offset)
        listed |= {number: (core, rank, node)} if group == ours[4] else {}
        offset += length or size.value
    best = max((rank for _, rank, _ in listed.values()), default=0)
    return {number: Cpu(core, rank < best, node) for number, (core, rank, node) in listed.items()}


def _cpus_in(mask: int) -> list[int]:
    return [cpu for cpu in range(64) if mask >> cpu & 1]


def allowed_cpus() -> list[int]:
    ours, every = c_size_t(), c_size_t()
    KERNEL32.GetProcessAffinityMask(_THIS_PROCESS, byref(ours), byref(every))
    return _cpus_in(ours.value) or sorted(topology())


def quota_cores() -> int | None:
    return None


def threads() -> list[int]:
    """The documented way lists every thread of the system, which is too slow to do for each slice."""
    found, handle = list[int](), c_void_p()
    while True:
        following = c_void_p()
        status = _NTDLL.NtGetNextThread(_THIS_PROCESS, handle, _THREAD_SET_AND_QUERY, 0, 0, byref(following))
        if handle:
            KERNEL32.CloseHandle(handle)
        if status:
            return found
        found.append(KERNEL32.GetThreadId(handle := following))


@contextmanager
def _opened(thread: int) -> Iterator[c_void_p]:
    handle = c_void_p(KERNEL32.OpenThread(_THREAD_SET_AND_QUERY, False, thread))
    try:
        yield handle
    finally:
        if handle:
            KERNEL32.CloseHandle(handle)


def set_affinity(thread: int, cpus: Collection[int]) -> Collection[int]:
    """Gives the CPUs that it had before. Raises ProcessLookupError if it has ended."""
    with _opened(thread) as handle:
        if not (before := KERNEL32.SetThreadAffinityMask(handle, c_size_t(sum(1 << cpu for cpu in cpus)))):
            raise ProcessLookupError(thread)
    return _cpus_in(before)


def work_done_by(thread: int) -> int:
    cycles = c_uint64()
    with _opened(thread) as handle:
        KERNEL32.QueryThreadCycleTime(handle, byref(cycles))
    return cycles.value


def death_by(status: int) -> str:
    return f"was ended by exception {status:#x} ({_EXCEPTIONS.get(status, 'unknown')})" if status >> 30 == 3 else ""
