"""The host and a running kernel take turns through memory. A round trip is the whole trip, never half."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.catalogue.declaration import ALWAYS, Sweep, WideSweep, case
from clsyncbench.catalogue.shared_memory import MAPPED, MAPPED_NOTE, MEMORIES, MEMORY_NEEDS
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import require, verify
from clsyncbench.native import language, launches
from clsyncbench.native import pingpong as turns
from clsyncbench.native.pingpong import LINE_BYTES, Mailbox
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.sampling.calibration import sample_calibrated
from clsyncbench.sampling.counter import prove_finish
from clsyncbench.sampling.host_threads import HostPingPong
from clsyncbench.sampling.loop_kernel import LoopKernel
from clsyncbench.sampling.resident import PLACE_BYTES, PLAIN_PLACES, ResidentKernel, pingpong_samples
from clsyncbench.sampling.samples import Samples, joined, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

ORDERS = {"relaxed": language.RELAXED, "acq_rel": language.ACQ_REL, "seq_cst": language.SEQ_CST}
PROTOCOLS = ["cas", "loadstore"]
# From the word that the host writes to the word that it reads, by the number of cache lines.
GAP_BYTES = {1: 8, 2: LINE_BYTES}
READ_CYCLE_WORDS = 13


@case(
    Sweep(memory=MEMORIES, protocol=PROTOCOLS),
    Sweep(memory=["svm"], protocol=PROTOCOLS, order=["acq_rel", "seq_cst"]),
    Sweep(memory=["mapped"], order=["acq_rel"]),
    Sweep(memory=MEMORIES, lines=[1, 2], polling=["plain", "calibrated"]),
    Sweep(memory=MEMORIES, bits=[64]),
    Sweep(memory=["system"]),
    WideSweep(memory=[*MEMORIES, "system"], protocol=PROTOCOLS, order=[*ORDERS], bits=[32, 64]),
    WideSweep(memory=MEMORIES, order=[*ORDERS], lines=[1, 2], polling=["plain", "calibrated"]),
    per="round trip",
    version=1,
    needs={
        **MEMORY_NEEDS,
        "order=acq_rel": [Capability.ACQ_REL],
        "order=seq_cst": [Capability.SEQ_CST],
        "bits=64": [Capability.ATOMICS_64],
    },
    unpromised=MAPPED,
    notes=MAPPED_NOTE,
)
def atomic(
    device: Device,
    memory: str,
    protocol: str = "loadstore",
    order: str = "relaxed",
    lines: int = 1,
    polling: str = "plain",
    bits: int = 32,
) -> Samples:
    """From the host's write of a number until it sees the resident kernel's answer.

    `cas` turns one word over with compare-and-swap. `loadstore` has a word for each direction, in one cache line or
    two. Relaxed order is enough for a bare number; data behind it needs acquire/release. `plain` polling gives the
    median over several cache lines. `calibrated` first finds the best pause before the kernel's first poll, and on
    a GPU the best line and compute unit, and then measures anew.
    """
    access = ORDERS[order] + (language.WIDE if bits == 64 else 0)
    defines = f"ORDER={ORDERS[order]}" + (" BITS=64" if bits == 64 else "")
    loop = turns.time_swaps if protocol == "cas" else turns.time_stores

    def host(watch: Stopwatch, ping: int, batch: int) -> int:
        return loop(watch, Mailbox(ping, ping + GAP_BYTES[lines], access), batch)

    if protocol == "cas":
        return ResidentKernel(device, memory, host, defines=f"CAS {defines}").sample()
    # A GPU's compute units lie at different distances from the host.
    groups = device.compute_units if polling == "calibrated" and not device.on_host_cores else 1
    resident = ResidentKernel(device, memory, host, GAP_BYTES[lines] // 4, 0, 0, defines=defines, groups=groups)
    return resident.sample() if polling == "plain" else sample_calibrated(resident, groups)


@case(per="round trip", version=1)
def host_threads(device: Device) -> Samples:
    """The load/store ping-pong between two host threads. No driver takes part: it shows what the machine is doing."""
    require(device.cores > 1, "two threads spin, on the one usable core")
    return pingpong_samples(HostPingPong(device).play, device.budget_s)


@case(Sweep(memory=MEMORIES), per="read", version=1, needs=MEMORY_NEEDS, unpromised=MAPPED, notes=MAPPED_NOTE)
def device_read(device: Device, memory: str) -> Samples:
    """One read of host memory by a kernel, in a chain of dependent reads: the floor under a ping-pong.

    It is the median over as many cache lines as a plain ping-pong tries.
    A CPU device finds the word in its own cache, so `host_threads` is its floor.
    """
    shared = device.shared(memory, len(PLAIN_PLACES) * PLACE_BYTES)

    def read_at(place: int) -> Samples:
        cycle = place * PLACE_BYTES // 4 + np.arange(READ_CYCLE_WORDS, dtype=np.uint32)
        shared.words[cycle], position = np.roll(cycle, -1), device.upload(cycle[:1])
        kernel = device.kernel("pingpong.cl", "read_host_memory", 0, shared, position, defines="READ ORDER=0")
        loop_kernel = LoopKernel(kernel)
        samples = loop_kernel.sample()
        verify(position.read()[0] == cycle[loop_kernel.iterations_done % len(cycle)], "the kernel skipped reads")
        return samples

    return joined(map(read_at, [0] if device.on_host_cores else PLAIN_PLACES))


@case(
    Sweep(memory=MEMORIES, slots=[16, 256]),
    WideSweep(memory=MEMORIES, slots=[1, 2, 4, 8, 32, 64, 128]),
    per="round trip",
    version=1,
    needs=MEMORY_NEEDS,
    unpromised=MAPPED,
    notes=MAPPED_NOTE,
)
def slots(device: Device, memory: str, slots: int) -> Samples:
    """From the host's first write to a set of slots until it has seen the answer in all, a work-item for each."""

    def host(watch: Stopwatch, ping: int, batch: int) -> int:
        return turns.time_slots(watch, Mailbox(ping, ping + GAP_BYTES[1], language.RELAXED), batch, slots)

    return ResidentKernel(device, memory, host, defines="SLOTS ORDER=0", group=slots, slots=slots).sample()


