"""The host and a running kernel answer each other through memory. A round trip is the whole trip, never half."""

from typing import Annotated, Literal, get_args

import numpy as np

from clsyncbench import (
    ALWAYS,
    LINE_WORDS,
    Buffer,
    Capability,
    Device,
    Echo,
    LoopKernel,
    Metric,
    Payload,
    ResidentKernel,
    Samples,
    SharedMemory,
    Slots,
    SmallPayload,
    Swap,
    Sweep,
    Tag,
    WideSweep,
    case,
    prove_order,
    require,
    time_calibrated,
    time_copies,
    time_host_threads,
    time_relaunches,
    verify,
    working_units,
)

from . import _glossary as explained
from ._shared_memory import MEMORIES, MEMORY_NEEDS, RESIDENT, Memory, mailbox_group

Order = Literal["relaxed", "acq_rel", "seq_cst"]
ORDERS, PROTOCOLS = get_args(Order), ["cas", "loadstore"]
# In words, from the one that the host writes to the one that it reads, by the number of cache lines.
GAPS = {1: 2, 2: LINE_WORDS}
PLAIN_RELAXED = "order=relaxed, lines=1, polling=plain, bits=32"
# The links of `device_read` stay within one table, and go round a cycle in each of a few of its cache lines.
READ_TABLE_WORDS, READ_CYCLE_WORDS, READ_LINES, READ_LINE_STEP = 1 << 13, 13, 6, 1088
# Host memory is several times as far from a GPU as its own cache.
MIN_READ_OVER_CACHE = 1.5
PayloadBytes = Annotated[int, range(4, (16 << 20) + 1, 4)]
PAYLOAD_BYTES, MORE_PAYLOAD_BYTES = [64, 4096, 65536, 1 << 20], [256, 1024, 16384, 1 << 18]
# On a CPU, this is within 5% of the best from 4 to 16 KiB. A GPU pays microseconds for each part, so it tries several.
CPU_PART_BYTES, GPU_PART_BYTES, PART_TRIAL_S = 8192, (1 << 14, 1 << 15, 1 << 16, 1 << 17), 5e-4
# One pass of a work-group.
LAUNCHED_PART_BYTES = 1 << 16


@case(
    Sweep(memory=MEMORIES, protocol=PROTOCOLS),
    Sweep(memory=["svm"], protocol=PROTOCOLS, order=["acq_rel", "seq_cst"]),
    Sweep(memory=["mapped"], order=["acq_rel"]),
    Sweep(memory=["svm", "mapped"], lines=[1, 2], polling=["plain", "calibrated"]),
    Sweep(memory=["svm", "mapped"], bits=[64]),
    Sweep(memory=["system"]),
    WideSweep(memory=[*MEMORIES, "system"], protocol=PROTOCOLS, order=ORDERS, bits=[32, 64]),
    WideSweep(memory=MEMORIES, order=ORDERS, lines=[1, 2], polling=["plain", "calibrated"]),
    per="round trip",
    glossary=explained.PINGPONG,
    version=2,
    needs={
        **MEMORY_NEEDS,
        "memory=system": [Capability.SYSTEM_SVM, Capability.SVM_ATOMICS],
        "order=acq_rel": [Capability.ACQ_REL],
        "order=seq_cst": [Capability.SEQ_CST],
        "bits=64": [Capability.ATOMICS_64],
    },
    tags={
        ALWAYS: [Tag.SIGNAL, Tag.RESIDENT, Tag.EXAMPLE],
        "order=relaxed": [Tag.UNORDERED],
        f"memory=svm, {PLAIN_RELAXED}": [Tag.DOCTOR],
        f"memory=usm, protocol=loadstore, {PLAIN_RELAXED}": [Tag.DOCTOR],
        f"memory=mapped, protocol=loadstore, {PLAIN_RELAXED}": [Tag.DOCTOR],
    },
    headlines={
        f"memory=svm, protocol=cas, {PLAIN_RELAXED}": "SVM ping-pong",
        "memory=mapped, protocol=loadstore, order=relaxed, lines=1, polling=calibrated, bits=32": "Mapped ping-pong",
    },
    metrics={"pause_ticks": Metric("ticks", "of pause")},
    kernel_file="pingpong.cl",
    **RESIDENT,
)
def atomic(
    device: Device,
    memory: Memory,
    protocol: Literal["cas", "loadstore"] = "loadstore",
    order: Order = "relaxed",
    lines: Literal[1, 2] = 1,
    polling: Literal["plain", "calibrated"] = "plain",
    bits: Literal[32, 64] = 32,
) -> Samples:
    """From the host's write of a number until it sees the resident kernel's answer.

    `cas` turns one word over with compare-and-swap. `loadstore` has a word for each direction, in one cache line or
    two. Relaxed order is enough for a bare number; data behind it needs acquire/release. `plain` polling gives the
    median over several cache lines. `calibrated` first finds the best pause before the kernel's first poll, and on
    a GPU the best line and compute unit, and then measures anew.
    """
    if order != "relaxed":
        prove_order(device, order, memory)
    defines = f"ORDER={ORDERS.index(order)} BITS={bits}"
    if protocol == "cas":
        require((lines, polling) == (1, "plain"), "compare-and-swap has one word, and no pause to calibrate")
        host = Swap(order, bits)
        return ResidentKernel(device, "pingpong.cl", "swap", host=host, memory=memory, defines=f"SWAP {defines}").time()
    # A GPU's compute units lie at different distances from the host.
    groups = working_units(device) if polling == "calibrated" and not device.on_host_cores else 1
    gap, pause, chosen_group = GAPS[lines], 0, 0
    resident = ResidentKernel(
        device,
        "pingpong.cl",
        "echo",
        *(gap, pause, chosen_group),
        host=Echo(gap, order, bits),
        memory=memory,
        groups=groups,
        defines=f"ECHO {defines}",
    )
    return resident.time() if polling == "plain" else time_calibrated(resident, pause_argument=5, group_argument=6)


