"""OpenCL calls that pyopencl lacks, made through the loader that it loaded."""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

from clsyncbench.host.current import system
from clsyncbench.model.outcomes import CaseAborted, Outcome, verify
from clsyncbench.native import opencl
from clsyncbench.native.language import EXTERNALS
from clsyncbench.opencl.binding import cl

# The place of clGetExtensionFunctionAddressForPlatform in a driver's table, by CL/cl_icd.h.
_EXTENSION_LOOKUP = 107
_Lookup = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)


@functools.cache
def opencl_loader() -> ctypes.CDLL:
    return system.opencl_loader(cl._cl.__file__)


def dispatch_entry(handle: int, place: int) -> int:
    """Every object of a driver begins with the address of its table of functions."""
    table = ctypes.c_size_t.from_address(handle).value
    return ctypes.c_size_t.from_address(table + place * ctypes.sizeof(ctypes.c_size_t)).value


def _core_address(name: str) -> int:
    return ctypes.cast(getattr(opencl_loader(), name, 0), ctypes.c_void_p).value or 0


class Api:
    def __init__(self, device: Any) -> None:
        self.device, self.platform = device.int_ptr, device.platform.int_ptr

    @staticmethod
    def check(code: int, doing: str) -> None:
        if code < 0:
            name = cl.status_code.to_string(code, "error %d")
            raise CaseAborted(Outcome.CRASHED, f"the driver returned {name} in {doing}")

    def address(self, name: str) -> int:
        if not name.endswith(("KHR", "NV", "INTEL")):
            return _core_address(name)
        if sys.platform == "win32":  # This call would make the loader bring in every registered driver.
            lookup = dispatch_entry(self.platform, _EXTENSION_LOOKUP)
        else:
            lookup = _core_address("clGetExtensionFunctionAddressForPlatform")
        return (lookup and _Lookup(lookup)(self.platform, name.encode())) or 0

    def _invoke(self, function: Callable[..., int], *arguments: Any) -> int:
        address = self.address(function.__name__)
        verify(address, f"the driver advertises an extension but has no {function.__name__}")
        return ctypes.CFUNCTYPE(*EXTERNALS[function])(address)(*arguments) or 0

    def call(self, function: Callable[..., int], *arguments: Any) -> None:
        self.check(self._invoke(function, *arguments), function.__name__)

    def create(self, function: Callable[..., int], *arguments: Any) -> int:
        """Call a function that returns a handle and takes the address of its status last."""
        status = ctypes.c_int32()
        handle = self._invoke(function, *arguments, ctypes.byref(status))
        self.check(status.value, function.__name__)
        return handle

    def device_info(self, name: int, size: int) -> bytes | None:
        value = ctypes.create_string_buffer(size)
        return None if self._invoke(opencl.clGetDeviceInfo, self.device, name, size, value, None) else value.raw