@case(
    Sweep(memory=MEMORIES, bytes=[64, 65536]),
    WideSweep(memory=MEMORIES, bytes=[256, 1024, 4096, 16384]),
    per="round trip",
    version=1,
    needs={**MEMORY_NEEDS, ALWAYS: [Capability.ACQ_REL]},
    unpromised=MAPPED,
    notes=MAPPED_NOTE,
)
def payload(device: Device, memory: str, bytes: int) -> Samples:
    """The host writes data and raises a flag, the kernel inverts it and answers, and the host checks every word."""
    words = bytes // 4

    def host(watch: Stopwatch, ping: int, batch: int) -> int:
        return turns.time_payloads(watch, Mailbox(ping, ping + LINE_BYTES, language.ACQ_REL), batch, words)

    return ResidentKernel(
        device, memory, host, words, defines="PAYLOAD", group=min(words, 256), data_bytes=bytes
    ).sample()


@case(
    Sweep(memory=["buffer", "coarse", "fine"]),
    per="round trip",
    version=1,
    needs={"memory=coarse": [Capability.COARSE_SVM], "memory=fine": [Capability.FINE_SVM]},
)
def relaunch(device: Device, memory: str) -> Samples:
    """The host writes a number, a new launch adds one, and the host reads it: the hand-off without SVM atomics.

    A buffer is written and read by commands, coarse-grained SVM is unmapped and mapped, and fine-grained SVM needs
    only clFinish.
    """
    prove_finish(device)
    if memory == "buffer":
        buffer = device.zeros(1)
        kernel, handle = device.kernel("roundtrip.cl", "count", 0, buffer), buffer.handle
    else:
        shared = device.shared(memory, 4)
        kernel, handle = device.kernel("roundtrip.cl", "count", 0, shared), shared.address
    kernel.run()
    if memory == "coarse":
        device.map_coarse(shared)
    kind = {"buffer": launches.COPIED, "coarse": launches.COARSE, "fine": launches.FINE}[memory]
    with device.placed():
        laps = run_loop(device, lambda watch: launches.time_relaunches(watch, kernel.launch, kind, handle))
    return laps.checked("the host did not get its number back plus one").singles()