@case(per="round trip", version=2, tags=[Tag.CONTROL, Tag.FLOOR])
def host_threads(device: Device) -> Samples:
    """The load/store ping-pong between two host threads. No driver takes part: it shows what the machine is doing."""
    return time_host_threads(device)


def _time_reads(device: Device, table: Buffer | SharedMemory, line: int) -> Samples:
    cycle = line * READ_LINE_STEP + np.arange(READ_CYCLE_WORDS, dtype=np.uint32)
    if isinstance(table, Buffer):
        table.write(np.roll(cycle, -1), first=int(cycle[0]))
    else:
        table.words[cycle] = np.roll(cycle, -1)
    position, mask = device.upload(cycle[:1]), READ_TABLE_WORDS - 1
    reads = LoopKernel(device.kernel("pingpong.cl", "read_chain", 0, table, position, mask, defines="READ ORDER=0"))
    samples = reads.time()
    verify(position.read()[0] == cycle[reads.iterations_done % len(cycle)], "the kernel skipped reads")
    return samples


@case(
    Sweep(memory=MEMORIES),
    per="read",
    glossary=explained.MEMORY,
    version=2,
    needs=MEMORY_NEEDS,
    tags=[Tag.GPU_FLOOR, Tag.ANY_DISTANCE],
    **RESIDENT,
)
def device_read(device: Device, memory: Memory) -> Samples:
    """One read of host memory by a kernel, in a chain of dependent reads: the floor under a ping-pong.

    It is the median over as many cache lines as a plain ping-pong tries. A GPU that serves the read from its own cache
    gives no figure. A CPU device always does, so `host_threads` is its floor.
    """
    # Memory that a running kernel and the host do not share would be no floor, or be a copy with no links in it.
    ResidentKernel(
        device, "pingpong.cl", "echo", 2, 0, 0, host=Echo(2, "relaxed"), memory=memory, defines="ECHO ORDER=0 BITS=32"
    ).run()
    table = device.shared(memory, 4 * READ_TABLE_WORDS)
    if device.on_host_cores:
        return _time_reads(device, table, 0)
    samples = Samples(tuple(part for line in range(READ_LINES) for part in _time_reads(device, table, line).slices))
    cached_s = _time_reads(device, device.zeros(READ_TABLE_WORDS), 0).median_s
    require(samples.median_s > MIN_READ_OVER_CACHE * cached_s, "the device serves this memory from its own cache")
    return samples


@case(
    Sweep(memory=MEMORIES, slots=[16]),
    Sweep(memory=["svm", "mapped"], slots=[256]),
    WideSweep(memory=MEMORIES, slots=[1, 2, 4, 8, 32, 64, 128, 256]),
    per="round trip",
    glossary=explained.SLOTS,
    version=2,
    needs=MEMORY_NEEDS,
    **RESIDENT,
)
def slots(device: Device, memory: Memory, slots: Annotated[int, range(1, 1025)]) -> Samples:
    """From the host's first write to a set of slots until it has seen the answer in all, a work-item for each."""
    return ResidentKernel(
        device, "pingpong.cl", "echo_slots", host=Slots(slots), memory=memory, group=slots, defines="SLOTS ORDER=0"
    ).time()


def _small_payload(device: Device, memory: str, size: int) -> Samples:
    words = size // 4
    group = words if device.kind == "gpu" else 1
    defines = f"SMALL BITS=64 ORDER=0 WORDS={words} GROUP={group}"
    host = SmallPayload(size)
    resident = ResidentKernel(
        device, "messages.cl", "invert_small", 0, host=host, memory=memory, group=group, defines=defines
    )
    return resident.time() if device.on_host_cores else time_calibrated(resident, pause_argument=4)


