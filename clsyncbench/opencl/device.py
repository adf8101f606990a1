"""The device as a case sees it."""

import ctypes
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from clsyncbench.host import linux
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import CaseAborted, require
from clsyncbench.opencl import capabilities, memory
from clsyncbench.opencl.api import Api, device_info
from clsyncbench.opencl.kernel import Kernel
from clsyncbench.opencl.memory import Buffer, SharedMemory
from clsyncbench.opencl.programs import Programs, source_of

T = TypeVar("T")
MAX_SIMULATED_BYTES = 1 << 19
COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES = 0x12AA
SEMAPHORE_TYPE, SEMAPHORE_TYPE_BINARY = 0x203D, 1


class Device:
    def __init__(self, raw: Any, scratch: Path, enter: Callable[[str], str]) -> None:
        self.raw, self.enter = raw, enter
        self.kind = capabilities.kind_of(raw)
        self.on_host_cores = self.kind in ("cpu", "simulator")
        self.advertised = capabilities.advertised(raw)
        self.cores = linux.usable_cores()
        self.cpus = linux.allowed_cpus()
        self.placement = linux.latency_placement()
        self.compute_units: int = raw.max_compute_units
        self.api = Api(raw.platform)
        self.context = cl.Context([raw])
        self.queue = cl.CommandQueue(self.context)
        self.programs = Programs(self.context, scratch, enter)
        self.budget_s = 0.02
        self._remembered: dict[Hashable, Any] = {}
        self._kept: list[Any] = []
        self._endings: list[Callable[[], object]] = []
        self._queues = [self.queue]

    def need(self, *needs: Capability) -> None:
        for need in needs:
            require(need in self.advertised, f"the driver does not advertise {need}")

    def need_spare_core(self) -> None:
        require(
            self.cores > 1 or not self.on_host_cores,
            "the host spins while the device works, on the one usable core",
        )

    def cpu_time_s(self) -> float:
        """Where the device is the host's own cores, its work is not the wait's cost."""
        return time.thread_time() if self.on_host_cores else time.process_time()

    def spread_threads(self) -> None:
        """Where the device is the host's cores, give each of the driver's working threads one of its own."""
        if self.kind == "cpu":
            groups = 4 * self.compute_units
            busy = self.kernel("roundtrip.cl", "keep_busy", 10_000, self.zeros(groups), items=groups)
            for _ in range(4):  # Drivers start their threads only when there is work for them.
                busy.run()
            linux.spread(linux.threads_by_work(), self.cpus)

    def placed(self) -> AbstractContextManager[None]:
        return linux.pinned(*self.placement)

    def remember(self, key: Hashable, find: Callable[[], T]) -> T:
        """Find something out once in this worker, be it a value or a reason for no number."""
        if key not in self._remembered:
            try:
                self._remembered[key] = find()
            except CaseAborted as failure:
                self._remembered[key] = failure.with_traceback(None)
        known: T = self._remembered[key]
        if isinstance(known, CaseAborted):
            raise known
        return known

    def keep(self, thing: T) -> T:
        """Timed loops hold bare handles, which the collector knows nothing of."""
        self._kept.append(thing)
        return thing

    def at_end(self, failure: Callable[[], object]) -> None:
        self._endings.append(failure)

    @contextmanager
    def case_scope(self) -> Iterator[None]:
        self.enter("set-up")
        try:
            self.remember("spread", self.spread_threads)
            yield
        except CaseAborted as failure:
            # After a crash or a stall the supervisor replaces this worker, and the queues may never drain.
            if not failure.outcome.spoils_worker:
                self._release()
            raise
        self._release()

    def _release(self) -> None:
        self.enter("clean-up")
        for queue in self._queues:
            queue.finish()
        while self._endings:
            self._endings.pop()()
        # A blocking read, since a broken clFinish must not let memory be freed under a kernel.
        self.zeros(1).read()
        self._kept.clear()
        del self._queues[1:]

    def kernel(
        self,
        file: str,
        name: str,
        *arguments: Any,
        defines: str = "",
        items: int = 1,
        group: int = 1,
        shrinks: bool = False,
        language: tuple[int, int] | None = None,
    ) -> Kernel:
        """A work-group that `shrinks` is made smaller where the driver allows no more."""
        program, log = self.programs.get(file, self.programs.options(defines, language))
        return self.keep(Kernel(self, program, log, name, items, group, shrinks)).given(*arguments)

    def kernel_in(self, program: Any, name: str, *arguments: Any) -> Kernel:
        return self.keep(Kernel(self, program, "", name, 1, 1, shrinks=False)).given(*arguments)

    def builder(self, file: str, defines: str) -> Callable[[], Any]:
        """A call that builds from source, past this run's saved binaries."""
        source, options = source_of(file), self.programs.options(defines)
        return lambda: self.programs.from_source(source, options)

    def _check_size(self, size: int) -> None:
        most = MAX_SIMULATED_BYTES if self.kind == "simulator" else self.raw.max_mem_alloc_size
        require(
            size <= most,
            f"it needs {size >> 10} KiB in one piece, and this {self.kind} is given {most >> 10}",
        )

    def empty(self, count: int, dtype: DTypeLike = np.uint32) -> Buffer:
        self._check_size(size := count * np.dtype(dtype).itemsize)
        return self.keep(Buffer(cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size), self.queue, dtype))

    def upload(self, values: NDArray[Any]) -> Buffer:
        buffer = self.empty(len(values), values.dtype)
        buffer.write(values)
        return buffer

    def zeros(self, count: int, dtype: DTypeLike = np.uint32) -> Buffer:
        return self.upload(np.zeros(count, dtype))

    def shared(self, kind: str, size: int) -> SharedMemory:
        self._check_size(size)
        return memory.allocate_shared(self, kind, size)

    def map_coarse(self, shared: SharedMemory) -> None:
        memory.map_coarse(self, shared)

    def pipe(self, packet_bytes: int, packets: int) -> Any:
        most = self.raw.pipe_max_packet_size
        require(packet_bytes <= most, f"this device's packets hold at most {most} bytes")
        # READ_WRITE alone: an AMD driver was reported to refuse other legal flags.
        return self.keep(cl.Pipe(self.context, cl.mem_flags.READ_WRITE, packet_bytes, packets, ()))

    def image_of(self, words: Buffer) -> Any:
        width, most = words.raw.size // 4, self.raw.image_max_buffer_size
        require(width <= most, f"this device's images hold at most {most} words")
        one_uint = cl.ImageFormat(cl.channel_order.R, cl.channel_type.UNSIGNED_INT32)
        formats = cl.get_supported_image_formats(
            self.context, cl.mem_flags.READ_ONLY, cl.mem_object_type.IMAGE1D_BUFFER
        )
        require(one_uint in formats, "the driver has no image format of one 32-bit word")
        return self.keep(cl.create_image(self.context, cl.mem_flags.READ_ONLY, one_uint, (width,), buffer=words.raw))

    def new_queue(self, *properties: str) -> Any:
        bits = sum(getattr(cl.command_queue_properties, name) for name in properties)
        queue = self.keep(cl.CommandQueue(self.context, properties=bits))
        if "ON_DEVICE" not in properties:
            self._queues.append(queue)
        return queue

    def recorded(self, kernel: Kernel, launches: int) -> int:
        """A command buffer of launches, each after the last. These calls are alike in all its 0.9 versions."""
        required = device_info(self.raw, COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES, 8)
        if required and any(required):
            kernel.queue = self.new_queue("PROFILING_ENABLE")
        launch = kernel.launch
        commands = self.api.create("clCreateCommandBufferKHR", 1, ctypes.byref(ctypes.c_void_p(launch.queue)), 0)
        self.at_end(lambda: self.api.call("clReleaseCommandBufferKHR", commands))
        points = [ctypes.c_uint32() for _ in range(launches)]
        for index, point in enumerate(points):
            after = (1, ctypes.byref(points[index - 1])) if index else (0, 0)
            shape = (launch.kernel, 1, 0, launch.items, launch.group)
            self.api.call("clCommandNDRangeKernelKHR", commands, 0, 0, *shape, *after, ctypes.byref(point), 0)
        self.api.call("clFinalizeCommandBufferKHR", commands)
        return commands

    def semaphore(self) -> int:
        properties = (ctypes.c_uint64 * 3)(SEMAPHORE_TYPE, SEMAPHORE_TYPE_BINARY, 0)
        semaphore = self.api.create("clCreateSemaphoreWithPropertiesKHR", self.context.int_ptr, properties)
        self.at_end(lambda: self.api.call("clReleaseSemaphoreKHR", semaphore))
        return semaphore
