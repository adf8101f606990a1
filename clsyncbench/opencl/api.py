"""OpenCL calls that pyopencl lacks, made through the loader that it loaded."""

import ctypes
from typing import Any

import pyopencl as cl

from clsyncbench.model.outcomes import CaseAborted, Outcome

_loader = ctypes.CDLL(cl._cl.__file__)
_loader.clGetExtensionFunctionAddressForPlatform.restype = ctypes.c_void_p


def device_info(device: Any, name: int, size: int) -> bytes | None:
    value = ctypes.create_string_buffer(size)
    failed = _loader.clGetDeviceInfo(ctypes.c_void_p(device.int_ptr), name, ctypes.c_size_t(size), value, None)
    return None if failed else value.raw


class Api:
    def __init__(self, platform: Any) -> None:
        self.platform = ctypes.c_void_p(platform.int_ptr)

    @staticmethod
    def check(code: int, doing: str) -> None:
        if code < 0:
            name = cl.status_code.to_string(code, "error %d")
            raise CaseAborted(Outcome.CRASHED, f"the driver returned {name} in {doing}")

    def address(self, name: str) -> int:
        if name.endswith(("KHR", "NV")):
            return _loader.clGetExtensionFunctionAddressForPlatform(self.platform, name.encode()) or 0
        return ctypes.cast(getattr(_loader, name, 0), ctypes.c_void_p).value or 0

    def _invoke(self, name: str, result: Any, arguments: tuple[Any, ...]) -> int:
        if not (address := self.address(name)):
            raise CaseAborted(Outcome.WRONG, f"the driver advertises an extension but has no {name}")
        words = [ctypes.c_void_p(value) if isinstance(value, int) else value for value in arguments]
        return ctypes.CFUNCTYPE(result)(address)(*words) or 0

    def call(self, name: str, *arguments: Any) -> None:
        self.check(self._invoke(name, ctypes.c_int32, arguments), name)

    def create(self, name: str, *arguments: Any) -> int:
        """Call a function that returns a handle and takes the address of its status last."""
        status = ctypes.c_int32()
        handle = self._invoke(name, ctypes.c_void_p, (*arguments, ctypes.byref(status)))
        self.check(status.value, name)
        return handle
