"""How much work a device should get, found by timing it. What a driver says of its size cannot be relied on."""

import time
from collections.abc import Callable, Sequence

from clsyncbench.opencl import memory
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import Kernel, own_kernel
from clsyncbench.sampling.counter import max_iterations
from clsyncbench.sampling.timings import pace_of

# Enough to fill a compute unit of any GPU.
ITEMS_FOR_A_UNIT, MAX_UNITS = 2048, 256
TRIAL_S = 2e-3
# Twice the work takes twice the time on a full device, and the same on one with room.
HAS_ROOM_RATIO = 1.4
# Beside this a launch costs nothing, and four times the work still ends long before a watchdog fires.
LONG_ENOUGH_S = 0.01


def seconds_for(*kernels: Kernel) -> float:
    """One launch of each, in turn. The better of two tries, since the first may compile."""

    def once() -> float:
        started = time.perf_counter()
        for kernel in kernels:
            kernel.run()
        return time.perf_counter() - started

    return min(once(), once())


def units_with_room(reported: int, time_s: Callable[[int], float]) -> int:
    units = reported
    while 2 * units <= MAX_UNITS and time_s(2 * units) < HAS_ROOM_RATIO * time_s(units):
        units *= 2
    return units


def working_units(device: Context) -> int:
    """The device's compute units, or more if it has room for more: clvk reports one for nearly every GPU."""

    def find() -> int:
        out = memory.empty(device, ITEMS_FOR_A_UNIT * max(MAX_UNITS, device.compute_units))
        kernel = own_kernel(device, "roundtrip.cl", "keep_busy", 0, out, defines="COUNT")

        def time_s(units: int, iterations: int) -> float:
            kernel.set(0, iterations)
            kernel.resize(units * ITEMS_FOR_A_UNIT, 64, shrinks=True)
            return seconds_for(kernel)

        limit = min(1 << 20, max_iterations(device))
        iterations = min(limit, 1 + int(TRIAL_S / pace_of(lambda count: time_s(device.compute_units, count), limit)))
        return units_with_room(device.compute_units, lambda units: time_s(units, iterations))

    return device.compute_units if device.on_host_cores else device.remember_for_run("units", find)


def size_by_trial(device: Context, name: str, sizes: Sequence[int], time_s: Callable[[int], float]) -> int:
    """The first of these rising sizes that takes long enough, or else the last. All processes of a run use it."""
    return device.remember_for_run(
        name, lambda: next((one for one in sizes[:-1] if time_s(one) > LONG_ENOUGH_S), sizes[-1])
    )
