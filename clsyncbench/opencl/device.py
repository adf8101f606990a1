"""The device as a case sees it."""

from clsyncbench.opencl import memory, sharing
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