def _time_in_best_parts(resident: ResidentKernel, host: Payload) -> Samples:
    def use(part_bytes: int) -> None:
        host.part_words = part_bytes // 4
        resident.kernel.set(5, host.part_words)

    def round_s(part_bytes: int) -> float:
        use(part_bytes)
        return float(np.median(resident.run(budget_s=PART_TRIAL_S).warm_s))

    use(best := min((size for size in GPU_PART_BYTES if size < 2 * host.data_bytes), key=round_s))
    return resident.time().noting(part_bytes=best)


@case(
    Sweep(memory=MEMORIES, bytes=PAYLOAD_BYTES[:-1]),
    Sweep(memory=["svm", "mapped"], bytes=PAYLOAD_BYTES),
    WideSweep(memory=MEMORIES, bytes=PAYLOAD_BYTES + MORE_PAYLOAD_BYTES),
    per="round trip",
    glossary=explained.MEMORY | explained.PAYLOAD_BYTES,
    version=4,
    needs={**MEMORY_NEEDS, ALWAYS: [Capability.ACQ_REL]},
    tags={ALWAYS: [Tag.PAYLOAD, Tag.RESIDENT, Tag.EXAMPLE], "bytes=64": [Tag.UNORDERED], "bytes=4096": [Tag.DOCTOR]},
    bytes_axis="bytes",
    metrics={"pause_ticks": Metric("ticks", "of pause"), "part_bytes": Metric("B", "in a part")},
    kernel_file="messages.cl",
    **RESIDENT,
)
def payload(device: Device, memory: Memory, bytes: PayloadBytes) -> Samples:
    """The host writes data, a resident kernel inverts it, and the host checks every word.

    It goes through kernels/mailbox.h: in parts behind a count, with acquire and release. Where there are 64-bit
    atomics, up to 64 bytes go in atomic words that each carry the message's number.
    """
    if bytes <= SmallPayload.MAX_BYTES and Capability.ATOMICS_64 in device.advertised:
        return _small_payload(device, memory, bytes)
    prove_order(device, "acq_rel", memory)
    group, host = mailbox_group(device), Payload(bytes, CPU_PART_BYTES if device.on_host_cores else GPU_PART_BYTES[0])
    arguments = (host.words, host.part_words)
    defines = f"PARTS GROUP={group}"
    resident = ResidentKernel(
        device, "messages.cl", "invert_parts", *arguments, host=host, memory=memory, group=group, defines=defines
    )
    return (
        resident.time() if device.on_host_cores or bytes <= GPU_PART_BYTES[0] else _time_in_best_parts(resident, host)
    )


@case(
    Sweep(bytes=PAYLOAD_BYTES),
    WideSweep(bytes=MORE_PAYLOAD_BYTES),
    per="round trip",
    glossary=explained.PAYLOAD_BYTES,
    version=2,
    tags={ALWAYS: [Tag.PAYLOAD], "bytes=4096": [Tag.DOCTOR]},
    bytes_axis="bytes",
    kernel_file="messages.cl",
)
def copies(device: Device, bytes: PayloadBytes) -> Samples:
    """The job of `payload` with no resident kernel: a copy from pinned memory, a launch, and a blocking read."""
    words, group = bytes // 4, mailbox_group(device)
    # A work-group for each part on a GPU. Waking more of a CPU device's threads would cost more than they save.
    part_words = LAUNCHED_PART_BYTES // 4 if group > 1 else words
    data, items = device.empty(words), group * -(-words // part_words)
    defines = f"LAUNCHED GROUP={group}"
    kernel = device.kernel(
        "messages.cl", "invert_buffer", data, words, part_words, items=items, group=group, defines=defines
    )
    return time_copies(kernel, data)


@case(
    Sweep(memory=["buffer", "coarse", "fine"]),
    per="round trip",
    glossary=explained.MEMORY,
    version=2,
    needs={"memory=coarse": [Capability.COARSE_SVM], "memory=fine": [Capability.FINE_SVM]},
    tags=[Tag.SIGNAL, Tag.DOCTOR],
    kernel_file="roundtrip.cl",
)
def relaunch(device: Device, memory: Literal["buffer", "coarse", "fine"]) -> Samples:
    """The host writes a number, a new launch adds one, and the host reads it: the hand-off without SVM atomics.

    A buffer is written and read by commands, coarse-grained SVM is unmapped and mapped, and fine-grained SVM needs
    only clFinish.
    """
    word = device.zeros(1) if memory == "buffer" else device.shared(memory, 4)
    return time_relaunches(device.kernel("roundtrip.cl", "count", 0, word, defines="COUNT"), word)
