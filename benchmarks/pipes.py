"""Packets from one kernel to another, or from the host to a kernel."""

from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from clsyncbench import (
    ALWAYS,
    LINE_WORDS,
    Capability,
    Device,
    KnownFault,
    ResidentKernel,
    Samples,
    Stream,
    Sweep,
    Tag,
    WideSweep,
    case,
    prove_order,
    verify,
)

from . import _glossary as explained
from ._packets import ORDER_METRICS, Packets, connected
from ._shared_memory import MEMORIES, MEMORY_NEEDS, RESIDENT, Memory, mailbox_group

Reservation = Literal["plain", "item", "work_group", "sub_group"]
Bytes = Annotated[int, range(4, 4097, 4)]
PowerOfTwo = Annotated[int, tuple(1 << power for power in range(2, 13))]
Group = Annotated[int, tuple(1 << power for power in range(5, 11))]
Batch = Annotated[int, (1, 2, 4, 8, 16, 32)]
THROUGHPUT: dict[str, Any] = {"per": "packet", "bytes_axis": "bytes", "metrics": ORDER_METRICS}
RESERVATIONS = get_args(Reservation)
BYTES, MORE_BYTES, GROUPS = [4, 64, 1024], [16, 256], [16, 32, 64, 128]
SIZES = (
    Sweep(bytes=BYTES),
    Sweep(group=[32, 256], batch=[8]),
    WideSweep(bytes=BYTES + MORE_BYTES, batch=[1, 8]),
)
# Words of the ring's state, as in kernels/ring.h.
CREDITS, TICKETS, MASK, BROKEN, STAMPS = 0, 1, 2 * LINE_WORDS, 2 * LINE_WORDS + 1, 3 * LINE_WORDS
# A GPU reads slowly what is still in the sending core's own cache, so its ring is several times as large as that.
CPU_STREAM_BYTES, GPU_STREAM_BYTES, STREAM_PAUSE_TICKS = 1 << 18, 1 << 23, 16384


def _through_pipe(device: Device, defines: str, bytes: int, group: int, batch: int) -> Samples:
    def connect(packets: Packets) -> None:
        packets.connect("pipe", defines, device.pipe(bytes, packets.count))

    return connected(device, defines, bytes, group, batch, connect, is_pipe=True).time()


@case(
    Sweep(reserve=RESERVATIONS),
    Sweep(reserve=["plain", "work_group"], bytes=BYTES),
    Sweep(reserve=["work_group"], group=[32, 256], batch=[8]),
    WideSweep(reserve=RESERVATIONS, bytes=BYTES + MORE_BYTES, batch=[1, 8]),
    WideSweep(reserve=["work_group"], group=GROUPS),
    glossary=explained.RESERVE | explained.PACKETS,
    version=2,
    needs={ALWAYS: [Capability.PIPES], "reserve=sub_group": [Capability.SUB_GROUPS]},
    tags={"reserve=work_group, bytes=4, group=256, batch=1": [Tag.DOCTOR]},
    headlines={"reserve=work_group, bytes=4, group=256, batch=8": "Native pipe, 4 B packets"},
    known_faults={
        "reserve=sub_group": KnownFault(
            r"^Intel\(R\) OpenCL 202[3-6]\.",
            "sub_group_reserve_write_pipe",
            "Intel's CPU runtime advertises pipes and sub-groups, but cannot link sub-group reservations",
        )
    },
    **THROUGHPUT,
)
def native(device: Device, reserve: Reservation, bytes: Bytes = 4, group: Group = 256, batch: Batch = 1) -> Samples:
    """From the enqueue of a kernel that fills an OpenCL pipe until clFinish after one that empties it.

    Each work-item moves `batch` packets, with no reservation or with one for each work-item, work-group or sub-group.
    `in_place` is the share that arrived at their own index, and `in_sequence` the share that followed their
    predecessor.
    """
    return _through_pipe(device, f"NATIVE={reserve.upper()}", bytes, group, batch)


