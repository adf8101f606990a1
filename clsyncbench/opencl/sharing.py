"""Memory that the host and a running kernel both use."""

import mmap
import time
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import CaseAborted, Outcome, expect, require
from clsyncbench.native import opencl
from clsyncbench.native.pingpong import LINE_WORDS
from clsyncbench.opencl import memory, optional
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import own_kernel
from clsyncbench.opencl.memory import SharedMemory

SharedKind = Literal["svm", "usm", "system", "fine", "coarse", "mapped"]
SHARED_NEEDS: dict[str, Capability] = {
    "svm": Capability.SVM_ATOMICS,
    "usm": Capability.USM,
    "system": Capability.SYSTEM_SVM,
    "fine": Capability.FINE_SVM,
    "coarse": Capability.COARSE_SVM,
}
READ_WRITE, USE_HOST_PTR, ALLOC_HOST_PTR, SVM_ATOMICS, FORCE_HOST_MEMORY_INTEL = (1 << bit for bit in (0, 3, 4, 11, 20))
NV_LOCATION_HOST = 1
READ_WRITE_MAP = opencl.MAP_READ | opencl.MAP_WRITE
# A probe's kernel is made longer until it lasts this long, and then tried so many times. A busy host's cores may
# keep the two sides from running together for a while.
PROBE_S, MAX_PROBE_POLLS, GPU_PROBES, CPU_PROBES = 0.02, 1 << 26, 2, 6


def _pages(device: Context, size: int) -> Any:
    return np.frombuffer(device.keep(mmap.mmap(-1, size + -size % mmap.PAGESIZE, access=mmap.ACCESS_COPY)), np.uint8)


@dataclass(frozen=True)
class Route:
    """A way to make a buffer that may stay in host memory. It is tried where the device has the `extension`."""

    name: str
    flags: int
    extension: str = ""

    def create(self, device: Context, size: int) -> Any:
        flags = READ_WRITE | self.flags
        if self.name == opencl.clCreateBufferNV.__name__:
            handle = device.api.create(
                opencl.clCreateBufferNV, device.context.int_ptr, flags, NV_LOCATION_HOST, size, 0
            )
            return cl.Buffer.from_int_ptr(handle, retain=False)
        if flags & USE_HOST_PTR:
            return cl.Buffer(device.context, flags, hostbuf=_pages(device, size))
        return cl.Buffer(device.context, flags, size)

    def mapped(self, device: Context, size: int) -> SharedMemory:
        buffer = device.keep(self.create(device, size))
        view, _ = cl.enqueue_map_buffer(device.queue, buffer, READ_WRITE_MAP, 0, size, np.uint8)
        device.at_end(lambda: view.base.release(device.queue))
        return SharedMemory("mapped", view.ctypes.data, size, buffer)


PINNED = Route("CL_MEM_ALLOC_HOST_PTR", ALLOC_HOST_PTR)
# On a card, a plain buffer's map is mostly a copy. ROCm's route is in its source, and in no manual.
ROUTES = (
    Route("clCreateBufferNV", 0, "cl_nv_create_buffer"),
    Route("CL_MEM_FORCE_HOST_MEMORY_INTEL", FORCE_HOST_MEMORY_INTEL, "cl_intel_mem_force_host_memory"),
    Route("CL_MEM_USE_HOST_PTR with CL_MEM_SVM_ATOMICS", USE_HOST_PTR | SVM_ATOMICS, "cl_amd_device_attribute_query"),
    PINNED,
    Route("CL_MEM_USE_HOST_PTR", USE_HOST_PTR),
)


def offered_routes(device: Context) -> list[Route]:
    return [route for route in ROUTES if route.extension in ("", *device.raw.extensions.split())]


