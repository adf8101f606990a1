"""Synchronization inside the device. Each time has that of a launch with no iterations subtracted."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clsyncbench import (
    ALWAYS,
    LINE_WORDS,
    Buffer,
    Capability,
    Device,
    LoopKernel,
    Metric,
    NotSeen,
    Outcome,
    Samples,
    Sweep,
    Tag,
    case,
    groups_together,
    polls_in,
    prove_order,
    require,
    time_chain,
    verify,
    working_units,
)

from . import _glossary as explained

GROUP, RELAUNCHES, ATTEMPTS = 256, 32, 3
# Lines of the state in kernels/primitives.cl, and the words of a group's own line.
GAVE_UP, ARRIVED, LEFT, PING, PONG, GROUPS = range(6)
MEETINGS, STEPS, VALUES = range(3)
GROUP_COUNT = {"groups": Metric("work-groups")}
Lines = NDArray[np.uint32]


def _new_state(device: Device, groups: int) -> Buffer:
    lines = np.zeros((GROUPS + groups, LINE_WORDS), np.uint32)
    lines[GROUPS:, VALUES] = np.arange(groups) << 24
    return device.upload(lines)


def _one_per_compute_unit(device: Device) -> int:
    return min(device.compute_units, device.cores) if device.on_host_cores else working_units(device)


def _time_together(
    device: Device, name: str, groups: int, operations: int, holds: Callable[[Lines, int], object], otherwise: str
) -> Samples:
    """`holds` gets the state's lines and the number of iterations done."""
    require(groups > 1 and _one_per_compute_unit(device) > 1, "it needs two work-groups at once, on one usable core")
    prove_order(device, "acq_rel", "groups")
    together = groups_together(device, groups)
    require(together == groups, f"only {together} of {groups} work-groups ran at the same time")
    for _ in range(ATTEMPTS):
        state, max_polls = _new_state(device, groups), polls_in(device, device.kernel_timeout_s, groups)
        loop_kernel = LoopKernel(device.kernel("primitives.cl", name, 0, state, max_polls, items=groups, group=1))
        samples, lines = loop_kernel.time(operations), state.read()
        if lines[GAVE_UP, 0]:
            continue
        # Nothing promises that the groups keep running. But acquire and release, where advertised, must order memory.
        if not holds(lines, loop_kernel.iterations_done) and Capability.ACQ_REL not in device.advertised:
            raise NotSeen(Outcome.WRONG, otherwise)
        verify(holds(lines, loop_kernel.iterations_done), otherwise)
        return samples.noting(groups=groups)
    raise NotSeen(Outcome.TIMEOUT, "a work-group gave up waiting for another")


@case(
    Sweep(scope=["work_group", "sub_group"]),
    per="barrier",
    glossary=explained.SCOPE,
    version=2,
    needs={"scope=sub_group": [Capability.SUB_GROUPS]},
    tags=[Tag.ANY_DISTANCE],
    metrics={"members": Metric("work-items")},
)
def barrier(device: Device, scope: Literal["work_group", "sub_group"]) -> Samples:
    """One iteration in which 256 work-items write to local memory, meet at a barrier, and read a neighbour's word."""
    before = np.arange(GROUP, dtype=np.uint32) << 24
    values, neighbours = device.upload(before), device.zeros(GROUP)
    defines = "BARRIER" + (" SUB_GROUP" if scope == "sub_group" else "")
    loop_kernel = LoopKernel(
        device.kernel("primitives.cl", "pass_along", 0, values, neighbours, defines=defines, items=GROUP, group=GROUP)
    )
    samples = loop_kernel.time()
    step, source, iterations = neighbours.read() % GROUP, np.arange(GROUP), loop_kernel.iterations_done
    members = int(np.argmin(step)) + 1
    for _ in range(iterations % members):
        source = step[source]
    verify(np.array_equal(values.read(), before[source] + np.uint32(iterations)), "a work-item ran past the barrier")
    return samples.noting(members=members)