@case(
    Sweep(bytes=[4, 1024]),
    WideSweep(bytes=BYTES + MORE_BYTES),
    glossary=explained.PACKET_BYTES,
    version=2,
    needs=[Capability.PIPES],
    **THROUGHPUT,
)
def ordered(device: Device, bytes: PowerOfTwo) -> Samples:
    """`native(reserve=work_group)`, but the consumer restores the input's order from a number in each packet."""
    samples = _through_pipe(device, "NATIVE=WORK_GROUP ORDERED_OUTPUT", bytes, 256, 1)
    verify(samples.details["in_place"] == 1, "the packets were not put back in order")
    return samples


def ring_state(blocks: int) -> NDArray[np.uint32]:
    # Starting just short of the tickets' overflow makes every transfer wrap around, and the first overflow.
    tickets = (np.arange(blocks) - blocks // 2 - 1).astype(np.uint32)
    state = np.zeros(STAMPS + blocks * LINE_WORDS, np.uint32)
    state[[CREDITS, TICKETS, LINE_WORDS + TICKETS, MASK]] = blocks, tickets[0], tickets[0], blocks - 1
    state[STAMPS + tickets % blocks * LINE_WORDS] = 2 * tickets
    return state


@case(
    *SIZES,
    WideSweep(group=GROUPS),
    glossary=explained.PACKETS,
    version=4,
    promised_by=[Capability.DEVICE_SCOPE],
    notes={ALWAYS: "a software ring stands in for a pipe"},
    headlines={"bytes=4, group=256, batch=8": "Software ring, 4 B packets"},
    **THROUGHPUT,
)
def ring(device: Device, bytes: Bytes = 4, group: Group = 256, batch: Batch = 1) -> Samples:
    """The job of `native(reserve=work_group)` through a queue built on global atomics, which any device can run.

    Before it is timed, it must refuse a write when full and a read when empty.
    """
    prove_order(device, "acq_rel", "groups")
    states = []

    def connect(packets: Packets) -> None:
        states.append(device.upload(ring_state(packets.count // (group * batch))))
        packets.connect("ring", "RING", device.empty(packets.out.shape), states[-1])

    packets = connected(device, "ring", bytes, group, batch, connect)
    packets.prove_limits()
    samples = packets.time()
    verify(states[-1].read(STAMPS)[BROKEN] == 0, "a block's stamp never came")
    return samples


@case(*SIZES, glossary=explained.PACKETS, version=4, **THROUGHPUT)
def buffer(device: Device, bytes: Bytes = 4, group: Group = 256, batch: Batch = 1) -> Samples:
    """The same job with no queue: one kernel fills a buffer, and the next copies it. The ceiling for any pipe."""

    def connect(packets: Packets) -> None:
        packets.connect("buffer", "BUFFER", device.empty(packets.out.shape))

    return connected(device, "buffer", bytes, group, batch, connect).time()


@case(
    Sweep(memory=MEMORIES, bytes=[64]),
    WideSweep(memory=MEMORIES, bytes=BYTES + MORE_BYTES),
    per="packet",
    bytes_axis="bytes",
    glossary=explained.MEMORY | explained.PACKET_BYTES,
    version=4,
    needs={**MEMORY_NEEDS, ALWAYS: [Capability.ACQ_REL]},
    **RESIDENT,
)
def stream(device: Device, memory: Memory, bytes: PowerOfTwo) -> Samples:
    """The host publishes packets one by one in a ring, until a resident kernel has checked four times its size.

    The ring has 256 KiB on a CPU device, and 8 MiB on a GPU.
    """
    prove_order(device, "acq_rel", memory)
    ring_bytes, pause = (CPU_STREAM_BYTES, STREAM_PAUSE_TICKS) if device.on_host_cores else (GPU_STREAM_BYTES, 0)
    capacity, group = ring_bytes // bytes, mailbox_group(device)
    host = Stream(bytes, capacity)
    defines = f"STREAM WORDS={bytes // 4} GROUP={group}"
    return ResidentKernel(
        device, "messages.cl", "check_stream", capacity, pause, host=host, memory=memory, group=group, defines=defines
    ).time()