def _is_live(device: Context, shared: SharedMemory) -> bool:
    """The host answers only a greeting that it has seen, so a kernel that sees the answer proves both directions."""
    report, words, polls = memory.zeros(device, 3), shared.words, 256
    kernel = own_kernel(device, "probes.cl", "greet", 0, shared, report, 0, LINE_WORDS, defines="ATOMIC ORDER=0")
    kernel.run()
    tries = CPU_PROBES if device.kind == "cpu" else GPU_PROBES
    while tries:
        words[[0, LINE_WORDS]] = 0
        kernel.set(0, polls)
        with device.placed():
            started, event = time.perf_counter(), kernel.start()
            give_up = time.perf_counter() + 5 * PROBE_S
            while not words[0] and event.command_execution_status > opencl.COMPLETE and time.perf_counter() < give_up:
                pass
            words[LINE_WORDS] = bool(words[0])
            event.wait()
        polls_made, has_heard, _ = report.read()
        if has_heard and polls_made and words[LINE_WORDS]:
            return True
        if time.perf_counter() - started < PROBE_S and polls < MAX_PROBE_POLLS:
            polls *= 4
        else:
            tries -= 1
    return False


def live_route(device: Context) -> Route:
    """The first that works both ways. It is looked for once in a worker, so that no case has to stall to find out."""

    def works(route: Route) -> bool:
        try:
            shared = optional.attempt(f"a buffer by {route.name}", lambda: route.mapped(device, mmap.PAGESIZE), None)
        except CaseAborted as failure:
            if failure.outcome is not Outcome.CRASHED:
                raise
            return False
        return shared is not None and _is_live(device, shared)

    def find() -> Route:
        routes = offered_routes(device)
        found = next(filter(works, routes), None)
        tried = ", ".join(route.name for route in routes)
        require(
            found, f"the host and a running kernel do not see each other's writes to a mapped buffer (tried: {tried})"
        )
        assert found is not None
        return found

    return device.remember("route", find)


def pinned(device: Context, size: int) -> SharedMemory:
    """Host memory to copy from and to, which a card can reach directly. No kernel may use it."""
    memory.check_size(device, size)
    return PINNED.mapped(device, size)


def _usm(device: Context, size: int) -> SharedMemory:
    context = device.context.int_ptr
    address = device.api.create(opencl.clHostMemAllocINTEL, context, 0, size, 0)
    device.at_end(lambda: device.api.call(opencl.clMemBlockingFreeINTEL, context, address))
    return SharedMemory("usm", address, size)


def allocate(device: Context, kind: str, size: int) -> SharedMemory:
    """With no probe. A `mapped` buffer comes by the first route that is offered."""
    expect(kind in get_args(SharedKind), f"shared memory is one of {', '.join(get_args(SharedKind))}, not {kind!r}")
    memory.check_size(device, size)
    if kind == "mapped":
        return offered_routes(device)[0].mapped(device, size)
    device.need(SHARED_NEEDS[kind])
    if kind == "usm":
        return _usm(device, size)
    if kind == "system":
        return SharedMemory(kind, _pages(device, size).ctypes.data, size)
    flags = cl.svm_mem_flags
    grain = {"coarse": 0, "fine": flags.SVM_FINE_GRAIN_BUFFER, "svm": flags.SVM_FINE_GRAIN_BUFFER | flags.SVM_ATOMICS}
    allocation = device.keep(cl.SVMAllocation(device.context, size, 0, flags.READ_WRITE | grain[kind]))
    return SharedMemory(kind, allocation.svm_ptr, size)


def shared(device: Context, kind: str, size: int) -> SharedMemory:
    """Coarse-grained SVM comes unmapped. A `mapped` buffer stays mapped, which OpenCL leaves undefined."""
    if kind == "mapped":
        memory.check_size(device, size)
        route = live_route(device)
        device.scope.note = f"made by {route.name}"
        return route.mapped(device, size)
    if kind == "usm" and Capability.USM_CONCURRENT not in device.advertised:
        is_live = device.remember("live USM", lambda: _is_live(device, allocate(device, kind, mmap.PAGESIZE)))
        require(
            is_live, "the host and a running kernel do not see each other's writes to USM, which it does not promise"
        )
    return allocate(device, kind, size)


def map_coarse(device: Context, shared: SharedMemory) -> None:
    """Mapped until the case ends."""
    queue = device.queue.int_ptr
    device.api.call(
        opencl.clEnqueueSVMMap, queue, opencl.BLOCKING, READ_WRITE_MAP, shared.address, shared.size, 0, 0, 0
    )
    device.at_end(lambda: device.api.call(opencl.clEnqueueSVMUnmap, queue, shared.address, 0, 0, 0))
