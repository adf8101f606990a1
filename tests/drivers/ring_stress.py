"""Producers and consumers use a ring of four blocks at the same time, so that it is often full and often empty."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.pipes import BROKEN, ring_state
from clsyncbench import Device
from clsyncbench.host.placement import latency_placement
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import CaseScope

GROUPS, TURNS = 8, 20_000
MIXED = """
#include "portable.h"
#include "ring.h"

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

folder = Path(tempfile.mkdtemp())
(folder / "mixed.cl").write_text(MIXED)
device = Device(cl.get_platforms()[0].get_devices()[0], folder, latency_placement())
with device.running(CaseScope(folder=folder)):
    ring, refusals = device.upload(ring_state(4)), device.zeros(2)
    sent, received = device.zeros(GROUPS * TURNS), device.zeros(GROUPS * TURNS)
    device.kernel(
        "mixed.cl", "mixed", ring, device.zeros(4), sent, received, refusals, TURNS, items=GROUPS, group=1
    ).run()
    assert ring.read()[BROKEN] == 0
    assert refusals.read().min() > 1000
    assert sent.read().sum() > GROUPS * TURNS / 4
    assert np.array_equal(sent.read(), received.read())
print("exactly once")
