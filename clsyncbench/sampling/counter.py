"""The counting kernel, whose count shows that a driver ran every launch, and ran it before a wait returned."""

from typing import Literal

import numpy as np

from clsyncbench.host.folders import KERNELS
from clsyncbench.model.outcomes import CaseAborted, NotSeen, verify
from clsyncbench.native import launches
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl import memory, sharing
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import Kernel, own_kernel
from clsyncbench.sampling.timings import MAX_SAMPLES, TimedLoop, Timings, pace_of, run_loop

Wait = Literal["finish", "event", "poll", "callback", "read", "map", "flag"]
WAITS: dict[str, int] = {
    "finish": launches.FINISH,
    "event": launches.EVENT,
    "poll": launches.POLL,
    "callback": launches.CALLBACK,
    "read": launches.READ,
    "map": launches.MAP,
    "flag": launches.FLAG,
}
# These bring the count back, so every sample of them is checked.
COUNTED_WAITS = ("read", "map", "flag")
STALE_COUNT = "the host read a stale count"
ANY_ITERATIONS = 0xFFFFFFFF
ITERATIONS_THAT_MESA_ALLOWS = 60_000


class CounterKernel(Kernel):
    """One work-item that adds one to a counter.

    With `flag`, a kind of shared memory, it also stores the count there. With `children` it enqueues itself from the
    device, until it has run so many times.
    """

    def __init__(self, device: Context, flag: str | None = None, children: int = 0) -> None:
        self.counter, self.counts = memory.zeros(device, 1), children or 1
        self.flag = sharing.shared(device, flag, 4096) if flag else None
        extra: list[object] = []
        name = "count"
        if self.flag:
            self.flag.words[:] = 0
            name, extra = "count_and_flag", [self.flag]
        elif children:
            device.new_queue("OUT_OF_ORDER_EXEC_MODE_ENABLE", "ON_DEVICE", "ON_DEVICE_DEFAULT")
            name, extra = "count_and_enqueue", [children]
        recipe = device.programs.recipe("roundtrip.cl", KERNELS, name.upper())
        super().__init__(device, device.programs.get(recipe), name, (0, self.counter, *extra))
        self.run()

    def last_for(self, seconds: float) -> None:
        """Make each launch work for about so long before it counts."""
        iterations = max(1, int(seconds / _iteration_s(self.device))) if seconds else 0
        self.set(0, min(iterations, max_iterations(self.device)))

    def verify(self) -> None:
        found, expected = int(self.counter.read()[0]), self.launches * self.counts & 0xFFFFFFFF
        verify(found == expected, f"the kernel counted {found} of {expected} launches")


def waiting_by(kernel: Kernel, wait: str, flush: bool = False) -> TimedLoop:
    """A loop of launches, each waited for in one way. `flush` puts a clFlush before the wait."""
    callback_flag = kernel.device.keep(np.zeros(64, np.uint32))[32:].ctypes.data

    def loop(watch: Stopwatch) -> int:
        counter = launches.Counter(0, callback_flag, 0)
        if isinstance(kernel, CounterKernel) and wait in COUNTED_WAITS:
            counter = launches.Counter(
                kernel.counter.handle, kernel.flag.address if kernel.flag else 0, kernel.launches
            )
        return launches.time_launches(watch, kernel.launch, WAITS[wait], flush, counter, launches.raise_flag())

    return loop


def finishing(kernel: Kernel, repeats: int = 1) -> TimedLoop:
    """A loop whose samples are so many launches and one clFinish."""
    return lambda watch: launches.time_kernels(watch, repeats, kernel.launch, launches.NO_LAUNCH)


def run_launches(
    kernel: Kernel,
    loop: TimedLoop,
    budget_s: float = 0,
    min_samples: int = 2,
    per_sample: int = 1,
    mismatch: str = STALE_COUNT,
    max_samples: int = MAX_SAMPLES,
) -> Timings:
    """Run a loop that launches the kernel `per_sample` times in each sample, and keep count."""
    timings = run_loop(kernel.device, loop, budget_s, min_samples, max_samples)
    kernel.launches += len(timings) * per_sample
    return timings.checked(mismatch, NotSeen if isinstance(kernel, CounterKernel) and kernel.flag else CaseAborted)


def max_iterations(device: Context) -> int:
    """Mesa's llvmpipe silently ends a kernel's loops after 65,535 iterations."""

    def find() -> int:
        if device.kind == "simulator":
            return ANY_ITERATIONS
        counter = memory.zeros(device, 1)
        own_kernel(device, "roundtrip.cl", "count_iterations", 70_000, counter, defines="COUNT").run()
        return ITERATIONS_THAT_MESA_ALLOWS if 65_000 < counter.read()[0] < 66_000 else ANY_ITERATIONS

    return device.remember("max iterations", find)


def _iteration_s(device: Context) -> float:
    """Timed by a read of the count, a wait that proves itself."""

    def find() -> float:
        counter = CounterKernel(device)

        def time_s(iterations: int) -> float:
            counter.set(0, iterations)
            return float(run_launches(counter, waiting_by(counter, "read"), min_samples=3).all_s.min())

        return pace_of(time_s, min(1 << 20, max_iterations(device)))

    return device.remember("iteration", find)
