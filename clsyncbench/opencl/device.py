"""The device as a case sees it."""

from collections.abc import Iterator
from contextlib import contextmanager

from clsyncbench.model.capabilities import Capability
from clsyncbench.opencl import memory, sharing
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import build_kernel


class Device(Context):
    """What a case makes here is released when the case ends. `raw`, `context` and `queue` are pyopencl's objects."""

    kernel = build_kernel
    empty = memory.empty
    zeros = memory.zeros
    upload = memory.upload
    shared = sharing.shared
    pipe = memory.pipe
    image_of = memory.image_of

    @contextmanager
    def sub_device(self, compute_units: int) -> Iterator["Device"]:
        """A part of this device, with a context and a queue of its own."""
        self.need(Capability.SUB_DEVICES)

        def split() -> Device:
            raw, *_ = self.raw.create_sub_devices([cl.device_partition_property.EQUALLY, compute_units])
            return Device(raw, self.programs.binaries, self.placement, self._announce)

        part = self.remember(("sub-device", compute_units), split)
        with part.running(self.scope):
            yield part
