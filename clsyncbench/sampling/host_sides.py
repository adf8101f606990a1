"""What the host does while a resident kernel answers it.

Each writes word 0 of a mailbox, and reads the kernel's answer from another of its words.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from clsyncbench.model.outcomes import expect
from clsyncbench.native import language, mailbox, pingpong
from clsyncbench.native.mailbox import SMALL_WORDS
from clsyncbench.native.pingpong import LINE_WORDS, Mailbox, Words
from clsyncbench.native.stopwatch import Stopwatch

Order = Literal["relaxed", "acq_rel", "seq_cst"]
# Also the values of -DORDER for kernels/portable.h.
ORDERS: dict[str, int] = {"relaxed": language.RELAXED, "acq_rel": language.ACQ_REL, "seq_cst": language.SEQ_CST}


class HostSide:
    """`fixed_batch` is the rounds in a sample, where a single round cannot be timed.

    `in_example` is its name in the C program that `clsyncbench example` writes, if that has it.
    """

    slot_count, data_bytes, fixed_batch, in_example = 1, 0, 0, ""

    @property
    def polled_words(self) -> slice:
        """Those of the mailbox in which the kernel looks for STOP."""
        return slice(0, self.slot_count * LINE_WORDS, LINE_WORDS)

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        raise NotImplementedError


def _access(order: str, bits: int) -> int:
    expect(order in ORDERS and bits in (32, 64), f"the order is one of {', '.join(ORDERS)}, and the bits 32 or 64")
    return ORDERS[order] + (language.WIDE if bits == 64 else 0)


@dataclass
class Echo(HostSide):
    """The host stores each round's number, and the kernel stores it back `gap` 32-bit words further on."""

    in_example = "echo"
    gap: int = LINE_WORDS
    order: str = "acq_rel"
    bits: int = 32

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        expect(0 < self.gap <= LINE_WORDS, f"the gap is 1 to {LINE_WORDS} words")
        return pingpong.time_stores(watch, Mailbox(ping, ping + 4 * self.gap, _access(self.order, self.bits)), batch)


@dataclass
class Swap(HostSide):
    """By compare-and-swap, the host turns an even word into the next odd one, and the kernel odd into even."""

    in_example = "swap"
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
    """New data in every round, in the parts of kernels/mailbox.h. The kernel must invert each in place."""

    in_example = "parts"

    def __init__(self, size: int, part_bytes: int = 0) -> None:
        expect(size > 0 and size % 4 == 0 == part_bytes % 64, "data is whole words, and a part a multiple of 64 bytes")
        self.data_bytes, self.words, self.part_words = size, size // 4, (part_bytes or size) // 4

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        return mailbox.time_payloads(watch, ping, batch, self.words, self.part_words)


class SmallPayload(HostSide):
    """The same as a small message of kernels/mailbox.h."""

    in_example = "small"
    MAX_BYTES = 4 * SMALL_WORDS

    def __init__(self, size: int) -> None:
        expect(size in range(4, self.MAX_BYTES + 1, 4), f"a small message has 1 to {SMALL_WORDS} whole words")
        self.words = size // 4

    @property
    def polled_words(self) -> slice:
        return slice(0, 2 * self.words, 2)

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        return mailbox.time_small_payloads(watch, ping, batch, self.words)


class Exchange(HostSide):
    """An Echo with `request` as its data. The kernel must put `reply`, bit for bit, straight after it."""

    def __init__(self, request: ArrayLike, reply: ArrayLike) -> None:
        parts = [np.asarray(part).tobytes() for part in (request, reply)]
        expect(all(len(part) % 4 == 0 for part in parts), "a request and a reply are whole 32-bit words")
        self._parts = [np.frombuffer(part, np.uint32) for part in parts]
        self.data_bytes = sum(map(len, parts))

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        request, reply = (Words(part.ctypes.data, len(part)) for part in self._parts)
        return mailbox.time_exchanges(watch, ping, batch, request, reply)


class Stream(HostSide):
    """The host publishes numbered packets in a ring, whose capacity is a power of two. A round is a packet."""

    def __init__(self, packet_bytes: int, capacity: int) -> None:
        self.words, self.capacity = packet_bytes // 4, capacity
        self.data_bytes, self.fixed_batch = packet_bytes * capacity, 4 * capacity

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        return mailbox.time_stream(watch, ping, batch, self.words, self.capacity)
