"""A kernel with its arguments and sizes, ready for a timed loop."""

from __future__ import annotations

import ctypes
import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl

from clsyncbench.model.outcomes import require
from clsyncbench.native.launches import Launch
from clsyncbench.opencl.memory import Buffer, SharedMemory

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device


class Kernel:
    def __init__(
        self, device: Device, program: Any, log: str, name: str, items: int, group: int, shrinks: bool
    ) -> None:
        self.device, self.log, self.name, self.items = device, log, name, items
        self.raw = cl._cl.Kernel(program, name)
        self.queue = device.queue
        most = self._info(cl.kernel_work_group_info.WORK_GROUP_SIZE)
        self.group = min(group, 1 << (most.bit_length() - 1)) if shrinks else group
        require(self.group <= most, f"this kernel's work-groups hold at most {most} work-items, not {group}")
        self._sizes = ctypes.c_size_t(items), ctypes.c_size_t(self.group)

    def _info(self, name: int) -> int:
        return int(self.raw.get_work_group_info(name, self.device.raw))

    def set(self, index: int, value: Any) -> None:
        if isinstance(value, SharedMemory) and value.raw is None:
            self.device.api.call("clSetKernelArgSVMPointer", self.raw.int_ptr, index, value.address)
        elif isinstance(value, Buffer | SharedMemory):
            self.raw.set_arg(index, value.raw)
        else:
            self.raw.set_arg(index, np.uint32(value) if isinstance(value, int) else value)

    def given(self, *arguments: Any) -> Kernel:
        for index, value in enumerate(arguments):
            self.set(index, value)
        return self

    @property
    def launch(self) -> Launch:
        items, group = map(ctypes.addressof, self._sizes)
        return Launch(self.queue.int_ptr, self.raw.int_ptr, items, group)

    def enqueue(self) -> Any:
        return cl.enqueue_nd_range_kernel(self.queue, self.raw, (self.items,), (self.group,))

    def start(self) -> Any:
        event = self.enqueue()
        self.queue.flush()
        return event

    def run(self) -> None:
        """Some drivers compile at a kernel's first launch, so this has a build's deadline."""
        phase = self.device.enter("first launch")
        self.enqueue().wait()
        self.device.enter(phase)

    def footprint(self) -> dict[str, float]:
        """Registers and private memory, where the driver tells."""
        told = {"private_bytes": float(self._info(cl.kernel_work_group_info.PRIVATE_MEM_SIZE))}
        if found := re.search(rf"entry function '{self.name}'.*?Used (\d+) registers", self.log, re.DOTALL):
            told["registers"] = float(found[1])
        return told
