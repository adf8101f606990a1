"""Packets from one kernel to another, or from the host to a kernel."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clsyncbench.catalogue.declaration import ALWAYS, Sweep, WideSweep, case
from clsyncbench.catalogue.shared_memory import MAPPED, MAPPED_NOTE, MEMORIES, MEMORY_NEEDS
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import verify
from clsyncbench.native import language
from clsyncbench.native import pingpong as turns
from clsyncbench.native.pingpong import LINE_BYTES, Mailbox
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.sampling.producer_consumer import ProducerConsumer
from clsyncbench.sampling.resident import LINE_WORDS, ResidentKernel
from clsyncbench.sampling.samples import Samples

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

RESERVATIONS = ["plain", "item", "work_group", "sub_group"]
BYTES, MORE_BYTES, GROUPS = [4, 64, 1024], [16, 256], [16, 32, 64, 128]
SIZES = (
    Sweep(bytes=BYTES),
    Sweep(group=[32, 256], batch=[8]),
    WideSweep(bytes=BYTES + MORE_BYTES, batch=[1, 8]),
)
# Words of the ring's state, as in kernels/ring.h.
CREDITS, TICKETS, MASK, BROKEN, STAMPS = 0, 1, 2 * LINE_WORDS, 2 * LINE_WORDS + 1, 3 * LINE_WORDS
STREAM_BYTES = 1 << 16


def _through_pipe(device: Device, defines: str, bytes: int, group: int, batch: int) -> Samples:
    passes = ProducerConsumer(device, bytes, group, batch)
    passes.connect(defines, device.pipe(bytes, passes.packets))
    return passes.sample()


@case(
    # Intel's CPU runtime, the one driver at hand with pipes, cannot link sub-group reservations.
    Sweep(reserve=["plain", "item", "work_group"]),
    Sweep(reserve=["plain", "work_group"], bytes=BYTES),
    Sweep(reserve=["work_group"], group=[32, 256], batch=[8]),
    WideSweep(reserve=RESERVATIONS, bytes=BYTES + MORE_BYTES, batch=[1, 8]),
    WideSweep(reserve=["work_group"], group=GROUPS),
    per="packet",
    version=1,
    needs={ALWAYS: [Capability.PIPES], "reserve=sub_group": [Capability.SUB_GROUPS]},
)
def native(device: Device, reserve: str, bytes: int = 4, group: int = 256, batch: int = 1) -> Samples:
    """From the enqueue of a kernel that fills an OpenCL pipe until clFinish after one that empties it.

    Each work-item moves `batch` packets, with no reservation or with one for each work-item, work-group or sub-group.
    `in_place` is the share that arrived at their own index, and `in_sequence` the share that followed their
    predecessor.
    """
    return _through_pipe(device, f"NATIVE={reserve.upper()}", bytes, group, batch)


@case(
    Sweep(bytes=[4, 1024]),
    WideSweep(bytes=BYTES + MORE_BYTES),
    per="packet",
    version=1,
    needs={ALWAYS: [Capability.PIPES]},
)
def ordered(device: Device, bytes: int) -> Samples:
    """`native(reserve=work_group)`, but the consumer restores the input's order from a number in each packet."""
    samples = _through_pipe(device, "NATIVE=WORK_GROUP ORDERED_OUTPUT", bytes, 256, 1)
    verify(samples.details["in_place"] == 1, "the packets were not put back in order")
    return samples


def ring_state(blocks: int) -> NDArray[np.uint32]:
    # Starting just short of the tickets' overflow makes every pass wrap around, and the first overflow.
    tickets = (np.arange(blocks) - blocks // 2 - 1).astype(np.uint32)
    state = np.zeros(STAMPS + blocks * LINE_WORDS, np.uint32)
    state[[CREDITS, TICKETS, LINE_WORDS + TICKETS, MASK]] = blocks, tickets[0], tickets[0], blocks - 1
    state[STAMPS + tickets % blocks * LINE_WORDS] = 2 * tickets
    return state


@case(
    *SIZES,
    WideSweep(group=GROUPS),
    per="packet",
    version=1,
    notes={ALWAYS: "a software ring stands in for a pipe"},
)
def ring(device: Device, bytes: int = 4, group: int = 256, batch: int = 1) -> Samples:
    """The job of `native(reserve=work_group)` through a queue built on global atomics, which any device can run.

    Before it is timed, it must refuse a write when full and a read when empty.
    """
    passes = ProducerConsumer(device, bytes, group, batch)
    state = device.upload(ring_state(passes.packets // (group * batch)))
    passes.connect("RING", device.empty(passes.packets * passes.words), state)
    passes.prove_limits()
    samples = passes.sample()
    verify(state.read(STAMPS)[BROKEN] == 0, "a block's stamp never came")
    return samples


@case(*SIZES, per="packet", version=1)
def buffer(device: Device, bytes: int = 4, group: int = 256, batch: int = 1) -> Samples:
    """The same job with no queue: one kernel fills a buffer, and the next copies it. The ceiling for any pipe."""
    passes = ProducerConsumer(device, bytes, group, batch)
    passes.connect("BUFFER", device.empty(passes.packets * passes.words))
    return passes.sample()


@case(
    Sweep(memory=MEMORIES, bytes=[64]),
    WideSweep(memory=MEMORIES, bytes=BYTES + MORE_BYTES),
    per="packet",
    version=1,
    needs={**MEMORY_NEEDS, ALWAYS: [Capability.ACQ_REL]},
    unpromised=MAPPED,
    notes=MAPPED_NOTE,
)
def stream(device: Device, memory: str, bytes: int) -> Samples:
    """The host publishes packets one by one in a 64 KiB ring, until a resident kernel has checked 256 KiB of them."""
    words, capacity = bytes // 4, STREAM_BYTES // bytes

    def host(watch: Stopwatch, ping: int, batch: int) -> int:
        return turns.time_stream(watch, Mailbox(ping, ping + LINE_BYTES, language.ACQ_REL), batch, words, capacity)

    resident = ResidentKernel(
        device, memory, host, words, capacity, defines="STREAM", group=256, data_bytes=STREAM_BYTES
    )
    return resident.play(0, 4 * capacity, device.budget_s).batches(4 * capacity)
