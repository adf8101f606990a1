"""Command buffers and semaphores, which pyopencl lacks."""

import ctypes

from clsyncbench.native import opencl
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import Kernel

COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES = 0x12AA
SEMAPHORE_TYPE, SEMAPHORE_TYPE_BINARY = 0x203D, 1


def command_buffer(kernel: Kernel, launches: int) -> int:
    """So many launches, each after the last, with the arguments that the kernel has now."""
    device, api = kernel.device, kernel.device.api
    if any(api.device_info(COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES, 8) or b""):
        kernel.queue = device.new_queue("PROFILING_ENABLE")
    launch = kernel.launch
    commands = api.create(opencl.clCreateCommandBufferKHR, 1, ctypes.byref(ctypes.c_void_p(launch.queue)), 0)
    device.at_end(lambda: api.call(opencl.clReleaseCommandBufferKHR, commands))
    points = [ctypes.c_uint32() for _ in range(launches)]
    for index, point in enumerate(points):
        after = (1, ctypes.byref(points[index - 1])) if index else (0, 0)
        shape = (launch.kernel, launch.dimensions, 0, launch.items, launch.group)
        api.call(opencl.clCommandNDRangeKernelKHR, commands, 0, 0, *shape, *after, ctypes.byref(point), 0)
    api.call(opencl.clFinalizeCommandBufferKHR, commands)
    return commands


def semaphore(device: Context) -> int:
    properties = (ctypes.c_uint64 * 3)(SEMAPHORE_TYPE, SEMAPHORE_TYPE_BINARY, 0)
    handle = device.api.create(opencl.clCreateSemaphoreWithPropertiesKHR, device.context.int_ptr, properties)
    device.at_end(lambda: device.api.call(opencl.clReleaseSemaphoreKHR, handle))
    return handle
