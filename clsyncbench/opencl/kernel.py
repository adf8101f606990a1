"""A kernel with its arguments and sizes, ready for a timed loop."""

import ctypes
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clsyncbench.host.folders import KERNELS
from clsyncbench.model.outcomes import CaseAborted, Outcome, expect, require
from clsyncbench.model.protocol import Phase
from clsyncbench.native import opencl
from clsyncbench.native.launches import Launch
from clsyncbench.opencl import optional
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.memory import Buffer, LocalMemory, SharedMemory
from clsyncbench.opencl.programs import Defines, Program

Range = int | Sequence[int]


def _sizes(extent: Range) -> tuple[int, ...]:
    sizes = tuple(np.atleast_1d(extent).tolist())
    is_range = 1 <= len(sizes) <= 3 and all(isinstance(size, int) and size > 0 for size in sizes)
    expect(is_range, f"a range is one, two or three whole numbers over 0, not {extent!r}")
    return sizes


class Kernel:
    """`launches` counts every launch of it, timed or not, so that a case can check a result that builds up."""

    def __init__(self, device: Context, program: Program, name: str, arguments: Sequence[object] = ()) -> None:
        self.device, self.log, self.name, self.queue, self.launches = device, program.log, name, device.queue, 0
        self.recipe, self.integers = program.recipe, dict[int, int]()
        try:
            self.raw = cl._cl.Kernel(program.raw, name)
        except cl.LogicError as error:
            if error.code != cl.status_code.INVALID_KERNEL_NAME:
                raise
            raise CaseAborted(Outcome.ERROR, f"its program has no kernel named {name!r}") from None
        wanted = self.raw.num_args
        expect(len(arguments) == wanted, f"kernel {name} takes {wanted} arguments, and was given {len(arguments)}")
        for index, value in enumerate(arguments):
            self.set(index, value)
        self.resize(1, 1)
        device.keep(self)

    def _info(self, name: int) -> int:
        return int(self.raw.get_work_group_info(name, self.device.raw))

    def resize(self, items: Range, group: Range | None, shrinks: bool = False) -> None:
        self.items, self.group = _sizes(items), None if group is None else _sizes(group)
        if self.group:
            limit = self._info(cl.kernel_work_group_info.WORK_GROUP_SIZE)
            while shrinks and math.prod(self.group) > limit and max(self.group) % 2 == 0:
                widest = self.group.index(max(self.group))
                self.group = tuple(size // 2 if axis == widest else size for axis, size in enumerate(self.group))
            fits = len(self.group) == len(self.items) and not any(np.mod(self.items, self.group))
            expect(fits, f"work-groups of {self.group} do not divide the range {self.items}")
            size = math.prod(self.group)
            require(size <= limit, f"this kernel's work-groups hold at most {limit} work-items, not {size}")
        self._c_sizes = (ctypes.c_size_t * 3)(*self.items), (ctypes.c_size_t * 3)(*self.group or ())

    def set(self, index: int, value: Any) -> None:
        """A Python int is a 32-bit integer, and a Python float a 32-bit float. Other scalars need NumPy's types."""
        where = f"argument {index + 1} of kernel {self.name}"
        expect(not isinstance(value, np.ndarray) or value.nbytes <= 128, f"{where} is an array: use device.upload")
        if isinstance(value, SharedMemory) and value.raw is None:
            setter = opencl.clSetKernelArgMemPointerINTEL if value.kind == "usm" else opencl.clSetKernelArgSVMPointer
            return self.device.api.call(setter, self.raw.int_ptr, index, value.address)
        if isinstance(value, Buffer | SharedMemory):
            value = value.raw
        elif isinstance(value, LocalMemory):
            limit = self.device.raw.local_mem_size
            require(value.size <= limit, f"it needs {value.size} bytes of local memory, and the device has {limit}")
            value = cl.LocalMemory(value.size)
        elif type(value) is float:
            value = np.float32(value)
        elif isinstance(value, int):
            expect(-(1 << 31) <= value < 1 << 32, f"{where} does not fit in 32 bits: use np.int64 or np.uint64")
            self.integers[index] = value & 0xFFFFFFFF
            value = np.uint32(self.integers[index])
        try:
            self.raw.set_arg(index, value)
        except cl.LogicError as error:
            raise CaseAborted(Outcome.ERROR, f"{where} cannot be a {type(value).__name__}: {error}") from None
        return None

    @property
    def launch(self) -> Launch:
        items, group = map(ctypes.addressof, self._c_sizes)
        return Launch(self.queue.int_ptr, self.raw.int_ptr, len(self.items), items, group if self.group else 0)

    def enqueue(self) -> Any:
        self.launches += 1
        return cl.enqueue_nd_range_kernel(self.queue, self.raw, self.items, self.group)

    def start(self) -> Any:
        event = self.enqueue()
        self.queue.flush()
        return event

    def run(self) -> None:
        """Launch it and wait. Some drivers compile at a kernel's first launch, so that has a longer deadline."""
        if self.launches:
            self.enqueue().wait()
        else:
            phase = self.device.enter(Phase.FIRST_LAUNCH)
            self.enqueue().wait()
            self.device.enter(phase)

    def footprint(self) -> dict[str, float]:
        """Registers and private memory, where the driver tells."""
        query = cl.kernel_work_group_info.PRIVATE_MEM_SIZE
        told: dict[str, float] = optional.attempt(
            "asking for private memory", lambda: {"private_bytes": float(self._info(query))}, {}
        )
        if found := re.search(rf"entry function '{self.name}'.*?Used (\d+) registers", self.log, re.DOTALL):
            told["registers"] = float(found[1])
        return told


def build_kernel(
    device: Context,
    file: str | Path,
    name: str,
    *arguments: object,
    items: Range = 1,
    group: Range | None = None,
    defines: Defines = "",
    options: str = "",
    shrinks: bool = False,
) -> Kernel:
    """Without `group` the driver chooses. A work-group that `shrinks` is made smaller where it must be."""
    recipe = device.programs.recipe(file, device.scope.folder, defines, options)
    device.scope.recipes.add(recipe)
    kernel = Kernel(device, device.programs.get(recipe), name, arguments)
    kernel.resize(items, 1 if group is None and _sizes(items) == (1,) else group, shrinks)
    return kernel


def own_kernel(device: Context, file: str, name: str, *arguments: object, defines: str = "") -> Kernel:
    """One of the shipped kernels, whatever files lie beside the case."""
    return Kernel(device, device.programs.get(device.programs.recipe(file, KERNELS, defines)), name, arguments)
