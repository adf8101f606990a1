"""Synchronization inside the device. Each time has that of a launch with no turns taken off."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clsyncbench.catalogue.declaration import ALWAYS, Sweep, case
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import verify
from clsyncbench.sampling.counter import prove_finish
from clsyncbench.sampling.groups import (
    GROUPS,
    PONG,
    STEPS,
    VALUES,
    new_state,
    one_per_compute_unit,
    sample_together,
)
from clsyncbench.sampling.loop_kernel import LoopKernel, finishing
from clsyncbench.sampling.resident import LINE_WORDS
from clsyncbench.sampling.samples import Samples, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

GROUP, RELAUNCHES = 256, 32
Lines = NDArray[np.uint32]


@case(
    Sweep(scope=["work_group", "sub_group"]),
    per="barrier",
    version=1,
    needs={"scope=sub_group": [Capability.SUB_GROUPS]},
)
def barrier(device: Device, scope: str) -> Samples:
    """One turn in which 256 work-items each write to local memory, meet at a barrier, and read a neighbour's value."""
    before = np.arange(GROUP, dtype=np.uint32) << 24
    values, neighbours = device.upload(before), device.zeros(GROUP)
    defines = "BARRIER" + (" SUB_GROUP" if scope == "sub_group" else "")
    loop_kernel = LoopKernel(
        device.kernel("primitives.cl", "pass_along", 0, values, neighbours, defines=defines, items=GROUP, group=GROUP)
    )
    samples = loop_kernel.sample()
    step, source, turns = neighbours.read() % GROUP, np.arange(GROUP), loop_kernel.iterations_done
    members = int(np.argmin(step)) + 1
    for _ in range(turns % members):
        source = step[source]
    verify(np.array_equal(values.read(), before[source] + np.uint32(turns)), "a work-item ran past the barrier")
    return samples.noting(members=members)


@case(
    Sweep(scope=["work_group", "device", "all_devices"]),
    per="fence",
    version=1,
    needs={ALWAYS: [Capability.SEQ_CST], "scope=all_devices": [Capability.ALL_DEVICES]},
)
def fence(device: Device, scope: str) -> Samples:
    """One store to global memory and one sequentially consistent fence, by a single work-item."""
    counter = device.zeros(1)
    loop_kernel = LoopKernel(
        device.kernel("primitives.cl", "store_and_fence", 0, counter, defines=f"FENCE_AT=fence_{scope}")
    )
    samples = loop_kernel.sample()
    verify(counter.read()[0] == loop_kernel.iterations_done & 0xFFFFFFFF, "the kernel skipped stores")
    return samples


@case(Sweep(space=["local", "global"], contended=["no", "yes"]), per="atomic", version=1)
def atomic(device: Device, space: str, contended: str) -> Samples:
    """One atomic increment, with the whole device incrementing: a counter for each work-item, or one in common."""
    items = GROUP * (1 if device.kind == "simulator" else 4 * device.compute_units)
    counters, spread = device.zeros(items), int(contended == "no")
    loop_kernel = LoopKernel(
        device.kernel("primitives.cl", f"add_{space}", 0, counters, spread, defines="ATOMICS", items=items, group=GROUP)
    )
    samples = loop_kernel.sample(items)
    sharers = 1 if spread else GROUP if space == "local" else items
    expected = np.where(np.arange(items) % sharers, 0, loop_kernel.iterations_done * sharers & 0xFFFFFFFF)
    verify(np.array_equal(counters.read(), expected), "increments were lost")
    return samples


@case(per="round trip", version=1, unpromised=[ALWAYS])
def group_pingpong(device: Device) -> Samples:
    """From one work-group's release of a number until it has acquired another work-group's answer."""

    def check(lines: Lines, turns: int) -> None:
        verify(
            lines[PONG, 0] == turns and (lines[GROUPS:, STEPS] == turns).all(),
            "the work-groups skipped rounds",
        )

    return sample_together(device, "rally", 2, 1, check)


@case(per="hand-over", version=1, unpromised=[ALWAYS])
def lock(device: Device) -> Samples:
    """Taking a ticket lock, adding to a plain counter and letting go, with a work-group on each compute unit trying."""
    groups = one_per_compute_unit(device)

    def check(lines: Lines, turns: int) -> None:
        verify(lines[PONG, 0] == turns * groups & 0xFFFFFFFF, "two work-groups held the lock at once")

    return sample_together(device, "take_lock", groups, groups, check)


@case(Sweep(via=["barrier", "relaunch"]), per="step", version=1, unpromised=["via=barrier"])
def device_barrier(device: Device, via: str) -> Samples:
    """One step in which a work-group on each compute unit reads what its neighbour wrote in the step before.

    Between steps the groups spin at a barrier built on atomics, or the kernel ends and the next in the queue starts.
    """
    groups = one_per_compute_unit(device)

    def check(lines: Lines, steps: int) -> None:
        expected = ((((np.arange(groups) + steps) % groups) << 24) + steps).astype(np.uint32)
        verify(np.array_equal(lines[GROUPS:, VALUES + steps % 2], expected), "a work-group ran a step ahead")

    if via == "barrier":
        return sample_together(device, "step_together", groups, 1, check)
    prove_finish(device)
    state = new_state(device, groups)
    kernel = device.kernel("primitives.cl", "step_once", state, items=groups)
    kernel.run()
    laps = run_loop(device, finishing(kernel, RELAUNCHES))
    check(state.read().reshape(-1, LINE_WORDS), 1 + RELAUNCHES * len(laps.all_s))
    return laps.batches(RELAUNCHES).noting(groups=groups)
