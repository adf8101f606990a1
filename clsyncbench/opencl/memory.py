"""Memory that a case gives to kernels."""

from __future__ import annotations

import ctypes
import mmap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

NV_LOCATION_HOST = 1
READ_WRITE_MAP = cl.map_flags.READ | cl.map_flags.WRITE


@dataclass(frozen=True)
class Buffer:
    raw: Any
    queue: Any
    dtype: DTypeLike

    @property
    def handle(self) -> int:
        return int(self.raw.int_ptr)

    def read(self, count: int | None = None, queue: Any = None) -> NDArray[Any]:
        values = np.empty(count or self.raw.size // np.dtype(self.dtype).itemsize, self.dtype)
        cl._cl._enqueue_read_buffer(queue or self.queue, self.raw, values)
        return values

    def write(self, values: NDArray[Any], first: int = 0, queue: Any = None) -> None:
        offset = first * np.dtype(self.dtype).itemsize
        cl._cl._enqueue_write_buffer(queue or self.queue, self.raw, values.astype(self.dtype), offset)


@dataclass(frozen=True)
class SharedMemory:
    """Memory with a host address. Unless `raw` is a buffer, kernels get that same address."""

    address: int
    size: int
    raw: Any = None

    @property
    def words(self) -> NDArray[np.uint32]:
        return np.ctypeslib.as_array((ctypes.c_uint32 * (self.size // 4)).from_address(self.address))


def allocate_shared(device: Device, kind: str, size: int) -> SharedMemory:
    """Coarse-grained SVM comes unmapped. A `mapped` buffer stays mapped, which OpenCL leaves undefined."""
    if kind == "mapped":
        return _mapped(device, size)
    if kind == "system":
        pages = device.keep(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE))
        return SharedMemory(np.frombuffer(pages, np.uint8).ctypes.data, size)
    flags = cl.svm_mem_flags
    grain = {
        "coarse": 0,
        "fine": flags.SVM_FINE_GRAIN_BUFFER,
        "svm": flags.SVM_FINE_GRAIN_BUFFER | flags.SVM_ATOMICS,
    }
    allocation = device.keep(cl.SVMAllocation(device.context, size, 0, flags.READ_WRITE | grain[kind]))
    return SharedMemory(allocation.svm_ptr, size)


def map_coarse(device: Device, memory: SharedMemory) -> None:
    """Mapped until the case ends."""
    queue, flags = device.queue.int_ptr, ctypes.c_uint64(READ_WRITE_MAP)
    device.api.call("clEnqueueSVMMap", queue, 1, flags, memory.address, memory.size, 0, 0, 0)
    device.at_end(lambda: device.api.call("clEnqueueSVMUnmap", queue, memory.address, 0, 0, 0))


def _mapped(device: Device, size: int) -> SharedMemory:
    if "cl_nv_create_buffer" in device.raw.extensions.split():
        # NVIDIA keeps an ordinary buffer on the card, where the host never sees a running kernel's writes.
        flags = ctypes.c_uint64(cl.mem_flags.READ_WRITE), ctypes.c_uint64(NV_LOCATION_HOST)
        handle = device.api.create("clCreateBufferNV", device.context.int_ptr, *flags, size, 0)
        buffer = cl.Buffer.from_int_ptr(handle, retain=False)
    else:
        buffer = cl.Buffer(device.context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, size)
    view, _ = cl.enqueue_map_buffer(device.queue, device.keep(buffer), READ_WRITE_MAP, 0, size, np.uint8)
    device.at_end(lambda: view.base.release(device.queue))
    return SharedMemory(view.ctypes.data, size, buffer)
