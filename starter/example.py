"""A case to start from. Change it, or delete it with example.cl. This file's name is its cases' family."""

import numpy as np

from clsyncbench import Device, Samples, Sweep, case, time_launches, verify


@case(Sweep(items=[65536], bits=[32, 64]), per="launch", baseline={"bits": 32})
def reverse(device: Device, items: int, bits: int) -> Samples:
    """One launch of a kernel that reverses an array, and clFinish. Its index has 32 or 64 bits."""
    values = np.arange(items, dtype=np.float32)
    out = device.empty(items, np.float32)
    index = "uint" if bits == 32 else "ulong"
    kernel = device.kernel("example.cl", "reverse", device.upload(values), out, items=items, defines={"INDEX": index})
    samples = time_launches(kernel)
    verify(np.array_equal(out.read(), values[::-1]), "the array was not reversed")
    return samples
