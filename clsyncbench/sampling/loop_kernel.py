"""Kernels whose first argument is a number of turns, stretched until a launch is long enough to time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.native.launches import NO_LAUNCH, time_kernels
from clsyncbench.sampling.counter import max_iterations, prove_finish
from clsyncbench.sampling.samples import Samples, TimedLoop, Timings, pace_of, run_exactly, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.kernel import Kernel

LAUNCH_S = 1.5e-3
# How long a kernel polls in vain before it ends by itself.
KERNEL_TIMEOUT_S = 0.6


def finishing(kernel: Kernel, repeats: int = 1) -> TimedLoop:
    return lambda watch: time_kernels(watch, repeats, kernel.launch, NO_LAUNCH, NO_LAUNCH, NO_LAUNCH)


class LoopKernel:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.device = kernel, kernel.device
        self.iterations_done = 0
        prove_finish(self.device)
        kernel.set(0, 0)
        kernel.run()

    def _run(self, turns: int, laps: int | None) -> Timings:
        self.kernel.set(0, turns)
        loop = finishing(self.kernel)
        done = run_exactly(self.device, loop, laps) if laps else run_loop(self.device, loop)
        self.iterations_done += turns * len(done.all_s)
        return done

    def iterations_for(self, seconds: float) -> int:
        # An end for a loop that a compiler has removed.
        most = min(1 << 26, max_iterations(self.device))
        turn_s = pace_of(lambda turns: float(self._run(turns, 2 if turns else 4).all_s.min()), most)
        return max(1, min(max_iterations(self.device), int(seconds / turn_s)))

    def sample(self, operations_per_turn: int = 1) -> Samples:
        """The time of a launch that does no turns is taken off."""
        turns = self.iterations_for(LAUNCH_S)
        empty_s = float(np.median(self._run(0, 7).all_s))
        if 20 * empty_s > LAUNCH_S:  # Keep what is taken off small.
            turns = min(max_iterations(self.device), int(turns * min(4, 20 * empty_s / LAUNCH_S)))
        return self._run(turns, None).batches(turns * operations_per_turn, less_s=empty_s)
