"""Work-groups that wait for each other."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clsyncbench.model.outcomes import CaseAborted, Outcome, require
from clsyncbench.sampling.counter import need_long_loops
from clsyncbench.sampling.loop_kernel import KERNEL_TIMEOUT_S, LoopKernel, finishing
from clsyncbench.sampling.resident import LINE_WORDS
from clsyncbench.sampling.samples import Samples, pace_of, run_exactly

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device
    from clsyncbench.opencl.memory import Buffer

# Lines of the state in kernels/primitives.cl, and the words of a group's own line.
GAVE_UP, ARRIVED, LEFT, PING, PONG, GROUPS = range(6)
MEETINGS, STEPS, VALUES = range(3)
ATTEMPTS = 3
GATHERING_S = 0.02


def new_state(device: Device, groups: int) -> Buffer:
    lines = np.zeros((GROUPS + groups, LINE_WORDS), np.uint32)
    lines[GROUPS:, VALUES] = np.arange(groups) << 24
    return device.upload(lines.ravel())


def _gather(device: Device, groups: int, wanted: int, polls: int) -> tuple[int, float]:
    state = new_state(device, 0)
    kernel = device.kernel("primitives.cl", "count_together", 0, new_state(device, 0), 0, items=groups)
    kernel.run()
    kernel.given(polls, state, wanted)
    elapsed_s = run_exactly(device, finishing(kernel)).all_s[0]
    return int(state.read()[LEFT * LINE_WORDS]), float(elapsed_s)


def polls_in(device: Device, seconds: float) -> int:
    def find() -> float:
        need_long_loops(device)
        return pace_of(lambda polls: min(_gather(device, 1, 2, polls)[1] for _ in range(2)), 1 << 26)

    return min(0xFFFFFFFF, int(seconds / device.remember("device poll", find)))


def groups_together(device: Device, most: int) -> int:
    """How many of `most` work-groups were seen running at once."""
    seen = 0
    for _ in range(ATTEMPTS):
        seen = max(seen, _gather(device, most, most, polls_in(device, GATHERING_S))[0])
        if seen == most:
            break
    return seen


def one_per_compute_unit(device: Device) -> int:
    return min(device.compute_units, device.cores) if device.on_host_cores else device.compute_units


def sample_together(
    device: Device, name: str, groups: int, operations: int, check: Callable[[NDArray[np.uint32], int], None]
) -> Samples:
    """`check` gets the state's lines and the number of turns taken."""
    require(
        groups > 1 and one_per_compute_unit(device) > 1,
        "it needs two work-groups at once, on one usable core",
    )
    together = groups_together(device, groups)
    require(together == groups, f"only {together} of {groups} work-groups ran at the same time")
    for _ in range(ATTEMPTS):
        state = new_state(device, groups)
        patience = polls_in(device, KERNEL_TIMEOUT_S)
        loop_kernel = LoopKernel(device.kernel("primitives.cl", name, 0, state, patience, items=groups))
        samples = loop_kernel.sample(operations)
        lines = state.read().reshape(-1, LINE_WORDS)
        if not lines[GAVE_UP, 0]:
            check(lines, loop_kernel.iterations_done)
            return samples.noting(groups=groups)
    raise CaseAborted(Outcome.TIMEOUT, "a work-group gave up waiting for another")
