"""Load one driver, and know which platforms are its own. A loader may bring in others, whatever it is told."""

import ctypes
import functools
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from clsyncbench.host.current import system
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.opencl.api import dispatch_entry, opencl_loader
from clsyncbench.opencl.binding import cl

MAX_PLATFORMS = 16
# In the place of a table's first function, this says that the loader must prepare the platform (cl_khr_icd 2.0).
ICD_2_TAG = 0x4F50454E434C3331


@dataclass(frozen=True)
class LoadedDriver:
    """`before` are the libraries that the process had without it."""

    path: str
    platforms: list[Any]
    before: set[str]

    @property
    def devices(self) -> list[Any]:
        devices = []
        for platform in self.platforms:
            with suppress(cl.RuntimeError):  # No device.
                devices += platform.get_devices()
        return devices


def _listed_by_loader() -> list[Any]:
    with suppress(cl.LogicError):  # No platform.
        return list(cl.get_platforms())
    return []


def _own_platforms(lookup: Any) -> list[int]:
    lookup.restype, lookup.argtypes = ctypes.c_void_p, [ctypes.c_char_p]
    if not (address := lookup(b"clIcdGetPlatformIDsKHR")):
        raise CaseAborted(Outcome.CRASHED, "it is not an OpenCL driver: it has no clIcdGetPlatformIDsKHR")
    listing = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)(address)
    handles, count = (ctypes.c_void_p * MAX_PLATFORMS)(), ctypes.c_uint32()
    if (
        listing(0, None, ctypes.byref(count))
        or not count.value
        or listing(min(count.value, MAX_PLATFORMS), handles, None)
    ):
        return []
    return [handle for handle in handles if handle]


def with_handles(platforms: list[Any], handles: list[int]) -> list[Any]:
    """pyopencl gives an address as a signed number, and in a 32-bit process a library's is mostly negative."""
    return [platform for platform in platforms if ctypes.c_void_p(platform.int_ptr).value in handles]


@functools.cache
def load_driver(library: str) -> LoadedDriver:
    opencl_loader()
    os.environ.pop("PYOPENCL_HOME", None)  # Or the loader in pyopencl's wheel adds the drivers that lie inside it.
    before = system.loaded_libraries()
    # Windows' loader takes every registered driver. Its calls work on any driver's objects, so it is not asked.
    listed = [] if sys.platform == "win32" else _listed_by_loader()
    try:
        driver = system.load_library(library)
    except OSError as error:
        raise CaseAborted(Outcome.CRASHED, f"it cannot be loaded: {error}") from None
    if not hasattr(driver, "clGetExtensionFunctionAddress"):
        raise CaseAborted(Outcome.CRASHED, "it is not an OpenCL driver: it has no clGetExtensionFunctionAddress")
    own = _own_platforms(driver.clGetExtensionFunctionAddress)
    platforms = with_handles(listed, own)
    if sys.platform == "win32":
        if any(dispatch_entry(handle, 0) == ICD_2_TAG for handle in own):
            _listed_by_loader()
        platforms = [cl.Platform.from_int_ptr(handle) for handle in own]
    path = system.library_holding(ctypes.cast(driver.clGetExtensionFunctionAddress, ctypes.c_void_p).value or 0)
    return LoadedDriver(path, platforms, before)
