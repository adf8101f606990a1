"""The OpenCL entry points and constants that timed loops use."""

from clsyncbench.native.language import compiled_only, external

RETURN_POINTERS = ("clEnqueueMapBuffer", "clCreateUserEvent")

COMPLETE = 0
BLOCKING = 1
MAP_READ, MAP_WRITE = 1, 2
EXECUTION_STATUS = 0x11D3
PROFILING_QUEUED, PROFILING_START, PROFILING_END = 0x1280, 0x1282, 0x1283


@external
def clEnqueueNDRangeKernel(
    queue: int,
    kernel: int,
    dimensions: int,
    offset: int,
    items: int,
    group: int,
    waits: int,
    wait_list: int,
    event: int,
) -> int:
    return compiled_only()


@external
def clFlush(queue: int) -> int:
    return compiled_only()


@external
def clFinish(queue: int) -> int:
    return compiled_only()


@external
def clWaitForEvents(count: int, events: int) -> int:
    return compiled_only()


@external
def clReleaseEvent(event: int) -> int:
    return compiled_only()


@external
def clGetEventInfo(event: int, name: int, size: int, value: int, size_out: int) -> int:
    return compiled_only()


@external
def clGetEventProfilingInfo(event: int, name: int, size: int, value: int, size_out: int) -> int:
    return compiled_only()


@external
def clSetEventCallback(event: int, status: int, callback: int, data: int) -> int:
    return compiled_only()


@external
def clSetUserEventStatus(event: int, status: int) -> int:
    return compiled_only()


@external
def clEnqueueReadBuffer(
    queue: int,
    buffer: int,
    blocking: int,
    offset: int,
    size: int,
    into: int,
    waits: int,
    wait_list: int,
    event: int,
) -> int:
    return compiled_only()


@external
def clEnqueueWriteBuffer(
    queue: int,
    buffer: int,
    blocking: int,
    offset: int,
    size: int,
    source: int,
    waits: int,
    wait_list: int,
    event: int,
) -> int:
    return compiled_only()


@external
def clEnqueueMapBuffer(
    queue: int,
    buffer: int,
    blocking: int,
    flags: int,
    offset: int,
    size: int,
    waits: int,
    wait_list: int,
    event: int,
    error: int,
) -> int:
    return compiled_only()


@external
def clEnqueueUnmapMemObject(queue: int, buffer: int, address: int, waits: int, wait_list: int, event: int) -> int:
    return compiled_only()


@external
def clEnqueueSVMMap(
    queue: int, blocking: int, flags: int, address: int, size: int, waits: int, wait_list: int, event: int
) -> int:
    return compiled_only()


@external
def clEnqueueSVMUnmap(queue: int, address: int, waits: int, wait_list: int, event: int) -> int:
    return compiled_only()


@external
def clEnqueueCommandBufferKHR(
    queue_count: int, queues: int, commands: int, waits: int, wait_list: int, event: int
) -> int:
    return compiled_only()


@external
def clEnqueueSignalSemaphoresKHR(
    queue: int, count: int, semaphores: int, payloads: int, waits: int, wait_list: int, event: int
) -> int:
    return compiled_only()


@external
def clEnqueueWaitSemaphoresKHR(
    queue: int, count: int, semaphores: int, payloads: int, waits: int, wait_list: int, event: int
) -> int:
    return compiled_only()


@external
def clCreateUserEvent(context: int, error: int) -> int:
    return compiled_only()
