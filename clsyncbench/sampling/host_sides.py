"""What the host does while a resident kernel answers it.

Each writes word 0 of a mailbox, and reads the kernel's answer from another of its words.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from clsyncbench.model.outcomes import expect
from clsyncbench.native import language, pingpong
from clsyncbench.native.pingpong import LINE_BYTES, LINE_WORDS, Mailbox, Words
from clsyncbench.native.stopwatch import Stopwatch

Order = Literal["relaxed", "acq_rel", "seq_cst"]
# Also the values of -DORDER for kernels/portable.h.
ORDERS: dict[str, int] = {"relaxed": language.RELAXED, "acq_rel": language.ACQ_REL, "seq_cst": language.SEQ_CST}


class HostSide:
    """`fixed_batch` is the rounds in a sample, where a single round cannot be timed."""

    slot_count, data_bytes, fixed_batch = 1, 0, 0

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        raise NotImplementedError


def _access(order: str, bits: int) -> int:
    expect(order in ORDERS and bits in (32, 64), f"the order is one of {', '.join(ORDERS)}, and the bits 32 or 64")
    return ORDERS[order] + (language.WIDE if bits == 64 else 0)


@dataclass
class Echo(HostSide):
    """The host stores each round's number, and the kernel stores it back `gap` 32-bit words further on."""

    gap: int = LINE_WORDS
    order: str = "acq_rel"
    bits: int = 32

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        expect(0 < self.gap <= LINE_WORDS, f"the gap is 1 to {LINE_WORDS} words")
        return pingpong.time_stores(watch, Mailbox(ping, ping + 4 * self.gap, _access(self.order, self.bits)), batch)


@dataclass
class Swap(HostSide):
    """By compare-and-swap, the host turns an even word into the next odd one, and the kernel odd into even."""

    order: str = "acq_rel"
    bits: int = 32

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        return pingpong.time_swaps(watch, Mailbox(ping, ping, _access(self.order, self.bits)), batch)


class Slots(HostSide):
    """A relaxed Echo with a gap of 2 in each of many cache lines. The kernel reports its rounds for each."""

    def __init__(self, count: int) -> None:
        self.slot_count = count

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        return pingpong.time_slots(watch, Mailbox(ping, ping + 8, language.RELAXED), batch, self.slot_count)


class Payload(HostSide):
    """An Echo with new data behind it in every round, which the kernel must invert in place."""

    def __init__(self, size: int) -> None:
        self.data_bytes = size

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        mailbox = Mailbox(ping, ping + LINE_BYTES, language.ACQ_REL)
        return pingpong.time_payloads(watch, mailbox, batch, self.data_bytes // 4)


class Exchange(HostSide):
    """An Echo with `request` as its data. The kernel must put `reply`, bit for bit, straight after it."""

    def __init__(self, request: ArrayLike, reply: ArrayLike) -> None:
        parts = [np.asarray(part).tobytes() for part in (request, reply)]
        expect(all(len(part) % 4 == 0 for part in parts), "a request and a reply are whole 32-bit words")
        self._parts = [np.frombuffer(part, np.uint32) for part in parts]
        self.data_bytes = sum(map(len, parts))

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        request, reply = (Words(part.ctypes.data, len(part)) for part in self._parts)
        return pingpong.time_exchanges(watch, Mailbox(ping, ping + LINE_BYTES, language.ACQ_REL), batch, request, reply)


class Stream(HostSide):
    """The host publishes numbered packets in a ring, whose capacity is a power of two. A round is a packet."""

    def __init__(self, packet_bytes: int, capacity: int) -> None:
        self.words, self.capacity = packet_bytes // 4, capacity
        self.data_bytes, self.fixed_batch = packet_bytes * capacity, 4 * capacity

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        mailbox = Mailbox(ping, ping + LINE_BYTES, language.ACQ_REL)
        return pingpong.time_stream(watch, mailbox, batch, self.words, self.capacity)
