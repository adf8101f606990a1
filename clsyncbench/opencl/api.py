"""OpenCL calls that pyopencl lacks, made through the loader that it loaded."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from clsyncbench.model.outcomes import CaseAborted, Outcome, verify
from clsyncbench.native import opencl
from clsyncbench.native.language import EXTERNALS
from clsyncbench.opencl.binding import cl


@functools.cache
def _loader() -> ctypes.CDLL:
    loader = ctypes.CDLL(cl._cl.__file__)
    loader.clGetExtensionFunctionAddressForPlatform.restype = ctypes.c_void_p
    loader.clGetExtensionFunctionAddressForPlatform.argtypes = ctypes.c_void_p, ctypes.c_char_p
    return loader


class Api:
    def __init__(self, device: Any) -> None:
        self.device, self.platform = device.int_ptr, device.platform.int_ptr

    @staticmethod
    def check(code: int, doing: str) -> None:
        if code < 0:
            name = cl.status_code.to_string(code, "error %d")
            raise CaseAborted(Outcome.CRASHED, f"the driver returned {name} in {doing}")

    def address(self, name: str) -> int:
        if name.endswith(("KHR", "NV")):
            return _loader().clGetExtensionFunctionAddressForPlatform(self.platform, name.encode()) or 0
        return ctypes.cast(getattr(_loader(), name, 0), ctypes.c_void_p).value or 0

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
