"""Producers and consumers use a ring of four blocks at the same time, so that it is often full and often empty."""

import tempfile
from pathlib import Path

import numpy as np
from clsyncbench.catalogue.pipes import BROKEN, ring_state

from clsyncbench.opencl import inventory
from clsyncbench.opencl.device import Device
from clsyncbench.opencl.kernel import Kernel
from clsyncbench.opencl.programs import source_of

GROUPS, TURNS = 8, 20_000
MIXED = """
kernel void mixed(global uint *ring, global uint *blocks, global uint *sent, global uint *received,
                  global uint *refusals, uint turns)
{
    uint dice = get_group_id(0) + 1;
    for (uint turn = 0; turn < turns + 8; turn++) {
        dice = churn(dice, 1);
        uint side = turn < turns ? dice >> 9 & 1 : READING, number = get_group_id(0) * turns + turn;
        reservation mine = ring_reserve(ring, side);
        if (!mine.valid)
            atomic_inc(&refusals[side]);
        else if (side == WRITING)
            sent[blocks[mine.block] = number] = 1;
        else
            atomic_inc(&received[blocks[mine.block]]);
        ring_commit(ring, side, mine);
    }
}
"""

device = Device(inventory.all_devices()[0], Path(tempfile.mkdtemp()), lambda phase: "")
program = device.programs.from_source(
    source_of("portable.h") + source_of("ring.h") + MIXED, device.programs.options("")
)
ring, sent, received = (
    device.upload(ring_state(4)),
    device.zeros(GROUPS * TURNS),
    device.zeros(GROUPS * TURNS),
)
refusals = device.zeros(2)
with device.case_scope():
    Kernel(device, program, "", "mixed", GROUPS, 1, False).given(
        ring, device.zeros(4), sent, received, refusals, TURNS
    ).run()
    assert ring.read()[BROKEN] == 0
    assert refusals.read().min() > 1000
    assert sent.read().sum() > GROUPS * TURNS / 4
    assert np.array_equal(sent.read(), received.read())
print("exactly once")
