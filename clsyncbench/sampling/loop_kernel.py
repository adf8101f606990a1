"""Kernels that loop. Their time is that of an iteration, with no launch in it."""

import numpy as np

from clsyncbench.opencl.kernel import Kernel
from clsyncbench.sampling.counter import finishing, max_iterations, run_launches
from clsyncbench.sampling.proofs import prove_wait
from clsyncbench.sampling.samples import Samples
from clsyncbench.sampling.slices import time_slices
from clsyncbench.sampling.timings import Timings, pace_of

LAUNCH_S = 1.5e-3
# An end to the search for a loop that a compiler has removed.
MAX_ITERATIONS_TRIED = 1 << 26


class LoopKernel:
    """A kernel whose first argument is its number of iterations, a `uint`.

    `iterations_done` adds up over all launches, so that the case can check what the kernel has built up.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.device, self.iterations_done = kernel, kernel.device, 0
        prove_wait(self.device)
        kernel.set(0, 0)
        kernel.run()

    def _run(self, iterations: int, min_samples: int, budget_s: float = 0) -> Timings:
        self.kernel.set(0, iterations)
        timings = run_launches(self.kernel, finishing(self.kernel), budget_s, min_samples)
        self.iterations_done += iterations * len(timings)
        return timings

    def iterations_for(self, seconds: float) -> int:
        limit = max_iterations(self.device)
        pace_s = pace_of(
            lambda count: float(self._run(count, 2 if count else 4).all_s.min()), min(MAX_ITERATIONS_TRIED, limit)
        )
        return max(1, min(limit, int(seconds / pace_s)))

    def time(self, operations: int = 1) -> Samples:
        """For one of the `operations` of an iteration. A launch lasts 1.5 ms, and an empty one's time is subtracted."""
        iterations = self.iterations_for(LAUNCH_S)
        empty_s = float(np.median(self._run(0, 7).all_s))
        if 20 * empty_s > LAUNCH_S:  # Keep what is subtracted small.
            iterations = min(max_iterations(self.device), int(iterations * min(4, 20 * empty_s / LAUNCH_S)))
        return time_slices(
            self.device,
            lambda _, budget_s: self._run(iterations, 2, budget_s).batches(iterations * operations, empty_s),
        )
