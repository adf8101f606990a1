"""Kernels whose first argument is a number of turns, stretched until a launch is long enough to time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.native.launches import NO_LAUNCH, time_kernels
from clsyncbench.timing.counting import most_turns, prove_finish
from clsyncbench.timing.laps import Laps, Samples, TimedLoop, pace_of, run_exactly, run_laps

if TYPE_CHECKING:
    from clsyncbench.worker.kernel import Kernel

LAUNCH_S = 1.5e-3
# How long a kernel polls in vain before it ends by itself.
KERNEL_PATIENCE_S = 0.6


def finishing(kernel: Kernel, repeats: int = 1) -> TimedLoop:
    return lambda watch: time_kernels(watch, repeats, kernel.launch, NO_LAUNCH, NO_LAUNCH, NO_LAUNCH)


class Stretched:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.device = kernel, kernel.device
        self.turns_done = 0
        prove_finish(self.device)
        kernel.set(0, 0)
        kernel.run()

    def _run(self, turns: int, laps: int | None) -> Laps:
        self.kernel.set(0, turns)
        loop = finishing(self.kernel)
        done = run_exactly(self.device, loop, laps) if laps else run_laps(self.device, loop)
        self.turns_done += turns * len(done.all_s)
        return done

    def turns_for(self, seconds: float) -> int:
        # An end for a loop that a compiler has removed.
        most = min(1 << 26, most_turns(self.device))
        turn_s = pace_of(lambda turns: float(self._run(turns, 2 if turns else 4).all_s.min()), most)
        return max(1, min(most_turns(self.device), int(seconds / turn_s)))

    def sample(self, operations_per_turn: int = 1) -> Samples:
        """The time of a launch that does no turns is taken off."""
        turns = self.turns_for(LAUNCH_S)
        empty_s = float(np.median(self._run(0, 7).all_s))
        if 20 * empty_s > LAUNCH_S:  # Keep what is taken off small.
            turns = min(most_turns(self.device), int(turns * min(4, 20 * empty_s / LAUNCH_S)))
        return self._run(turns, None).batches(turns * operations_per_turn, less_s=empty_s)
