"""Memory that a case gives to kernels."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import expect, require
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import Context

MAX_SIMULATED_BYTES = 1 << 19


@dataclass(frozen=True)
class Buffer:
    raw: Any
    queue: Any
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def handle(self) -> int:
        return int(self.raw.int_ptr)

    def read(self, count: int | None = None, queue: Any = None) -> NDArray[Any]:
        """All of it, or its first `count` elements."""
        values = np.empty(count or self.shape, self.dtype)
        cl._cl._enqueue_read_buffer(queue or self.queue, self.raw, values)
        return values

    def write(self, values: ArrayLike, first: int = 0, queue: Any = None) -> None:
        flat = np.asarray(values).astype(self.dtype, order="C", copy=False)
        cl._cl._enqueue_write_buffer(queue or self.queue, self.raw, flat, first * self.dtype.itemsize)


@dataclass(frozen=True)
class LocalMemory:
    """A `local` argument of so many bytes."""

    size: int


@dataclass(frozen=True)
class SharedMemory:
    """Memory with a host address. Unless `raw` is a buffer, kernels get that same address."""

    kind: str
    address: int
    size: int
    raw: Any = None

    @property
    def words(self) -> NDArray[np.uint32]:
        return np.ctypeslib.as_array((ctypes.c_uint32 * (self.size // 4)).from_address(self.address))


def check_size(device: Context, size: int) -> None:
    expect(size > 0, "OpenCL has no memory of 0 bytes")
    limit = MAX_SIMULATED_BYTES if device.kind == "simulator" else device.raw.max_mem_alloc_size
    require(size <= limit, f"it needs {size >> 10} KiB in one piece, and this {device.kind} is given {limit >> 10}")


def empty(device: Context, shape: int | tuple[int, ...], dtype: DTypeLike = np.uint32) -> Buffer:
    sizes = tuple(np.atleast_1d(shape).tolist())
    check_size(device, size := int(np.prod(sizes, dtype=object)) * np.dtype(dtype).itemsize)
    return device.keep(
        Buffer(cl.Buffer(device.context, cl.mem_flags.READ_WRITE, size), device.queue, np.dtype(dtype), sizes)
    )


def upload(device: Context, values: ArrayLike) -> Buffer:
    array = np.atleast_1d(values)
    buffer = empty(device, array.shape, array.dtype)
    buffer.write(array)
    return buffer


def zeros(device: Context, shape: int | tuple[int, ...], dtype: DTypeLike = np.uint32) -> Buffer:
    buffer = empty(device, shape, dtype)
    buffer.write(np.zeros(shape, dtype))
    return buffer


def pipe(device: Context, packet_bytes: int, packets: int) -> Any:
    device.need(Capability.PIPES)
    limit = device.raw.pipe_max_packet_size
    require(packet_bytes <= limit, f"this device's packets hold at most {limit} bytes")
    # READ_WRITE alone: an AMD driver was reported to refuse other legal flags.
    return device.keep(cl.Pipe(device.context, cl.mem_flags.READ_WRITE, packet_bytes, packets, ()))


def image_of(device: Context, words: Buffer) -> Any:
    """An image1d_buffer_t over a buffer of 32-bit words."""
    device.need(Capability.IMAGES)
    width, limit = words.raw.size // 4, device.raw.image_max_buffer_size
    require(width <= limit, f"this device's images hold at most {limit} words")
    one_uint, read_only = cl.ImageFormat(cl.channel_order.R, cl.channel_type.UNSIGNED_INT32), cl.mem_flags.READ_ONLY
    formats = cl.get_supported_image_formats(device.context, read_only, cl.mem_object_type.IMAGE1D_BUFFER)
    require(one_uint in formats, "the driver has no image format of one 32-bit word")
    create = getattr(cl, "create_image", cl.Image)  # Debian 12's pyopencl, in a 32-bit worker, has only the class.
    return device.keep(create(device.context, read_only, one_uint, (width,), buffer=words.raw))