@case(
    Sweep(scope=["work_group", "device", "all_devices"]),
    per="fence",
    glossary=explained.SCOPE,
    version=1,
    needs={ALWAYS: [Capability.SEQ_CST], "scope=all_devices": [Capability.ALL_DEVICES]},
    tags=[Tag.ANY_DISTANCE],
)
def fence(device: Device, scope: Literal["work_group", "device", "all_devices"]) -> Samples:
    """One store to global memory and one sequentially consistent fence, by a single work-item.

    The fence must first pass the tests of the `ordering` family. One of work-group scope is not tested.
    """
    if scope != "work_group":
        shared = "svm" if Capability.SVM_ATOMICS in device.advertised else "mapped"
        prove_order(device, "fence", "groups" if scope == "device" else shared)
    counter = device.zeros(1)
    loop_kernel = LoopKernel(
        device.kernel("primitives.cl", "store_and_fence", 0, counter, defines=f"FENCE_AT=fence_{scope}")
    )
    samples = loop_kernel.time()
    verify(counter.read()[0] == loop_kernel.iterations_done & 0xFFFFFFFF, "the kernel skipped stores")
    return samples


@case(
    Sweep(space=["local", "global"], contended=["no", "yes"]),
    per="atomic",
    glossary=explained.COUNTERS,
    version=4,
    promised_by={"space=global, contended=yes": [Capability.DEVICE_SCOPE]},
    tags={"space=local": [Tag.ANY_DISTANCE], "contended=no": [Tag.ANY_DISTANCE]},
)
def atomic(device: Device, space: Literal["local", "global"], contended: Literal["no", "yes"]) -> Samples:
    """One atomic increment, with the whole device incrementing: a counter for each work-item, or one in common.

    A CPU device runs a work-group on one thread, so its compiler may make a local atomic an ordinary addition.
    """
    items = GROUP * (1 if device.kind == "simulator" else 4 * working_units(device))
    counters, spread = device.zeros(items), int(contended == "no")
    loop_kernel = LoopKernel(
        device.kernel("primitives.cl", f"add_{space}", 0, counters, spread, defines="ATOMICS", items=items, group=GROUP)
    )
    samples = loop_kernel.time(items)
    sharers = 1 if spread else GROUP if space == "local" else items
    expected = np.where(np.arange(items) % sharers, 0, loop_kernel.iterations_done * sharers & 0xFFFFFFFF)
    verify(np.array_equal(counters.read(), expected), "increments were lost")
    return samples


@case(per="round trip", version=2, unpromised=[ALWAYS], metrics=GROUP_COUNT)
def group_pingpong(device: Device) -> Samples:
    """From one work-group's release of a number until it has acquired another work-group's answer."""

    def holds(lines: Lines, iterations: int) -> object:
        return lines[PONG, 0] == iterations and (lines[GROUPS:, STEPS] == iterations).all()

    return _time_together(device, "group_pingpong", 2, 1, holds, "the work-groups skipped rounds")


@case(per="hand-over", version=2, unpromised=[ALWAYS], metrics=GROUP_COUNT)
def lock(device: Device) -> Samples:
    """Taking a ticket lock, adding to a plain counter and letting go, with a work-group on each compute unit trying."""
    groups = _one_per_compute_unit(device)

    def holds(lines: Lines, iterations: int) -> object:
        return lines[PONG, 0] == iterations * groups & 0xFFFFFFFF

    return _time_together(device, "take_lock", groups, groups, holds, "two work-groups held the lock at once")


@case(
    Sweep(via=["barrier", "relaunch"]),
    per="step",
    glossary=explained.MEETING,
    version=2,
    unpromised=["via=barrier"],
    metrics=GROUP_COUNT,
)
def device_barrier(device: Device, via: Literal["barrier", "relaunch"]) -> Samples:
    """One step in which a work-group on each compute unit reads what its neighbour wrote in the step before.

    Between steps the groups spin at a barrier built on atomics, or the kernel ends and the next in the queue starts.
    """
    groups, ran_ahead = _one_per_compute_unit(device), "a work-group ran a step ahead"

    def holds(lines: Lines, steps: int) -> object:
        expected = ((((np.arange(groups) + steps) % groups) << 24) + steps).astype(np.uint32)
        return np.array_equal(lines[GROUPS:, VALUES + steps % 2], expected)

    if via == "barrier":
        return _time_together(device, "step_together", groups, 1, holds, ran_ahead)
    state = _new_state(device, groups)
    kernel = device.kernel("primitives.cl", "step_once", state, items=groups, group=1)
    samples = time_chain(kernel, "in_order", RELAUNCHES)
    verify(holds(state.read(), kernel.launches), ran_ahead)
    return samples.noting(groups=groups)
