"""Run a timed loop, and turn what it recorded into a slice."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clsyncbench.host.current import system
from clsyncbench.model.outcomes import CaseAborted, Outcome, verify
from clsyncbench.model.protocol import Phase
from clsyncbench.native import stopwatch
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl.context import Context
from clsyncbench.sampling.samples import Floats, Slice

TimedLoop = Callable[[Stopwatch], int]
HOST_TIMEOUT_S = 2.0
MAX_SAMPLES = 1 << 19
WARM_UP_SHARE = 0.15
LONGEST_TRIAL_S = 0.1


@dataclass(frozen=True)
class Timings:
    """`round` and `slot` say how far a conversation with a kernel came. `cpu_s` is NaN if it cannot be had."""

    all_s: Floats
    cpu_s: float
    status: int = 0
    round: int = 0
    slot: int = 0

    def __len__(self) -> int:
        return len(self.all_s)

    @property
    def warm_s(self) -> Floats:
        return self.all_s[min(len(self) - 1, 1 + int(len(self) * WARM_UP_SHARE)) :]

    def checked(self, mismatch: str = "", stall: type[CaseAborted] = CaseAborted) -> "Timings":
        if self.status == stopwatch.STALLED:
            raise stall(Outcome.TIMEOUT, f"the host spun in vain for {HOST_TIMEOUT_S} s in sample {len(self) + 1}")
        verify(self.status != stopwatch.MISMATCH, f"{mismatch} (sample {len(self)})")
        return self

    def _cpu_s_each(self, operations: int) -> float | None:
        return None if math.isnan(self.cpu_s) else self.cpu_s / len(self) / operations

    def singles(self) -> Slice:
        return Slice(self.warm_s, self.warm_s, self._cpu_s_each(1), (self.all_s,))

    def batches(self, operations: int, less_s: float = 0.0) -> Slice:
        return Slice((self.warm_s - less_s) / operations, None, self._cpu_s_each(operations), (self.all_s,))


@functools.cache
def _sample_store() -> NDArray[np.int64]:
    """Written to once now, so that no timed loop meets a page fault here, or seems to grow the process."""
    return np.full(MAX_SAMPLES, 0, np.int64)


def cpu_clock(device: Context) -> int:
    """Where the device is the host's own cores, its work is not the wait's cost."""
    return system.THREAD_CLOCK if device.on_host_cores else system.PROCESS_CLOCK


def cpu_seconds(device: Context) -> float:
    return system.cpu_tick_s() * system.cpu_ticks(cpu_clock(device))


def run_loop(
    device: Context,
    loop: TimedLoop,
    budget_s: float,
    min_samples: int = 2,
    max_samples: int = MAX_SAMPLES,
    timeout_s: float = HOST_TIMEOUT_S,
    cpu_from: int = 0,
) -> Timings:
    """At least `min_samples`, and then more until the time is used. CPU time is that from sample `cpu_from` on."""
    state, scratch, samples_ns = np.zeros(8, np.int64), np.zeros(512, np.int64), _sample_store()
    watch = Stopwatch(
        state=state.ctypes.data,
        samples_ns=samples_ns.ctypes.data,
        min_samples=min_samples,
        max_samples=max_samples,
        budget_ns=int(budget_s * 1e9),
        timeout_ns=int(timeout_s * 1e9),
        cpu_clock=cpu_clock(device),
        cpu_from=cpu_from,
        scratch=scratch.ctypes.data,
    )
    device.enter(Phase.MEASUREMENT)
    status = loop(watch)
    taken, _, _, reached, slot, cpu_ticks = state[: stopwatch.CPU_TICKS + 1].tolist()
    device.api.check(status, f"sample {taken + 1} of a timed loop")
    cpu_s = cpu_ticks * system.cpu_tick_s() * taken / max(1, taken - cpu_from)
    return Timings(samples_ns[:taken].astype(np.float64) * 1e-9, cpu_s, status, reached, slot)


def run_exactly(device: Context, loop: TimedLoop, samples: int = 1) -> Timings:
    return run_loop(device, loop, 0, min_samples=samples)


def pace_of(time_s: Callable[[int], float], max_iterations: int) -> float:
    """What each iteration adds to a launch's time.

    A lost time slice looks like a slow iteration, but does not grow with their number. So two lengths must agree.
    """
    empty_s = time_s(0)
    enough_s = max(1e-4, empty_s)
    iterations, earlier_s = 1, math.inf
    while True:
        extra_s = max(time_s(iterations) - empty_s, 1e-9)
        pace_s, measurable = extra_s / iterations, extra_s > enough_s
        agrees = measurable and 0.7 < pace_s / earlier_s < 1.4
        if agrees or iterations >= max_iterations or extra_s > LONGEST_TRIAL_S:
            return pace_s
        earlier_s = pace_s if measurable else math.inf
        growth = 3 if measurable else np.clip(1.3 * enough_s / extra_s, 2, 16)
        iterations = min(max_iterations, int(iterations * growth))
